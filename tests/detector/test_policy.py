import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from payweir import InputError
from payweir.controls import Costs, Policy
from payweir.detector.calibration import Calibration
from payweir.detector.thresholds import Wishes, median_amounts
from payweir.evaluation import Curve

SCORES = np.linspace(0.999, 0.001, 1000)


def policy_for(labels, **wishes):
    curve = Curve.of(labels, SCORES)
    return Wishes(**wishes).policy(curve, curve, days=10, medians={"": 50})


@given(
    st.lists(st.tuples(st.floats(0, 1), st.floats(-1e4, 1e4), st.sampled_from(["EUR", "JPY", "CHF", None])))
)
def test_a_table_is_decided_as_its_payments_are_one_by_one(payments):
    policy = Policy(
        hold_from=0.3, block_from=0.9, costs={"EUR": Costs(5, 20), "JPY": Costs(800, 0), "": Costs(1, 1)}
    )
    table = pl.DataFrame(
        payments, {"score": pl.Float64, "amount": pl.Float64, "currency": pl.String}, orient="row"
    )
    assert policy.decide_all(*table).to_list() == [policy.decide(*payment) for payment in payments]


def test_by_default_a_payment_is_held_where_its_expected_loss_exceeds_a_review():
    policy = policy_for(SCORES > 0.5, review_cost=10, fraud_cost=0)
    assert [policy.decide(0.1, amount, None) for amount in (99, 101, -101)] == ["release", "hold", "hold"]


def test_blocking_needs_many_held_out_alerts_that_were_nearly_all_fraud():
    assert policy_for(SCORES > 0.93).block_from == pytest.approx(0.93, abs=0.005)
    assert policy_for(SCORES > 0.99).block_from is None
    assert policy_for(np.arange(1000) % 5 > 0).block_from is None


def test_an_alert_budget_is_kept():
    policy = policy_for(SCORES > 0.5, alerts_per_day=3)
    assert sum(policy.decide(score, 1e6, None) != "release" for score in SCORES) == 30


def test_the_tiers():
    policy = policy_for(SCORES > 0.5, tiers=True)
    assert [policy.decide(score, 1, None) for score in (0.49, 0.5, 0.849, 0.85)] == [
        "release",
        "hold",
        "hold",
        "block",
    ]


def test_default_costs_follow_each_currencys_own_amounts():
    payments = pl.DataFrame(
        {"amount": [10.0, -30, 0, 5000, 7], "currency": ["EUR", "EUR", "EUR", "JPY", None]}
    )
    assert median_amounts(payments) == {"EUR": 20, "JPY": 5000, "": 7}
    with pytest.raises(InputError, match="--rates"):
        Wishes(review_cost=5).check(payments)


@pytest.mark.parametrize(
    "wishes", [{"tiers": True, "review_cost": 1}, {"alerts_per_day": 0}, {"fraud_cost": -1}]
)
def test_contradictory_or_impossible_wishes_are_refused(wishes):
    with pytest.raises(InputError, match="--"):
        Wishes(**wishes).check(pl.DataFrame())


def test_calibration_recovers_the_true_curve_from_a_weighted_sample():
    rng = np.random.default_rng(0)
    raw = rng.normal(-3, 2, 200_000)
    labels = rng.random(len(raw)) < expit(1.5 * raw - 1)
    kept = labels | (rng.random(len(raw)) < 0.2)
    fitted = Calibration.fit(raw[kept], labels[kept], np.where(labels[kept], 1.0, 5.0))
    assert (fitted.slope, fitted.intercept) == pytest.approx((1.5, -1), abs=0.06)
    assert 0 < fitted.probability(-1e4) < fitted.probability(0) < fitted.probability(1e4) < 1
