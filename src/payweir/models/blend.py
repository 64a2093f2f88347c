"""The default model: boosted and extremely randomised trees, averaged in log-odds."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from payweir import progress
from payweir.models import growers
from payweir.models.focus import Focus
from payweir.models.forest import Forest, Tree
from payweir.models.protocol import Contributions, Examples, Matrix, Offer, Scores

# One booster draws features for each split. The other draws them for each tree, and so finds other signs.
_BOOSTERS: tuple[dict[str, float], ...] = (
    {"num_iterations": 120, "learning_rate": 0.09},
    {"num_iterations": 200, "learning_rate": 0.07, "max_bin": 63, **growers.FEATURES_BY_TREE},
)
_BOOSTED_SHARE = 0.55
# Splits that choose among few features generalise from a handful of frauds; among many, they find sharp rules.
_GROVES, _FEATURE_SHARES = 20, (0.15, 0.5, 0.5, 0.5)
_ISOLATING_TREES, _NOVELTY_WEIGHT, _ENOUGH_FRAUDS = 32, 0.38, 600


@dataclass(frozen=True)
class Blend:
    forest: Forest

    @classmethod
    def features(cls, offer: Offer) -> list[str]:
        return offer.defaults

    @classmethod
    def fit(cls, examples: Examples, *, seed: int) -> Self:
        stream = np.random.default_rng(seed)
        focus, frauds = Focus.scouted(examples, stream), int(examples.labels.sum())
        jobs: list[Callable[[np.random.Generator], list[Tree]]] = [
            partial(_boost, focus, each) for each in _BOOSTERS
        ]
        jobs += [partial(_randomise, focus)] * _GROVES
        if frauds < _ENOUGH_FRAUDS:
            # A few frauds show only a few of the ways to cheat, so then being unlike honest payments counts too.
            weight = _NOVELTY_WEIGHT * (1 - frauds / _ENOUGH_FRAUDS) ** 2
            jobs.append(partial(growers.isolation, examples, trees=_ISOLATING_TREES, weight=weight))
        trees = []
        with (
            ThreadPoolExecutor(pl.thread_pool_size()) as pool,
            progress.task("Growing trees", len(jobs)) as advance,
        ):
            for grown in pool.map(lambda job, own: job(own), jobs, stream.spawn(len(jobs))):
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


def _boost(focus: Focus, settings: Mapping[str, float], stream: np.random.Generator) -> list[Tree]:
    frauds = min(int(focus.examples.labels.sum()), 30_000)
    sample = focus.draw(stream, frauds=frauds, honest=max(12_000, 2 * frauds), honest_weight=0.5)
    return growers.boosted(sample, stream, weight=_BOOSTED_SHARE / len(_BOOSTERS), settings=settings)


def _randomise(focus: Focus, stream: np.random.Generator) -> list[Tree]:
    sample = focus.draw(stream, frauds=3000, honest=8000, honest_weight=0.3)
    return growers.randomised(
        sample, stream, weight=(1 - _BOOSTED_SHARE) / _GROVES, feature_shares=_FEATURE_SHARES
    )
