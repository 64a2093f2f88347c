"""The default model: boosted trees and extremely randomised trees, averaged in log-odds."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from payweir import progress
from payweir.models.forest import Forest, Tree
from payweir.models.imports import from_lightgbm, from_sklearn
from payweir.models.protocol import Contributions, Examples, Matrix, Offer, Scores

_BOOSTERS, _ROUNDS, _BOOSTED_SHARE = 2, 152, 0.6
_RANDOM_TREES = 64
_BOOSTING = {
    "objective": "binary",
    "learning_rate": 0.07,
    "num_leaves": 24,
    "max_depth": 6,
    "min_data_in_leaf": 10,
    "lambda_l2": 5,
    "feature_fraction": 0.25,
    "max_bin": 63,
    # One thread for each booster, so that the trees do not depend on the machine's cores.
    "num_threads": 1,
    "force_col_wise": True,
    "verbose": -1,
}


@dataclass(frozen=True)
class Blend:
    forest: Forest

    @classmethod
    def features(cls, offer: Offer) -> list[str]:
        return offer.defaults

    @classmethod
    def fit(cls, examples: Examples, *, seed: int) -> Self:
        growers: list[Callable[[Examples, np.random.Generator], list[Tree]]] = [_boost] * _BOOSTERS
        growers += [_randomise] * _RANDOM_TREES
        streams = np.random.default_rng(seed).spawn(len(growers))
        trees = []
        with (
            ThreadPoolExecutor(pl.thread_pool_size()) as pool,
            progress.task("Growing trees", len(growers)) as advance,
        ):
            for grown in pool.map(lambda grow, stream: grow(examples, stream), growers, streams):
                trees += grown
                advance(1)
        return cls(Forest.of(trees))

    def raw(self, features: Matrix) -> Scores:
        return self.forest.raw(features)

    def contributions(self, features: Matrix) -> Contributions:
        return self.forest.contributions(features)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return self.forest.arrays()

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], *, width: int) -> Self:
        return cls(Forest.from_arrays(arrays, width=width))


def _boost(examples: Examples, stream: np.random.Generator) -> list[Tree]:
    import lightgbm

    frauds = min(int(examples.labels.sum()), 20_000)
    sample = examples.sample(stream, frauds=frauds, honest=max(25_000, 10 * frauds))
    settings = _BOOSTING | {"seed": int(stream.integers(2**31))}
    booster = lightgbm.train(settings, lightgbm.Dataset(sample.features, sample.labels), _ROUNDS)
    weight = _BOOSTED_SHARE / _BOOSTERS
    first, *rest = from_lightgbm(booster, weight=weight)
    first.value[:] += weight * sample.log_odds_shift
    return [first, *rest]


def _randomise(examples: Examples, stream: np.random.Generator) -> list[Tree]:
    from sklearn.tree import ExtraTreeClassifier

    sample = examples.sample(stream, frauds=3000, honest=15_000)
    seed = int(stream.integers(2**31))
    grown = ExtraTreeClassifier(criterion="entropy", max_features=0.2, min_samples_leaf=2, random_state=seed)
    grown.fit(_null_below_the_rest(sample.features), sample.labels)
    rows = grown.tree_.weighted_n_node_samples
    # One imagined row of average risk in each leaf keeps its log-odds finite.
    risk = (grown.tree_.value[:, 0, 1] * rows + sample.labels.mean()) / (rows + 1)
    log_odds = np.log(risk / (1 - risk)) + sample.log_odds_shift
    tree = from_sklearn(grown, log_odds * (1 - _BOOSTED_SHARE) / _RANDOM_TREES)
    return [replace(tree, missing_left=np.ones_like(tree.missing_left))]


def _null_below_the_rest(features: Matrix) -> Matrix:
    """Trees grow faster without NaN. Filled like this, null goes left at every split."""
    low, high = (np.nan_to_num(end.reduce(features)).astype(np.float64) for end in (np.fmin, np.fmax))
    below = np.maximum(low - (high - low + 1e-3) / 8, np.finfo(np.float32).min).astype(np.float32)
    return np.asfortranarray(np.where(np.isnan(features), below, features))
