"""Training without labels: a ranking from rehearsal and novelty, and holds by alert budget."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from payweir.controls import Policy
from payweir.detector.calibration import Calibration
from payweir.detector.detector import Detector
from payweir.detector.history import History
from payweir.detector.inputs import choose_inputs
from payweir.detector.rehearsal import Staged, ranking_model
from payweir.detector.rehearsal.ranking import PRESUMED_FRAUD_RATE
from payweir.detector.rehearsal.staging import FEWEST_PAYMENTS
from payweir.detector.report import Subject, ranking_page
from payweir.detector.selection import select_unlabelled
from payweir.detector.settings import Rehearsal, Settings, Summary
from payweir.detector.thresholds import Wishes, median_amounts, payments_per_day, threshold_for
from payweir.detector.usual import usual_values
from payweir.errors import TrainingError
from payweir.evaluation import Curve
from payweir.models import Examples, model_named
from payweir.payments import CardVault, Reading

log = logging.getLogger(__name__)

_GIVE_LABELS = (
    "Name the column that marks fraud with --col label=NAME, "
    "or give a file of the frauds' ids with --labels FILE."
)
_LATEST_SHARE = 0.3


def train_unlabelled(
    reading: Reading,
    vault: CardVault,
    wishes: Wishes,
    *,
    model: str,
    tactics: Sequence[str],
    seed: int,
    report: bool,
) -> Detector:
    table = reading.payments.drop("label", "label_time", strict=False)
    _check(len(table), wishes, tactics)
    log.warning(f"The payments have no labels, so the detector learns from rehearsed attacks. {_GIVE_LABELS}")
    reading, rows = replace(reading, payments=table), select_unlabelled(table, np.random.default_rng(seed))
    inputs = choose_inputs(reading, model_named(model), delays=None)
    if (staged := Staged.of(table, rows, inputs.plan(), reading.layout, tactics, seed=seed)) is None:
        raise TrainingError(
            f"The payments have no labels, and no attack can be laid over them. {_GIVE_LABELS}"
        )
    history, features = History.swept(reading, inputs.plan(), rows)
    fitted = ranking_model(staged, features, inputs, reading.layout, seed=seed)

    first = int((1 - _LATEST_SHARE) * len(rows))
    scores = Calibration().probability(fitted.raw(features[first:]))
    per_day = payments_per_day(table["time"][int(rows[first]) :])
    budget = wishes.alerts_per_day or PRESUMED_FRAUD_RATE * per_day
    hold_from = threshold_for(Curve.of(np.zeros(len(scores)), scores), budget * len(scores) / per_day)
    settings = Settings(
        model=model,
        layout=reading.layout,
        inputs=inputs,
        calibration=Calibration(),
        policy=Policy(hold_from=hold_from),
        summary=Summary.of(table, list(median_amounts(table)), frauds=0, seed=seed, held_out=None),
        usual=usual_values(Examples(features, np.zeros(len(rows), np.bool_))),
        rehearsal=Rehearsal(tactics=staged.tactics, share=fitted.share, lag=fitted.lag),
        alert_budget=float((scores >= hold_from).mean() * per_day),
    )
    latest = table[rows[first:]], features[first:]
    page = ranking_page(Subject(settings, reading), fitted, *latest) if report else None
    return Detector(settings, fitted, history, vault, page)


def _check(payments: int, wishes: Wishes, tactics: Sequence[str]) -> None:
    if not tactics:
        raise TrainingError(
            f"The payments have no labels, which only the default model with rehearsal allows. {_GIVE_LABELS}"
        )
    if payments < FEWEST_PAYMENTS:
        raise TrainingError(
            f"The payments have no labels, and {payments:,} are too few to learn what is usual: that takes "
            f"{FEWEST_PAYMENTS:,}. {_GIVE_LABELS}"
        )
    if wishes != Wishes(alerts_per_day=wishes.alerts_per_day):
        raise TrainingError(
            "Costs and tiers need probabilities, and those need labels. Use --alerts-per-day."
        )
