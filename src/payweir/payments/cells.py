"""Judging a column's values: each distinct one once, and the first bad one by its position."""

from collections.abc import Callable
from typing import Any

import polars as pl
from polars.datatypes import DataTypeClass

DataType = pl.DataType | DataTypeClass


class CellError(Exception):
    """A value cannot be read. Whoever knows its file and column turns this into an `InputError`.

    `problem` continues a sentence that starts with the value: "is not a number. Write it like 12.5."
    """

    def __init__(self, problem: str, index: int = 0) -> None:
        super().__init__(problem)
        self.problem = problem
        self.index = index

    def about(self, value: object) -> str:
        """Say what is wrong with `value`."""
        if value is None or (isinstance(value, str) and not value):
            return f"an empty value {self.problem}"
        text = str(value)
        # Cutting at a fixed place could leave most of a card number, too short for the mask to know it.
        shown = text if len(text) <= 80 else text[:80].rstrip("0123456789 -") + "..."
        return f"{shown!r} {self.problem}"


def first_true(flags: pl.Series) -> int | None:
    """Return the position of the first true value. Nulls count as false."""
    return flags.fill_null(False).arg_max() if flags.any() else None


def refuse_where(flags: pl.Series, problem: str) -> None:
    """Raise for the first row that is flagged."""
    if (index := first_true(flags)) is not None:
        raise CellError(problem, index)


def null_where(column: pl.Series, flags: pl.Series) -> pl.Series:
    """Blank the flagged rows."""
    return column.set(flags.fill_null(False), None) if flags.any() else column


def is_coded(column: pl.Series) -> bool:
    """Tell whether a column holds text as codes into a list of categories."""
    return isinstance(column.dtype, pl.Categorical | pl.Enum)


def on_distinct(column: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Convert a column by way of its distinct values, which `convert` gets in order, without nulls.

    Categories are passed as text. If `convert` returns the very series that it got, so does this.
    """
    keys = column.to_physical() if is_coded(column) else column
    firsts = keys.arg_unique()
    firsts = firsts.filter(keys.gather(firsts).is_not_null())
    distinct = column.gather(firsts).cast(pl.String) if is_coded(column) else column.gather(firsts)
    try:
        results = convert(distinct)
    except CellError as error:
        raise CellError(error.problem, firsts[error.index]) from None
    if results is distinct:
        return column
    if distinct.is_empty():
        return results.clear(len(column)).alias(column.name)
    places = keys.replace_strict(keys.gather(firsts), pl.int_range(len(firsts), dtype=pl.UInt32, eager=True))
    return results.gather(places).alias(column.name)


def each(values: pl.Series, convert: Callable[[Any], object], dtype: DataType) -> pl.Series:
    """Convert values one by one in Python, with the function that live payments use."""
    results: list[object] = []
    try:
        for value in values.to_list():
            results.append(convert(value))
    except CellError as error:
        raise CellError(error.problem, len(results)) from None
    return pl.Series(values.name, results, dtype=dtype)


def map_distinct(column: pl.Series, convert: Callable[[Any], object], dtype: DataType) -> pl.Series:
    """Call `convert` once for each distinct value. Nulls stay null."""
    if column.dtype.is_nested() or column.dtype.is_object():
        refuse_where(column.is_not_null(), "is not a plain value. Give each field a column of its own.")
    if column.null_count() == len(column):
        return pl.Series(column.name, dtype=dtype).clear(len(column))
    return on_distinct(column, lambda values: each(values, convert, dtype))
