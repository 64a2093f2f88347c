"""From labelled payments to a detector."""

import logging
from dataclasses import replace
from typing import Unpack

import numpy as np
import polars as pl
import pyarrow as pa

from payweir import progress
from payweir.detector.archives import spilled
from payweir.detector.delays import Delays
from payweir.detector.detector import Detector
from payweir.detector.history import History
from payweir.detector.inputs import choose_inputs
from payweir.detector.intake import without_cards
from payweir.detector.report import Evidence, report_page
from payweir.detector.selection import Selection, select
from payweir.detector.settings import Settings, Summary
from payweir.detector.thresholds import Wishes, median_amounts
from payweir.detector.trial import Trial
from payweir.detector.usual import usual_values
from payweir.errors import InputError
from payweir.features import Plan, Snapshot, State, sweep
from payweir.models import DEFAULT_MODEL, Examples, derived_names, feature_values, model_named
from payweir.payments import CardVault, ReadOptions, Source, read_payments

log = logging.getLogger(__name__)

_LARGEST_STATE_IN_MEMORY = 2**30


def train(
    payments: Source,
    *,
    model: str = DEFAULT_MODEL,
    seed: int = 0,
    review_cost: float | None = None,
    fraud_cost: float | None = None,
    alerts_per_day: float | None = None,
    tiers: bool = False,
    report: bool = True,
    **options: Unpack[ReadOptions],
) -> Detector:
    """Train a detector on files or a frame. The same payments and seed give the same scores.

    A first model learns from the earlier payments and is judged on the later ones, which sets the calibration
    and the policy. The model that is kept then learns from both. `report=False` skips the report, and with it
    the search for leaks.
    """
    model_type, wishes = model_named(model), Wishes(review_cost, fraud_cost, alerts_per_day, tiers)
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    with progress.task("Reading payments"):
        reading, vault = read_payments(payments, compact=True, **options), CardVault.new()
        table = without_cards(_in_time_order(reading.payments), vault)
        reading = replace(reading, payments=table)
    wishes.check(table)
    delays = Delays.of(table)
    selection = select(table, delays, np.random.default_rng(seed))
    if delays is None:
        log.warning(
            "The labels do not say when each fraud was reported. So features of known fraud are off, and no "
            "payment counts as too young to have been reported. Give a label_time column, or --label-delay."
        )
    elif delays.undated:
        log.warning(
            f"{delays.undated:,} of the frauds have no label_time, so features of known fraud never see them. "
            "Give --label-delay to date them."
        )
    inputs = choose_inputs(reading, model_type, delays)
    examples, cache = _sweep(table, inputs.plan(), selection)
    pa.default_memory_pool().release_unused()
    history = History.of(table.drop("id") if reading.numbered else table, cache)
    trial = Trial.run(model_type, examples, selection, table, seed=seed)
    medians = median_amounts(table)
    policy = wishes.policy(trial.curve, days=trial.days, medians=medians)
    summary = Summary(
        payments=len(table),
        frauds=selection.frauds,
        start=table["time"][0],
        end=table["time"][-1],
        longest_pause_s=table.select(pl.col("time").to_physical().diff().max()).item() / 1e6,
        currencies=list(medians),
        has_declines="status" in table.columns and bool((table["status"] != "approved").any()),
        seed=seed,
        held_out=trial.results(policy),
    )
    fitted = model_type.fit(trial.without_suspects(examples), seed=seed)
    settings = Settings(
        model=model,
        layout=reading.layout,
        inputs=inputs,
        calibration=trial.calibration,
        policy=policy,
        summary=summary,
        usual=usual_values(replace(examples, features=feature_values(fitted, examples.features))),
        derived=derived_names(fitted),
    )
    evidence = Evidence(settings, reading, delays, selection, examples.features, trial)
    page = report_page(evidence) if report else None
    return Detector(settings, fitted, history, vault, page)


def _in_time_order(payments: pl.DataFrame) -> pl.DataFrame:
    return payments if payments["time"].is_sorted() else payments.sort("time", maintain_order=True)


def _sweep(payments: pl.DataFrame, plan: Plan, selection: Selection) -> tuple[Examples, Snapshot]:
    """Run every payment through the engine, keeping the features of the selected ones, and the final state."""
    state, selected = State(plan), np.zeros(len(payments), np.bool_)
    selected[selection.rows] = True
    features, filled = np.empty((len(selection.rows), len(plan.names)), np.float32), 0
    with progress.task("Computing features", len(payments)) as advance:
        for block in sweep(state, payments):
            part = block.matrix(selected[block.rows])
            features[filled : filled + len(part)] = part
            filled += len(part)
            advance(len(block.rows))
    cache = spilled(state.snapshot()) if state.nbytes > _LARGEST_STATE_IN_MEMORY else state.snapshot()
    return Examples(features, selection.labels, selection.log_odds_shift), cache
