"""Walking a compiled forest without a branch that depends on the data."""

import numpy as np
from numpy.typing import NDArray

from payweir.jit import inline, kernel

LANES = 8
"""Trees walked at once, so that the processor has other work while one waits for its node."""
BLOCK = 32
"""Rows that pass through a group of trees while it is in the cache."""
NODE = np.dtype([("threshold", "<f4"), ("place", "<u2"), ("jump", "<u2")])
"""A leaf has an infinite threshold and jumps nowhere, so a walk that reaches it stays there."""

Singles = NDArray[np.float32]
Words = NDArray[np.uint64]


@inline
def _descend(nodes: Words, row: Singles, at: np.uint64) -> np.uint64:
    node = nodes[at]
    threshold, place = np.uint32(node).view(np.float32), np.uint16(node >> np.uint64(32))
    return at + (node >> np.uint64(48)) + np.uint64(row[place] > threshold)  # type: ignore[no-any-return]


@inline
def _group(nodes: Words, values: NDArray[np.float64], roots: Words, depth: int, row: Singles) -> float:
    a, b, c, d, e, f, g, h = roots[0], roots[1], roots[2], roots[3], roots[4], roots[5], roots[6], roots[7]
    for _ in range(depth):
        a, b = _descend(nodes, row, a), _descend(nodes, row, b)
        c, d = _descend(nodes, row, c), _descend(nodes, row, d)
        e, f = _descend(nodes, row, e), _descend(nodes, row, f)
        g, h = _descend(nodes, row, g), _descend(nodes, row, h)
    return float(
        (values[a] + values[b] + values[c] + values[d]) + (values[e] + values[f] + values[g] + values[h])
    )


@kernel
def add_up(
    nodes: Words,
    values: NDArray[np.float64],
    roots: Words,
    depths: NDArray[np.int64],
    features: Singles,
    doubled: Singles,
    out: NDArray[np.float64],
) -> None:
    """Sum the leaves for each row.

    `doubled` is room for a block of rows with each feature twice: null is -inf in one copy and +inf in the
    other, and a node reads the copy that sends null its way.
    """
    for start in range(0, len(features), BLOCK):
        rows = min(BLOCK, len(features) - start)
        for row in range(rows):
            out[start + row] = 0.0
            for feature in range(features.shape[1]):
                value = features[start + row, feature]
                doubled[row, 2 * feature] = -np.inf if np.isnan(value) else value
                doubled[row, 2 * feature + 1] = np.inf if np.isnan(value) else value
        for group in range(len(depths)):
            for row in range(rows):
                out[start + row] += _group(nodes, values, roots[group], depths[group], doubled[row])
