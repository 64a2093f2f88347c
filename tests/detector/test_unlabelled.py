"""Without labels, training gives a ranking that holds by budget and never blocks."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import average_precision_score

import payweir
from payweir.errors import TrainingError
from payweir.worlds import RetailSettings, generate_retail


@pytest.fixture(scope="module")
def month():
    world = generate_retail(RetailSettings(seed=1, payments=40_000, fraud_rate=0.01))
    payments = world.payments.drop("label", "label_time")
    return payments[:28_000], payments[28_000:], world.truth["truth"][28_000:]


@pytest.fixture(scope="module")
def ranking(month):
    return payweir.train(month[0])


def test_it_ranks_far_better_than_amounts_do(month, ranking):
    _, later, truth = month
    assert average_precision_score(truth, later["amount"]) < 0.2
    assert average_precision_score(truth, ranking.score(later)["score"]) > 0.55


def test_it_holds_about_its_budget_and_never_blocks(month):
    past, later, _ = month
    detector = payweir.train(past, alerts_per_day=40, report=False)
    decisions, days = detector.score(later)["decision"], (later["time"][-1] - later["time"][0]).days
    assert (decisions == "hold").sum() / days == pytest.approx(40, rel=0.4)
    assert not (decisions == "block").any()


def test_saved_and_live_it_scores_the_same_and_offers_no_evidence(month, ranking, tmp_path):
    later = month[1].head(300)
    ranking.save(tmp_path / "detector")
    scorer = payweir.load(tmp_path / "detector").live()
    decisions = [scorer.score(payment) for payment in later.iter_rows(named=True)]
    assert [each.score for each in decisions] == ranking.score(later)["score"].to_list()
    assert {each.evidence for each in decisions} == {0}


def test_its_explanations_add_up(month, ranking):
    explained = ranking.score(month[1].head(500), explain=True)
    parts = explained.drop("id", "score", "decision", "reasons", "raw_score")
    assert_allclose(parts.sum_horizontal(), explained["raw_score"], atol=1e-8)


def test_the_command_and_the_report_say_that_scores_are_a_ranking(command, month, ranking, tmp_path):
    month[0].head(3000).with_columns(label=None).write_csv(file := tmp_path / "past.csv")
    done = command("train", file, "-o", tmp_path / "detector")
    assert "a ranking, not probabilities" in done.out
    assert "--labels FILE" in " ".join(done.err.split())
    assert "a ranking, not probabilities" in ranking.report


def test_a_named_column_counts_at_either_extreme():
    rng, rows = np.random.default_rng(0), 8000
    odd = np.arange(rows) % 200 == 0
    columns = {f"V{number}": rng.normal(size=rows) + odd * 6 * (-1) ** number for number in range(10)}
    table = pl.DataFrame(
        {
            "time": 1_700_000_000 + 60 * np.arange(rows),
            "amount": rng.lognormal(3, 1, rows).round(2),
            **columns,
        }
    )
    scores = payweir.train(table[:6000], use=["V*"], report=False).score(table[6000:])["score"]
    assert average_precision_score(odd[6000:], scores) > 0.5


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (500, {}, "500 are too few"),
        (2000, {"tiers": True}, "Use --alerts-per-day"),
        (2000, {"review_cost": 5}, "Use --alerts-per-day"),
        (2000, {"tactics": []}, "--labels FILE"),
        (2000, {"model": "bi-gbdt"}, "only the default model"),
    ],
)
def test_what_needs_labels_is_refused(month, rows, options, message):
    with pytest.raises(TrainingError, match=message):
        payweir.train(month[0].head(rows), **options)
