"""Loading a CSV file as text. Polars reads regular files; Python's stricter reader explains the others."""

import codecs
import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

import polars as pl

from payweir.payments.csv_cells import may_be_untidy, tidied
from payweir.payments.csv_header import Header, find_header
from payweir.payments.tables import Needed, Places, Table, Wanted, refusal, selection

_HEAD_LINES = 50
# UTF-32's marks come first because one of them starts with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


def encoding_of(path: Path, chosen: str | None) -> str:
    """Return the encoding that a byte-order mark states, else the chosen one, else UTF-8."""
    with path.open("rb") as file:
        start = file.read(4)
    stated = next((name for mark, name in _MARKS.items() if start.startswith(mark)), None)
    return stated or codecs.lookup(chosen or "utf-8").name


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    """Open a text file, leaving its line ends as they are."""
    try:
        with path.open(encoding=encoding, newline="") as file:
            yield file
    except UnicodeError:
        raise refusal(
            f"{path} is not {encoding.removesuffix('-sig')} text. Name its encoding with --encoding, "
            "such as cp1252 for a file from Windows in Western Europe or the Americas."
        ) from None


def open_csv(path: Path, encoding: str | None, needed: Needed) -> Table:
    """Find a CSV file's header."""
    encoding = encoding_of(path, encoding)
    with open_text(path, encoding) as file:
        head = list(islice(file, _HEAD_LINES))
    header = find_header(head, needed)
    if header is None:
        raise refusal(f"{path} is empty: it has no header and no rows.")
    regular = encoding.startswith("utf-8") and not header.spaced and not any(x.endswith("\r") for x in head)
    csv_file = _CsvFile(path, encoding, header, header.names(str(path)), regular)
    return Table(
        str(path), csv_file.names, csv_file.load, is_text=True, commas_likely=header.separator == ";"
    )


@dataclass(frozen=True)
class _CsvFile:
    path: Path
    encoding: str
    header: Header
    names: list[str]
    #: Nothing in the first lines keeps Polars from reading the file as it is.
    regular: bool

    def load(self, wanted: Wanted) -> tuple[dict[str, pl.Series], Places]:
        try:
            frame = self._collect(self.path if self.regular else self._rewritten(), wanted)
        except pl.exceptions.PolarsError:
            frame = self._collect(self._rewritten(), wanted)
        *columns, blank = frame.get_columns()
        del frame
        offsets = (~blank).arg_true() if blank.any() else None
        unnamed = {name for name, cell in zip(self.names, self.header.cells, strict=True) if not cell.strip()}
        cells = {}
        while columns:
            column = columns.pop(0)
            column = column if offsets is None else column.gather(offsets)
            if _is_untidy(column):
                column = tidied(column)
            if column.name not in unnamed or column.count() or wanted[column.name]:
                cells[column.name] = column
        return cells, Places(str(self.path), self.header.lines + 1, offsets)

    def _collect(self, source: Path | bytes, wanted: Wanted) -> pl.DataFrame:
        """Load the wanted columns, and last a flag for the rows that hold nothing."""
        schema = dict.fromkeys(self.names, pl.String)
        rows = pl.scan_csv(
            source,
            separator=self.header.separator,
            skip_lines=self.header.lines - 1 if isinstance(source, Path) else 0,
            schema=schema,
            missing_columns="insert",
            truncate_ragged_lines=False,
            glob=False,
        )
        # Looking at every column also makes Polars notice a row with too many cells.
        first, *others = (pl.nth(index) for index in range(len(schema)))
        blank = pl.all_horizontal(
            first.str.strip_chars().fill_null("") == "", *(x.fill_null("").is_in(["", " "]) for x in others)
        )
        return rows.select(*selection(wanted, schema), blank.alias("")).collect(engine="streaming")

    def _rewritten(self) -> bytes:
        """Write the file again as regular UTF-8, or say which row is beyond repair."""
        width, output = len(self.names), io.StringIO()
        writer = csv.writer(output, delimiter=self.header.separator)
        writer.writerow(self.names)
        number = self.header.lines
        with open_text(self.path, self.encoding) as file:
            lines = islice(file, self.header.lines, None)
            try:
                for row in csv.reader(
                    lines, delimiter=self.header.separator, skipinitialspace=True, strict=True
                ):
                    number += 1
                    if len(row) > width and any(cell.strip() for cell in row):
                        raise refusal(
                            f"{self.path}, row {number} has {len(row)} cells, but the header has {width}. "
                            f"Put double quotes around any value that holds a {self.header.separator!r}."
                        )
                    writer.writerow(row[:width])
            except csv.Error as error:
                raise refusal(
                    f"{self.path}, row {number + 1} has a double quote out of place ({error}). "
                    'Close each quoted value, and write a quote inside one as "".'
                ) from None
        return output.getvalue().encode()


def _is_untidy(column: pl.Series) -> bool:
    cells = pl.first() if column.dtype == pl.String else pl.first().unique().cast(pl.String)
    return bool(column.to_frame().lazy().select(may_be_untidy(cells).any()).collect().item())
