"""Samples that dwell on the honest payments that look most like fraud.

Nearly all honest payments are easy, and teach little. A weighted sample that keeps the hard ones draws the
boundary as well as all of them would, in a fraction of the time.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from payweir.models.protocol import Examples, Scores


@dataclass(frozen=True)
class Weighted:
    examples: Examples
    weights: NDArray[np.float64]


@dataclass(frozen=True)
class Focus:
    examples: Examples
    appeal: NDArray[np.float64]
    """For each honest row, its share of the draws: half of them are even, and half go by risk."""

    @classmethod
    def of(cls, examples: Examples, rough_log_odds: Scores) -> "Focus":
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
