from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from payweir.evaluation import Bootstrap, Confusion, Curve, Estimate, Reliability, clusters_of

RNG, ROWS = np.random.default_rng(1), 1000
SCORES = RNG.beta(0.4, 3, ROWS).round(3)
LABELS, DAYS, WEIGHTS = RNG.random(ROWS) < SCORES, RNG.integers(30, size=ROWS), RNG.random(ROWS)


def auprcs(bootstrap, labels=LABELS, scores=SCORES):
    return [curve.auprc for curve in bootstrap.curves(labels, scores)]


def test_the_quick_methods_equal_reweighting_the_rows():
    def metrics(curve):
        return curve.auprc, curve.roc_auc, curve.recall_at(0.05), curve.best_f1_threshold

    bootstrap, alerted = Bootstrap(DAYS, draws=20), SCORES > 0.3
    curves, precisions = (
        bootstrap.curves(LABELS, SCORES, WEIGHTS),
        bootstrap.ratios(LABELS & alerted, alerted),
    )
    for counts, curve, precision in zip(bootstrap.weights(), curves, precisions, strict=True):
        assert metrics(curve) == pytest.approx(metrics(Curve.of(LABELS, SCORES, WEIGHTS * counts)))
        assert precision == pytest.approx(Confusion.of(LABELS, alerted, counts).precision)
    confusions, bins = bootstrap.confusions(LABELS, alerted, WEIGHTS), bootstrap.reliabilities(LABELS, SCORES)
    for counts, confusion, reliability in zip(bootstrap.weights(), confusions, bins, strict=True):
        assert vars(confusion) == pytest.approx(vars(Confusion.of(LABELS, alerted, WEIGHTS * counts)))
        assert reliability.ece == pytest.approx(Reliability.of(LABELS, SCORES, counts).ece)


def test_the_seed_fixes_the_interval_around_the_plain_value():
    first, again, other = (Estimate.of(auprcs(Bootstrap(DAYS, seed=seed))) for seed in (0, 0, 1))
    assert first == again != other
    assert first.low < first.value == pytest.approx(Curve.of(LABELS, SCORES).auprc)
    assert first.value < first.high


def test_intervals_cover_the_truth_where_frauds_come_in_events():
    events, covered = np.arange(60).repeat(10), {"events": 0, "rows": 0}
    for seed in range(60):
        caught = (np.random.default_rng(seed).random(60) < 0.6)[events]
        for name, clusters in (("events", events), ("rows", np.arange(600))):
            recall = Estimate.of(Bootstrap(clusters, draws=100).ratios(caught, 1))
            covered[name] += recall.low <= 0.6 <= recall.high
    assert covered["events"] >= 52
    assert covered["rows"] < 40


def test_a_paired_difference_is_surer_than_its_two_sides():
    bootstrap = Bootstrap(DAYS)
    plain, better = auprcs(bootstrap), auprcs(bootstrap, scores=SCORES + 0.02 * LABELS)
    assert Estimate.of(better).low < Estimate.of(plain).high
    assert Estimate.of_difference(better, plain).low > 0


def test_too_little_to_resample_gives_no_interval():
    assert Estimate.of(auprcs(Bootstrap(DAYS % 3))).low is None
    assert Estimate.of(auprcs(Bootstrap(DAYS), LABELS & (DAYS == 0))).low is None
    assert Estimate.of(auprcs(Bootstrap([]), [], [])) == Estimate(None)


def test_days_are_resampled_where_there_are_enough():
    start = datetime(2026, 3, 2, tzinfo=UTC)
    times = [start + timedelta(hours=hour) for hour in range(600)]
    payments = pl.DataFrame({"time": times, "payer": pl.Series(map(str, range(600)), dtype=pl.Categorical)})
    chosen = [clusters_of(part) for part in (payments, payments[:48], payments[:48].drop("payer"))]
    assert [clusters.name for clusters in chosen] == ["days", "payers", "hours"]
    assert all(Bootstrap(clusters, draws=1).totals(1)[0] == len(clusters) for clusters in chosen)
