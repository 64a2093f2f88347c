"""Exact path-dependent tree SHAP, in two sweeps over each tree's splits.

Let each feature be known with chance t, independently. A walk follows the row at a split on a known feature,
and the training rows otherwise. A feature's Shapley value is the derivative of the walk's expected score by
that feature's chance, integrated over t from 0 to 1 (Owen, 1972). One sweep down and one sweep up give every
derivative at once, as in backpropagation. Each is a polynomial in t, of lower degree than the number of
distinct features on a path, so Gauss-Legendre quadrature with half as many points is exact. The points are
the lanes of a vector. Everything multiplied is a probability, so depth costs no precision.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from payweir.jit import inline, kernel
from payweir.models.lanes import LANES, lane_table, load, store
from payweir.models.protocol import Matrix

if TYPE_CHECKING:
    from payweir.models.forest import Forest

Floats = NDArray[np.float64]

_SPLIT = np.dtype(
    [
        # Nodes are numbered within their tree.
        ("node", "u4"),
        ("left", "u4"),
        # The node that the nearest earlier split on this feature leads to on the way here, or else the root.
        ("previous", "u4"),
        ("threshold", "f4"),
        ("feature", "u4"),
        ("missing_left", "?"),
        ("left_share", "f8"),
        # The share of training rows that the earlier splits on this feature send this way.
        ("let_through", "f8"),
        ("left_value", "f8"),
        ("right_value", "f8"),
    ],
    align=True,
)


@dataclass(frozen=True)
class Shapley:
    """A forest, laid out for explaining."""

    splits: NDArray[Any]
    passes: NDArray[np.int64]
    """For each pair of sweeps: its first split, its last split plus one, and its row of `points`."""
    points: Floats
    weights: Floats
    base: float
    """The mean raw score of the rows that the trees were grown on."""

    @classmethod
    def of(cls, forest: "Forest") -> "Shapley":
        nodes = np.flatnonzero(forest.jump)
        left = nodes + forest.jump[nodes]
        parent, share = np.full(len(forest.jump), -1), np.ones(len(forest.jump))
        for child in (left, left + 1):
            parent[child] = nodes
            share[child] = forest.cover[child] / (forest.cover[left] + forest.cover[left + 1])

        previous, let_through, root = np.full(len(nodes), -1), np.ones(len(nodes)), nodes.copy()
        while len(climbing := np.flatnonzero(parent[root] >= 0)):
            same = climbing[forest.feature[parent[root[climbing]]] == forest.feature[nodes[climbing]]]
            previous[same] = np.maximum(previous[same], root[same])
            let_through[same] *= share[root[same]]
            root[climbing] = parent[root[climbing]]

        splits = np.zeros(len(nodes), _SPLIT)
        splits["node"], splits["left"] = nodes - root, left - root
        splits["previous"] = np.maximum(previous - root, 0)
        for name in ("threshold", "feature", "missing_left"):
            splits[name] = getattr(forest, name)[nodes]
        splits["left_share"], splits["let_through"] = share[left], let_through
        splits["left_value"], splits["right_value"] = forest.value[left], forest.value[left + 1]

        is_new = np.zeros(len(parent), np.int64)
        is_new[nodes] = previous < 0
        distinct = _along_paths(np.add, is_new, parent)[nodes]
        base = float((_along_paths(np.multiply, share, parent) * forest.value).sum())
        return cls(splits, *_quadrature(np.flatnonzero(nodes == root), distinct), base)

    def fill(self, features: Matrix, out: Floats) -> None:
        """Write each row's contributions, and then the base, into `out`."""
        nodes = int(self.splits["left"].max(initial=0)) + 2
        room = lane_table(nodes), lane_table(nodes), lane_table(nodes), np.ones(nodes, np.bool_)
        totals = lane_table(features.shape[1])
        _explain(self.splits, self.passes, self.points, self.weights, features, room, totals, out)
        out[:, -1] = self.base


