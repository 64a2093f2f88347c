"""From payments to a detector."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import polars as pl

from payweir import progress
from payweir.detector.detector import Detector
from payweir.detector.intake import without_cards
from payweir.detector.labelled import train_labelled
from payweir.detector.rehearsal import chosen_tactics
from payweir.detector.thresholds import Wishes
from payweir.detector.unlabelled import train_unlabelled
from payweir.errors import InputError
from payweir.models import DEFAULT_MODEL, model_named
from payweir.payments import CardVault, ReadOptions, Source, read_payments


def train(
    payments: Source,
    *,
    model: str = DEFAULT_MODEL,
    seed: int = 0,
    review_cost: float | None = None,
    fraud_cost: float | None = None,
    alerts_per_day: float | None = None,
    tiers: bool = False,
    tactics: Sequence[str] | None = None,
    report: bool = True,
    card_key: bytes | None = None,
    **options: Unpack[ReadOptions],
) -> Detector:
    """Train a detector on files or a frame. The same payments and seed give the same scores.

    With labels, a first model learns from the earlier payments and is judged on the later ones, which sets the
    calibration and the policy. The model that is kept then learns from both. Without labels, scores are a ranking.

    The default model also rehearses attacks: of all `tactics`, unless some are named, or none. `report=False`
    skips the report, and with it the search for leaks. With an earlier detector's `card_key`, card numbers get the
    same hashes as they did there.
    """
    model_named(model)
    wishes = Wishes(review_cost, fraud_cost, alerts_per_day, tiers)
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    if tactics and model != DEFAULT_MODEL:
        raise InputError(f"Only the model {DEFAULT_MODEL} rehearses attacks. Leave out --model or --tactic.")
    tactics = chosen_tactics(tactics) if model == DEFAULT_MODEL else []
    vault = CardVault.new() if card_key is None else CardVault(card_key)
    with progress.task("Reading payments"):
        reading = read_payments(payments, compact=True, **options)
        table = without_cards(_in_time_order(reading.payments), vault)
        reading = replace(reading, payments=table)
    wishes.check(table)
    learn = train_labelled if "label" in table.columns and table["label"].count() else train_unlabelled
    return learn(reading, vault, wishes, model=model, tactics=tactics, seed=seed, report=report)


def _in_time_order(payments: pl.DataFrame) -> pl.DataFrame:
    return payments if payments["time"].is_sorted() else payments.sort("time", maintain_order=True)
