"""Opening files and frames. A new file format is one more entry in `OPENERS`."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from payweir.errors import InputError
from payweir.payments.cells import CellError
from payweir.payments.csv_files import encoding_of, open_csv, open_text
from payweir.payments.tables import ArrowFrame, Needed, Places, Source, Table, Wanted, refusal, selection
from payweir.payments.text import to_text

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


def _open_parquet(path: Path, _encoding: str | None, _needed: Needed) -> Table:
    return _scanned(str(path), "Parquet", pl.scan_parquet(path, glob=False, hive_partitioning=False))


def _open_json_lines(path: Path, encoding: str | None, _needed: Needed) -> Table:
    with open_text(path, encoding_of(path, encoding)) as file:
        lines = file.read().encode()
    try:
        return _scanned(str(path), "JSON Lines", pl.scan_ndjson(lines, infer_schema_length=None))
    except InputError:
        for number, line in enumerate(lines.splitlines(), start=1):
            if line.strip() and not _is_json_object(line):
                raise refusal(
                    f"{path}, line {number} is not a JSON object. Write one payment a line."
                ) from None
        raise


def _is_json_object(line: bytes) -> bool:
    try:
        return isinstance(msgspec.json.decode(line), dict)
    except msgspec.MsgspecError:
        return False


OPENERS: dict[str, Callable[[Path, str | None, Needed], Table]] = {
    **dict.fromkeys([".csv", ".tsv", ".psv", ".txt", ".dat", ""], open_csv),
    **dict.fromkeys([".parquet", ".pq"], _open_parquet),
    **dict.fromkeys([".jsonl", ".ndjson"], _open_json_lines),
}


def _open_file(path: Path, encoding: str | None, needed: Needed) -> Table:
    if not path.is_file():
        found = "is not a file. Name the files themselves" if path.exists() else "does not exist"
        raise refusal(f"{path} {found}.")
    if not os.access(path, os.R_OK):
        raise refusal(f"{path} cannot be opened: permission is denied.")
    if path.suffix.lower() not in OPENERS:
        raise refusal(f"{path}: {path.suffix} files cannot be read. Save it as .csv, .parquet or .jsonl.")
    return OPENERS[path.suffix.lower()](path, encoding, needed)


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
    files: Sequence[Any] = source if isinstance(source, list | tuple) else [source]
    if not files or not all(isinstance(file, str | os.PathLike) for file in files):
        raise refusal(
            "Give a path, a list of paths, or a pandas, Polars or Arrow frame, "
            f"not {'this' if files else 'an empty'} {type(source).__name__}."
        )
    paths: dict[Path, Path] = {}
    for path in (Path(file).expanduser() for file in files):
        if path.resolve() in paths:
            raise refusal(f"{path} is named twice, which would count its rows twice.")
        paths[path.resolve()] = path
    return [_open_file(path, encoding, needed) for path in paths.values()]
