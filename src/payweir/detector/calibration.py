"""From a model's raw score to the probability of fraud."""

from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from payweir.models import Fitted, Matrix, Scores, raw_and_own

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

    def scores(self, model: Fitted, features: Matrix) -> tuple[Scores, Scores]:
        """Each row's score, and the lower of that and what it would be without rehearsal."""
        raw, own = raw_and_own(model, features)
        scores, evidence = self.probability(np.array((raw, np.minimum(raw, own))))
        return scores, evidence

    @classmethod
    def fit(
        cls,
        raw: NDArray[np.float64],
        labels: NDArray[np.bool_],
        weights: NDArray[np.float64],
        maturity: NDArray[np.float64] | float = 1.0,
    ) -> "Calibration":
        """Fit to rows that the model has not seen. Where frauds are few, it stays near the model's own log-odds.

        Unreported rows were kept with the chance `maturity`, and some of the young ones are fraud all the same.
        If a row's odds of fraud are o, its odds of being labelled so are then o / (1 + o (1 - maturity)).
        """
        from scipy.optimize import minimize
        from scipy.special import expit

        design, unchanged = np.column_stack((raw, np.ones(len(raw)))), np.array([1.0, 0.0])
        log_pending = np.log(np.maximum(1 - maturity, 1e-300))

        def loss(curve: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            log_odds, pull = (design * curve).sum(axis=1), _PRIOR_STRENGTH @ (curve - unchanged)
            labelled = log_odds - np.logaddexp(0, log_odds + log_pending)
            misfit = (weights * (np.logaddexp(0, labelled) - labels * labelled)).sum()
            errors = weights * (expit(labelled) - labels) * expit(-log_odds - log_pending)
            return misfit + pull @ (curve - unchanged) / 2, (design * errors[:, None]).sum(axis=0) + pull

        best = minimize(loss, unchanged, jac=True, bounds=[(_FLATTEST, None), (None, None)])
        return cls(*map(float, best.x))
