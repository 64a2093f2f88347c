"""What every registered model promises, on the features that it asks for."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from payweir import compute_features
from payweir.errors import InputError
from payweir.models import MODELS, Examples, Model, Offer, derived_names, feature_values, model_named

ROWS, SPAN_S = 30_000, 30 * 86_400
ATTRIBUTES = ["strong", "weak", "noise", "always_null"]
OFFER = Offer(
    defaults=["amount", "count(payer, 1d)", *ATTRIBUTES],
    attributes=ATTRIBUTES,
    columns={"time", "amount", "payer", "payee", *ATTRIBUTES},
    span_s=SPAN_S,
)


@dataclass
class Case:
    model: Model
    expressions: list[str]
    training: Examples
    fresh: Examples
    few: np.ndarray


@pytest.fixture(scope="module")
def payments():
    """Fraud depends only on two attributes, which every model is given."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(len(ATTRIBUTES), ROWS))
    labels = rng.random(ROWS) < expit(2 * values[0] + values[1] - 5)
    values[rng.random(values.shape) < 0.05] = values[-1] = np.nan
    return pl.DataFrame(dict(zip(ATTRIBUTES, values, strict=True)), nan_to_null=True).with_columns(
        time=datetime(2026, 3, 2, tzinfo=UTC) + pl.duration(seconds=pl.int_range(ROWS) * SPAN_S // ROWS),
        amount=rng.lognormal(3, 1, ROWS),
        payer=rng.integers(200, size=ROWS),
        payee=rng.integers(200, 260, size=ROWS),
        label=labels,
    )


@pytest.fixture(scope="module", params=sorted(MODELS))
def case(request, payments):
    expressions = MODELS[request.param].features(OFFER)
    table = compute_features(payments, expressions, use=ATTRIBUTES).drop("id")
    features, labels = table.to_numpy(order="c").astype(np.float32), payments["label"].to_numpy()
    earlier, fresh = (Examples(features[rows], labels[rows]) for rows in np.array_split(np.arange(ROWS), 2))
    training = earlier.sample(np.random.default_rng(0), frauds=ROWS, honest=1500)
    model = MODELS[request.param].fit(training, seed=0)
    return Case(model, expressions, training, fresh, fresh.features[:260])


def test_it_ranks_fraud_first(case):
    assert roc_auc_score(case.fresh.labels, case.model.raw(case.fresh.features)) > 0.86


def test_it_corrects_for_sampling(case):
    assert np.exp(case.training.log_odds_shift) < 1 / 8
    assert 0.5 < expit(case.model.raw(case.fresh.features)).sum() / case.fresh.labels.sum() < 2


@pytest.mark.parametrize("method", ["raw", "contributions"])
def test_a_payment_gets_the_same_alone_and_in_a_batch(case, method):
    compute = getattr(case.model, method)
    assert_array_equal([compute(row[None])[0] for row in case.few[::4]], compute(case.few)[::4])
    assert len(compute(case.few[:0])) == 0


def test_contributions_add_up_to_the_raw_score(case):
    assert_allclose(
        case.model.contributions(case.few).sum(axis=1), case.model.raw(case.few), rtol=0, atol=1e-10
    )


def test_contributions_credit_the_features_that_matter(case):
    names = case.expressions + derived_names(case.model)
    assert feature_values(case.model, case.few).shape == (len(case.few), len(names))
    sizes = dict(zip(names, np.abs(case.model.contributions(case.few)[:, :-1]).mean(axis=0), strict=True))
    assert sorted(sizes, key=sizes.get)[-2:] == ["weak", "strong"]
    assert sizes["always_null"] == 0


def test_the_seed_fixes_the_scores(case):
    assert_array_equal(type(case.model).fit(case.training, seed=0).raw(case.few), case.model.raw(case.few))


def test_it_comes_back_whole_from_plain_arrays(case):
    arrays = case.model.arrays()
    assert not any(array.dtype.hasobject for array in arrays.values())
    restored = type(case.model).from_arrays(arrays, width=len(case.expressions))
    assert_array_equal(restored.raw(case.few), case.model.raw(case.few))


def test_an_unknown_model_is_answered_with_the_known_ones():
    with pytest.raises(InputError, match="blend"):
        model_named("oracle")
