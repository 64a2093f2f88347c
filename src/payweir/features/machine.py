"""A plan bound to memory: its registers, its state, and the table of addresses that compiled code reads."""

import numpy as np

from payweir.features.kernels.program import INSTRUCTION, Code, execute
from payweir.features.memory import Array, Memory, allocate
from payweir.features.plan import Register
from payweir.features.state import State

_FINGERPRINTS = (Code.TEXT, Code.NUMBER, Code.JOIN)


class Machine:
    """Runs a plan on up to `rows` rows at a time, advancing `state`. A driver fills the inputs."""

    def __init__(self, state: State, rows: int) -> None:
        plan = state.plan
        self._state = state
        self._program = np.zeros(len(plan.steps), INSTRUCTION)
        self._first_buffer: dict[Memory, int] = {}
        buffers = plan.registers
        for memory in state.memories:
            self._first_buffer[memory] = buffers
            buffers += len(memory.arrays)
        for instruction, step in zip(self._program, plan.steps, strict=True):
            if step.code is Code.GRAPH:
                continue
            instruction["code"], instruction["mode"], instruction["span"] = step.code, step.mode, step.span
            instruction["inputs"][: len(step.inputs)] = step.inputs
            instruction["outputs"][: len(step.outputs)] = step.outputs
            if step in state.memory_of:
                instruction["kept"] = self._first_buffer[state.memory_of[step]] + np.arange(4)
        self._table = np.zeros(buffers, np.int64)
        self._bound: dict[int, Array] = {}  # keeps alive whatever the table points at

        for number, register in plan.constants:
            self.bind(register, np.full(rows, number, np.float64))
        widths = {
            register: 2 * rows if step.code in _FINGERPRINTS else rows
            for step in plan.steps
            for register in step.outputs
            if register not in plan.outputs
        }
        scratch, start = allocate(sum(widths.values())), 0
        for register, width in widths.items():
            self.bind(register, scratch[start : start + width])
            start += width

    def new_features(self, rows: int) -> Array:
        """Give the array that results go to from now on: a row of it for each feature."""
        outputs = self._state.plan.outputs
        features = allocate(len(outputs) * rows).reshape(-1, rows)
        for register, row in zip(outputs, features, strict=True):
            self.bind(register, row)
        return features

    def bind(self, register: Register, array: Array) -> None:
        """Point a register at a contiguous array."""
        if self._bound.get(register) is not array:
            self._bound[register] = array
            self._table[register] = array.__array_interface__["data"][0]

    def reserve(self, step: int, rows: int) -> None:
        """Make room for a step's next `rows` rows. It may run no more than that before the next call."""
        owner = self._state.plan.steps[step]
        if (memory := self._state.memory_of.get(owner)) is not None and not owner.only_looks_up:
            memory.reserve(rows)
            for place, array in enumerate(memory.arrays, self._first_buffer[memory]):
                self.bind(place, array)

    def run(self, start: int, stop: int, rows: int) -> None:
        """Run some of the plan's steps on the first `rows` rows of the registers."""
        state = self._state
        for step, graph in state.graphs.items():
            if start <= step < stop:
                execute(self._program, self._table, state.salt, start, step, rows)
                graph.run(self._bound, self._table, rows)
                start = step + 1
        execute(self._program, self._table, state.salt, start, stop, rows)
