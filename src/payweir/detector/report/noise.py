"""The perturbation test, run on the held-out payments with the detector's own policy."""

from functools import partial

import polars as pl

from payweir.controls import Policy
from payweir.detector.report.evidence import Evidence, Flags
from payweir.evaluation.robustness import Perturbed, perturbation_test
from payweir.models import Scores

_ROWS_OF_A_KIND = 3_000
_NEAR = 4
"""A payment is near to an alert if this many times its score would raise one."""


def under_noise(evidence: Evidence) -> list[Perturbed]:
    """On a weighted sample, which favours the payments whose decisions noise is likeliest to change."""
    trial, policy = evidence.trial, evidence.settings.policy
    honest, alerted = ~trial.labels, evidence.alerted
    near = _alerts(policy, trial.payments, _NEAR * trial.scores)
    kinds = trial.labels, honest & alerted, honest & near & ~alerted, honest & ~near
    rows, weights = evidence.sample(trial.weights, *((kind, _ROWS_OF_A_KIND) for kind in kinds))
    return perturbation_test(
        lambda features: trial.calibration.probability(trial.model.raw(features)),
        partial(_alerts, policy, trial.payments[rows]),
        trial.features[rows],
        trial.labels[rows],
        weights,
        seed=evidence.settings.summary.seed,
        fixed=evidence.categories,
    )


def _alerts(policy: Policy, payments: pl.DataFrame, scores: Scores) -> Flags:
    currencies = payments.get_column("currency", default=None)
    return (policy.decide_all(pl.Series(scores), payments["amount"], currencies) != "release").to_numpy()
