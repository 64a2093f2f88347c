"""The driver for single payments, in the order in which they arrive."""

import heapq
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from payweir.features.kernels.program import transpose
from payweir.features.machine import Machine
from payweir.features.plan import APPROVED
from payweir.features.state import State

_RESERVED_ROWS = 4096


class Live:
    """Advances a state that nothing else may advance meanwhile. Not safe to share between threads."""

    def __init__(self, state: State) -> None:
        plan = state.plan
        self.state = state
        self._machine, self._steps, self._room = Machine(state, 1), len(plan.steps), 0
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
        self._numbers = np.zeros(len(self._number_places))
        for at, place in enumerate(self._number_places):
            self._machine.bind(plan.inputs[place][1][0], self._numbers[at : at + 1])
        self._offsets = np.zeros(len(self._text_places) + 1, np.int64)
        for at, place in enumerate(self._text_places):
            self._machine.bind(plan.inputs[place][1][0], self._offsets[at : at + 2])
        self._hold_text(1024)
        self._features = self._machine.new_features(1)
        self._only_row = np.zeros(1, np.int64)
        self._matrix = np.zeros((1, len(plan.outputs)), np.float32)

    def advance(self, payment: Mapping[str, Any]) -> NDArray[np.float64]:
        """Take one typed payment, with times in microseconds, and give its features. The array is reused.

        A payment from before the clock takes the clock's time. If it carries a `label_time`,
        it counts as known fraud once the clock reaches that.
        """
        state = self.state
        inputs: list[Any] = list(map(payment.get, self._columns))
        for place, numbers in self._choices:
            if inputs[place] is not None:
                inputs[place] = numbers.get(inputs[place], 0.0)
        for place, prefix in self._prefixes:
            if inputs[place] is not None:
                inputs[place] = float(inputs[place].startswith(prefix))
        inputs[1] = inputs[1] or APPROVED
        now = max(float(inputs[0]), state.clock)
        for place in self._times:
            inputs[place] = now
        while state.reports and state.reports[0][0] <= now:
            self._run(heapq.heappop(state.reports)[2])
        self._run(inputs)
        state.clock = now
        if state.plan.reads_reports and payment.get("label_time") is not None:
            state.file_report(payment["label_time"], inputs)
        return self._features[:, 0]

    def matrix(self) -> NDArray[np.float32]:
        """The latest payment's features, as models take them. The array is reused."""
        transpose(self._features, self._only_row, self._matrix)
        return self._matrix

    def _run(self, inputs: list[Any]) -> None:
        if self._room == 0:
            for step in range(self._steps):
                self._machine.reserve(step, _RESERVED_ROWS)
            self._room = _RESERVED_ROWS
        self._room -= 1
        self._numbers[:] = [inputs[place] for place in self._number_places]  # None becomes NaN
        text, offsets = b"", [0]
        for place in self._text_places:
            text += (inputs[place] or "").encode()
            offsets.append(len(text))
        if len(text) > len(self._text):
            self._hold_text(2 * len(text))
        self._text[: len(text)], self._offsets[:] = text, offsets
        self._machine.run(0, self._steps, 1)

    def _hold_text(self, size: int) -> None:
        octets = np.zeros(size, np.uint8)
        self._text = octets.data
        for place in self._text_places:
            self._machine.bind(self.state.plan.inputs[place][1][1], octets)
