"""Time the retail generator, through the command and through Python.

    python benchmarks/generator.py [PAYMENTS ...] [--repeats N]

Each run is a fresh process, timed from start to exit, so imports count. The best run is reported.
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import best_seconds, run_command

IN_MEMORY = "from payweir.worlds import *; generate_retail(RetailSettings(payments={})).payments"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("payments", type=int, nargs="*", default=[5_000_000, 20_000_000])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    print(f"{'Route':<20}{'Payments':>12}{'Per second':>12}{'Seconds':>9}{'Peak GB':>9}")
    with tempfile.TemporaryDirectory() as folder:
        for payments in options.payments:
            command = ("generate", "retail", "-o", Path(folder) / "retail.parquet", "--payments", payments)
            seconds, peak_gb = min(run_command(*command) for _ in range(options.repeats))
            print(f"{row('command, Parquet', payments, seconds)}{peak_gb:>9.2f}")
            python = partial(subprocess.run, [sys.executable, "-c", IN_MEMORY.format(payments)], check=True)
            print(row("Python, in memory", payments, *best_seconds(python, turns=options.repeats)))


def row(route: str, payments: int, seconds: float) -> str:
    return f"{route:<20}{payments:>12,}{payments / seconds:>12,.0f}{seconds:>9.2f}"


if __name__ == "__main__":
    main()
