"""Intervals from resampling whole days or payers. Frauds come in events, so single rows would look too sure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from payweir.evaluation.confusion import Confusion
from payweir.evaluation.ranking import Curve
from payweir.evaluation.reliability import EQUAL_BINS, Reliability, bin_of
from payweir.evaluation.rows import Floats, numbered, per_row
from payweir.evaluation.undefined import ratio, shown

Draws = Sequence[float | None]
"""A metric on the payments as they are, and then on each resample of them."""

_FEWEST_CLUSTERS, _ENOUGH_CLUSTERS = 5, 20
_DEFINED_SHARE = 0.95


@dataclass(frozen=True)
class Estimate:
    """A metric and its 95% percentile interval. There is no interval if many resamples had nothing to count."""

    value: float | None
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, draws: Draws) -> "Estimate":
        value, *resampled = draws
        defined = [draw for draw in resampled if draw is not None]
        if value is None or not defined or len(defined) < _DEFINED_SHARE * len(resampled):
            return cls(value)
        return cls(value, *map(float, np.percentile(defined, (2.5, 97.5))))

    @classmethod
    def of_difference(cls, a: Draws, b: Draws) -> "Estimate":
        """A - B, where both come from one `Bootstrap` and so are paired."""
        return cls.of([None if x is None or y is None else x - y for x, y in zip(a, b, strict=True)])

    def __format__(self, form: str) -> str:
        """
        >>> f"{Estimate(0.5, 0.4, 0.62):.2f}; {Estimate(0.5)}; {Estimate(None)}"
        '0.50 (0.40 to 0.62); 0.500; undefined'
        """
        value, low, high = (shown(part, form or ".3f") for part in (self.value, self.low, self.high))
        return value if self.low is None else f"{value} ({low} to {high})"


class Bootstrap:
    """Seeded resamples of clusters of rows. Every method sees the same ones, and gives the unresampled first.

    With fewer than five clusters there are no resamples, and so no intervals.
    """

    def __init__(self, clusters: ArrayLike, *, seed: int = 0, draws: int = 400) -> None:
        self._cluster, self._seed = numbered(clusters), seed
        self._size = int(self._cluster.max(initial=-1)) + 1
        self._draws = draws if self._size >= _FEWEST_CLUSTERS else 0

    def weights(self) -> Iterator[Floats]:
        """How often each row is in each draw, for any metric that takes weights. The methods below are quicker."""
        return (counts[self._cluster] for counts in self._counts())

    def totals(self, *columns: ArrayLike) -> Floats:
        """Each column's sum, with a row for each draw."""
        sums = np.array(
            [np.bincount(self._cluster, each, self._size) for each in per_row(self._cluster, *columns)[1:]]
        )
        return np.array([(sums * counts).sum(axis=1) for counts in self._counts()])

    def ratios(self, parts: ArrayLike, wholes: ArrayLike) -> Draws:
        """The sum of `parts` over the sum of `wholes`, as in precision, recall, or expected over actual."""
        return [ratio(part, whole) for part, whole in self.totals(parts, wholes)]

    def curves(self, labels: ArrayLike, scores: ArrayLike, weights: ArrayLike = 1.0) -> Iterator[Curve]:
        """Each run of honest scores between two frauds' is one step, which changes none of a curve's metrics."""
        fraud, score, weight = per_row(labels, scores, weights)
        negated, place = np.unique(-score, return_inverse=True)
        has_fraud = np.bincount(place, fraud) > 0
        ends_step = has_fraud | np.append(has_fraud[1:], True)
        step, thresholds = (ends_step.cumsum() - ends_step)[place], -negated[ends_step]
        totals = self._totals_at(step, len(thresholds), weight, weight * fraud)
        return (Curve.of_levels(thresholds, *each) for each in totals)

    def confusions(self, labels: ArrayLike, alerted: ArrayLike, weights: ArrayLike = 1.0) -> list[Confusion]:
        return [
            Confusion(*cells) for cells in self.totals(*Confusion.cells(labels, alerted, weights)).tolist()
        ]

    def reliabilities(
        self, labels: ArrayLike, scores: ArrayLike, weights: ArrayLike = 1.0
    ) -> list[Reliability]:
        fraud, score, weight = per_row(labels, scores, weights)
        columns = weight, weight * score, weight * fraud
        totals = self._totals_at(bin_of(score, EQUAL_BINS), len(EQUAL_BINS) - 1, *columns)
        return [Reliability.of_bins(EQUAL_BINS, *each) for each in totals]

    def _totals_at(self, level: NDArray[np.intp], levels: int, *columns: Floats) -> Iterator[list[Floats]]:
        """For each draw, each column's sum at each level."""
        from scipy.sparse import csr_array

        tables = [csr_array((column, (level, self._cluster)), (levels, self._size)) for column in columns]
        for table in tables:
            table.eliminate_zeros()
        return ([table @ counts for table in tables] for counts in self._counts())

    def _counts(self) -> Iterator[Floats]:
        stream = np.random.default_rng(self._seed)
        yield np.ones(self._size)
        for _ in range(self._draws):
            yield np.bincount(stream.integers(self._size, size=self._size), minlength=self._size).astype(
                float
            )


def clusters_of(payments: pl.DataFrame) -> pl.Series:
    """What to resample, as a column named for it: "days" if there are twenty, or else "payers", or else "hours"."""
    days = payments["time"].dt.date().alias("days")
    for clusters in (days, payments.get_column("payer", default=days).alias("payers")):
        if clusters.n_unique() >= _ENOUGH_CLUSTERS:
            return clusters
    return payments["time"].dt.truncate("1h").alias("hours")
