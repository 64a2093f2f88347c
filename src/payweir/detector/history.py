"""The training payments, which later payments' features look back on."""

import io
import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import BinaryIO
from zipfile import BadZipFile

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from payweir import progress
from payweir.detector.archives import is_intact, spilled
from payweir.features import Plan, Snapshot, State, sweep
from payweir.models import Matrix
from payweir.payments import Reading

log = logging.getLogger(__name__)

_LARGEST_STATE_IN_MEMORY = 2**30


@dataclass(frozen=True)
class History:
    parquet: bytes | BinaryIO | None
    """The payments in order of time, without ids if those were row numbers; None if they were removed.

    A saved history stays on disk, in a file that is held open at its start, so it outlives its folder.
    """
    cache: Snapshot | None
    """The engine's state at their end, or None if it has to be rebuilt."""

    @classmethod
    def of(cls, payments: pl.DataFrame, cache: Snapshot | None) -> "History":
        packed = io.BytesIO()
        payments.write_parquet(packed, compression_level=1)
        return cls(packed.getvalue(), cache)

    @classmethod
    def swept(cls, reading: Reading, plan: Plan, rows: NDArray[np.int64]) -> tuple["History", Matrix]:
        """Run payments that are in order of time through the engine, and keep the features of these sorted rows."""
        payments = reading.payments
        pa.default_memory_pool().release_unused()  # what reading and rehearsal left behind
        state, selected = State(plan), np.zeros(len(payments), np.bool_)
        selected[rows] = True
        features, filled = np.empty((len(rows), len(plan.names)), np.float32), 0
        with progress.task("Computing features", len(payments)) as advance:
            for block in sweep(state, payments):
                part = block.matrix(selected[block.rows])
                features[filled : filled + len(part)] = part
                filled += len(part)
                advance(len(block.rows))
        cache = spilled(state.snapshot()) if state.nbytes > _LARGEST_STATE_IN_MEMORY else state.snapshot()
        del state, block
        pa.default_memory_pool().release_unused()
        return cls.of(payments.drop("id") if reading.numbered else payments, cache), features

    def state_at_end(self, plan: Plan) -> State:
        """A state of the caller's own, which has seen all of history."""
        if self.cache is not None:
            with suppress(ValueError, KeyError, BadZipFile):  # a damaged cache is only a slower start
                return State.restore(plan, self.cache)
        return self._replay(plan, pl.lit(True))

    def state_before(self, plan: Plan, moment: datetime) -> State:
        """The same, having seen only the payments before `moment`."""
        return self._replay(plan, pl.col("time") < moment)

    def identities(self) -> pl.LazyFrame | None:
        """The payments, to look up by `id`; or None if nothing can be matched with them."""
        if self.parquet is None or "id" not in (payments := pl.scan_parquet(self.parquet)).collect_schema():
            return None
        return payments

    def repeats(self, ids: pl.Series, moment: datetime) -> bool:
        """Whether any of these payments is one of history's at that moment."""
        if (payments := self.identities()) is None:
            return False
        known = pl.col("id").cast(pl.String).is_in(ids.cast(pl.String).implode())
        return not payments.filter(pl.col("time") == moment, known).collect().is_empty()

    def count_from(self, moment: datetime) -> int:
        """How many of the payments are at or after `moment`."""
        if self.parquet is None:
            return 0
        return int(pl.scan_parquet(self.parquet).select((pl.col("time") >= moment).sum()).collect().item())

    def with_labels(self, reports: pl.DataFrame | None) -> "History":
        """History with newer verdicts on some of its payments. A report that has no time keeps the known one."""
        if self.parquet is None or reports is None or reports.is_empty():
            return self
        payments = pl.scan_parquet(self.parquet).collect()
        if "label_time" not in payments.columns:
            return self
        time = pl.col("label_time") if "label_time" in reports.columns else pl.lit(None)
        news = reports.select(pl.col("id").cast(payments["id"].dtype), verdict="label", reported=time)
        known_from = pl.when(pl.col("verdict").ne_missing(0)).then(pl.coalesce("reported", "label_time"))
        updated = payments.join(news, on="id", how="left", maintain_order="left").select(
            label_time=known_from
        )
        if updated["label_time"].equals(payments["label_time"]):
            return self
        return History.of(payments.with_columns(updated["label_time"]), None)

    def snapshot(self, plan: Plan) -> Snapshot:
        """The cache to save. One that is missing or damaged is rebuilt."""
        if self.cache is not None and is_intact(self.cache):
            return self.cache
        return self.state_at_end(plan).snapshot()

    def _replay(self, plan: Plan, wanted: pl.Expr) -> State:
        state = State(plan)
        if self.parquet is None:
            log.warning(
                "The detector's history was removed, so every account starts as a stranger. "
                "Put some weeks of earlier payments before the ones that you want scored."
            )
            return state
        payments = pl.scan_parquet(self.parquet).filter(wanted).drop("id", strict=False).collect()
        with progress.task("Replaying history", len(payments)) as advance:
            for block in sweep(state, payments):
                advance(len(block.rows))
        return state
