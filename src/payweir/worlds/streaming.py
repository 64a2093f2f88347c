"""Tables that are made a part at a time, as they are read."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import polars as pl
from polars.io.plugins import register_io_source

from payweir.worlds.threads import on_threads

Part = TypeVar("Part")

PART_ROWS = 2**17


def streamed(make: Callable[[Part], pl.DataFrame], parts: Sequence[Part]) -> pl.LazyFrame:
    """A query for the tables of one or more parts, end to end. Writing it holds only a few at once."""

    def source(
        columns: list[str] | None, wanted: pl.Expr | None, most: int | None, _batch_size: int | None
    ) -> Iterator[pl.DataFrame]:
        for whole in on_threads(make, parts):
            rows = whole[:most]
            rows = rows if wanted is None else rows.filter(wanted)
            yield rows if columns is None else rows.select(columns)
            if most is not None and (most := most - whole.height) <= 0:
                return

    return register_io_source(source, schema=make(parts[0]).schema)


def row_numbers(count: int) -> list[range]:
    """The numbers below `count`, in parts."""
    return [range(first, min(first + PART_ROWS, count)) for first in range(0, count, PART_ROWS)]
