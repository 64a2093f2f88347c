"""The perturbation test: how results hold up when every input is a little wrong.

The noise does not adapt to the model, so this measures brittleness, and says nothing of a deliberate attacker.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from payweir.evaluation.confusion import Confusion
from payweir.evaluation.ranking import Curve
from payweir.evaluation.undefined import ratio
from payweir.models import Matrix, Scores

NOISES = (0.05, 0.1, 0.2)


@dataclass(frozen=True)
class Perturbed:
    """Results under one level of noise."""

    noise: float
    auprc: float | None
    alerts: Confusion
    degradation: float | None
    """The share of the clean F1 that was lost. None if there was none to lose."""


def perturb(features: Matrix, noise: float, *, seed: int = 0, fixed: Collection[int] = ()) -> Matrix:
    """Replace each x by x + e|x|, where e is normal with this standard deviation. Null stays null.

    The `fixed` columns, such as the codes of categories, are left alone.
    """
    errors = np.random.default_rng(seed).standard_normal(features.shape, np.float32)
    errors[:, list(fixed)] = 0
    largest = np.finfo(np.float32).max
    with np.errstate(over="ignore"):
        moved: Matrix = features + np.float32(noise) * errors * np.abs(features)
    return moved.clip(-largest, largest)


def perturbation_test(
    score: Callable[[Matrix], Scores],
    alert: Callable[[Scores], ArrayLike],
    features: Matrix,
    labels: ArrayLike,
    weights: ArrayLike = 1.0,
    *,
    noises: Sequence[float] = NOISES,
    seed: int = 0,
    fixed: Collection[int] = (),
) -> list[Perturbed]:
    """The clean results, then those at each noise. `alert` is the same throughout: no threshold is chosen again."""
    results: list[Perturbed] = []
    for noise in (0.0, *noises):
        scores = score(perturb(features, noise, seed=seed, fixed=fixed) if noise else features)
        alerts = Confusion.of(labels, alert(scores), weights)
        clean, f1 = (results[0].alerts if results else alerts).f1, alerts.f1
        degradation = None if clean is None or f1 is None else ratio(clean - f1, clean)
        results.append(Perturbed(noise, Curve.of(labels, scores, weights).auprc, alerts, degradation))
    return results
