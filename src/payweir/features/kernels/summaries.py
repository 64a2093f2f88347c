"""What is remembered of a run of values, and how two runs merge into one.

A summary is (count, value, spread); a statistic stores only as many of the three as it needs.
Zeros are the summary of nothing.
"""

import math
from enum import IntEnum

import numpy as np

from payweir.features.kernels.arrays import Floats
from payweir.jit import inline

Summary = tuple[float, float, float]


class Statistic(IntEnum):
    COUNT = 0
    SUM = 1
    MAX = 2
    MIN = 3
    FIRST = 4
    LAST = 5
    MOMENTS = 6  # the value is the mean, and the spread is the sum of squares around it


def stored_width(statistic: int) -> int:
    return 1 + (statistic > Statistic.COUNT) + (statistic == Statistic.MOMENTS)


width_of = inline(stored_width)


@inline
def load(memory: Floats, at: int, width: int) -> Summary:
    return memory[at], memory[at + 1] if width > 1 else 0.0, memory[at + 2] if width > 2 else 0.0


@inline
def store(memory: Floats, at: int, width: int, summary: Summary) -> None:
    memory[at] = summary[0]
    if width > 1:
        memory[at + 1] = summary[1]
    if width > 2:
        memory[at + 2] = summary[2]


@inline
def merge(statistic: int, earlier: Summary, later: Summary) -> Summary:
    count = earlier[0] + later[0]
    if statistic <= Statistic.SUM:
        return count, earlier[1] + later[1], 0.0
    if earlier[0] == 0 or later[0] == 0:
        return later if earlier[0] == 0 else earlier
    if statistic == Statistic.MOMENTS:  # Chan, Golub and LeVeque's update: equal values leave exactly 0
        step, share = later[1] - earlier[1], later[0] / count
        return count, earlier[1] + step * share, earlier[2] + later[2] + step * step * earlier[0] * share
    if statistic == Statistic.MAX:
        return count, max(earlier[1], later[1]), 0.0
    if statistic == Statistic.MIN:
        return count, min(earlier[1], later[1]), 0.0
    return count, earlier[1] if statistic == Statistic.FIRST else later[1], 0.0


@inline
def fade(statistic: int, summary: Summary, spans: float) -> Summary:
    """Weigh every value down by e^-spans. The weight never reaches 0, so a mean outlives any pause."""
    weight = math.exp(-min(spans, 200.0))
    value = summary[1] if statistic == Statistic.MOMENTS else summary[1] * weight
    return summary[0] * weight, value, summary[2] * weight


@inline
def publish(statistic: int, summary: Summary, out: tuple[Floats, Floats, Floats], row: int) -> None:
    """Write a row's results. A count and a sum of nothing are 0; other statistics of nothing are NaN."""
    out[0][row] = summary[0]
    if statistic > Statistic.COUNT:
        out[1][row] = summary[1] if summary[0] > 0 or statistic == Statistic.SUM else np.nan
    if statistic == Statistic.MOMENTS:
        out[2][row] = summary[2]
