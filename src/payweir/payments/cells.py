"""Judging a column's values: each distinct one once, and the first bad one by its position."""

from collections.abc import Callable
from typing import Any, Self, cast

import polars as pl
from polars.datatypes import DataTypeClass

DataType = pl.DataType | DataTypeClass
#: What is wrong at each position.
Faults = dict[int, str]

_WORTH_THREADS = 20_000


class CellError(Exception):
    """A value cannot be read. Whoever knows its file and column turns this into an `InputError`.

    `problem` continues a sentence that starts with the value: "is not a number. Write it like 12.5."
    """

    def __init__(self, problem: str, index: int = 0, faults: Callable[[], Faults] | None = None) -> None:
        super().__init__(problem)
        self.problem = problem
        self.index = index
        #: Looks for the column's further bad values too, which only skipping them needs.
        self.faults = faults or (lambda: {index: problem})

    def among(self, rows: pl.Series) -> Self:
        """Move a fault that was found among some rows, which are at these positions, to the whole column."""
        return type(self)(
            self.problem, rows[self.index], lambda: {rows[at]: why for at, why in self.faults().items()}
        )

    def about(self, value: object) -> str:
        """Say what is wrong with `value`."""
        if value is None or (isinstance(value, str) and not value):
            return f"an empty value {self.problem}"
        try:
            text = str(value)
        except ValueError:  # Python refuses to print an integer of thousands of digits
            return f"a very long number {self.problem}"
        # Cutting at a fixed place could leave most of a card number, too short for the mask to know it.
        shown = text if len(text) <= 80 else text[:80].rstrip("0123456789 -") + "..."
        return f"{shown!r} {self.problem}"


class ColumnError(CellError):
    """A value casts doubt on how the whole column is written, so skipping its row would not help."""


def evaluate(column: pl.Series, expression: pl.Expr) -> pl.Series:
    """Work out an expression of `pl.first()` on all cores. A series' own methods use one."""
    if len(column) < _WORTH_THREADS:
        return column.to_frame().select(expression.alias(column.name)).to_series()
    return (
        column.to_frame().lazy().select(expression).collect(engine="streaming").to_series().alias(column.name)
    )


def first_true(flags: pl.Series) -> int | None:
    """Return the position of the first true value. Nulls count as false."""
    return flags.fill_null(False).arg_max() if flags.any() else None


def refuse_where(flags: pl.Series, problem: str, kind: type[CellError] = CellError) -> None:
    """Raise for the first row that is flagged."""
    if (index := first_true(flags)) is not None:
        raise kind(problem, index, lambda: dict.fromkeys(flags.arg_true(), problem))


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
    distinct = column.unique(maintain_order=True).drop_nulls()
    values = distinct.cast(pl.String) if is_coded(column) else distinct
    try:
        results = convert(values)
    except CellError as error:
        raise _spread(error, _places(column, distinct)) from None
    if results is values:
        return column
    return results.gather(_places(column, distinct)).alias(column.name)


def _spread(error: CellError, places: pl.Series) -> CellError:
    """Move the fault of a distinct value to the rows that have it."""

    def faults() -> Faults:
        bad = error.faults()
        return {row: bad[places[row]] for row in places.is_in(list(bad)).arg_true()}

    return type(error)(error.problem, places.index_of(error.index) or 0, faults)


def _places(column: pl.Series, distinct: pl.Series) -> pl.Series:
    """Return each row's position among the distinct values."""
    places = pl.int_range(len(distinct), dtype=pl.UInt32, eager=True)
    if distinct.is_empty():
        return places.clear(len(column))
    if not is_coded(column):
        return column.replace_strict(distinct, places)
    codes = distinct.to_physical()
    by_code = places.clear(cast(int, codes.max()) + 1).scatter(codes, places)
    return by_code.gather(column.to_physical())


def each(values: pl.Series, convert: Callable[[Any], object], dtype: DataType) -> pl.Series:
    """Convert values one by one in Python, with the function that live payments use."""
    results: list[object] = []
    try:
        for value in values.to_list():
            results.append(convert(value))
    except CellError as error:
        raise type(error)(error.problem, len(results), lambda: _faults(values, convert)) from None
    return pl.Series(values.name, results, dtype=dtype)


def _faults(values: pl.Series, convert: Callable[[Any], object]) -> Faults:
    faults = {}
    for index, value in enumerate(values.to_list()):
        try:
            convert(value)
        except CellError as error:
            if not isinstance(error, ColumnError):
                faults[index] = error.problem
    return faults


def map_distinct(column: pl.Series, convert: Callable[[Any], object], dtype: DataType) -> pl.Series:
    """Call `convert` once for each distinct value. Nulls stay null."""
    if column.dtype.is_nested() or column.dtype.is_object():
        refuse_where(column.is_not_null(), "is not a plain value. Give each field a column of its own.")
    if column.null_count() == len(column):
        return pl.Series(column.name, dtype=dtype).clear(len(column))

    def convert_all(values: pl.Series) -> pl.Series:
        results = each(values, convert, dtype)
        unchanged = column.dtype == results.dtype and results.cast(values.dtype).equals(values)
        return values if unchanged else results

    return on_distinct(column, convert_all)
