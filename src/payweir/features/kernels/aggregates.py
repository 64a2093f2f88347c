"""Keyed aggregates over all time, a fading past, the latest completed period, or a window.

Each row first reads the state of its `asked` slot and then adds its value, unless that is NaN, to its
`own` slot. So a row sees the rows before it, and never itself. Times are whole microseconds and never fall.
"""

from typing import NamedTuple

import numpy as np

from payweir.features.kernels.arrays import LOOK_AHEAD, Floats, Integers
from payweir.features.kernels.intrinsics import prefetch
from payweir.features.kernels.keys import NO_KEY
from payweir.features.kernels.summaries import Summary, fade, load, merge, publish, store, width_of
from payweir.jit import inline, routine

NOTHING = (0.0, 0.0, 0.0)
UNKNOWN = (np.nan, np.nan, np.nan)


class Rows(NamedTuple):
    """The rows that an aggregate sweeps, and where its counts, values and spreads go."""

    size: int
    times: Floats
    asked: Integers
    own: Integers
    values: Floats
    out: tuple[Floats, Floats, Floats]
    receipts: Floats
    receipt_stride: int
    """The floats from one row's receipt to the next; 0 if none are wanted."""


@inline
def _look_ahead(rows: Rows, row: int, state: Floats, stride: int) -> None:
    if row + LOOK_AHEAD < rows.size:
        prefetch(state, rows.asked[row + LOOK_AHEAD] * stride)
        prefetch(state, rows.own[row + LOOK_AHEAD] * stride + stride - 1)


@inline
def _counts(rows: Rows, row: int) -> bool:
    return rows.own[row] != NO_KEY and not np.isnan(rows.values[row])


@inline
def _note(rows: Rows, row: int, value: float, width: int, before: Summary) -> None:
    """Write what it takes to undo a row: its slot, its value, and the summary that the value joined."""
    if rows.receipt_stride:
        at = row * rows.receipt_stride
        rows.receipts[at], rows.receipts[at + 1] = rows.own[row], value
        store(rows.receipts, at + 2, width, before)


@inline
def sweep_ever(statistic: int, rows: Rows, state: Floats) -> None:
    """A key's state is one summary."""
    width = width_of(statistic)
    for row in range(rows.size):
        _look_ahead(rows, row, state, width)
        asked = rows.asked[row]
        publish(statistic, UNKNOWN if asked == NO_KEY else load(state, asked * width, width), rows.out, row)
        if _counts(rows, row):
            at = rows.own[row] * width
            _note(rows, row, rows.values[row], width, load(state, at, width))
            store(state, at, width, merge(statistic, load(state, at, width), (1.0, rows.values[row], 0.0)))


@inline
def _faded(statistic: int, state: Floats, at: int, now: float, span: float) -> tuple[float, float, float]:
    summary = load(state, at + 1, width_of(statistic))
    return fade(statistic, summary, (now - state[at]) / span) if summary[0] > 0 else NOTHING


@inline
def sweep_fading(statistic: int, span: float, rows: Rows, state: Floats) -> None:
    """A key's state is the time of its latest value, and its summary as it stood then."""
    width = width_of(statistic)
    stride = 1 + width
    for row in range(rows.size):
        _look_ahead(rows, row, state, stride)
        now, asked, own = rows.times[row], rows.asked[row], rows.own[row]
        summary = UNKNOWN if asked == NO_KEY else _faded(statistic, state, asked * stride, now, span)
        publish(statistic, summary, rows.out, row)
        if _counts(rows, row):
            if own != asked:
                summary = _faded(statistic, state, own * stride, now, span)
            _note(rows, row, rows.values[row], width, summary)
            state[own * stride] = now
            store(state, own * stride + 1, width, merge(statistic, summary, (1.0, rows.values[row], 0.0)))


@inline
def _previous(state: Floats, at: int, width: int, period: float) -> tuple[float, float, float]:
    if state[at] == period:
        return load(state, at + 1 + width, width)
    return load(state, at + 1, width) if state[at] == period - 1 else NOTHING


@routine
def sweep_period(statistic: int, span: float, rows: Rows, state: Floats) -> None:
    """A key's state is the number of its latest value's period, and summaries of that and the one before."""
    width = width_of(statistic)
    stride = 1 + 2 * width
    for row in range(rows.size):
        _look_ahead(rows, row, state, stride)
        period, asked = np.floor(rows.times[row] / span), rows.asked[row]
        summary = UNKNOWN if asked == NO_KEY else _previous(state, asked * stride, width, period)
        publish(statistic, summary, rows.out, row)
        if _counts(rows, row):
            at = rows.own[row] * stride
            so_far = load(state, at + 1, width) if state[at] == period else NOTHING
            _note(rows, row, rows.values[row], width, so_far)
            store(state, at + 1 + width, width, _previous(state, at, width, period))
            store(state, at + 1, width, merge(statistic, so_far, (1.0, rows.values[row], 0.0)))
            state[at] = period


