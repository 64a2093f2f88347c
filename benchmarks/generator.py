"""Time the retail generator, through the command and through Python.

    python benchmarks/generator.py [PAYMENTS ...] [--repeats N]

Each run is a fresh process, timed from start to exit, so imports count. The best run is reported.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

COMMAND = "from payweir.cli.app import main; main()"
IN_MEMORY = "from payweir.worlds import *; generate_retail(RetailSettings(payments={})).payments"


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_gb: float


def measure(*arguments: str) -> Cost:
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    started = time.perf_counter()
    process = os.posix_spawn(sys.executable, [sys.executable, *arguments], os.environ, file_actions=quiet)
    _, status, usage = os.wait4(process, 0)
    if status:
        sys.exit(f"This run failed: {arguments}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak_bytes / 1e9)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("payments", type=int, nargs="*", default=[5_000_000, 20_000_000])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    print(f"{'Route':<20}{'Payments':>12}{'Per second':>12}{'Wall s':>8}{'CPU s':>8}{'Peak GB':>9}")
    with tempfile.TemporaryDirectory() as folder:
        output = str(Path(folder) / "retail.parquet")
        for payments in options.payments:
            routes = {
                "command, Parquet": (COMMAND, "generate", "retail", "-o", output, f"--payments={payments}"),
                "Python, in memory": (IN_MEMORY.format(payments),),
            }
            for route, arguments in routes.items():
                cost = min(measure("-c", *arguments) for _ in range(options.repeats))
                print(
                    f"{route:<20}{payments:>12,}{payments / cost.wall_s:>12,.0f}"
                    f"{cost.wall_s:>8.2f}{cost.cpu_s:>8.2f}{cost.peak_gb:>9.2f}"
                )


if __name__ == "__main__":
    main()