def _along_paths(combine: np.ufunc, values: NDArray[Any], parent: NDArray[np.int64]) -> NDArray[Any]:
    """Each node's value combined with those of all its ancestors."""
    values, above = values.copy(), parent.copy()
    while len(climbing := np.flatnonzero(above >= 0)):
        values[climbing] = combine(values[climbing], values[above[climbing]])
        above[climbing] = above[above[climbing]]
    return values


def _quadrature(
    starts: NDArray[np.int64], distinct: NDArray[np.int64]
) -> tuple[NDArray[np.int64], Floats, Floats]:
    """Passes, points and weights. A tree that needs more points than there are lanes takes several passes."""
    needs = -(-np.maximum.reduceat(distinct, starts) // (2 * LANES))
    rules = [np.polynomial.legendre.leggauss(LANES * size) for size in range(1, needs.max(initial=1) + 1)]
    points, weights = np.concatenate(rules, axis=1).reshape(2, -1, LANES)
    passes = [
        (start, stop, size * (size - 1) // 2 + part)
        for start, stop, size in zip(starts, np.append(starts, len(distinct))[1:], needs, strict=True)
        for part in range(size)
    ]
    return np.array(passes, np.int64).reshape(-1, 3), (points + 1) / 2, weights / 2


Room = tuple[Floats, Floats, Floats, NDArray[np.bool_]]


@inline
def _sweep_down(splits: NDArray[Any], t: Any, row: Matrix, room: Room) -> None:
    """Give each split its chance of going left, and the derivative of that times the chance of reaching it."""
    reach, go_left, expected, agrees = room
    for split in splits:
        value, node, left = row[split["feature"]], split["node"], split["left"]
        is_left = (value <= split["threshold"]) | (np.isnan(value) & split["missing_left"])
        # Once a walk has gone against the row, it is certain that the feature is not known.
        may_know = agrees[split["previous"]]
        agrees[left], agrees[left + 1] = may_know & is_left, may_know & (not is_left)
        surprise = may_know * (is_left - split["left_share"])
        # By Bayes' rule, the feature is known here with chance t * scale.
        scale = 1.0 / (t + (1.0 - t) * split["let_through"])
        chance, here = split["left_share"] + t * scale * surprise, load(reach, node)
        store(go_left, node, chance)
        store(reach, left, here * chance)
        store(reach, left + 1, here - here * chance)
        store(reach, node, here * scale * scale * (split["let_through"] * surprise))
        store(expected, left, split["left_value"])
        store(expected, left + 1, split["right_value"])


@inline
def _sweep_up(splits: NDArray[Any], room: Room, totals: Floats) -> None:
    """Give each split its expected score, and credit its feature with the difference that it makes."""
    slope, go_left, expected, _ = room
    for place in range(len(splits) - 1, -1, -1):
        node, left, feature = splits[place]["node"], splits[place]["left"], splits[place]["feature"]
        right_score = load(expected, left + 1)
        difference = load(expected, left) - right_score
        store(expected, node, right_score + load(go_left, node) * difference)
        store(totals, feature, load(totals, feature) + load(slope, node) * difference)


@kernel
def _explain(
    splits: NDArray[Any],
    passes: NDArray[np.int64],
    points: Floats,
    weights: Floats,
    features: Matrix,
    room: Room,
    totals: Floats,
    out: Floats,
) -> None:
    for row in range(len(features)):
        for feature in range(len(totals)):
            store(totals, feature, 0.0)
        for turn in range(len(passes)):
            tree, rule = splits[passes[turn, 0] : passes[turn, 1]], passes[turn, 2]
            store(room[0], 0, load(weights, rule))
            _sweep_down(tree, load(points, rule), features[row], room)
            _sweep_up(tree, room, totals)
        for feature in range(len(totals)):
            out[row, feature] = 0.0
            for lane in range(LANES):
                out[row, feature] += totals[feature, lane]
