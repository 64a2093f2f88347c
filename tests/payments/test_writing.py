import csv
import signal
import subprocess
import sys
import time
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from payweir.errors import InputError
from payweir.payments import check_output, read, write_table

awkward = st.text("=+-@'\" ,;|\t\r\n\0a1e\N{COMBINING DIAERESIS}\N{NO-BREAK SPACE}", max_size=5)
rows = st.tuples(
    st.datetimes(
        datetime.fromisoformat("1900-01-01"), datetime.fromisoformat("2199-01-01"), timezones=st.just(UTC)
    ),
    st.floats(-1e14, 1e14),
    awkward,
)


@given(st.lists(rows, min_size=1, max_size=4))
def test_csv_holds_no_formula_and_reads_back_the_same(tmp_path_factory, values):
    table = read(pl.DataFrame(values, schema=["time", "amount", "payer"], orient="row")).drop("id")
    write_table(table, path := tmp_path_factory.getbasetemp() / "round-trip.csv")
    assert_frame_equal(read(path).drop("id"), table, check_exact=True)
    with path.open(newline="", encoding="utf-8") as file:
        for *_, payer in csv.reader(file):
            assert not payer.lstrip().startswith(tuple("=+-@")) or payer[1:].isdigit()


def test_headers_categories_and_lists_are_written_safely_too(tmp_path):
    table = pl.DataFrame(
        {"=a": pl.Series(["@b"], dtype=pl.Categorical), "reasons": [["x", "y"]], "n": [-1.5]}
    )
    write_table(table.lazy(), path := tmp_path / "out.CSV")
    assert path.read_text().splitlines() == ["'=a',reasons,n", '\'@b\',"[""x"",""y""]",-1.5']


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "out.parquet").write_text("old")
    with pytest.raises(pl.exceptions.PolarsError):
        write_table(pl.LazyFrame({"a": ["x"]}).cast(pl.Int64), path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.parquet", "old")]


def test_an_output_is_refused_early(tmp_path):
    (source := tmp_path / "in.csv").touch()
    (tmp_path / "folder.csv").mkdir()
    for name, message in [
        ("out.xlsx", "extension"),
        ("missing/out.csv", "does not exist"),
        ("folder.csv", "is a folder"),
        ("folder.csv/../in.csv", "also an input"),
    ]:
        with pytest.raises(InputError, match=message):
            check_output(tmp_path / name, [tmp_path / "absent.csv", source])


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.jsonl"])
def test_python_objects_are_refused(tmp_path, name):
    with pytest.raises(InputError, match="'thing' holds Python objects"):
        write_table(pl.DataFrame({"thing": pl.Series([object()], dtype=pl.Object)}), tmp_path / name)
    assert list(tmp_path.iterdir()) == []


LONG_WRITE = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts by ignoring it
import polars as pl
from payweir.payments import write_table
rows = pl.LazyFrame({"a": range(10_000)})
write_table(rows.join(rows, how="cross"), sys.argv[1])
"""


def test_an_interrupt_leaves_nothing(tmp_path):
    command = [sys.executable, "-c", LONG_WRITE, tmp_path / "a.csv"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not any(file.stat().st_size for file in tmp_path.iterdir()):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in process.communicate()[1]
    assert list(tmp_path.iterdir()) == []
