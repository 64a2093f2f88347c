"""Time the generators, through the command and through Python.

    python benchmarks/generator.py [PAYMENTS ...] [--world NAME ...] [--repeats N]

Each run is a fresh process, timed from start to exit, so imports count. The best run is reported.
Python gathers the whole table, so that route is left out above 20 million payments.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import best_seconds, run_command

SETTINGS = {"retail": "RetailSettings", "interbank": "InterbankSettings", "transfers": "TransferSettings"}
IN_MEMORY = "from payweir.worlds import *; generate_{}({}(payments={})).payments"
MOST_IN_MEMORY = 20_000_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("payments", type=int, nargs="*", default=[5_000_000, 20_000_000])
    parser.add_argument("--world", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    print(f"{'World':<11}{'Route':<20}{'Payments':>12}{'Per second':>12}{'Seconds':>9}{'Peak GB':>9}")
    with tempfile.TemporaryDirectory() as folder:
        for world, payments in itertools.product(options.world, options.payments):
            command = ("generate", world, "-o", Path(folder) / "world.parquet", "--payments", payments)
            seconds, peak_gb = min(run_command(*command) for _ in range(options.repeats))
            print(f"{row(world, 'command, Parquet', payments, seconds)}{peak_gb:>9.2f}")
            if payments <= MOST_IN_MEMORY:
                code = IN_MEMORY.format(world, SETTINGS[world], payments)
                python = partial(subprocess.run, [sys.executable, "-c", code], check=True)
                print(row(world, "Python, in memory", payments, *best_seconds(python, turns=options.repeats)))


def row(world: str, route: str, payments: int, seconds: float) -> str:
    return f"{world:<11}{route:<20}{payments:>12,}{payments / seconds:>12,.0f}{seconds:>9.2f}"


if __name__ == "__main__":
    main()
