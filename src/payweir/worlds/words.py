"""Words held as their positions in a vocabulary, until a table is spelled out."""

import numpy as np
import polars as pl
from numpy.typing import NDArray


def words(vocabulary: pl.Enum, codes: NDArray[np.integer]) -> pl.Series:
    """The words at these positions of a vocabulary."""
    return pl.Series(codes.astype(np.uint8, copy=False)).cat.to(vocabulary)


def spelled(table: pl.DataFrame) -> pl.DataFrame:
    """The table with its words as plain text. Looking them up is several times quicker than a cast."""
    return table.with_columns(
        column.dtype.categories.gather(column.to_physical()).alias(column.name)
        for column in table
        if isinstance(column.dtype, pl.Enum)
    )
