"""The driver for tables: blocks of rows in order of time, with independent steps on threads."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from payweir.features.kernels.arrays import Floats, Integers
from payweir.features.kernels.program import transpose
from payweir.features.machine import Machine
from payweir.features.plan import APPROVED, EVENT, Input, Kind, Plan, Register
from payweir.features.state import State

_BLOCK_BYTES = 64 * 2**20
"""The registers that are not results take about this much memory, whatever the table's length."""
_FEWEST_THREADED_ROWS = 4096


@dataclass(frozen=True)
class Block:
    """The features of some payments."""

    rows: Integers
    """Where the payments are in the table."""
    values: Floats
    """A row for each feature, with NaN for null."""
    places: Integers
    """Where the payments are in `values`, which also holds fraud reports."""

    def frame(self, names: Sequence[str]) -> pl.DataFrame:
        """A column for each feature."""
        columns = (
            pl.Series(name, row, nan_to_null=True) for name, row in zip(names, self.values, strict=True)
        )
        frame = pl.DataFrame(columns)
        return frame if len(frame) == len(self.rows) else frame[self.places]

    def matrix(self, picked: NDArray[np.bool_] | slice = slice(None)) -> NDArray[np.float32]:
        """A row for each picked payment, as models take it."""
        places = np.ascontiguousarray(self.places[picked])
        out = np.empty((len(places), len(self.values)), np.float32)
        transpose(self.values, places, out)
        return out


def sweep(state: State, payments: pl.DataFrame, *, block_rows: int | None = None) -> Iterator[Block]:
    """Advance `state` over a payment table, in order of time and then of rows.

    A payment from before the state's clock takes the clock's time, as it would live.
    """
    plan, threads = state.plan, pl.thread_pool_size()
    size = block_rows or max(
        _FEWEST_THREADED_ROWS, _BLOCK_BYTES // (8 * (plan.registers - len(plan.outputs)))
    )
    wanted = plan.columns | ({"label_time"} if plan.reads_reports else set())
    payments = payments.select(name for name in payments.columns if name in wanted)
    order = (
        None if payments["time"].is_sorted() else np.argsort(payments["time"].to_physical(), kind="stable")
    )
    machine, room = None, 0
    with ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(payments), size):
            stop = min(start + size, len(payments))
            rows = np.arange(start, stop) if order is None else order[start:stop]
            part = payments[start:stop] if order is None else payments[rows]
            events, places = _with_reports(state, part, _inputs(plan, part, state.clock))
            count = len(events)
            if machine is None or count > room:
                room = count + (count - len(part)) * 2
                machine = Machine(state, room)
            features = machine.new_features(count)
            share = partial(_share, pool, threads if count >= _FEWEST_THREADED_ROWS else 1)
            columns = zip(plan.inputs, events.iter_columns(), strict=True)
            share([partial(_load, machine, registers, column) for (_, registers), column in columns])
            for first, last in pairwise(plan.stages):
                share([partial(_run, machine, step, count) for step in range(first, last)])
            state.clock = events.item(-1, 0)
            yield Block(rows, features, places)


def _share(pool: ThreadPoolExecutor, threads: int, jobs: Sequence[Callable[[], None]]) -> None:
    """Do the jobs, each thread taking the next as it comes free."""
    waiting = iter(jobs)

    def work() -> None:
        for job in waiting:
            job()

    helpers = [pool.submit(work) for _ in range(min(threads, len(jobs)) - 1)]
    try:
        work()
    finally:
        for helper in helpers:
            helper.result()


def _run(machine: Machine, step: int, rows: int) -> None:
    machine.reserve(step, rows)
    machine.run(step, step + 1, rows)


def _load(machine: Machine, registers: tuple[Register, ...], column: pl.Series) -> None:
    if column.dtype == pl.String:
        text = column.fill_null("").to_arrow(compat_level=pl.CompatLevel.oldest())
        _, offsets, octets = text.buffers()
        machine.bind(registers[0], np.frombuffer(offsets, np.int64)[text.offset :])
        machine.bind(registers[1], np.frombuffer(octets, np.uint8))
    else:
        machine.bind(registers[0], column.to_numpy())


def _inputs(plan: Plan, payments: pl.DataFrame, clock: float) -> pl.DataFrame:
    """A column for each of the plan's inputs. A column that the payments lack is null."""

    def typed(source: Input) -> pl.Series:
        if source.column not in payments.columns:
            absent = APPROVED if source == EVENT else None
            return pl.repeat(
                absent, len(payments), dtype=pl.String if source.is_text else pl.Float64, eager=True
            )
        column = payments[source.column]
        if source.choices is not None:
            place = column.cast(pl.String).cast(pl.Enum(source.choices), strict=False).to_physical()
            return (place.cast(pl.Float64) + 1).fill_null(0).set(column.is_null(), None)
        if source.prefix is not None:
            return column.cast(pl.String).str.starts_with(source.prefix).cast(pl.Float64)
        if source.kind is Kind.TEXT:
            return column.cast(pl.String)
        numbers = column.to_physical().cast(pl.Float64)
        return numbers.clip(clock) if source.column == "time" and numbers[0] < clock else numbers

    return pl.DataFrame([typed(source).alias(str(place)) for place, (source, _) in enumerate(plan.inputs)])


def _with_reports(
    state: State, payments: pl.DataFrame, events: pl.DataFrame
) -> tuple[pl.DataFrame, Integers]:
    """Put the reports that fall due among the payments, and say where the payments then are.

    A report comes before the first payment at or after its time, but never before the fraud itself.
    """
    places, filed_before = np.arange(len(events)), state.reports_filed
    if not state.plan.reads_reports:
        return events, places
    times = events.to_series(0).to_numpy()
    frauds = np.zeros(0, np.int64)
    if "label_time" in payments.columns:
        frauds = payments["label_time"].is_not_null().arg_true().to_numpy().astype(np.int64)
        known_at = payments["label_time"].to_physical().gather(frauds)
        for known, inputs in zip(known_at, events[frauds].iter_rows(), strict=True):
            state.file_report(known, list(inputs))
    due, last_fraud = [], state.reports_filed - 1 if len(frauds) and frauds[-1] == len(events) - 1 else None
    while state.reports and state.reports[0][0] <= times[-1] and state.reports[0][1] != last_fraud:
        due.append(heapq.heappop(state.reports))
    if not due:
        return events, places
    after_fraud = [frauds[filed - filed_before] + 1 if filed >= filed_before else 0 for _, filed, _ in due]
    before = np.maximum(np.searchsorted(times, [time for time, _, _ in due]), after_fraud)
    order = np.insert(places, before, np.arange(len(due)) + len(events))
    reports = pl.DataFrame([inputs for _, _, inputs in due], schema=events.schema, orient="row")
    return pl.concat([events, reports])[order], np.flatnonzero(order < len(events))
