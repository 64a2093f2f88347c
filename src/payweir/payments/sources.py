"""Opening files and frames."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
import polars as pl

from payweir.errors import InputError
from payweir.payments.cells import CellError
from payweir.payments.csv_files import encoding_of, open_csv, open_text
from payweir.payments.files import files_of
from payweir.payments.tables import ArrowFrame, Needed, Places, Source, Table, Wanted, refusal, selection
from payweir.payments.text import to_text
from payweir.payments.unpacking import File

_FRAME = "the frame"


@contextmanager
def _reading(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, TypeError) as error:
        raise refusal(f"{name} cannot be read as {kind}: {str(error).splitlines()[0]}") from None


def _scanned(name: str, kind: str, rows: pl.LazyFrame) -> Table:
    with _reading(name, kind):
        schema = rows.collect_schema()

    def load(wanted: Wanted) -> tuple[dict[str, pl.Series], Places]:
        with _reading(name, kind):
            return rows.select(selection(wanted, schema)).collect(engine="streaming").to_dict(), Places(name)

    return Table(name, schema.names(), load)


def _open_json_lines(file: File, encoding: str | None) -> Table:
    with open_text(file, encoding_of(file, encoding)) as text:
        lines = text.read().encode()
    try:
        return _scanned(file.name, "JSON Lines", pl.scan_ndjson(lines, infer_schema_length=None))
    except InputError:
        for number, line in enumerate(lines.splitlines(), start=1):
            if line.strip() and not _is_json_object(line):
                raise refusal(
                    f"{file.name}, line {number} is not a JSON object. Write one payment a line."
                ) from None
        raise


def _is_json_object(line: bytes) -> bool:
    try:
        return isinstance(msgspec.json.decode(line), dict)
    except msgspec.MsgspecError:
        return False


def open_file(file: File, encoding: str | None, needed: Needed) -> Table:
    """Open a file as the kind of table that its first bytes show it to be."""
    if file.head.startswith(b"PAR1"):
        return _scanned(
            file.name, "Parquet", pl.scan_parquet(file.whole(), glob=False, hive_partitioning=False)
        )
    if file.head.decode(encoding_of(file, encoding), "replace").lstrip().startswith("{"):
        return _open_json_lines(file, encoding)
    return open_csv(file, encoding, needed)


def _in_memory(columns: Sequence[str], get: Callable[[str], pl.Series]) -> Table:
    return Table(_FRAME, columns, lambda wanted: ({name: get(name) for name in wanted}, Places(_FRAME)))


def _open_pandas(frame: Any) -> Table:
    named_levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named_levels) if named_levels else frame
    names = [str(name) for name in frame.columns]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise refusal(f"The frame has more than one column called {repeated[0]!r}. Rename or drop one.")

    def get(name: str) -> pl.Series:
        try:
            return _from_pandas(frame.iloc[:, names.index(name)]).alias(name)
        except (ValueError, ArithmeticError):
            raise refusal(
                f"The frame's column {name!r} holds a value that cannot be read, such as text with a lone "
                "surrogate, a signalling NaN or an integer of thousands of digits. Correct it."
            ) from None

    return _in_memory(names, get)


def _from_pandas(column: Any) -> pl.Series:
    import pyarrow

    try:
        return pl.Series(pyarrow.array(column, from_pandas=True))
    except (pyarrow.ArrowException, OverflowError, pl.exceptions.PolarsError):
        # A column of Python objects may mix numbers and text, which Arrow cannot.
        cells = zip(column, column.isna(), strict=True)
        return pl.Series([None if missing else _as_text(value) for value, missing in cells], dtype=pl.String)


def _as_text(value: object) -> str | None:
    try:
        return to_text(value)
    except CellError:
        return str(value)


def open_tables(source: Source, *, encoding: str | None, needed: Needed) -> list[Table]:
    """Open a frame, a file or several files, without loading their rows."""
    if isinstance(source, pl.DataFrame):
        return [_in_memory(source.columns, source.get_column)]
    if isinstance(source, pl.LazyFrame):
        return [_scanned(_FRAME, "a table", source)]
    if type(source).__module__.startswith("pandas") and hasattr(source, "columns"):
        return [_open_pandas(source)]
    if isinstance(source, ArrowFrame):
        with _reading(_FRAME, "a table"):
            return open_tables(pl.DataFrame(source), encoding=encoding, needed=needed)
    return [open_file(file, encoding, needed) for file in files_of(source)]
