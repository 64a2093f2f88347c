"""What every kind of input looks like once it is open, and how a fault in it is reported."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Protocol, runtime_checkable

import polars as pl

from payweir.errors import InputError
from payweir.payments.cards import mask_cards
from payweir.payments.cells import CellError, ColumnError, DataType
from payweir.payments.roles import fold

_PRINTABLE_DAYS = 10**7


@runtime_checkable
class ArrowFrame(Protocol):
    """A pandas frame, an Arrow table, or anything else that offers Arrow's stream interface."""

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object: ...


FilePath = str | os.PathLike[str]
Source = FilePath | Sequence[FilePath] | pl.DataFrame | pl.LazyFrame | ArrowFrame

#: The columns to load. Text in one with a type here is loaded as that kind of category, to save memory;
#: with `Float64`, it may be loaded as numbers if it is nothing but plain ones, to save time.
Wanted = Mapping[str, DataType | None]
#: For each column that a header must have, the folded names that it may go by.
Needed = Sequence[Collection[str]]


def has_all(columns: Iterable[str], needed: Needed) -> bool:
    """Tell whether a header names each column that is needed."""
    folded = set(map(fold, columns))
    return all(not folded.isdisjoint(names) for names in needed)


@dataclass(frozen=True, slots=True)
class Opening:
    """What it takes to find the table in a file."""

    needed: Needed
    encoding: str | None = None
    #: A workbook's sheets, as names or globs.
    sheets: Sequence[str] = ()
    #: Files that the run has another use for, which a folder or a glob therefore leaves out.
    apart_from: Sequence[FilePath] = ()
    #: Takes the place, reason and text of a bad row, where those are skipped.
    skip: Callable[[str, str, str], None] | None = None

    def reject(self, place: str, problem: str, text: str) -> None:
        """Skip a malformed row, or refuse it. `problem` continues a sentence that starts with its place."""
        if self.skip is None:
            raise refusal(f"{place} {problem}")
        self.skip(place, f"The row {problem}", text)


class BadRowsError(InputError):
    """Some rows have a value that cannot be read. The message names the first."""

    def __init__(self, message: str, reasons: Callable[[], dict[int, str]] = dict) -> None:
        super().__init__(message)
        #: Finds each row that has this kind of fault, by its position.
        self.reasons = reasons

    def __reduce__(self) -> tuple[type[InputError], tuple[object, ...]]:
        return InputError, self.args  # to cross from a worker process, without the rows


def refusal(message: str) -> InputError:
    """Make the error for a message that quotes the user's data."""
    return InputError(mask_cards(message))


@dataclass(frozen=True, slots=True)
class Places:
    """Where an input's rows are, in the numbers that its user sees."""

    name: str
    first_row: int = 1
    #: Each row's distance from the first, if empty rows were left out.
    offsets: pl.Series | None = None

    def row(self, index: int) -> str:
        offset = index if self.offsets is None else self.offsets[index]
        return f"{self.name}, row {self.first_row + offset}"

    def only(self, rows: pl.Series) -> "Places":
        """Return the places of the rows at these positions."""
        return replace(self, offsets=rows if self.offsets is None else self.offsets.gather(rows))

    @contextmanager
    def blame(self, column: pl.Series) -> Iterator[None]:
        """Report a bad value that is found in this block as one of `column`."""
        try:
            yield
        except CellError as error:
            raise self._explained(error, column) from None

    def _explained(self, error: CellError, column: pl.Series) -> InputError:
        def reason(index: int, problem: str) -> str:
            return f"column {column.name!r}: {CellError(problem).about(_value_at(column, index))}"

        message = mask_cards(f"{self.row(error.index)}, {reason(error.index, error.problem)}")
        if isinstance(error, ColumnError):
            return InputError(message)
        return BadRowsError(message, lambda: {at: reason(at, why) for at, why in error.faults().items()})


def _value_at(column: pl.Series, index: int) -> object:
    if isinstance(column.dtype, pl.Datetime | pl.Date):  # Polars holds dates that nothing can print
        cell = column.slice(index, 1)
        printable = cell.cast(pl.Date, strict=False).to_physical().abs() < _PRINTABLE_DAYS
        return (cell.cast(pl.String) if printable.any() else cell.to_physical()).item()
    return column[index]


@dataclass(frozen=True, slots=True)
class Table:
    """An open input: its header is known, and its cells are loaded on demand."""

    name: str
    columns: Sequence[str]
    load: Callable[[Wanted], tuple[dict[str, pl.Series], Places]]
    #: Columns with no name of their own, such as a trailing separator makes.
    unnamed: Collection[str] = ()
    #: The input may have been saved by a spreadsheet.
    is_text: bool = False
    #: ... and by one that writes decimal commas.
    commas_likely: bool = False
    #: It is a workbook's sheet, whose true dates stand as ISO 8601.
    is_sheet: bool = False
    #: How many rows come before the data.
    header_rows: int = 0
    #: Some filled cells from the top of each column, where loading it would take long.
    first_cells: Mapping[str, Sequence[str]] = field(default_factory=dict)
    #: The rows come from bank messages, and are already in the payment table's names.
    of_messages: bool = False


def selection(wanted: Wanted, schema: Mapping[str, DataType]) -> list[pl.Expr]:
    """Select columns by position, since Polars would read some names as patterns."""
    return [
        pl.nth(index).cast(wanted[name] or dtype)
        if dtype == pl.String and wanted[name] != pl.Float64
        else pl.nth(index)
        for index, (name, dtype) in enumerate(schema.items())
        if name in wanted
    ]
