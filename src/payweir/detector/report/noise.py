"""The perturbation test, run on the held-out payments with the detector's own policy."""

import numpy as np
import polars as pl

from payweir.detector.report.evidence import Evidence, Flags
from payweir.evaluation.robustness import Perturbed, perturbation_test
from payweir.models import Scores

_FRAUDS, _SUSPECTS, _OTHERS = 2_000, 3_000, 5_000


def under_noise(evidence: Evidence) -> list[Perturbed]:
    """On a weighted sample, which keeps the honest payments that noise is likeliest to turn into alerts."""
    trial, policy = evidence.trial, evidence.settings.policy
    honest = ~trial.labels
    suspect = evidence.alerted | (trial.scores >= np.sort(trial.scores[honest])[-_SUSPECTS // 2 :][0])
    strata = (trial.labels, _FRAUDS), (honest & suspect, _SUSPECTS), (honest & ~suspect, _OTHERS)
    rows, weights = evidence.sample(trial.weights, *strata)
    payments = trial.payments[rows]

    def alert(scores: Scores) -> Flags:
        currencies = payments.get_column("currency", default=None)
        return (policy.decide_all(pl.Series(scores), payments["amount"], currencies) != "release").to_numpy()

    return perturbation_test(
        lambda features: trial.calibration.probability(trial.model.raw(features)),
        alert,
        trial.features[rows],
        trial.labels[rows],
        weights,
        seed=evidence.settings.summary.seed,
        fixed=evidence.categories,
    )
