"""Taking one value out of an aggregate: the reverse of each sweep in `kernels.aggregates`.

It is exact if the key has had no value since. Otherwise counts, sums, means and spreads are right up to rounding,
and a greatest, least or latest value falls back to the one from before. Corrections are few, so this is Python.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from payweir.features.kernels import summaries
from payweir.features.kernels.aggregates import ARRIVAL, NOTHING
from payweir.features.kernels.program import Code
from payweir.features.kernels.summaries import Statistic, Summary, stored_width
from payweir.features.memory import Array
from payweir.features.plan import Step

_ROUNDING = 1e-12
_merge, _fade = (cast(Any, routine).py_func for routine in (summaries.merge, summaries.fade))


class Added(NamedTuple):
    """A value that an aggregate counted. For `distinct`, the value is the slot of the pair."""

    time: float
    slot: int
    value: float
    before: list[float] | None
    """The stored summary that it joined, if that is known."""


def undo(step: Step, arrays: list[Array], added: Added) -> None:
    _UNDO[step.code](step, arrays, added)


def _whole(stored: list[float]) -> Summary:
    count, value, spread, *_ = *stored, 0.0, 0.0
    return count, value, spread


def _remove(statistic: int, stored: Array, added: Added, spans: float = 0.0) -> None:
    """Take the value out of a stored summary, in which it has faded by `spans`."""
    width, now = len(stored), _whole(stored.tolist())
    before = None if added.before is None else _whole(added.before)
    own = 1.0, added.value, 0.0
    if before is not None and spans == 0 and _merge(statistic, before, own)[:width] == now[:width]:
        stored[:] = before[:width]
    else:
        if spans:
            own, before = _fade(statistic, own, spans), before and _fade(statistic, before, spans)
        stored[:] = _without(statistic, now, own, before)[:width]


def _without(statistic: int, summary: Summary, own: Summary, before: Summary | None) -> Summary:
    count = summary[0] - own[0]
    if count <= _ROUNDING * summary[0]:
        return NOTHING
    if statistic <= Statistic.SUM:
        return count, summary[1] - own[1], 0.0
    if statistic == Statistic.MOMENTS:
        mean = summary[1] + (summary[1] - own[1]) * own[0] / count
        spread = summary[2] - (own[1] - mean) ** 2 * count * own[0] / summary[0]
        return count, mean, spread if spread > _ROUNDING * summary[2] else 0.0
    if before is not None and before[0] > 0 and math.isclose(summary[1], own[1], rel_tol=_ROUNDING):
        return count, before[1], 0.0
    return count, summary[1], 0.0


def _undo_ever(step: Step, arrays: list[Array], added: Added) -> None:
    width = stored_width(step.mode)
    _remove(step.mode, arrays[0][added.slot * width :][:width], added)


def _undo_fading(step: Step, arrays: list[Array], added: Added) -> None:
    stride = 1 + stored_width(step.mode)
    state = arrays[0][added.slot * stride :][:stride]
    if state[0] >= added.time:
        _remove(step.mode, state[1:], added, (state[0] - added.time) / step.span)


def _undo_period(step: Step, arrays: list[Array], added: Added) -> None:
    width = stored_width(step.mode)
    state = arrays[0][added.slot * (1 + 2 * width) :]
    if (periods_ago := int(state[0] - math.floor(added.time / step.span))) in (0, 1):
        _remove(step.mode, state[1 + periods_ago * width :][:width], added)


def _find(entries: Array, added: Added, *, with_value: bool) -> int | None:
    """The place of the value's latest entry, among entries in order of time that start with time and slot."""
    start, stop = bisect_left(entries[:, 0], added.time), bisect_right(entries[:, 0], added.time)
    matches = entries[start:stop, 1] == added.slot
    if with_value:
        matches &= entries[start:stop, 2] == added.value
    return start + int(np.flatnonzero(matches)[-1]) if matches.any() else None


def _undo_window(step: Step, arrays: list[Array], added: Added) -> None:
    state, arrived, leaving, marks = arrays
    width = stored_width(step.mode)
    of_leaving, of_arrived = state[added.slot * 2 * width :][: 2 * width].reshape(2, width)
    entries = arrived[: marks[0]].reshape(-1, ARRIVAL)
    if (place := _find(entries, added, with_value=added.before is not None)) is not None:
        _remove(step.mode, of_arrived, added._replace(value=entries[place, 2]))
        entries[place:-1] = entries[place + 1 :]
        marks[0] -= ARRIVAL
        return
    entries = leaving[: marks[1]].reshape(-1, 2 + width)[::-1]
    if (place := _find(entries, added, with_value=False)) is not None:
        # Each earlier entry of the key sums up the later values, and the nearest now takes this one's summary.
        earlier = np.flatnonzero(entries[:place, 1] == added.slot)
        *further, nearest = of_leaving, *(entries[each, 2:] for each in earlier)
        nearest[:] = entries[place, 2:]
        for stored in further:
            _remove(step.mode, stored, added)
        entries[1 : place + 1] = entries[:place]
        marks[1] -= 2 + width


def _undo_distinct(_step: Step, arrays: list[Array], added: Added) -> None:
    state, uses, queue, marks = arrays
    entries = queue[marks[1] : marks[0]].reshape(-1, ARRIVAL)
    if (place := _find(entries, added, with_value=True)) is not None:
        uses[int(added.value)] -= 1
        state[added.slot] -= uses[int(added.value)] == 0
        entries[place:-1] = entries[place + 1 :]
        marks[0] -= ARRIVAL


_UNDO: dict[Code, Callable[[Step, list[Array], Added], None]] = {
    Code.EVER: _undo_ever,
    Code.FADING: _undo_fading,
    Code.PERIOD: _undo_period,
    Code.WINDOW: _undo_window,
    Code.DISTINCT: _undo_distinct,
}
