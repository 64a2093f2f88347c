"""The compiled forest: any number of trees, from any library, as flat arrays and one sum."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from payweir.models import traversal
from payweir.models.protocol import Contributions, Matrix, Scores, over_rows
from payweir.models.shapley import Shapley

LEAF = -1
_FLOAT32_MAX = np.finfo(np.float32).max


@dataclass(frozen=True)
class Tree:
    """A binary tree with its root at 0. A row goes left if its feature is at most the threshold."""

    left: NDArray[np.int64]
    """`LEAF` at a leaf."""
    right: NDArray[np.int64]
    feature: NDArray[np.int64]
    threshold: NDArray[np.float64]
    missing_left: NDArray[np.bool_]
    value: NDArray[np.float64]
    """What a leaf adds to the raw score."""
    cover: NDArray[np.float64]
    """How many training rows reached the node."""


@dataclass(frozen=True)
class Forest:
    """Each tree's nodes lie together, level by level, and a node's right child follows its left one."""

    roots: NDArray[np.int64]
    depths: NDArray[np.int64]
    jump: NDArray[np.uint16]
    """From a node to its left child; 0 at a leaf."""
    feature: NDArray[np.uint16]
    threshold: NDArray[np.float32]
    missing_left: NDArray[np.bool_]
    value: NDArray[np.float64]
    cover: NDArray[np.float64]

    @classmethod
    def of(cls, trees: Iterable[Tree]) -> "Forest":
        """Compile trees. Those of like depth end up side by side, since they are walked together."""
        parts = sorted(map(_by_level, trees), key=lambda part: part["depths"][0])
        arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return cls(roots=np.cumsum([0] + [len(part["jump"]) for part in parts[:-1]]), **arrays)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], *, width: int) -> "Forest":
        """Rebuild a forest over `width` features. Compiled code checks no bounds, so they are checked here."""
        forest = cls(**{field.name: arrays[field.name] for field in fields(cls)})
        size = len(forest.jump)
        per_node = (
            forest.jump,
            forest.feature,
            forest.threshold,
            forest.missing_left,
            forest.value,
            forest.cover,
        )
        sound = (
            all(array.shape == (size,) for array in per_node)
            and forest.jump.dtype == forest.feature.dtype == np.uint16
            and forest.roots.shape == forest.depths.shape == (len(forest.roots),)
            and np.all((forest.roots >= 0) & (forest.roots < size) & (forest.depths < size))
            and np.all(np.arange(size) + forest.jump + (forest.jump > 0) < size)
            and np.all(forest.feature < width)
        )
        if not sound:
            raise ValueError("the trees point outside themselves")
        return forest

    def raw(self, features: Matrix) -> Scores:
        """The sum of every tree's leaf for each row. A row's sum does not depend on the other rows."""
        self._check_width(features)
        return over_rows(self._sum, features, np.empty(len(features)))

    def contributions(self, features: Matrix) -> Contributions:
        """Exact path-dependent SHAP values. A row's do not depend on the other rows."""
        self._check_width(features)
        return over_rows(self._shapley.fill, features, np.empty((len(features), features.shape[1] + 1)))

    def _check_width(self, features: Matrix) -> None:
        if features.shape[1] < self._width:
            raise ValueError(f"The trees read {self._width} features, but got {features.shape[1]}.")

    def _sum(self, features: Matrix, out: Scores) -> None:
        doubled = np.empty((min(len(features), traversal.BLOCK), 2 * features.shape[1]), np.float32)
        traversal.add_up(*self._packed, features, doubled, out)

    @cached_property
    def _width(self) -> int:
        return int(self.feature.max()) + 1

    @cached_property
    def _shapley(self) -> Shapley:
        return Shapley.of(self)

    @cached_property
    def _packed(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The traversal's tables. A last leaf of 0 stands in for the trees that fill up the last group."""
        nodes = np.zeros(len(self.jump) + 1, traversal.NODE)
        nodes["threshold"] = np.append(np.where(self.jump == 0, np.inf, self.threshold), np.inf)
        nodes["place"][:-1], nodes["jump"][:-1] = 2 * self.feature + ~self.missing_left, self.jump
        padding = 0, -len(self.roots) % traversal.LANES
        roots = np.pad(self.roots, padding, constant_values=len(self.jump)).reshape(-1, traversal.LANES)
        depths = np.pad(self.depths, padding).reshape(-1, traversal.LANES).max(axis=1)
        return nodes.view(np.uint64), np.append(self.value, 0.0), roots.astype(np.uint64), depths


def _by_level(tree: Tree) -> dict[str, NDArray[Any]]:
    levels = [np.zeros(1, np.int64)]
    while len(splits := levels[-1][tree.left[levels[-1]] != LEAF]):
        levels.append(np.column_stack((tree.left[splits], tree.right[splits])).ravel())
    order = np.concatenate(levels)
    is_split = tree.left[order] != LEAF
    jump = np.where(is_split, 2 * np.cumsum(is_split) - 1 - np.arange(len(order)), 0)
    if jump.max() >= 2**16 or tree.feature.max() >= 2**15:
        raise ValueError("A tree may have 32,768 nodes on a level, and read 32,768 features.")
    return {
        "depths": np.array([len(levels) - 1]),
        "jump": jump.astype(np.uint16),
        "feature": np.where(is_split, tree.feature[order], 0).astype(np.uint16),
        "threshold": _rounded_down(tree.threshold[order]),
        "missing_left": tree.missing_left[order],
        "value": np.where(is_split, 0.0, tree.value[order]),
        "cover": tree.cover[order],
    }


def _rounded_down(thresholds: NDArray[np.float64]) -> NDArray[np.float32]:
    """The float32 thresholds that part finite float32 values exactly as these do."""
    finite = np.clip(thresholds, -_FLOAT32_MAX, _FLOAT32_MAX)
    nearest = finite.astype(np.float32)
    return np.nextafter(nearest, np.float32(-np.inf), out=nearest, where=nearest > finite)
