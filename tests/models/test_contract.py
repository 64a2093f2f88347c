"""What every registered model promises."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from payweir.errors import InputError
from payweir.models import MODELS, Examples, model_named


def population(seed, rows):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(rows, 6)).astype(np.float32)
    risk = expit(2 * features[:, 0] + features[:, 1] - 5)
    features[rng.random(features.shape) < 0.05] = np.nan
    features[:, 5] = np.nan
    return Examples(features, rng.random(rows) < risk)


TRAINING = population(0, 20_000).sample(np.random.default_rng(0), frauds=10**6, honest=3000)
FRESH = population(1, 20_000)


@pytest.fixture(scope="module", params=sorted(MODELS))
def model(request):
    return MODELS[request.param].fit(TRAINING, seed=0)


def test_it_ranks_fraud_first(model):
    assert roc_auc_score(FRESH.labels, model.raw(FRESH.features)) > 0.88


def test_it_corrects_for_sampling(model):
    assert expit(model.raw(FRESH.features)).sum() / FRESH.labels.sum() == pytest.approx(1, abs=0.35)
    uncorrected = type(model).fit(replace(TRAINING, log_odds_shift=0), seed=0)
    assert expit(uncorrected.raw(FRESH.features)).sum() / FRESH.labels.sum() > 2


def test_a_payment_scores_the_same_alone_and_in_a_batch(model):
    alone = [model.raw(FRESH.features[row : row + 1])[0] for row in range(300)]
    assert_array_equal(alone, model.raw(FRESH.features)[:300])


def test_contributions_add_up_to_the_raw_score(model):
    contributions = model.contributions(FRESH.features[:300])
    assert contributions.shape == (300, 7)
    assert_allclose(contributions.sum(axis=1), model.raw(FRESH.features[:300]), rtol=0, atol=1e-10)


def test_contributions_credit_the_features_that_matter(model):
    strongest, second, *noise, always_null, _ = np.abs(model.contributions(FRESH.features[:300])).mean(axis=0)
    assert strongest > second > max(noise)
    assert always_null == 0


def test_a_payment_is_explained_the_same_alone_and_in_a_batch(model):
    alone = [model.contributions(FRESH.features[row : row + 1])[0] for row in range(300)]
    assert_array_equal(alone, model.contributions(FRESH.features[:300]))


def test_the_seed_fixes_the_scores(model):
    assert_array_equal(type(model).fit(TRAINING, seed=0).raw(FRESH.features), model.raw(FRESH.features))


def test_it_comes_back_whole_from_plain_arrays(model):
    arrays = model.arrays()
    assert not any(array.dtype.hasobject for array in arrays.values())
    assert_array_equal(
        type(model).from_arrays(arrays, width=6).raw(FRESH.features), model.raw(FRESH.features)
    )


def test_an_unknown_model_is_answered_with_the_known_ones():
    with pytest.raises(InputError, match="blend"):
        model_named("oracle")
