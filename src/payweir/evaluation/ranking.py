"""What alerting from each score upwards would catch."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class Curve:
    """For each distinct score, from the highest down: the payments and the frauds that score at least that."""

    thresholds: NDArray[np.float64]
    alerts: NDArray[np.float64]
    caught: NDArray[np.float64]

    @classmethod
    def of(cls, labels: ArrayLike, scores: ArrayLike, weights: ArrayLike = 1.0) -> "Curve":
        """A row's weight is the number of payments that it stands for."""
        negated, place = np.unique(-np.asarray(scores, np.float64), return_inverse=True)
        weight = np.broadcast_to(np.asarray(weights, np.float64), place.shape)
        alerts, caught = (np.bincount(place, each).cumsum() for each in (weight, weight * np.asarray(labels)))
        return cls(-negated, alerts, caught)

    @property
    def frauds(self) -> float:
        return float(self.caught[-1]) if len(self.caught) else 0.0

    @property
    def precision(self) -> NDArray[np.float64]:
        return self.caught / self.alerts

    @property
    def auprc(self) -> float | None:
        """Average precision, or None without frauds.

        >>> Curve.of([1, 0, 0, 1], [0.9, 0.8, 0.7, 0.6]).auprc
        0.75
        """
        return float(np.diff(self.caught, prepend=0) @ self.precision / self.frauds) if self.frauds else None
