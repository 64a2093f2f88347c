"""Class-weighted boosting, with the paper's settings scaled to the rows at hand."""

import math
from typing import TYPE_CHECKING

import numpy as np

from payweir.models.forest import Forest
from payweir.models.imports import from_lightgbm
from payweir.models.protocol import Examples

if TYPE_CHECKING:
    import lightgbm

_ROUNDS, _LEARNING_RATE, _TRIAL_ROUNDS = 320, 0.06, 40
_PAPER_ROWS, _PAPER_ROWS_PER_LEAF = 319e6, 10_000
_MOST_FRAUDS, _MOST_HONEST = 20_000, 80_000
_BALANCES = (0.5, 0.75, 1.0)
_SETTINGS = {
    "objective": "binary",
    "max_depth": 9,
    "num_leaves": 64,
    "bagging_fraction": 0.7,
    "bagging_freq": 1,
    "max_bin": 128,
    # In place of the paper's least gain, which is on another library's scale.
    "lambda_l2": 5,
    "num_threads": 1,
    "force_col_wise": True,
    "verbose": -1,
}


def boost(examples: Examples, *, balance: float | None, seed: int) -> Forest:
    """A fraud weighs the honest rows for each fraud, to the power `balance`: at 1, the classes weigh the same.

    None chooses the power on the latest quarter of the frauds. The forest's sum undoes the weight and the sampling.
    """
    stream = np.random.default_rng(seed)
    sample, seed = (
        examples.sample(stream, frauds=_MOST_FRAUDS, honest=_MOST_HONEST),
        int(stream.integers(2**31)),
    )
    odds = max(1.0, float((~sample.labels).sum() / sample.labels.sum()))
    weight = _best_weight(sample, odds, seed) if balance is None else odds**balance
    first, *rest = from_lightgbm(_booster(sample, weight, _ROUNDS, _LEARNING_RATE, seed))
    first.value[:] += sample.log_odds_shift - math.log(weight)
    return Forest.of([first, *rest])


def _best_weight(examples: Examples, odds: float, seed: int) -> float:
    from sklearn.metrics import average_precision_score

    features, labels, frauds = examples.features, examples.labels, np.flatnonzero(examples.labels)
    cut = max(2, frauds[3 * len(frauds) // 4])

    def precision(weight: float) -> float:
        booster = _booster(
            Examples(features[:cut], labels[:cut]), weight, _TRIAL_ROUNDS, 3 * _LEARNING_RATE, seed
        )
        return float(average_precision_score(labels[cut:], booster.predict(features[cut:], num_threads=1)))

    return float(max((odds**balance for balance in _BALANCES), key=precision))


def _booster(examples: Examples, weight: float, rounds: int, rate: float, seed: int) -> "lightgbm.Booster":
    import lightgbm

    rows_per_leaf = math.ceil(_PAPER_ROWS_PER_LEAF * math.sqrt(len(examples.labels) / _PAPER_ROWS))
    settings = _SETTINGS | {"learning_rate": rate, "min_data_in_leaf": rows_per_leaf, "seed": seed}
    weights = np.where(examples.labels, weight, 1.0)
    return lightgbm.train(
        settings, lightgbm.Dataset(examples.features, examples.labels, weight=weights), rounds
    )
