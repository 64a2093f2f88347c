"""Worlds reckon time in seconds since 1970, and tables in UTC timestamps."""

import numpy as np
import polars as pl

from payweir.worlds.chance import Floats, Integers

MINUTE = 60
HOUR = 3_600
DAY = 86_400

TIMESTAMP = pl.Datetime("us", "UTC")


def timestamps(seconds: Floats | Integers) -> pl.Series:
    """The timestamps of these moments."""
    return pl.Series((seconds * 1_000_000).astype(np.int64, copy=False)).cast(TIMESTAMP)


def seconds(times: pl.Series) -> Floats:
    """The moments of these timestamps or dates; NaN where one is null."""
    moments: Floats = times.dt.epoch("us").to_numpy() / 1e6
    return moments


def coarsen(times: pl.Series, *, like: pl.Series) -> pl.Series:
    """Round timestamps down to the grid that `like` lies on: whole days, say, or whole seconds."""
    known = like.drop_nulls().dt.epoch("us").to_numpy()
    if not len(known):
        return times
    origin = int(known[0])
    common = int(np.gcd.reduce(known - origin))
    steps = (DAY * 10**6, HOUR * 10**6, MINUTE * 10**6, 10**6, 10**3, 1)
    step = next(step for step in steps if common % step == 0)
    return ((times.dt.epoch("us") - origin) // step * step + origin).cast(TIMESTAMP)
