"""The training payments, which later payments' features look back on."""

import io
import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from zipfile import BadZipFile

import polars as pl

from payweir import progress
from payweir.detector.archives import is_intact
from payweir.features import Plan, Snapshot, State, sweep

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class History:
    parquet: bytes | None
    """The payments in order of time, without ids if those were row numbers; None if they were removed."""
    cache: Snapshot | None
    """The engine's state at their end, or None if it has to be rebuilt."""

    @classmethod
    def of(cls, payments: pl.DataFrame, cache: Snapshot) -> "History":
        packed = io.BytesIO()
        payments.write_parquet(packed, compression_level=1)
        return cls(packed.getvalue(), cache)

    def state_at_end(self, plan: Plan) -> State:
        """A state of the caller's own, which has seen all of history."""
        if self.cache is not None:
            with suppress(ValueError, KeyError, BadZipFile):  # a damaged cache is only a slower start
                return State.restore(plan, self.cache)
        return self._replay(plan, pl.lit(True))

    def state_before(self, plan: Plan, moment: datetime) -> State:
        """The same, having seen only the payments before `moment`."""
        return self._replay(plan, pl.col("time") < moment)

    def repeats(self, ids: pl.Series, moment: datetime) -> bool:
        """Whether any of these payments is one of history's at that moment."""
        if self.parquet is None or "id" not in (payments := pl.scan_parquet(self.parquet)).collect_schema():
            return False
        known = pl.col("id").cast(pl.String).is_in(ids.cast(pl.String).implode())
        return not payments.filter(pl.col("time") == moment, known).select("id").collect().is_empty()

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
