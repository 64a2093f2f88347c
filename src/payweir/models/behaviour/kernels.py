"""Compiled one row at a time, so that no result depends on the rest of its batch."""

import math

import numpy as np
from numpy.typing import NDArray

from payweir.jit import kernel

Floats = NDArray[np.float64]


@kernel
def squash(values: Floats) -> None:
    """Replace each value x by ln(1 + |x|), keeping its sign."""
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            values[row, column] = math.copysign(math.log1p(abs(values[row, column])), values[row, column])


@kernel
def most_responsible(
    points: Floats, means: Floats, whiteners: Floats, peaks: Floats, out: NDArray[np.int64]
) -> None:
    """Number each point's component from 1. A point with a NaN is never above any, and gets 0."""
    for row in range(len(points)):
        best, out[row] = -np.inf, 0
        for component in range(len(means)):
            height = peaks[component]
            for axis in range(points.shape[1]):
                distance = 0.0
                for column in range(axis + 1):
                    offset = points[row, column] - means[component, column]
                    distance += offset * whiteners[component, axis, column]
                height -= distance * distance / 2
            if height > best:
                best, out[row] = height, component + 1
