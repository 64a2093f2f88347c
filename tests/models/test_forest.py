"""The compiled forest, against the libraries that grew its trees."""

import lightgbm
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from payweir.models import Forest
from payweir.models.imports import from_lightgbm, from_sklearn


def problem(seed, rows=600):
    """Features of very different scales: whole, never null, and null where it means something."""
    rng = np.random.default_rng(seed)
    features = (rng.normal(size=(rows, 5)) * [1, 1e-3, 1e9, 3, 1]).astype(np.float32)
    features[:, 3] = features[:, 3].round()
    labels = (features[:, 0] + features[:, 3] / 3 + features[:, 2] / 1e9 + rng.normal(size=rows)) > 1
    features[rng.random(rows) < 0.1, 1] = np.nan
    features[rng.random(rows) < 0.6 * labels, 4] = np.nan
    return features, labels


def awkward_rows(forest, seed):
    """Fresh rows with nulls anywhere, and with values on, just below and just above the thresholds."""
    rng, (features, _) = np.random.default_rng(seed), problem(seed + 1)
    features[rng.random(features.shape) < 0.1] = np.nan
    splits = np.flatnonzero(
        (forest.jump > 0) & (np.abs(forest.threshold) > 1e-30) & (np.abs(forest.threshold) < 1e30)
    )
    for row, node in enumerate(rng.choice(splits, 450 if len(splits) else 0)):
        at = forest.threshold[node]
        features[row, forest.feature[node]] = np.nextafter(at, at * np.float32(row % 3))
    return features


def booster_of(features, labels, rounds, **settings):
    settings |= {"objective": "binary", "verbose": -1, "num_threads": 1}
    return lightgbm.train(settings, lightgbm.Dataset(features, labels), rounds)


@settings(max_examples=20)
@given(st.integers(0, 1000), st.integers(1, 20), st.integers(2, 60))
def test_it_gives_lightgbms_own_scores(seed, rounds, leaves):
    booster = booster_of(*problem(seed), rounds, num_leaves=leaves, min_data_in_leaf=3)
    forest = Forest.of(from_lightgbm(booster))
    rows = awkward_rows(forest, seed)
    assert_allclose(
        forest.raw(rows), booster.predict(rows, raw_score=True, num_threads=1), rtol=0, atol=1e-12
    )


@pytest.mark.parametrize("kind", [ExtraTreesClassifier, RandomForestClassifier])
@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(1, 12))
def test_it_gives_scikit_learns_own_scores(kind, seed, trees):
    grown = kind(trees, random_state=seed).fit(*problem(seed))
    forest = Forest.of(from_sklearn(tree, tree.tree_.value[:, 0, 1] / trees) for tree in grown.estimators_)
    rows = awkward_rows(forest, seed)
    assert_allclose(forest.raw(rows), grown.predict_proba(rows)[:, 1], rtol=0, atol=1e-12)


def test_a_tree_that_is_one_leaf_is_a_constant():
    features, labels = problem(0)
    booster = booster_of(features, labels, 3, min_gain_to_split=1e9)
    assert_array_equal(
        Forest.of(from_lightgbm(booster)).raw(features), booster.predict(features, raw_score=True)
    )


def test_splits_that_it_cannot_follow_are_refused():
    with pytest.raises(ValueError, match="numeric splits"):
        list(from_lightgbm(booster_of(*problem(0), 3, zero_as_missing=True)))


@pytest.mark.parametrize(
    ("name", "value"), [("jump", 60_000), ("feature", 5), ("roots", -1), ("depths", 10**9)]
)
def test_trees_that_point_outside_themselves_are_refused(name, value):
    arrays = Forest.of(from_lightgbm(booster_of(*problem(0), 3))).arrays()
    arrays[name][0] = value
    with pytest.raises(ValueError, match="outside"):
        Forest.from_arrays(arrays, width=5)
