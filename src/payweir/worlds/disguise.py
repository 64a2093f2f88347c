"""Make an attack's payments look like rows of the table that they join."""

import numpy as np
import polars as pl

from payweir.worlds.chance import Floats, Stream
from payweir.worlds.clock import coarsen
from payweir.worlds.stage import Stage

_STEPS_IN_CENTS = np.array([500_000, 100_000, 50_000, 10_000, 5_000, 1_000, 500, 100, 1])
_UNKNOWN = ("id", "label", "label_time")


def disguise(rows: pl.DataFrame, stage: Stage) -> pl.DataFrame:
    """Give `rows` the table's precision in time and money, and drop those that predate an account."""
    traffic = stage.traffic
    amount = rows["amount"].to_numpy().round(2).clip(0.01)
    if not stage.paper:
        for manner, examples in traffic.examples.items():
            chosen = (rows["manner"] == manner).to_numpy()
            amount[chosen] = _round_like(stage.rng, amount[chosen], examples["amount"].sort().to_numpy())
    times = ("time", "payer_since", "payee_since")
    rows = rows.with_columns(
        *(coarsen(pl.col(name), like=traffic.sample[name].head(1000)).alias(name) for name in times),
        amount=pl.Series(amount),
    )
    return rows.filter(pl.col("time") == pl.max_horizontal(times))


def conform(rows: pl.DataFrame, schema: pl.Schema) -> list[pl.Expr]:
    """The columns of `schema`, in its types. An attack's payments have no id or label yet."""
    return [
        (pl.col(name) if name in rows.columns and name not in _UNKNOWN else pl.lit(None))
        .cast(dtype)
        .alias(name)
        for name, dtype in schema.items()
    ]


def _round_like(rng: Stream, amounts: Floats, honest: Floats) -> Floats:
    """Make each amount as round as a random one of about its size among the sorted `honest` ones."""
    first = np.searchsorted(honest, amounts / 1.4).clip(max=len(honest) - 1)
    after = np.searchsorted(honest, amounts * 1.4).clip(min=first + 1)
    cents = np.round(honest[rng.integers(first, after)] * 100)[:, None]
    # A step near the amount itself would change the amount, not just its look.
    fits = (cents % _STEPS_IN_CENTS == 0) & (np.maximum(amounts * 50, 100)[:, None] >= _STEPS_IN_CENTS)
    step = _STEPS_IN_CENTS[fits.argmax(axis=1)]
    rounded: Floats = np.round(amounts * 100 / step).clip(1) * step / 100
    return rounded
