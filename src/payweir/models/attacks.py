"""Trees that tell rehearsed attacks from real payments."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from payweir.models import growers
from payweir.models.focus import Focus, rough_forest
from payweir.models.forest import Forest
from payweir.models.protocol import Examples

# Attacks are many and exactly labelled, so boosting alone does best. Randomised trees added nothing.
_BOOSTING = {"num_iterations": 200, "learning_rate": 0.1, "max_bin": 63, **growers.FEATURES_BY_TREE}
_SUSPECTS = 0.007


def attack_forest(staged: Examples, *, fraud_rate: float, seed: int) -> Forest:
    """The label marks the attacks. The forest gives log-odds as if they were `fraud_rate` of all payments."""
    stream, attacks = np.random.default_rng(seed), int(staged.labels.sum())
    shift = math.log(fraud_rate / (1 - fraud_rate) * (len(staged.labels) - attacks) / attacks)
    focus = Focus.scouted(replace(staged, log_odds_shift=shift), stream)
    sample = focus.draw(stream, frauds=8000, honest=12_000, honest_weight=1)
    return Forest.of(growers.boosted(sample, stream, weight=1, settings=_BOOSTING))


def without_suspects(staged: Examples, surprise: Forest, *, seed: int) -> Examples:
    """Leave out the real payments that are most surprising, and those that look most like attacks.

    Without labels, real fraud hides among them, and would teach that its own tactics are honest. It hides from a
    first model for the same reason, so a second one looks again without the first suspects.
    """
    stream = np.random.default_rng(seed)

    def highest(forest: Forest) -> NDArray[np.bool_]:
        scores = forest.raw(staged.features)
        return ~staged.labels & (scores > np.quantile(scores[~staged.labels], 1 - _SUSPECTS))

    suspects = surprising = highest(surprise)
    for _ in range(2):
        suspects = surprising | highest(rough_forest(staged.only(~suspects), stream))
    return staged.only(~suspects)
