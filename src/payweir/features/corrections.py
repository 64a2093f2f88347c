"""News about an earlier payment: it was fraud, it was not after all, or it ended otherwise than was said.

A correction takes the payment or the report out of the aggregates that counted it. What other payments recorded
meanwhile, through `of=` and `where=`, stays as it was, and so do a graph's edges.
"""

import hashlib
import heapq
from collections import defaultdict

import msgspec
import numpy as np

from payweir.features.kernels.arithmetic import Operator
from payweir.features.kernels.keys import NO_KEY
from payweir.features.kernels.program import Code
from payweir.features.kernels.summaries import stored_width
from payweir.features.live import Live, Payment, Row
from payweir.features.memory import Array
from payweir.features.plan import REPORT, Plan, Register
from payweir.features.state import State
from payweir.features.undoing import Added, undo

_WIDTH = 72  # not a power of two, at which all registers would compete for a few lines of the cache
_KEPT = {"payments": 2**15, "reports": 2**13}


class Correctable(Live):
    """A live driver that takes corrections. Each `payment` is one that it has seen, with the time that it took.

    It keeps a receipt of what each of the latest payments and reports added. For an older one, nested values
    are taken as they are now, and a greatest, least or latest value stays while its key has others.
    """

    def __init__(self, state: State) -> None:
        super().__init__(state, width=_WIDTH)
        self._steps_of = _steps_by_event(state.plan)
        self._column_of: dict[int, int] = {}
        columns = 1  # a receipt starts with its time
        for steps in self._steps_of.values():
            column = 1  # a row is of one kind, so the kinds share their columns
            for step in steps:
                self._column_of[step] = column
                column += 2 + stored_width(state.plan.steps[step].mode)
            columns = max(columns, column)
        self._noted = np.zeros((_WIDTH, columns))
        for step, column in self._column_of.items():
            self._machine.note_receipts(step, self._noted, column)
        self._payments, self._reports = (_Receipts(state, name, columns) for name in _KEPT)
        self._reading = self._machine.program_adding_to(())
        self._adding = {
            event: self._machine.program_adding_to(steps) for event, steps in self._steps_of.items()
        }

    def report(self, payment: Payment, known_at: int) -> None:
        """Count a payment as fraud from `known_at` on, or from the clock's time if that is later."""
        if self.state.plan.reads_reports:
            self.state.file_report(
                max(known_at, self.state.clock), self._row(payment, float(payment["time"]))
            )

    def withdraw_report(self, payment: Payment, known_at: int) -> None:
        """Stop counting a payment that has counted as fraud from `known_at` on, or was going to."""
        row, waiting = self._row(payment, float(payment["time"])), self.state.reports
        for place, (_, _, report) in enumerate(waiting):
            if report[2:] == row[2:]:
                del waiting[place]
                heapq.heapify(waiting)
                return
        self._take_back([max(float(known_at), row[0]), REPORT, *row[2:]], self._reports)

    def restate(self, payment: Payment, status: str) -> None:
        """Count a payment under another status than its own. It stays one attempt, at the time that it had."""
        time = float(payment["time"])
        old, new = self._row(payment, time), self._row({**payment, "status": status}, time)
        if old[1] == new[1]:
            return
        self._take_back(old, self._payments)
        if new[1] in self._adding:
            self._run_now(new, self._adding[new[1]])
            self._noted[0, 0] = self.state.clock
            self._payments.keep([_identity(new)], self._noted[:1])

    def _run(self, rows: list[Row]) -> None:
        noted = self._noted[: len(rows)]
        noted[:] = NO_KEY
        super()._run(rows)
        noted[:, 0] = self._numbers[: len(rows)]
        identities = list(map(_identity, rows))
        if REPORT not in [row[1] for row in rows]:
            self._payments.keep(identities, noted)
            return
        for place, row in enumerate(rows):
            receipts = self._reports if row[1] == REPORT else self._payments
            receipts.keep(identities[place : place + 1], noted[place : place + 1])

    def _run_now(self, row: Row, program: Array) -> None:
        self._noted[0] = NO_KEY
        self._load([[self.state.clock, *row[1:]]])
        self._machine.run_one(program)

    def _take_back(self, row: Row, receipts: "_Receipts") -> None:
        if (receipt := receipts.take(_identity(row))) is None:
            self._run_now(row, self._reading)
        for number in self._steps_of.get(row[1], ()):
            step = self.state.plan.steps[number]
            if receipt is None:
                slot, value, *pair = (self._machine.values(register)[:1] for register in step.inputs[2:])
                what = pair[0].view(np.int64)[0] if pair and not np.isnan(value[0]) else value[0]
                added = Added(row[0], int(slot.view(np.int64)[0]), float(what), None)
            else:
                column = self._column_of[number]
                own, what, *before = receipt[column : column + 2 + stored_width(step.mode)]
                added = Added(receipt[0], int(own), what, before)
            if added.slot != NO_KEY and not np.isnan(added.value):
                undo(step, self.state.memory_of[step].arrays, added)


class _Receipts:
    """A ring of the latest receipts, in arrays that belong to the state."""

    def __init__(self, state: State, name: str, columns: int) -> None:
        size, held = _KEPT[name], state.receipts
        self._rows = held.setdefault(name, np.zeros((size, columns)))
        self._identities = held.setdefault(f"{name}.identities", np.zeros(size, np.int64))
        self._next = held.setdefault(f"{name}.next", np.zeros(1, np.int64))

    def keep(self, identities: list[int], rows: Array) -> None:
        start = int(self._next[0])
        if start + len(rows) > len(self._rows):
            places: slice | Array = np.arange(start, start + len(rows)) % len(self._rows)
        else:
            places = slice(start, start + len(rows))
        self._identities[places], self._rows[places] = identities, rows
        self._next[0] = (start + len(rows)) % len(self._rows)

    def take(self, identity: int) -> list[float] | None:
        """Remove a receipt and give it. Of equal rows, the latest is undone first."""
        places = np.flatnonzero(self._identities == identity)
        if len(places) == 0:
            return None
        latest = places[np.argmax((places - self._next[0]) % len(self._rows))]
        self._identities[latest] = 0
        return list(self._rows[latest].tolist())


def _identity(row: Row) -> int:
    """A report is known by its fraud alone, with numbers as a table would have given them."""
    if row[1] == REPORT:
        row = [float(value) if isinstance(value, int) else value for value in row[2:]]
    return int.from_bytes(hashlib.blake2s(msgspec.msgpack.encode(row), digest_size=7).digest()) + 1


def _steps_by_event(plan: Plan) -> dict[float, list[int]]:
    """The aggregates that count only one kind of row: a status, or reports."""
    constants = {register: number for number, register in plan.constants}
    event_register = plan.inputs[1][1][0]
    event_of: dict[Register, float] = {}
    steps = defaultdict(list)
    for number, step in enumerate(plan.steps):
        if step.code is Code.CALCULATE and step.mode == Operator.EQUAL and step.inputs[0] == event_register:
            event_of[step.outputs[0]] = constants[step.inputs[1]]
        elif step.code is Code.CALCULATE and step.mode == Operator.ONLY_IF and step.inputs[1] in event_of:
            event_of[step.outputs[0]] = event_of[step.inputs[1]]
        elif Code.EVER <= step.code <= Code.DISTINCT and step.inputs[3] in event_of:
            steps[event_of[step.inputs[3]]].append(number)
    return dict(steps)