# Time is cut into blocks as long as the window, so a window is the rest of the previous block and the start
# of the present one, and a key's state is a summary of each. The present block's values wait on the stack
# `arrived`. When it ends, one backward pass moves them to the stack `leaving`, each with the summary of its
# key's later values: what will remain once it has left. Nothing is ever subtracted, so a result depends on
# the values in the window alone, down to its last bit.

ARRIVAL = 3
"""The floats of an entry in `arrived`: time, slot, value. One in `leaving` is time, slot, summary."""


@inline
def _expire(width: int, before: float, state: Floats, leaving: Floats, top: int) -> int:
    while top > 0 and leaving[top - 2 - width] < before:
        top -= 2 + width
        if top >= LOOK_AHEAD * (2 + width):
            prefetch(state, int(leaving[top - LOOK_AHEAD * (2 + width) + 1]) * 2 * width)
        store(state, int(leaving[top + 1]) * 2 * width, width, load(leaving, top + 2, width))
    return top


@inline
def _close_block(statistic: int, state: Floats, arrived: Floats, used: int, leaving: Floats) -> int:
    width, top = width_of(statistic), 0
    for entry in range(used - ARRIVAL, -1, -ARRIVAL):
        if entry >= LOOK_AHEAD * ARRIVAL:
            prefetch(state, int(arrived[entry - LOOK_AHEAD * ARRIVAL + 1]) * 2 * width)
        at = int(arrived[entry + 1]) * 2 * width
        later = load(state, at, width)
        leaving[top], leaving[top + 1] = arrived[entry], arrived[entry + 1]
        store(leaving, top + 2, width, later)
        store(state, at, width, merge(statistic, (1.0, arrived[entry + 2], 0.0), later))
        store(state, at + width, width, NOTHING)
        top += 2 + width
    return top


@inline
def sweep_window(
    statistic: int, span: float, rows: Rows, state: Floats, arrived: Floats, leaving: Floats, marks: Integers
) -> None:
    """`marks` holds the floats in use on each stack, and when the present block ends."""
    width, used, top, block_end = width_of(statistic), marks[0], marks[1], marks[2]
    for row in range(rows.size):
        _look_ahead(rows, row, state, 2 * width)
        now, asked = rows.times[row], rows.asked[row]
        if used > 0 and now >= block_end:
            _expire(width, np.inf, state, leaving, top)
            top, used = _close_block(statistic, state, arrived, used, leaving), 0
        top = _expire(width, now - span, state, leaving, top)
        summary = UNKNOWN
        if asked != NO_KEY:
            at = asked * 2 * width
            summary = merge(statistic, load(state, at, width), load(state, at + width, width))
        publish(statistic, summary, rows.out, row)
        if _counts(rows, row):
            if used == 0:
                block_end = (int(now) // int(span) + 1) * int(span)
            own, value = rows.own[row], rows.values[row]
            arrived[used], arrived[used + 1], arrived[used + 2] = now, own, value
            used += ARRIVAL
            at = own * 2 * width + width
            _note(rows, row, value, width, load(state, at, width))
            store(state, at, width, merge(statistic, load(state, at, width), (1.0, value, 0.0)))
    marks[0], marks[1], marks[2] = used, top, block_end


@routine
def sweep_distinct(
    span: float, rows: Rows, pairs: Integers, state: Floats, uses: Floats, queue: Floats, marks: Integers
) -> None:
    """Count a key's different pairs in a window. `queue[marks[1]:marks[0]]` holds (time, slot, pair)."""
    used, oldest = marks[0], marks[1]
    for row in range(rows.size):
        now, asked, pair = rows.times[row], rows.asked[row], pairs[row]
        while oldest < used and queue[oldest] < now - span:
            left = int(queue[oldest + 2])
            uses[left] -= 1
            state[int(queue[oldest + 1])] -= uses[left] == 0
            oldest += ARRIVAL
        rows.out[0][row] = np.nan if asked == NO_KEY else state[asked]
        if pair != NO_KEY and _counts(rows, row):
            _note(rows, row, pair, 1, NOTHING)
            state[rows.own[row]] += uses[pair] == 0
            uses[pair] += 1
            queue[used], queue[used + 1], queue[used + 2] = now, rows.own[row], pair
            used += ARRIVAL
    marks[0], marks[1] = used, oldest
