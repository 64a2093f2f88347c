"""Payers as an attacker sees them: who they are, what they spend, when, and on which device."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from payweir.worlds.chance import Floats, Integers, Stream
from payweir.worlds.clock import DAY, HOUR, seconds, timestamps


@dataclass(frozen=True)
class Payers:
    """A list of payers, who may repeat. `payers[positions]` picks from it, as in NumPy."""

    rows: pl.DataFrame
    """One real payment of each. An attack's payment inherits the columns that it does not set."""
    usual: Floats
    """The amount that each typically pays, in the currency of their row."""
    unit: Floats
    """The power of ten that turns a price in dollars into one that is plausible in that currency."""
    times: pl.Series
    """Their history: the times of all their payments, sorted by payer and time."""
    devices: Callable[[], pl.DataFrame]
    """Gives the payer, time and device of the same payments."""
    span: Integers
    """For each, the first row of their history and the row after the last."""

    def __len__(self) -> int:
        return self.rows.height

    def __getitem__(self, positions: Integers) -> Self:
        return replace(
            self,
            rows=self.rows[positions],
            usual=self.usual[positions],
            unit=self.unit[positions],
            span=self.span[positions],
        )

    def at_usual_hour(self, rng: Stream, time: Floats) -> Floats:
        """Move each time, within its day, to about an hour at which its payer has paid."""
        habit = seconds(self.times[rng.integers(self.span[:, 0], self.span[:, 1])])
        moved: Floats = time // DAY * DAY + (habit + rng.normal(0, HOUR, len(self))) % DAY
        return moved

    def silence_at(self, time: Floats) -> Floats:
        """For how long each has not paid by that time; 0 for one who has yet to pay."""
        history = seconds(self.times)
        earlier = (history[first:after] for first, after in self.span)
        return np.array(
            [
                now - times[times <= now].max(initial=min(now, times[0]))
                for now, times in zip(time, earlier, strict=True)
            ]
        )

    def device_at(self, time: Floats) -> pl.Series:
        """The device that each used nearest to that time; null for a payer who never showed one."""
        asked = pl.DataFrame({"payer": self.rows["payer"], "time": timestamps(time)}).with_row_index()
        seen = self.devices().drop_nulls("device")
        found = asked.sort("time").join_asof(
            seen, on="time", by="payer", strategy="nearest", check_sortedness=False
        )
        return found["device"][np.argsort(found["index"].to_numpy())]
