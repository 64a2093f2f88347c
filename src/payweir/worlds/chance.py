"""Seeded random streams, and the few draws that NumPy lacks."""

import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Stream = np.random.Generator


def stream(seed: int, purpose: str) -> Stream:
    """The stream of one purpose. Drawing from it, or adding another, disturbs no other stream."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


def weighted(rng: Stream, weights: Sequence[float] | Floats, count: int) -> Integers:
    """Draw `count` positions of `weights`, with replacement. The weights need not add up to 1."""
    bounds = np.cumsum(weights)
    return np.searchsorted(bounds / bounds[-1], rng.random(count), side="right")


def log_uniform(rng: Stream, low: float, high: float, count: int) -> Floats:
    """Draws of which each order of magnitude gets the same share."""
    return np.exp(rng.uniform(np.log(low), np.log(high), count))


def turns(owners: Integers) -> Integers:
    """Each row's place among those of its owner. The owners are sorted.

    >>> turns(np.array([0, 0, 0, 2, 2])).tolist()
    [0, 1, 2, 0, 1]
    """
    return np.arange(len(owners)) - np.searchsorted(owners, owners)


def apportion(total: int, weights: Sequence[float]) -> list[int]:
    """Split `total` by weight into whole parts; the largest remainders get what is left over.

    >>> apportion(10, [1, 1, 1])
    [4, 3, 3]
    """
    exact = np.asarray(weights) / sum(weights) * total
    parts = exact.astype(np.int64)
    parts[np.argsort(parts - exact, kind="stable")[: total - parts.sum()]] += 1
    return [int(part) for part in parts]
