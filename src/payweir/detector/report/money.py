"""The fraudulent money that alerts stop, one currency at a time."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from payweir.detector.report.evidence import Evidence, Flags, Floats
from payweir.evaluation import Curve, currencies_of, ratio

_MOST_CURRENCIES = 12


@dataclass(frozen=True)
class Recovery:
    """The share of the fraudulent money stopped, as the alerts a day grow."""

    alerts_per_day: Floats
    shares: Floats


@dataclass(frozen=True)
class Money:
    """One currency's held-out frauds. `by_loss` reviews in order of score times amount."""

    currency: str
    frauds: float
    at_stake: float
    stopped: float
    alerts_per_day: float
    by_loss: Recovery
    by_amount: Recovery

    @property
    def share(self) -> float | None:
        return ratio(self.stopped, self.at_stake)

    @property
    def share_by_amount(self) -> float:
        """What as many alerts in this currency would stop, if they went to the largest payments."""
        curve = self.by_amount
        return float(
            np.interp(self.alerts_per_day, np.append(0, curve.alerts_per_day), np.append(0, curve.shares))
        )


def money_by_currency(evidence: Evidence) -> list[Money]:
    """For the currencies with the most frauds. One whose frauds moved no money is left out."""
    trial = evidence.trial
    currencies = currencies_of(trial.payments).alias("currency")
    moved = currencies.filter(pl.Series(trial.labels) & (trial.payments["amount"] != 0))
    commonest = moved.value_counts().sort("count", "currency", descending=[True, False])["currency"]
    return [_money(evidence, name, (currencies == name).to_numpy()) for name in commonest[:_MOST_CURRENCIES]]


def _money(evidence: Evidence, currency: str, rows: Flags) -> Money:
    trial, rates = evidence.trial, evidence.settings.layout.rates
    labels, weights, alerted = trial.labels[rows], trial.weights[rows], evidence.alerted[rows]
    amounts = trial.payments["amount"].to_numpy()[rows]
    losses = labels * np.abs(amounts)

    def recovery(ranking: Floats) -> Recovery:
        curve = Curve.of(losses, ranking, weights)  # with money for labels, what a curve catches is money
        return Recovery(curve.alerts / trial.days, curve.caught / curve.frauds)

    return Money(
        currency=currency or (rates.currency if rates else ""),
        frauds=float(weights[labels].sum()),
        at_stake=float((losses * weights).sum()),
        stopped=float((losses * weights)[alerted].sum()),
        alerts_per_day=float(weights[alerted].sum() / trial.days),
        by_loss=recovery(trial.scores[rows] * np.abs(amounts)),
        by_amount=recovery(amounts),
    )
