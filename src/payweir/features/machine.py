"""A plan bound to memory: its registers, its state, and the table of addresses that compiled code reads."""

import numpy as np

from payweir.features.kernels.program import INSTRUCTION, Code, execute
from payweir.features.memory import Array
from payweir.features.plan import Register
from payweir.features.state import State

_FINGERPRINTS = (Code.TEXT, Code.NUMBER, Code.JOIN)


class Machine:
    """Runs a plan on up to `rows` rows at a time, advancing `state`. A driver fills the inputs."""

    def __init__(self, state: State, rows: int) -> None:
        plan = state.plan
        self._state = state
        self._program = np.zeros(len(plan.steps), INSTRUCTION)
        self._kept: list[tuple[int, list[Array]]] = []
        buffers = plan.registers
        for instruction, step in zip(self._program, plan.steps, strict=True):
            instruction["code"], instruction["mode"], instruction["span"] = step.code, step.mode, step.span
            instruction["inputs"][: len(step.inputs)] = step.inputs
            instruction["outputs"][: len(step.outputs)] = step.outputs
            if step in state.memory_of:
                arrays = state.memory_of[step].arrays
                instruction["kept"][: len(arrays)] = range(buffers, buffers + len(arrays))
                self._kept.append((buffers, arrays))
                buffers += len(arrays)
        self._table = np.zeros((buffers, 2), np.int64)
        self._bound: dict[int, Array] = {}  # keeps alive whatever the table points at

        self.features = np.empty((len(plan.outputs), rows))
        """The results of the latest run: a row of this array for each feature."""
        for register, row in zip(plan.outputs, self.features, strict=True):
            self.bind(register, row)
        for number, register in plan.constants:
            self.bind(register, np.full(rows, number, np.float64))
        widths = {
            register: 2 * rows if step.code in _FINGERPRINTS else rows
            for step in plan.steps
            for register in step.outputs
            if register not in self._bound
        }
        scratch, start = np.empty(sum(widths.values())), 0
        for register, width in widths.items():
            self.bind(register, scratch[start : start + width])
            start += width

    def bind(self, register: Register, array: Array) -> None:
        """Point a register at a contiguous array."""
        if self._bound.get(register) is not array:
            self._bound[register] = array
            self._table[register] = array.__array_interface__["data"][0], len(array)

    def bind_state(self) -> None:
        """Follow the state's arrays. A driver calls this after reserving room in them, and runs no more rows."""
        for first, arrays in self._kept:
            for place, array in enumerate(arrays):
                self.bind(first + place, array)

    def run(self, start: int, stop: int, rows: int) -> None:
        """Run some of the plan's steps on the first `rows` rows of the registers."""
        execute(self._program, self._table, self._state.salt, start, stop, rows)
