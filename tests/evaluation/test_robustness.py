import numpy as np
import pytest

from payweir.evaluation.robustness import perturb, perturbation_test


def test_noise_is_in_proportion_and_spares_nulls_zeros_and_codes():
    features = np.tile(np.array([200, -5, 0, np.nan, 3, 3.3e38], np.float32), (20_000, 1))
    moved = perturb(features, 0.1, fixed=[4])
    assert moved[:, :2].mean(axis=0, dtype=float) == pytest.approx([200, -5], rel=0.01)
    assert moved[:, :2].std(axis=0, dtype=float) == pytest.approx([20, 0.5], rel=0.03)
    assert abs(np.corrcoef(moved[:, :2].T)[0, 1]) < 0.03
    np.testing.assert_array_equal(moved[:, 2:5], features[:, 2:5])
    assert np.isfinite(moved[:, 5]).all()
    np.testing.assert_array_equal(moved, perturb(features, 0.1, fixed=[4]))


def results(fraud_value, threshold):
    labels = np.arange(4000) < 2000
    features = np.where(labels, fraud_value, 100).astype(np.float32)[:, None]
    return perturbation_test(lambda rows: rows[:, 0], lambda scores: scores > threshold, features, labels)


def test_a_narrow_margin_degrades_and_a_wide_one_does_not():
    clean, *noisy = results(102, threshold=101)
    assert (clean.noise, clean.auprc, clean.alerts.f1, clean.degradation) == (0, 1, 1, 0)
    assert [level.degradation for level in noisy] == pytest.approx([0.42, 0.46, 0.48], abs=0.02)
    assert [level.degradation for level in results(10_000, threshold=500)] == [0, 0, 0, 0]


def test_with_nothing_caught_the_degradation_is_undefined():
    assert {level.degradation for level in results(102, threshold=1000)} == {None}
