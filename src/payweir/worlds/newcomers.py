"""The accounts, merchants and devices that attacks bring into a world."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import polars as pl

from payweir.worlds.chance import Integers
from payweir.worlds.names import Kind, Namer, invented


class Newcomers:
    """Hands out unused ids, and keeps the records that a world's side tables need.

    `taken` says how many serial numbers of each kind the world has used already.
    """

    def __init__(self, namer: Namer = invented, taken: Mapping[Kind, int] | None = None) -> None:
        self._namer = namer
        self._taken = Counter(taken)
        self._pools: dict[str, pl.Series] = {}
        self.accounts: list[pl.DataFrame] = []
        self.merchants: list[pl.DataFrame] = []

    def ids(self, kind: Kind, count: int) -> pl.Series:
        """Ids that nothing has had before."""
        serials: Integers = self._taken[kind] + np.arange(count)
        self._taken[kind] += count
        return self._namer(kind, serials)

    def device_pool(self, owner: str, size: int) -> pl.Series:
        """The devices of one gang: new at the first call, the same at every later one."""
        if owner not in self._pools:
            self._pools[owner] = self.ids("device", size)
        return self._pools[owner]
