"""A graph as it stood at one moment, and what can be measured on it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from payweir.features.kernels.arrays import Floats, Integers
from payweir.features.kernels.graphs import FRAUD, cycles

_DAMPING, _ITERATIONS = 0.85, 30
_MOST_HOPS = 5


class GraphSnapshot:
    """The edges used from `since` to just before `until`, among nodes numbered below `nodes`.

    `edges` may also have been used in the period that starts at `until`, but no later. Nodes without edges
    change no other node's measure, so a snapshot is the same whenever in that period it is taken.
    """

    def __init__(self, edges: Floats, nodes: int, *, since: float, until: float) -> None:
        latest, sources, targets, earlier = edges.T
        used = np.where(latest < until, latest, earlier)
        kept = (used >= since) & (used > -np.inf)
        sources, targets = sources.astype(np.int32)[kept], targets.astype(np.int32)[kept]
        links = sources != FRAUD
        self._frauds, self._links = targets[~links], (sources[links], targets[links])
        self._size = nodes + 1  # the last stands for every node that comes later
        self._measured: dict[str, Floats] = {}

    def measure(self, name: str, nodes: Integers, out: Floats) -> None:
        """Give each node its value of a measure, and NaN where there is no node."""
        if name not in self._measured:
            self._measured[name] = _MEASURES[name](self)
            self._measured[name][0] = np.nan
        self._measured[name].take(nodes, out=out, mode="clip")

    def cycles(self, payers: Integers, payees: Integers, out: Floats) -> None:
        """Give each payment the length of the shortest cycle that it closes, or 0."""
        cycles(payers, payees, *self._search, out)

    @cached_property
    def _paid(self) -> Any:
        return sparse.csr_array((np.ones(len(self._links[0]), bool), self._links), shape=(self._size,) * 2)

    @cached_property
    def _linked(self) -> Any:
        """Without direction: 1 where either node paid the other."""
        return (self._paid + self._paid.T).astype(np.float64)

    @cached_property
    def _search(self) -> tuple[Any, Any, Integers]:
        both = sparse.vstack([self._paid, self._paid.T.tocsr()], format="csr")
        work = np.zeros((3, self._size), np.int64)
        return both.indptr.astype(np.int64), both.indices.astype(np.int32), work

    def _degree(self) -> Floats:
        starts: Integers = self._linked.indptr
        return np.diff(starts).astype(np.float64)

    def _centrality(self) -> Floats:
        degree = self._degree()
        return degree / max(1, int(np.count_nonzero(degree)) - 1)

    def _component(self) -> Floats:
        components: Integers = csgraph.connected_components(self._paid, directed=False)[1]
        return np.bincount(components).astype(np.float64)[components]

    def _pagerank(self) -> Floats:
        degree = self._degree()
        rank, share = np.ones(self._size), _DAMPING / np.maximum(degree, 1)
        for _ in range(_ITERATIONS):
            rank = self._linked @ (rank * share) + (1 - _DAMPING)
        return np.where(degree > 0, rank, np.nan)

    def _fraud_hops(self) -> Floats:
        hops, reached = np.full(self._size, np.nan), self._frauds
        hops[reached] = 0
        for hop in range(1, _MOST_HOPS + 1):
            if len(reached):
                reached = np.flatnonzero((self._linked @ (hops == hop - 1) > 0) & np.isnan(hops))
                hops[reached] = hop
        return hops


_MEASURES: dict[str, Callable[[GraphSnapshot], Floats]] = {
    "degree": GraphSnapshot._degree,
    "centrality": GraphSnapshot._centrality,
    "component": GraphSnapshot._component,
    "pagerank": GraphSnapshot._pagerank,
    "fraud_hops": GraphSnapshot._fraud_hops,
}
