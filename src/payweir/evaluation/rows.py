"""A value for each payment. Wherever metrics take `weights`, a row stands for that many payments."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def per_row(*columns: ArrayLike) -> tuple[Floats, ...]:
    """The columns as floats of one length. A single number serves every row."""
    return np.broadcast_arrays(*(np.asarray(column, np.float64) for column in columns))


def numbered(groups: ArrayLike) -> NDArray[np.int64]:
    """Number the distinct values from 0, in sorted order. Each null is a group of its own, after the others.

    >>> numbered(pl.Series(["b", None, "a", "b", None])).tolist()
    [1, 2, 0, 1, 3]
    """
    values = groups if isinstance(groups, pl.Series) else pl.Series(np.asarray(groups))
    known, missing = values.rank("dense").fill_null(0).cast(pl.Int64).to_numpy(), values.is_null().to_numpy()
    return np.where(missing, known.max(initial=0) + missing.cumsum(), known) - 1
