"""The held-out results against ranking by amount, and the verdict that they support."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from payweir.detector.report.evidence import Evidence, Floats
from payweir.evaluation import Confusion, Draws, Estimate, Reliability, ratio

Verdict = Literal["leak", "thin", "better", "unclear", "worse"]

_ENOUGH_FRAUDS = 20
_FALSE_POSITIVE_RATE = 0.01
_SCORE_BANDS = (0, 0.001, 0.01, 0.05, 0.2, 0.5, 0.9, 1)


@dataclass(frozen=True)
class Comparison:
    detector: Estimate
    by_amount: Estimate
    gain: Estimate

    @classmethod
    def of(cls, detector: Draws, by_amount: Draws) -> "Comparison":
        return cls(Estimate.of(detector), Estimate.of(by_amount), Estimate.of_difference(detector, by_amount))


@dataclass(frozen=True)
class Results:
    """`recall` and `precision` are at the policy's number of alerts."""

    recall: Comparison
    precision: Comparison
    auprc: Comparison
    roc_auc: Comparison
    recall_at_1_percent: Comparison
    alerts: Confusion
    blocks: Confusion
    reliability: Reliability

    @classmethod
    def of(cls, evidence: Evidence) -> "Results":
        trial = evidence.trial
        labels, weights = trial.labels, trial.weights
        detector = _draws(evidence, trial.scores, evidence.alerted.astype(np.float64))
        by_amount = _draws(evidence, evidence.amount_ranks, evidence.alerted_by_amount)
        return cls(
            **{metric: Comparison.of(detector[metric], by_amount[metric]) for metric in detector},
            alerts=Confusion.of(labels, evidence.alerted, weights),
            blocks=Confusion.of(labels, evidence.decisions == "block", weights),
            reliability=Reliability.of(labels, trial.scores, weights, edges=_SCORE_BANDS),
        )

    def verdict(self, *, leaks: bool) -> Verdict:
        """Better or worse only where the interval of the gain in AUPRC says so."""
        gain = self.auprc.gain
        if leaks:
            return "leak"
        if self.alerts.caught + self.alerts.missed < _ENOUGH_FRAUDS or gain.low is None or gain.high is None:
            return "thin"
        return "better" if gain.low > 0 else "worse" if gain.high < 0 else "unclear"


def _draws(evidence: Evidence, scores: Floats, alerted: Floats) -> dict[str, Draws]:
    trial, bootstrap = evidence.trial, evidence.bootstrap
    frauds = trial.labels * trial.weights
    totals = bootstrap.totals(frauds * alerted, frauds, trial.weights * alerted)
    auprc, roc_auc, recall_at = zip(
        *(
            (curve.auprc, curve.roc_auc, curve.recall_at(_FALSE_POSITIVE_RATE))
            for curve in bootstrap.curves(trial.labels, scores, trial.weights)
        ),
        strict=True,
    )
    return {
        "recall": [ratio(caught, all_frauds) for caught, all_frauds, _ in totals],
        "precision": [ratio(caught, alerts) for caught, _, alerts in totals],
        "auprc": auprc,
        "roc_auc": roc_auc,
        "recall_at_1_percent": recall_at,
    }
