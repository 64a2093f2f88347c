"""Make an attack's payments look like rows of the table that they join."""

import numpy as np
import polars as pl

from payweir.worlds.chance import Floats, Stream
from payweir.worlds.money import rounded
from payweir.worlds.stage import Stage

_STEPS_IN_CENTS = np.array([500_000, 100_000, 50_000, 10_000, 5_000, 1_000, 500, 100, 1])
_ROUND_SUMS = 0.1
"""In wide play, the share of attackers who take round sums whatever honest payers do."""
_UNKNOWN = ("id", "uetr", "label", "label_time")


def disguise(rows: pl.DataFrame, stage: Stage) -> pl.DataFrame:
    """Give `rows` amounts as round as the table's, and drop those that predate an account."""
    amount = rows["amount"].to_numpy().copy()
    if stage.paper:
        amount = amount.round(2).clip(0.01)
    else:
        kinds = rows.select("manner", "currency").with_row_index()
        for (manner, currency), kind in kinds.group_by("manner", "currency", maintain_order=True):
            honest = stage.traffic.amounts(manner, currency)
            chosen, scale = kind["index"].to_numpy(), _scale_to_cents(honest)
            scaled = (amount[chosen] * scale).round(2).clip(0.01)
            amount[chosen] = _round_like(stage.rng, scaled, honest * scale) / scale
    if stage.wide:
        is_round = stage.some_events(rows["event"].to_numpy(), _ROUND_SUMS) & (amount >= 1)
        amount = np.where(is_round, rounded(amount, 10 ** np.floor(np.log10(amount))), amount)
    is_possible = pl.col("time") == pl.max_horizontal("time", "payer_since", "payee_since")
    return rows.with_columns(amount=pl.Series(amount)).filter(is_possible)


def conform(rows: pl.DataFrame, schema: pl.Schema) -> list[pl.Expr]:
    """The columns of `schema`, in its types. An attack's payments have no id or label yet."""
    return [
        (pl.col(name) if name in rows.columns and name not in _UNKNOWN else pl.lit(None))
        .cast(dtype)
        .alias(name)
        for name, dtype in schema.items()
    ]


def _scale_to_cents(honest: Floats) -> float:
    """1, or for a currency whose usual payment is a small fraction, the power of ten that makes it tens."""
    usual = honest[len(honest) // 2]
    return 1.0 if usual >= 1 else float(10 ** np.ceil(1 - np.log10(usual)))


def _round_like(rng: Stream, amounts: Floats, honest: Floats) -> Floats:
    """Make each amount as round as a random one of about its size among the sorted `honest` ones."""
    # Where few honest amounts are that large or small, the nearest ones speak for them.
    first = (np.searchsorted(honest, amounts / 1.4) - 25).clip(min=0)
    after = (np.searchsorted(honest, amounts * 1.4) + 25).clip(max=len(honest))
    cents = np.round(honest[rng.integers(first, after)] * 100)[:, None]
    # A step near the amount itself would change the amount, not just its look.
    fits = (cents % _STEPS_IN_CENTS == 0) & (np.maximum(amounts * 50, 100)[:, None] >= _STEPS_IN_CENTS)
    step = _STEPS_IN_CENTS[fits.argmax(axis=1)]
    return rounded(amounts * 100, step.astype(np.float64)) / 100
