"""The staircases of the label-free model, against their definition."""

import numpy as np
from numpy.testing import assert_allclose

from payweir.models import surprise_forest

ROWS = 50_000


def test_a_stake_adds_minus_the_log_of_the_share_that_reach_it():
    values = np.random.default_rng(0).lognormal(size=(ROWS, 1)).astype(np.float32)
    forest = surprise_forest(values, stakes={0: 1.0}, unknown=(), scale=2, base=-3)
    asked = np.quantile(values, [0.1, 0.5, 0.9, 0.99]).astype(np.float32)[:, None]
    assert_allclose(forest.raw(asked), -3 - 2 * np.log([0.9, 0.5, 0.1, 0.01]), atol=0.1)


def test_other_features_count_only_at_their_extremes_and_null_never():
    values = np.random.default_rng(0).normal(size=(ROWS, 3)).astype(np.float32)
    values[::2, :2], values[:, 2] = np.nan, np.nan
    forest = surprise_forest(values, stakes={}, unknown={1}, scale=1, base=0)
    asked = np.array(
        [[1, 1, 0], [np.nan, np.nan, 0], [-9, 0, 0], [9, 0, 0], [0, -9, 0], [0, 9, 0]], np.float32
    )
    assert (forest.raw(asked) > forest.raw(0 * asked[:1])).tolist() == [False, False, False, True, True, True]
    assert_allclose(forest.contributions(asked).sum(axis=1), forest.raw(asked), atol=1e-9)
