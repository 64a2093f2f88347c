"""What the benchmarks share: a stopwatch, and a way to run the command and read its peak memory."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path


def best_seconds(*contenders: Callable[[], object], turns: int = 3) -> list[float]:
    """Each one's best time. They take turns, so that a slow spell of the machine hits them alike."""
    best = [float("inf")] * len(contenders)
    for _ in range(turns):
        for place, contender in enumerate(contenders):
            began = time.perf_counter()
            contender()
            best[place] = min(best[place], time.perf_counter() - began)
    return best


def run_command(*arguments: object) -> tuple[float, float]:
    """Run `payweir`, and give its seconds and its peak resident memory in GB."""
    command = [Path(sys.executable).with_name("payweir"), *map(str, arguments)]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        notes = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(notes)
    return time.perf_counter() - began, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
