"""What rules would have done to past payments."""

from collections.abc import Sequence
from datetime import timedelta

import msgspec
import numpy as np
import polars as pl

from payweir import progress
from payweir.controls.document import Rule
from payweir.features import State, sweep

_EXAMPLES = 5


class Effect(msgspec.Struct, frozen=True, kw_only=True):
    """The payments on which something fired. A figure is null if the payments do not tell."""

    fired: int
    per_day: float | None
    skipped: int
    """Payments on which it had no value, for lack of a field or of history."""
    amounts: dict[str, float]
    """By currency, with "" for payments that name none."""
    frauds: int | None
    precision: float | None
    recall: float | None
    not_stopped: int | None
    """Those of `fired` that were released."""
    frauds_not_stopped: int | None
    examples: list[str]
    """The ids of the latest few."""


def fire_rules(rules: Sequence[Rule], state: State, payments: pl.DataFrame) -> pl.DataFrame:
    """A column for each rule, in the table's order: whether it fires, or null where it has no value.

    `state` belongs to the rules' plan, and has seen whatever came before the payments.
    """
    names = state.plan.names
    values = np.empty((len(names), len(payments)), np.float32)
    with progress.task("Running rules", len(payments)) as advance:
        for block in sweep(state, payments):
            values[:, block.rows] = block.values[:, block.places]
            advance(len(block.rows))
    return pl.DataFrame(
        pl.Series(rule.name, values[names.index(rule.when)], nan_to_null=True) != 0 for rule in rules
    )


def effect_of(fires: pl.Series, payments: pl.DataFrame) -> Effect:
    """Sum up one column of `fire_rules`. `payments` may have `label`, and the `decision` that each got.

    >>> payments = pl.DataFrame({"id": [1, 2, 3], "time": [0, 1, 2], "amount": 5.0, "label": [1, 0, 1]})
    >>> effect = effect_of(pl.Series([True, True, None]), payments.cast({"time": pl.Datetime}))
    >>> effect.fired, effect.skipped, effect.precision, effect.recall
    (2, 1, 0.5, 0.5)
    """
    hits = payments.filter(fires)
    span = payments.select(pl.col("time").max() - pl.col("time").min()).item()
    currency = pl.col("currency").cast(pl.String).fill_null("") if "currency" in hits else pl.lit("")
    amounts = hits.with_columns(currency=currency).group_by("currency").agg(pl.col("amount").abs().sum())
    released = hits.filter(decision="release") if "decision" in hits else None
    frauds, all_frauds = _frauds(hits), _frauds(payments)
    labelled = 0 if frauds is None else hits["label"].count()
    return Effect(
        fired=len(hits),
        per_day=len(hits) / (span / timedelta(days=1)) if span else None,
        skipped=fires.null_count(),
        amounts=dict(sorted(amounts.iter_rows())),
        frauds=frauds,
        precision=frauds / labelled if frauds is not None and labelled else None,
        recall=frauds / all_frauds if frauds is not None and all_frauds else None,
        not_stopped=None if released is None else len(released),
        frauds_not_stopped=None if released is None else _frauds(released),
        examples=hits.sort("time", maintain_order=True)["id"].tail(_EXAMPLES).cast(pl.String).to_list(),
    )


def _frauds(payments: pl.DataFrame) -> int | None:
    return int(payments["label"].sum()) if "label" in payments else None
