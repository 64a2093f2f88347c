"""How soon `payweir serve` is ready after a kill, with a long journal and the oldest snapshot that it allows.

Usage: python benchmarks/service_restart.py [PAYMENTS]     10,000,000 by default, which needs 6 GB of disk
"""

import sys
import tempfile
import time
from pathlib import Path

import polars as pl
from servers import PAYWEIR, call, new_key, serving
from timing import run_command

from payweir.service.snapshots import MOST_UNSAVED

TRAINING, BATCH = 200_000, 1000

if __name__ == "__main__":
    count, tail = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000, MOST_UNSAVED - BATCH
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        url, file, detector = f"sqlite:///{work}/journal.db", work / "part.parquet", work / "detector"
        run_command(
            "generate", "retail", "-o", work / "all.parquet", "--payments", TRAINING + count, "--days", 120
        )
        payments = pl.scan_parquet(work / "all.parquet").drop("label_time")
        payments.head(TRAINING).sink_parquet(file)
        run_command("train", file, "-o", detector, "--label-delay", "1h", "--no-report")
        payments.slice(TRAINING, count - tail).sink_parquet(file)
        seconds, peak_gb = run_command("backfill", detector, file, "--db", url)
        print(
            f"backfill: {(count - tail) / seconds:,.0f} payments a second, {peak_gb:.1f} GB at most",
            flush=True,
        )

        key, command = new_key(url), [PAYWEIR, "serve", detector, "--db", url, "--port"]
        latest = payments.tail(tail).drop("label").collect()
        with serving(command) as (port, _):
            for batch in latest.iter_slices(BATCH):
                call(port, "/v1/batches", key, f'{{"payments": {batch.write_json()}}}')
        began = time.perf_counter()
        with serving(command) as (port, server):
            ready_s, status = time.perf_counter() - began, Path(f"/proc/{server.pid}/status").read_text()
            cpu_s = sum(map(int, Path(f"/proc/{server.pid}/stat").read_text().split()[13:15])) / 100
        accounts = payments.select(pl.col("payer").n_unique()).collect().item()
        print(
            f"ready in {ready_s:.1f} s ({cpu_s:.1f} s of CPU) after {count:,} payments by {accounts:,} payers"
        )
        print(f"memory {int(status.split('VmRSS:')[1].split()[0]) / 1e6:.1f} GB", end="; ")
        print(f"journal {(work / 'journal.db').stat().st_size / 1e9:.1f} GB")
