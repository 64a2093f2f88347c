"""A trained detector."""

import logging
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Literal, Unpack

import numpy as np
import polars as pl
from numpy.typing import NDArray

from payweir import progress
from payweir.controls.policy import DECISIONS
from payweir.detector import folder
from payweir.detector.intake import check_columns, check_rates, warn_of_gap, warn_of_stragglers, without_cards
from payweir.detector.scored import KeptFeatures, Scored
from payweir.detector.scorer import Scorer
from payweir.errors import InputError
from payweir.features import Plan, State, sweep
from payweir.models import feature_values
from payweir.payments import Reading, ReadOptions, Source, read_payments

log = logging.getLogger(__name__)

Explain = bool | Literal["alerts"]


@dataclass(frozen=True, repr=False, eq=False)
class Detector(folder.Contents):
    """Made by `payweir.train` or `payweir.load`. Scoring never changes it."""

    def score(
        self, payments: Source, *, explain: Explain = False, **options: Unpack[ReadOptions]
    ) -> pl.DataFrame:
        """Give `id`, `score` and `decision` for each payment, in the input's order.

        The input is read as the training payments were, except where `options` differ. If it starts at or after
        history's end, it continues from there. Otherwise only the history before its first payment is used.

        `explain` adds `reasons`, and `raw_score` with what adds up to it: `base`, and a column for each feature.
        With "alerts", they are null for released payments.
        """
        scored = self.assess(payments, explain=explain, **options)
        return scored.explained().collect() if explain else scored.table

    def assess(self, payments: Source, *, explain: Explain, **options: Unpack[ReadOptions]) -> Scored:
        """As `score`, but the explaining is left for later, so that a large table's can be streamed."""
        if explain not in (True, False, "alerts"):
            raise InputError(f'explain must be True, False or "alerts", not {explain!r}.')
        reading = self.read(payments, **options)
        table = reading.payments
        state = self.state_for(reading) if len(table) else State(self._plan)
        decisions, kept = self.advance(state, table, explain=explain)
        return Scored(table.select("id").hstack(decisions), kept, self.model, self.settings)

    def read(self, payments: Source, **options: Unpack[ReadOptions]) -> Reading:
        """The first step of `score`: read the input as the training payments were, and refuse an unfit one."""
        earlier = self.history.identities()
        reading = read_payments(payments, self.settings.layout, compact=True, earlier=earlier, **options)
        check_rates(reading.layout, self.settings.layout)
        check_columns(reading.payments, self._plan, self.settings)
        return reading

    def advance(
        self,
        state: State,
        table: pl.DataFrame,
        *,
        only: NDArray[np.bool_] | None = None,
        explain: Explain = False,
    ) -> tuple[pl.DataFrame, KeptFeatures]:
        """The last step of `score`: take `state` through a table, and give each row's `score` and `decision`.

        With `only`, the other rows are remembered but not scored, and are left out of the result.
        """
        scores, levels = np.empty(len(table)), np.zeros(len(table), np.uint8)
        kept, policy = KeptFeatures(len(table), len(self._plan.names)), self.settings.policy
        currencies = (
            table.get_column("currency", default=None) if "currency" in self.settings.inputs.columns else None
        )
        with progress.task("Scoring", len(table)) as advance:
            for block in sweep(state, without_cards(table.drop("id"), self.vault)):
                picked = slice(None) if only is None else only[block.rows]
                rows, features = block.rows[picked], block.matrix(picked)
                score, evidence = map(pl.Series, self.settings.scores(self.model, features))
                in_currency = None if currencies is None else currencies[rows]
                decisions = policy.decide_all(score, table["amount"][rows], in_currency, evidence)
                scores[rows], levels[rows] = score, decisions.to_physical()
                if explain:
                    wanted = (decisions != "release").to_numpy() if explain == "alerts" else slice(None)
                    kept.keep(rows[wanted], features[wanted])
                advance(len(block.rows))
        decided = pl.DataFrame({"score": scores, "decision": DECISIONS.gather(levels)})
        return decided if only is None else decided.filter(only), kept

    def features(self, payments: Source, **options: Unpack[ReadOptions]) -> pl.DataFrame:
        """Give `id`, the model's inputs as `score` computes them, and any features that it derives from them."""
        scored = self.assess(payments, explain=True, **options)
        values = feature_values(self.model, scored.features.of(np.arange(len(scored.table))))
        columns = zip(self.settings.feature_names, values.T, strict=True)
        return pl.DataFrame(
            [scored.table["id"], *(pl.Series(*column, nan_to_null=True) for column in columns)]
        )

    def live(self) -> Scorer:
        """A scorer that continues from history's end, with a state of its own."""
        return Scorer(self.settings, self.model, self.history.state_at_end(self._plan), self.vault)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the detector's folder, whole or not at all. A detector that is already there is replaced."""
        folder.write(self, self._plan, Path(path))

    def __repr__(self) -> str:
        summary = self.settings.summary
        return (
            f"<Detector {self.settings.model}: {len(self.settings.inputs.features)} features, trained on "
            f"{summary.payments:,} payments from {summary.start:%F} to {summary.end:%F}>"
        )

    @cached_property
    def _plan(self) -> Plan:
        return self.settings.inputs.plan()

    def state_for(self, reading: Reading) -> State:
        """The second step of `score`: a state of the caller's own, as it was just before these payments."""
        payments, summary = reading.payments, self.settings.summary
        history = self.history.with_labels(reading.relabelled)
        first = payments.select(pl.col("time").min()).item()
        overlaps = first < summary.end
        if first == summary.end and not reading.numbered:  # as when two daily exports share a day
            overlaps = history.repeats(
                self.vault.hide(payments["id"].filter(payments["time"] == first)), first
            )
        if not overlaps:
            warn_of_gap(first, summary)
            return history.state_at_end(self._plan)
        log.info(
            f"The payments overlap the detector's history, so only history before {first:%F %T} is used."
        )
        if self._plan.reads_reports and "label_time" not in payments.columns:
            log.warning(
                "They carry no labels, so frauds reported in the overlap go unused. Add --labels FILE."
            )
        warn_of_stragglers(first, int((payments["time"] <= summary.end).sum()), history.count_from(first))
        return history.state_before(self._plan, first)


def load(path: str | PathLike[str]) -> Detector:
    """Open a saved detector. Nothing in the folder is run as code."""
    return Detector(**vars(folder.read(Path(path))))
