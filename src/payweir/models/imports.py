"""Trees from the libraries that grow them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from payweir.models.forest import LEAF, Tree

if TYPE_CHECKING:
    import lightgbm

_CATEGORICAL, _DEFAULT_LEFT, _MISSING_BITS, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 12, 4, 8


def from_lightgbm(booster: "lightgbm.Booster", *, weight: float = 1.0) -> Iterator[Tree]:
    """The trees of a booster with numeric splits, whose leaves add up to `weight` times its raw score."""
    for text in booster.model_to_string().split("end of trees")[0].split("\nTree=")[1:]:
        lines = dict(line.split("=") for line in text.splitlines() if "=" in line)
        yield _lightgbm_tree(
            {name: np.array(line.split(), np.float64) for name, line in lines.items()}, weight
        )


def _lightgbm_tree(saved: dict[str, NDArray[np.float64]], weight: float) -> Tree:
    """LightGBM lists splits and leaves apart, and points at leaf i with ~i."""
    kind, threshold = saved["decision_type"].astype(np.int64), saved["threshold"]
    if np.any(kind & _CATEGORICAL) or np.any(kind & _MISSING_BITS == _ZERO_IS_MISSING):
        raise ValueError("Only numeric splits, with NaN as the missing value, can be compiled.")
    splits, leaves = len(kind), len(saved["leaf_value"])

    def padded(at_splits: NDArray[Any], filler: float = 0) -> NDArray[Any]:
        return np.pad(at_splits, (0, leaves), constant_values=filler)

    left, right = (saved[side].astype(np.int64) for side in ("left_child", "right_child"))
    # A feature that was never null in training reads null as 0.
    missing_left = np.where(kind & _MISSING_BITS == _NAN_IS_MISSING, kind & _DEFAULT_LEFT > 0, threshold >= 0)
    return Tree(
        left=padded(np.where(left < 0, splits + ~left, left), LEAF),
        right=padded(np.where(right < 0, splits + ~right, right), LEAF),
        feature=padded(saved["split_feature"].astype(np.int64)),
        threshold=padded(threshold),
        missing_left=padded(missing_left),
        value=np.pad(weight * saved["leaf_value"], (splits, 0)),
        cover=np.concatenate((saved["internal_count"], saved["leaf_count"])) if splits else np.ones(1),
    )


def from_sklearn(estimator: Any, values: NDArray[np.float64]) -> Tree:
    """A fitted scikit-learn tree, with one of `values` for each of its nodes."""
    tree = estimator.tree_
    return Tree(
        left=tree.children_left,
        right=tree.children_right,
        feature=tree.feature,
        threshold=tree.threshold,
        missing_left=tree.missing_go_to_left.astype(np.bool_),
        value=values,
        cover=tree.weighted_n_node_samples,
    )
