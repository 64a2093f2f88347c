"""Typing an input's columns, each by its role."""

from collections.abc import Collection, Sequence

import polars as pl

from payweir.payments.cells import CellError, DataType, is_coded, map_distinct, null_where, refuse_where
from payweir.payments.clock import NO_TIME, Clock
from payweir.payments.identifiers import identifier_column
from payweir.payments.layout import Kind
from payweir.payments.numbers import check_amounts, measure_column, number_column
from payweir.payments.roles import CODE_ROLES, KEY_ROLES, NUMBER_ROLES, TIME_ROLES
from payweir.payments.tables import Table, Wanted
from payweir.payments.text import join_columns, merchant_column, text_column, to_code
from payweir.payments.times import after_their_days, refuse_swapped_dates, time_column
from payweir.payments.words import to_label, to_sign, to_status


class Columns:
    """The loaded cells of one input. Each method returns a typed column, or names the wrong cell."""

    def __init__(
        self, table: Table, wanted: Wanted, clock: Clock, *, mark: str | None, compact: bool = False
    ) -> None:
        self.cells, self.places = table.load(wanted)
        self._table = table
        self._clock = clock
        self._mark = mark
        self._text_type: DataType = pl.Categorical if compact else pl.String

    def release(self, keep: Collection[str]) -> None:
        """Free the cells that nothing will read again."""
        self.cells = {name: column for name, column in self.cells.items() if name in keep}

    def by_role(self, role: str, sources: Sequence[str]) -> pl.Series:
        if role in TIME_ROLES:
            return self.times(sources, required=role == "time" and not self._table.of_messages)
        if role in NUMBER_ROLES:
            return self.numbers(sources[0], required=role == "amount")
        if role == "id":
            return self.ids(sources)
        if role == "label":
            return self.labels(sources[0])
        if role == "status":
            with self.places.blame(column := self.cells[sources[0]]):
                return map_distinct(column, to_status, pl.String).fill_null("approved")
        if role == "amount_sign":
            with self.places.blame(column := self.cells[sources[0]]):
                return map_distinct(column, to_sign, pl.Int8)
        if role in CODE_ROLES:
            return self.codes(sources)
        if role == "merchant":
            return merchant_column(self.keys(sources))
        return self.keys(sources) if role in KEY_ROLES else self._stored(self._text(sources))

    def keys(self, sources: Sequence[str]) -> pl.Series:
        return self._stored(self._text(sources, identifies=True))

    def codes(self, sources: Sequence[str]) -> pl.Series:
        return self._stored(map_distinct(self._text(sources), to_code, self._text_type))

    def ids(self, sources: Sequence[str]) -> pl.Series:
        ids = self.cells[sources[0]]
        whole = ids.cast(pl.Int64, strict=False) if ids.dtype.is_integer() and len(sources) == 1 else None
        if whole is not None and whole.null_count() == ids.null_count():
            ids = whole
        else:
            ids = self._text(sources, identifies=True).cast(pl.String).alias(",".join(sources))
        if ids.has_nulls():
            with self.places.blame(ids):
                refuse_where(ids.is_null(), "is not an id. Give every row one, or number the rows: --col id=")
        return ids

    def labels(self, source: str) -> pl.Series:
        column = self.cells[source]
        if column.dtype == pl.Boolean or (column.dtype.is_integer() and column.is_between(0, 1).all()):
            return column.cast(pl.Int8)
        if column.dtype == pl.String and ((frauds := column == "1") | (column == "0")).all():
            return frauds.cast(pl.Int8)
        with self.places.blame(column):
            return map_distinct(column, to_label, pl.Int8)

    def times(self, sources: Sequence[str], *, required: bool, where: pl.Series | None = None) -> pl.Series:
        """Read a time, from the rows that `where` flags. Several columns are joined by spaces first."""
        column = self.cells[sources[0]]
        if len(sources) > 1:
            parts = [pl.lit(self._text([source])).cast(pl.String) for source in sources]
            column = pl.select(pl.concat_str(parts, separator=" ")).to_series().alias(",".join(sources))
        if where is not None:
            column = null_where(column, ~where.fill_null(False) & column.is_not_null())
        with self.places.blame(column):
            if self._table.is_sheet:
                refuse_swapped_dates(column.cast(pl.String))
            times = time_column(column, self._clock)
            if required and times.has_nulls():
                refuse_where(times.is_null(), NO_TIME)
        return times

    def label_times(self, sources: Sequence[str], labels: pl.Series) -> pl.Series:
        """Read when each fraud was reported. A date alone counts from its end, lest features see it early."""
        times = self.times(sources, required=False, where=labels == 1)
        if len(sources) > 1:
            return times
        return after_their_days(times, self.cells[sources[0]], self._clock, less_us=1)

    def numbers(self, source: str, *, required: bool) -> pl.Series:
        with self.places.blame(column := self.cells[source]):
            numbers = number_column(column, mark=self._mark, commas_likely=self._table.commas_likely)
            return check_amounts(numbers) if required else numbers

    def extra(self, source: str, kind: Kind | None) -> pl.Series:
        """Read a column of the user's own, as the kind that it was first found to be."""
        if kind != "number":
            return self._text([source]).cast(pl.String)
        with self.places.blame(column := self.cells[source]):
            try:
                return measure_column(column, mark=self._mark, commas_likely=self._table.commas_likely)
            except CellError as error:
                error.problem += " This column is used as numbers."
                raise

    def _text(self, sources: Sequence[str], *, identifies: bool = False) -> pl.Series:
        parts = []
        for source in sources:
            with self.places.blame(column := self.cells[source]):
                text = text_column(column)
                parts.append(
                    identifier_column(text, from_spreadsheet=self._table.is_text) if identifies else text
                )
        return parts[0] if len(parts) == 1 else join_columns(parts)

    def _stored(self, text: pl.Series) -> pl.Series:
        if is_coded(text) and text.dtype != pl.Categorical():
            text = text.cast(pl.String)  # a caller's own categories cannot be compared with other columns
        return text if text.dtype == self._text_type else text.cast(self._text_type)
