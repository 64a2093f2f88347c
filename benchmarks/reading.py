"""Reading a clean CSV file, against `polars.read_csv` told the same types.

Usage: python benchmarks/reading.py [PAYMENTS]
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs
from polars.testing import assert_frame_equal
from timing import best_seconds

from payweir.payments import read_payments
from payweir.worlds import RetailSettings, generate_retail

TIME_FORMAT = "%Y-%m-%d %H:%M:%S"


def race(title: str, path: Path, *, compact: bool, **options: object) -> None:
    """Polars gets its quickest equivalent: times without a zone, which it parses far sooner than with one."""
    ours = partial(read_payments, path, compact=compact, **options)
    table = ours().payments.cast({cs.datetime(): pl.Datetime("us")})
    theirs = partial(pl.read_csv, path, schema_overrides=table.schema)
    assert_frame_equal(table, theirs(), check_column_order=False)
    own, peer = best_seconds(ours, theirs, turns=5)
    print(f"{title:<44} {own:7.3f} s {peer:7.3f} s {own / peer:6.2f}x")


def main(count: int) -> None:
    payments = generate_retail(RetailSettings(seed=1, payments=count)).payments
    payments = payments.drop("payer_since", "payee_since", "label_time")
    named = payments.with_columns(pl.format("Café {}, Main St", "payee").alias("payee"))
    rng, few = np.random.default_rng(0), payments.select("id", "time", "amount", "label")[: count // 3]
    fractions = few.with_columns(**{f"V{n}": rng.normal(size=len(few)) for n in range(28)})
    counts = few.with_columns(**{f"V{n}": rng.integers(0, 999, len(few)) for n in range(28)})
    print(f"{f'{len(payments):,} payments; a third for numbers':<44} {'payweir':>9} {'polars':>9}  ratio")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "payments.csv")
        for title, table in (("plain", payments), ("quotes, spaces and accents", named)):
            table.write_csv(path, datetime_format=TIME_FORMAT)
            race(f"{title}, as text", path, compact=False)
            race(f"{title}, as categories", path, compact=True)
        for title, table in (("28 columns of fractions", fractions), ("28 columns of counts", counts)):
            table.write_csv(path, datetime_format=TIME_FORMAT)
            race(title, path, compact=False, use=["V*"])


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
