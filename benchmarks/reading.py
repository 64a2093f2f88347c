"""Reading a clean CSV file, against `polars.read_csv` told the same types.

Usage: python benchmarks/reading.py [PAYMENTS]
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal
from timing import best_seconds

from payweir.payments import read_payments, write_table
from payweir.worlds import RetailSettings, generate_retail


def race(title: str, path: Path, *, compact: bool) -> None:
    ours = partial(read_payments, path, compact=compact)
    table = ours().payments
    theirs = partial(pl.read_csv, path, schema_overrides=table.schema)
    assert_frame_equal(table, theirs(), check_column_order=False)
    own, peer = best_seconds(ours, theirs, turns=7)
    print(f"{title:<44} {own:7.3f} s {peer:7.3f} s {own / peer:6.2f}x")


def main(count: int) -> None:
    payments = generate_retail(RetailSettings(seed=1, payments=count)).payments
    named = payments.with_columns(pl.format("Café {}, Main St", "payee").alias("payee"))
    print(f"{len(payments):,} payments of {payments.width} columns")
    print(f"{'':<44} {'payweir':>9} {'polars':>9}  ratio")
    with tempfile.TemporaryDirectory() as folder:
        for title, table in (("plain", payments), ("quotes, spaces and accents", named)):
            write_table(table, path := Path(folder, "payments.csv"))
            race(f"{title}, as text", path, compact=False)
            race(f"{title}, as categories", path, compact=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
