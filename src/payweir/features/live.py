"""The driver for single payments and small groups, in the order in which they arrive."""

import heapq
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from payweir.features.batch import Block
from payweir.features.kernels.program import transpose
from payweir.features.machine import Machine
from payweir.features.plan import APPROVED
from payweir.features.state import State

Payment = Mapping[str, Any]
"""Typed values by column, with times in microseconds."""
Row = list[Any]
"""A payment or a report as the engine takes it: a value for each of the plan's inputs."""

_RESERVED_ROWS = 4096


class Live:
    """Advances a state that nothing else may advance meanwhile. Not safe to share between threads.

    The engine takes up to `width` rows at once.
    """

    def __init__(self, state: State, *, width: int = 1) -> None:
        plan = state.plan
        self.state = state
        self._machine, self._width, self._steps, self._room = Machine(state, width), width, len(plan.steps), 0
        self._columns = [source.column for source, _ in plan.inputs]
        self._choices = [
            (place, {text: float(number) for number, text in enumerate(source.choices, 1)})
            for place, (source, _) in enumerate(plan.inputs)
            if source.choices is not None
        ]
        self._prefixes = [
            (place, source.prefix)
            for place, (source, _) in enumerate(plan.inputs)
            if source.prefix is not None
        ]
        self._times = [place for place, column in enumerate(self._columns) if column == "time"]
        self._text_places = [place for place, (source, _) in enumerate(plan.inputs) if source.is_text]
        self._number_places = [place for place in range(len(plan.inputs)) if place not in self._text_places]
        self._numbers = np.zeros(len(self._number_places) * width)
        self._offsets = np.zeros(len(self._text_places) * width + 1, np.int64)
        self._lay_out(1)
        self._hold_text(1024)
        self._features = self._machine.new_features(width)
        self._only_row = np.zeros(1, np.int64)
        self._matrix = np.zeros((1, len(plan.outputs)), np.float32)

    def advance(self, payment: Payment) -> NDArray[np.float64]:
        """Take one payment, and give its features. The array is reused.

        A payment from before the clock takes the clock's time. If it carries a `label_time`,
        it counts as known fraud once the clock reaches that.
        """
        for row in self._admit(payment):
            self._run([row])
        return self._features[:, 0]

    def advance_many(self, payments: Sequence[Payment]) -> Block:
        """The same for several payments in turn, with the same results at less cost."""
        rows: list[Row] = []
        places = []
        for payment in payments:
            rows += self._admit(payment)
            places.append(len(rows) - 1)
        values = np.empty((len(self._features), len(rows)))
        for start in range(0, len(rows), self._width):
            self._run(part := rows[start : start + self._width])
            values[:, start : start + len(part)] = self._features[:, : len(part)]
        return Block(np.arange(len(places)), values, np.array(places, np.int64))

    def matrix(self) -> NDArray[np.float32]:
        """The features that `advance` gave last, as models take them. The array is reused."""
        transpose(self._features, self._only_row, self._matrix)
        return self._matrix

    def _admit(self, payment: Payment) -> list[Row]:
        """Move the clock to a payment, and give the reports that fall due and then the payment."""
        state, rows = self.state, []
        state.clock = now = max(float(payment["time"]), state.clock)
        while state.reports and state.reports[0][0] <= now:
            rows.append(heapq.heappop(state.reports)[2])
        rows.append(self._row(payment, now))
        if state.plan.reads_reports and payment.get("label_time") is not None:
            state.file_report(payment["label_time"], rows[-1])
        return rows

    def _row(self, payment: Payment, time: float) -> Row:
        row: Row = list(map(payment.get, self._columns))
        for place, numbers in self._choices:
            if row[place] is not None:
                row[place] = numbers.get(row[place], 0.0)
        for place, prefix in self._prefixes:
            if row[place] is not None:
                row[place] = float(row[place].startswith(prefix))
        row[1] = row[1] or APPROVED
        for place in self._times:
            row[place] = time
        return row

    def _run(self, rows: list[Row]) -> None:
        self._load(rows)
        self._machine.run(0, self._steps, len(rows))

    def _load(self, rows: list[Row]) -> None:
        count = len(rows)
        if self._room < count:
            self._room = max(_RESERVED_ROWS, count)
            for step in range(self._steps):
                self._machine.reserve(step, self._room)
        self._room -= count
        if count != self._laid_out:
            self._lay_out(count)
        # None becomes NaN.
        self._numbers_in_use[:] = [row[place] for place in self._number_places for row in rows]
        pieces = [(row[place] or "").encode() for place in self._text_places for row in rows]
        text = b"".join(pieces)
        if len(text) > len(self._text):
            self._hold_text(2 * len(text))
        self._text[: len(text)], self._offsets_in_use[:] = text, [0, *accumulate(map(len, pieces))]

    def _lay_out(self, count: int) -> None:
        """Put the inputs of `count` rows one column after another."""
        inputs, self._laid_out = self.state.plan.inputs, count
        self._numbers_in_use = self._numbers[: len(self._number_places) * count]
        self._offsets_in_use = self._offsets[: len(self._text_places) * count + 1]
        for places, array in ((self._number_places, self._numbers), (self._text_places, self._offsets)):
            for column, place in enumerate(places):
                self._machine.bind(inputs[place][1][0], array[column * count :])

    def _hold_text(self, size: int) -> None:
        octets = np.zeros(size, np.uint8)
        self._text = octets.data
        for place in self._text_places:
            self._machine.bind(self.state.plan.inputs[place][1][1], octets)
