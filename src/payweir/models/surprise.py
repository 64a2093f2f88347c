"""A model that needs no labels: how far out in its tail each feature lies.

A value's surprise is minus the logarithm of the share of training payments that reach it. Each feature's is a
staircase, and so a tree, which is scored, explained and saved like any other.
"""

from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import NDArray

from payweir.models.forest import LEAF, Forest, Tree
from payweir.models.protocol import Matrix

Floats = NDArray[np.float64]

# Any feature counts from a surprise of 5, which one payment in 150 reaches. The user chose the unknown ones, so
# they count sooner and for more.
_EXTREME, _EXTREMES_WEIGHT = 5.0, 0.12
_UNUSUAL, _UNKNOWNS_WEIGHT = 3.0, 3.0
_FEWEST_BEYOND = 10
_FINE, _COARSE = np.arange(0.0, 15, 0.04), np.arange(_UNUSUAL, 15, 0.5)
"""The surprises at which a staircase has steps."""


def surprise_forest(
    features: Matrix, *, stakes: Mapping[int, float], unknown: Collection[int], scale: float, base: float
) -> Forest:
    """`base`, plus `scale` times a weighted sum of surprises.

    `stakes` gives the weights of the features whose whole range counts. Of the others only high extremes do, or
    both extremes if it is `unknown` which way is suspect. Null is no surprise.
    """
    trees = [_staircase(0, np.zeros(0), np.array([base]), np.ones(1))]
    for place, column in enumerate(features.T):
        edges, counts = _cut(column, _FINE if place in stakes else _COARSE, both_ends=place in unknown)
        high, low = (
            np.log((len(column) + _FEWEST_BEYOND) / (reaching + _FEWEST_BEYOND))
            for reaching in (np.append(len(column), counts[:0:-1].cumsum()[::-1]), counts.cumsum())
        )
        if place in unknown:
            # Many columns must neither drown the stakes in noise nor lift every score.
            steps = (
                _UNKNOWNS_WEIGHT / max(len(unknown), 10) ** 0.5 * (np.maximum(high, low) - _UNUSUAL).clip(0)
            )
            steps -= steps @ counts / len(column)
        else:
            steps = stakes.get(place, 0) * high + _EXTREMES_WEIGHT * (high - _EXTREME).clip(0)
        if len(edges) and np.ptp(steps):
            trees.append(_staircase(place, edges, scale * steps, counts))
    return Forest.of(trees)


def _cut(column: NDArray[np.float32], levels: Floats, *, both_ends: bool) -> tuple[Floats, Floats]:
    """The values at which surprise passes these levels, and how many rows lie in each gap between them."""
    values = np.sort(column[~np.isnan(column)]).astype(np.float64)
    ranks = (len(column) * np.exp(-levels)).astype(np.int64)
    ranks = ranks[(ranks >= _FEWEST_BEYOND) & (ranks < len(values))]
    edges = np.unique(values[np.append(-ranks - 1, ranks) if both_ends else -ranks - 1])
    edges = edges[edges < values.max(initial=-np.inf)]
    return edges, np.diff([0.0, *np.searchsorted(values, edges, side="right"), len(values)])


def _staircase(feature: int, edges: Floats, steps: Floats, counts: Floats) -> Tree:
    """A balanced tree that gives a step for each gap between the sorted edges. Null takes the lowest step."""
    lowest = int(steps.argmin())
    spans, children = [(0, len(steps))], []
    for first, after in spans:  # grows as it is read, level by level
        children.append(len(spans) if after - first > 1 else LEAF)
        if after - first > 1:
            spans += [(first, (first + after) // 2), ((first + after) // 2, after)]
    left, (first, after) = np.array(children), np.array(spans).T
    middle = (first + after) // 2
    return Tree(
        left=left,
        right=np.where(left == LEAF, LEAF, left + 1),
        feature=np.full(len(left), feature),
        threshold=np.append(0.0, edges)[middle],
        missing_left=lowest < middle,
        value=steps[first],
        cover=np.array([counts[low:high].sum() for low, high in spans]),
    )
