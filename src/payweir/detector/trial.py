"""Judging a model on payments from after those that it learned from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from payweir.controls import Policy
from payweir.detector.calibration import Calibration
from payweir.detector.selection import Selection
from payweir.detector.settings import HeldOut
from payweir.evaluation import Curve
from payweir.models import Examples, Matrix, Model, Scores

_DAY_US = 86_400 * 1e6


@dataclass(frozen=True)
class Trial:
    """The held-out rows, and how a model that had not seen them scored them."""

    model: Model
    calibration: Calibration
    payments: pl.DataFrame
    features: Matrix
    labels: NDArray[np.bool_]
    weights: NDArray[np.float64]
    """How many payments each row stands for."""
    scores: Scores
    days: float
    """The days of traffic that the weights add up to."""

    @classmethod
    def run(
        cls,
        model_type: type[Model],
        examples: Examples,
        selection: Selection,
        payments: pl.DataFrame,
        *,
        seed: int,
    ) -> "Trial":
        cut = selection.held_out_from
        earlier = Examples(examples.features[:cut], examples.labels[:cut], examples.log_odds_shift)
        model = model_type.fit(earlier, seed=seed)
        features, labels, weights = examples.features[cut:], examples.labels[cut:], selection.weights[cut:]
        raw = model.raw(features)
        calibration = Calibration.fit(raw, labels, weights)
        days = weights.sum() / _payments_per_day(payments["time"].to_physical()[int(selection.rows[cut]) :])
        held_out = payments[selection.rows[cut:]]
        return cls(
            model, calibration, held_out, features, labels, weights, calibration.probability(raw), days
        )

    @cached_property
    def curve(self) -> Curve:
        return Curve.of(self.labels, self.scores, self.weights)

    @cached_property
    def curve_by_amount(self) -> Curve:
        """The baseline: the largest payments first, each ranked within its own currency."""
        rank = pl.col("amount").rank() / pl.len()
        ranks = self.payments.select(rank.over("currency") if "currency" in self.payments.columns else rank)
        return Curve.of(self.labels, ranks.to_series(), self.weights)

    def decisions(self, policy: Policy) -> pl.Series:
        currencies = self.payments.get_column("currency", default=None)
        return policy.decide_all(pl.Series(self.scores), self.payments["amount"], currencies)

    def results(self, policy: Policy) -> HeldOut:
        decisions, auprc, by_amount = self.decisions(policy), self.curve.auprc, self.curve_by_amount.auprc
        assert auprc is not None, "the selection holds frauds out"
        assert by_amount is not None
        held, blocked = ((decisions == action).to_numpy() for action in ("hold", "block"))
        return HeldOut(
            start=self.payments["time"][0],
            frauds=round(self.curve.frauds),
            auprc=auprc,
            auprc_by_amount=by_amount,
            holds_per_day=float(self.weights[held].sum() / self.days),
            blocks_per_day=float(self.weights[blocked].sum() / self.days),
            share_of_frauds_stopped=float((held | blocked)[self.labels].mean()),
        )


def _payments_per_day(times: pl.Series) -> float:
    """Less than a day of payments counts as a day's traffic, since nothing says that there is more."""
    return len(times) / max(1.0, float(times[-1] - times[0]) / _DAY_US)
