"""Sharing NumPy work among the cores that Polars uses."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import polars as pl

Part = TypeVar("Part")
Result = TypeVar("Result")


def on_threads(work: Callable[[Part], Result], parts: Iterable[Part]) -> Iterator[Result]:
    """As `map`: the results come in the order of the parts."""
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        yield from pool.map(work, parts)
