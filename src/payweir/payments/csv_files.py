"""Loading a CSV file as text. Polars reads regular files; Python's stricter reader explains the others."""

import codecs
import csv
import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from payweir.payments.cards import mask_cards
from payweir.payments.csv_cells import tidied
from payweir.payments.csv_header import Header, find_header, holds_anything
from payweir.payments.tables import Opening, Places, Table, Wanted, refusal, selection
from payweir.payments.unpacking import File

log = logging.getLogger(__name__)

_HEAD_LINES = 50
_BLOCK_BYTES = 1 << 20
# UTF-32's marks come first because one of them starts with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


def encoding_of(file: File, chosen: str | None) -> str:
    """Return the encoding that a byte-order mark states, else the chosen one, else UTF-8."""
    if file.head.startswith(tuple(_MARKS)):
        return next(name for mark, name in _MARKS.items() if file.head.startswith(mark))
    return codecs.lookup(chosen).name if chosen else "utf-8"


@contextmanager
def open_text(file: File, encoding: str) -> Iterator[io.TextIOWrapper]:
    """Open a text file, leaving its line ends as they are."""
    try:
        with io.TextIOWrapper(file.open(), encoding, newline="") as text:
            yield text
    except UnicodeError:
        raise refusal(
            f"{file.name} is not {encoding.removesuffix('-sig')} text. Name its encoding with --encoding, "
            "such as cp1252 for a file from Windows in Western Europe or the Americas."
        ) from None


def open_csv(file: File, opening: Opening) -> Table:
    """Find a CSV file's header."""
    encoding = encoding_of(file, opening.encoding)
    with open_text(file, encoding) as text:
        head = list(islice(text, _HEAD_LINES))
    header = find_header(head, opening.needed)
    if header is None:
        raise refusal(f"{file.name} is empty: it has no header and no rows.")
    regular = encoding.startswith("utf-8") and not header.spaced and not any(x.endswith("\r") for x in head)
    names = header.names(file.name)
    return Table(
        file.name,
        names,
        _CsvFile(file, opening, encoding, header, names, regular).load,
        unnamed=[name for name, cell in zip(names, header.cells, strict=True) if not cell.strip()],
        is_text=True,
        commas_likely=header.separator != ",",
        header_rows=header.rows,
    )


def _is_empty(index: int) -> pl.Expr:
    return pl.nth(index).is_null() | (pl.nth(index) == "") | (pl.nth(index) == " ")


@dataclass(frozen=True)
class _CsvFile:
    file: File
    opening: Opening
    encoding: str
    header: Header
    names: list[str]
    #: Nothing in the first lines keeps Polars from reading the file as it is.
    regular: bool

    def load(self, wanted: Wanted) -> tuple[dict[str, pl.Series], Places]:
        try:
            frame = (
                self._collect(self.file.whole(), self.header.lines, wanted)
                if self.regular
                else self._collect(self._rewritten(), 0, wanted)
            )
        except pl.exceptions.PolarsError:
            frame = self._collect(self._rewritten(), 0, wanted)
        *columns, blank = frame.get_columns()
        del frame
        offsets = (~blank).arg_true() if blank.any() else None
        self._warn_of_short_rows(len(blank if offsets is None else offsets))
        cells = {}
        while columns:  # one at a time, so that no more than one is held twice
            column = columns.pop(0)
            cells[column.name] = tidied(column if offsets is None else column.gather(offsets))
        return cells, Places(self.file.name, self.header.rows + 1, offsets)

    def _collect(self, source: Path | bytes, skip_lines: int, wanted: Wanted) -> pl.DataFrame:
        """Load the wanted columns, and last a flag for the rows that hold nothing."""
        schema = dict.fromkeys(self.names, pl.String)
        rows = pl.scan_csv(
            source,
            separator=self.header.separator,
            has_header=False,
            skip_lines=skip_lines,
            raise_if_empty=False,
            schema=schema,
            missing_columns="insert",
            truncate_ragged_lines=False,
            glob=False,
        )
        # Looking at every column also makes Polars notice a row with too many cells.
        blank = pl.all_horizontal(
            pl.first().str.strip_chars().fill_null("") == "", *map(_is_empty, range(1, len(schema)))
        )
        return rows.select(*selection(wanted, schema), blank.alias("")).collect(engine="streaming")

    def _rewritten(self) -> bytes:
        """Write the rows again as regular UTF-8, or say which row is beyond repair."""
        width, output = len(self.names), io.StringIO()
        writer = csv.writer(output, delimiter=self.header.separator)
        for number, row in self._rows():
            if len(row) > width and holds_anything(row):
                self.opening.reject(
                    f"{self.file.name}, row {number}",
                    f"has {len(row)} cells, but the header has {width}. "
                    f"Put double quotes around any value that holds a {self.header.separator!r}.",
                    self.header.separator.join(row),
                )
                row.clear()
            writer.writerow(row[:width])
        return output.getvalue().encode()

    def _warn_of_short_rows(self, filled_rows: int) -> None:
        """Polars pads a short row in silence, though it may have lost a cell or been cut off."""
        width, separators = len(self.header.cells), 0
        with self.file.open() as file:
            while block := file.read(_BLOCK_BYTES):
                separators += int(
                    np.count_nonzero(np.frombuffer(block, np.uint8) == ord(self.header.separator))
                )
        if separators >= (width - 1) * (filled_rows + 1):
            return
        for number, row in self._rows():
            if len(row) < width and holds_anything(row):
                note = (
                    f"{self.file.name}, row {number} has {len(row)} cells, but the header has {width}. "
                    "In short rows, the last columns are read as empty."
                )
                log.warning(mask_cards(note))
                return

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        number = self.header.rows
        with open_text(self.file, self.encoding) as file:
            lines = islice(file, self.header.lines, None)
            try:
                for row in csv.reader(
                    lines, delimiter=self.header.separator, skipinitialspace=True, strict=True
                ):
                    number += 1
                    yield number, row
            except csv.Error as error:
                raise refusal(
                    f"{self.file.name}, row {number + 1} has a double quote out of place ({error}). "
                    'Close each quoted value, and write a quote inside one as "".'
                ) from None
