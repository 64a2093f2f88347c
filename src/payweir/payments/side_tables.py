"""The small tables that come beside payments, such as rates and balances. Each has a few known fields."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl
from msgspec.structs import replace

from payweir.payments.cards import mask_cards
from payweir.payments.cells import refuse_where
from payweir.payments.columns import Columns
from payweir.payments.layout import Layout
from payweir.payments.matching import Names, listed
from payweir.payments.roles import fold
from payweir.payments.sources import open_tables
from payweir.payments.spellings import DATE_ALONE, Spelling
from payweir.payments.tables import Opening, Source, Table, refusal
from payweir.payments.times import after_their_days

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Form:
    """What one option's tables look like."""

    option: str
    #: Each field, and what else it may be called, best first.
    fields: Mapping[str, Sequence[str]]
    required: Sequence[str]

    def names(self, field: str) -> list[str]:
        return [fold(name) for name in (field, *self.fields[field])]

    def opening(self, layout: Layout) -> Opening:
        return Opening([self.names(field) for field in self.required], layout.encoding)

    def open(self, source: Source, layout: Layout) -> list["SideTable"]:
        return [SideTable(table, self, layout) for table in open_tables(source, self.opening(layout))]


class SideTable:
    """One such table, loaded. A field that it lacks reads as empty."""

    def __init__(self, table: Table, form: Form, layout: Layout) -> None:
        self.name = table.name
        #: Each field that the table has, and its column.
        self.sources: dict[str, str] = {}
        names = Names(table)
        for field in form.fields:
            if source := names.first(form.names(field), taken=list(self.sources.values())):
                self.sources[field] = source
        if missing := [field for field in form.required if field not in self.sources]:
            optional = [field for field in form.fields if field not in form.required]
            raise refusal(
                f"{form.option}: {table.name} has no {missing[0]} column. It needs {listed(form.required)}, "
                f"and may have {listed(optional)}. {names.listing()}"
            )
        choices = [
            field if field == source else f"{field} = {source}" for field, source in self.sources.items()
        ]
        unused = [name for name in table.columns if name not in {*self.sources.values(), *table.unnamed}]
        rest = f"; not used: {listed(unused)}" if unused else ""
        log.info(mask_cards(f"Columns of {table.name}: {', '.join(choices)}{rest}"))
        self._table, self._unused = table, unused
        self._clock = replace(layout, day_first=None).clock()  # it may come from elsewhere
        self.columns = Columns(
            table, dict.fromkeys(self.sources.values()), self._clock, mark=layout.decimal_mark
        )
        self._rows = len(self.columns.cells[self.sources[form.required[0]]])

    def unread_times(self) -> list[str]:
        """Return the columns with no field whose name or first value is that of a time."""
        cells = self._table.load(dict.fromkeys(self._unused))[0] if self._unused else {}
        return [
            name
            for name, column in cells.items()
            for value in column.drop_nulls().head(1)
            if re.search("(?:time|date|timestamp|epoch)$", fold(name)) or _is_time(str(value))
        ]

    def refuse(self, field: str, flags: pl.Series, problem: str) -> None:
        """Stop at the first flagged row, and quote its field."""
        with self.columns.places.blame(self.columns.cells[self.sources[field]]):
            refuse_where(flags, problem)

    def filled(self, field: str, values: pl.Series) -> pl.Series:
        """Return the field's values, none of which may be empty."""
        self.refuse(field, values.is_null(), f"will not do: every row needs its {field}. Fill it in.")
        return values

    def keys(self, field: str) -> pl.Series:
        return self.columns.keys([self.sources[field]]) if field in self.sources else self._empty(pl.String())

    def text(self, field: str) -> pl.Series:
        return (
            self.columns.extra(self.sources[field], "text")
            if field in self.sources
            else self._empty(pl.String())
        )

    def codes(self, field: str) -> pl.Series:
        if field not in self.sources:
            return self._empty(pl.String())
        return self.filled(field, self.columns.codes([self.sources[field]]))

    def numbers(self, field: str) -> pl.Series:
        if field not in self.sources:
            return self._empty(pl.Float64())
        return self.columns.numbers(self.sources[field], required=False)

    def times_us(self, field: str, *, whole_day: bool = False) -> pl.Series:
        """Read times. With `whole_day`, a date without a time of day stands for the moment its day is over."""
        if field not in self.sources:
            return self._empty(pl.Int64())
        cells = self.columns.cells[self.sources[field]]
        times = self.columns.times([self.sources[field]], required=False)
        if not whole_day:
            return times.to_physical()
        # Databases and pandas write dates as midnights. Among other times of day, a midnight is one too.
        dates = cells.cast(pl.String).str.replace(r"[T ]00:00:00(?:\.0+)?$", "")
        written = dates if dates.str.contains(DATE_ALONE).all() else cells
        return after_their_days(times, written, self._clock).to_physical()

    def _empty(self, dtype: pl.DataType) -> pl.Series:
        return pl.Series(dtype=dtype).clear(self._rows)


def _is_time(text: str) -> bool:
    return bool(Spelling.of(text, day_first=True) or re.search("[0-9]:[0-5][0-9]", text))
