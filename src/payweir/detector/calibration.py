"""From a model's raw score to the probability of fraud."""

from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

_CERTAINTY = 1e-12
_PRIOR_STRENGTH = np.diag([4.0, 1.0])
_FLATTEST = 0.05


class Calibration(msgspec.Struct, frozen=True):
    """A logistic curve (Platt's method). It rises strictly, and never reaches 0 or 1."""

    slope: Annotated[float, msgspec.Meta(gt=0)] = 1.0
    intercept: float = 0.0

    def probability(self, raw: Any) -> Any:
        """Of one raw score, or of an array of them."""
        return _CERTAINTY + (1 - 2 * _CERTAINTY) * np.exp(
            -np.logaddexp(0.0, -self.slope * raw - self.intercept)
        )

    @classmethod
    def fit(
        cls, raw: NDArray[np.float64], labels: NDArray[np.bool_], weights: NDArray[np.float64]
    ) -> "Calibration":
        """Fit to rows that the model has not seen. Where frauds are few, it stays near the model's own log-odds."""
        from scipy.optimize import minimize
        from scipy.special import expit

        design, unchanged = np.column_stack((raw, np.ones(len(raw)))), np.array([1.0, 0.0])

        def loss(curve: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            log_odds, pull = (design * curve).sum(axis=1), _PRIOR_STRENGTH @ (curve - unchanged)
            misfit = (weights * (np.logaddexp(0, log_odds) - labels * log_odds)).sum()
            slope = (design * (weights * (expit(log_odds) - labels))[:, None]).sum(axis=0)
            return misfit + pull @ (curve - unchanged) / 2, slope + pull

        best = minimize(loss, unchanged, jac=True, bounds=[(_FLATTEST, None), (None, None)])
        return cls(*map(float, best.x))
