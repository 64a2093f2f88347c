"""Lasting facts about numbered things, worked out from their numbers so that no table need hold them."""

from collections.abc import Sequence
from functools import cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from payweir.worlds.chance import Floats, Integers, stream

_TABLE_BITS = 12
_TABLE_SHARES = (np.arange(2**_TABLE_BITS) + 0.5) / 2**_TABLE_BITS


class Facts:
    """The same seed, subject and number always give the same fact. Numbers count modulo 2**32."""

    def __init__(self, seed: int) -> None:
        self._keys = cache(lambda subject: stream(seed, subject).integers(2**32, size=3, dtype=np.uint32))

    def scrambled(self, subject: str, numbers: Integers) -> NDArray[np.uint32]:
        """Each step can be undone, so no two numbers share a result."""
        mixed = numbers.astype(np.uint32)
        for key in self._keys(subject):
            mixed += key
            mixed *= np.uint32(0x9E3779B1)
            mixed ^= mixed >> 15
        return mixed

    def uniform(self, subject: str, numbers: Integers) -> Floats:
        """From 0 up to 1."""
        return self.scrambled(subject, numbers).astype(np.float64) * 2.0**-32

    def below(self, subject: str, numbers: Integers, limit: int) -> Integers:
        """A whole number from 0 up to `limit`, which is below 2**31."""
        return self.scrambled(subject, numbers).astype(np.int64) * limit >> 32

    def normal(self, subject: str, numbers: Integers) -> Floats:
        """From the standard normal distribution."""
        return _normal_quantiles().take(self._entry(subject, numbers))

    def choice(self, subject: str, numbers: Integers, weights: Sequence[float] | Floats) -> Integers:
        """A position of `weights`, each of which counts in 4,096ths of their sum."""
        bounds = np.cumsum(weights)
        table: Integers = np.searchsorted(bounds / bounds[-1], _TABLE_SHARES)
        return table.take(self._entry(subject, numbers))

    def _entry(self, subject: str, numbers: Integers) -> NDArray[np.uint32]:
        return self.scrambled(subject, numbers) >> np.uint32(32 - _TABLE_BITS)


@cache
def _normal_quantiles() -> Floats:
    return np.array([*map(NormalDist().inv_cdf, _TABLE_SHARES)])
