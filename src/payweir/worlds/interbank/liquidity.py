"""What each bank has to pay with. The paper gives no figures, so they follow from the payments."""

import numpy as np
import polars as pl

from payweir.worlds.chance import Floats, Integers
from payweir.worlds.interbank.network import BANK, BANKS
from payweir.worlds.interbank.vocabulary import CURRENCY, OPERATING_DAY

_BALANCE_SHARE, _CREDIT_SHARE = 0.05, 0.10


class Liquidity:
    """A bank opens with enough to end its worst day in credit, and a margin."""

    def __init__(self, compact: pl.DataFrame, route: tuple[Integers, Integers], days: int) -> None:
        shape = days, BANKS, len(CURRENCY.categories)
        day = compact["time"].dt.epoch("s").to_numpy() // OPERATING_DAY
        currency, amount = compact["currency"].to_physical().to_numpy(), compact["amount"].to_numpy()
        self._sent, self._received = np.zeros((2, *shape))
        for total, bank in zip((self._sent, self._received), route, strict=True):
            cell = np.ravel_multi_index((day, bank, currency), shape)
            total += np.bincount(cell, amount, total.size).reshape(shape)

    def in_all(self) -> pl.DataFrame:
        """For each bank, with all currencies counted as one, as the paper counts them."""
        return _position(self._sent.sum(axis=2), self._received.sum(axis=2))

    def by_currency(self) -> pl.DataFrame:
        owners = BANK.categories.to_frame("bank").join(
            CURRENCY.categories.to_frame("currency"), how="cross", maintain_order="left_right"
        )
        return owners.hstack(_position(self._sent, self._received))


def _position(sent: Floats, received: Floats) -> pl.DataFrame:
    daily, shortfall = sent.mean(axis=0).ravel(), (sent - received).max(axis=0).clip(0).ravel()
    return pl.DataFrame(
        {
            "balance": np.ceil(shortfall + _BALANCE_SHARE * daily),
            "credit_limit": np.ceil(_CREDIT_SHARE * daily),
        }
    )
