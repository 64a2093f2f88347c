"""The contract of a scenario."""

from abc import ABC, abstractmethod
from typing import ClassVar

import polars as pl

from payweir.worlds.stage import Stage

RESALE = ("electronics", "gift_cards", "online_marketplace", "digital_goods")
"""The categories whose goods are easily turned into cash."""


class Scenario(ABC):
    """One tactic of fraud, which can be played against any traffic."""

    rows_per_event: ClassVar[float]
    """About how many payments an event makes. It only sizes batches, so a rough figure will do."""
    ring: ClassVar[bool] = False
    """Whether several accounts work together."""
    closes_account: ClassVar[bool] = False
    """Whether the payer makes no honest payment after the event."""
    detectable: ClassVar[bool] = True
    """Whether its payments differ from honest ones. Training rehearses only those that do."""

    @abstractmethod
    def play(self, stage: Stage, events: int) -> pl.DataFrame:
        """The payments of independent events, numbered from 0, from `stage.purchases` or `stage.transfers`.

        They may come in any order. The caller drops those that fall off the stage.
        """
