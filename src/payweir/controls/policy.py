"""Release, hold or block, from a score and the money at stake."""

from typing import Any

import msgspec
import numpy as np
import polars as pl

ACTIONS = ("release", "hold", "block")


class Costs(msgspec.Struct, frozen=True):
    """In one currency: what an analyst's review costs, and what a missed fraud costs beyond its amount."""

    review: float
    fraud: float


class Policy(msgspec.Struct, frozen=True, kw_only=True):
    """Block from `block_from` up. Otherwise hold where the expected loss exceeds the cost of a review.

    A payment in a currency without `costs` is held from `hold_from` up. The key "" is for payments that name no
    currency.

    >>> policy = Policy(hold_from=0.5, block_from=0.9, costs={"EUR": Costs(review=5, fraud=20)})
    >>> [policy.decide(0.1, amount, "EUR") for amount in (10, 100)], policy.decide(0.1, 100, "JPY")
    (['release', 'hold'], 'release')
    """

    hold_from: float
    block_from: float | None = None
    costs: dict[str, Costs] = {}

    def decide(self, score: float, amount: float, currency: str | None) -> str:
        return ACTIONS[self._level(score, amount, currency)]

    def decide_all(self, scores: pl.Series, amounts: pl.Series, currencies: pl.Series | None) -> pl.Series:
        payments = pl.DataFrame({"score": scores, "amount": amounts, "currency": currencies}).with_row_index()
        levels = np.empty(len(payments), np.uint8)
        for (currency,), part in payments.group_by("currency"):
            levels[part["index"]] = self._level(part["score"].to_numpy(), part["amount"].to_numpy(), currency)
        return pl.Series("decision", ACTIONS, pl.Enum(ACTIONS)).gather(levels)

    def _level(self, score: Any, amount: Any, currency: str | None) -> Any:
        """The place in `ACTIONS`, for numbers and for arrays alike."""
        costs = self.costs.get(currency or "")
        hold = (
            score >= self.hold_from if costs is None else score * (abs(amount) + costs.fraud) > costs.review
        )
        block = score >= (np.inf if self.block_from is None else self.block_from)
        return 1 * (hold | block) + 1 * block
