"""Samples that dwell on the honest payments that look most like fraud.

Nearly all honest payments are easy, and teach little. A weighted sample that keeps the hard ones draws the
boundary as well as all of them would, in a fraction of the time.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from payweir.models.forest import Forest
from payweir.models.growers import Weighted, boosted
from payweir.models.protocol import Examples

_SCOUTING = {"num_iterations": 30, "learning_rate": 0.25, "num_leaves": 16, "max_bin": 31}


def rough_forest(examples: Examples, stream: np.random.Generator) -> Forest:
    """A small and quick model, which gives the log-odds of its own even sample."""
    sample = replace(examples.sample(stream, frauds=5000, honest=10_000), log_odds_shift=0)
    return Forest.of(
        boosted(Weighted(sample, np.ones(len(sample.labels))), stream, weight=1, settings=_SCOUTING)
    )


@dataclass(frozen=True)
class Focus:
    examples: Examples
    appeal: NDArray[np.float64]
    """For each honest row, its share of the draws: half of them are even, and half go by risk."""

    @classmethod
    def scouted(cls, examples: Examples, stream: np.random.Generator) -> "Focus":
        rough_log_odds = rough_forest(examples, stream).raw(examples.features)
        risk = 1 / (1 + np.exp(-rough_log_odds[~examples.labels]))
        return cls(examples, (risk / risk.sum() + 1 / len(risk)) / 2)

    def draw(
        self, stream: np.random.Generator, *, frauds: int, honest: int, honest_weight: float
    ) -> Weighted:
        """About so many rows of each class. A fraud weighs 1, and honest rows `honest_weight` of their due."""
        labels = self.examples.labels
        fraud_chance = min(1.0, frauds / labels.sum())
        chance = np.full(len(labels), fraud_chance)
        chance[~labels] = np.minimum(1, honest * self.appeal)
        kept = stream.random(len(labels)) < chance
        weights = np.where(labels[kept], 1.0, honest_weight * fraud_chance / chance[kept])
        shift = self.examples.log_odds_shift + math.log(honest_weight)
        return Weighted(Examples(self.examples.features[kept], labels[kept], shift), weights)
