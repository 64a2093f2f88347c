"""What every model is, and what it learns from."""

import math
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

Matrix = NDArray[np.float32]
"""A row for each payment and a column for each feature: finite, or NaN for null."""
Scores = NDArray[np.float64]
Contributions = NDArray[np.float64]
"""A row for each payment: what each feature adds to its raw score, and last the base that they add to."""
Out = TypeVar("Out", bound=NDArray[Any])

_FEWEST_THREADED_ROWS = 256


@dataclass(frozen=True)
class Examples:
    """Rows to learn from, in order of time."""

    features: Matrix
    labels: NDArray[np.bool_]
    log_odds_shift: float = 0.0
    """Add this to log-odds learned from these rows, to undo the sampling that chose them."""

    def only(self, rows: slice | NDArray[np.bool_]) -> "Examples":
        """Some of the rows, chosen without regard to their labels."""
        return Examples(self.features[rows], self.labels[rows], self.log_odds_shift)

    def sample(self, stream: np.random.Generator, *, frauds: int, honest: int) -> "Examples":
        """At most so many rows of each class, drawn evenly."""
        kept, shares = [], []
        for rows, most in ((np.flatnonzero(self.labels), frauds), (np.flatnonzero(~self.labels), honest)):
            kept.append(stream.choice(rows, min(most, len(rows)), replace=False))
            shares.append(len(kept[-1]) / len(rows))
        rows, shift = np.sort(np.concatenate(kept)), math.log(shares[1] / shares[0])
        return Examples(self.features[rows], self.labels[rows], self.log_odds_shift + shift)


@dataclass(frozen=True, kw_only=True)
class Offer:
    """The table at hand, for a model to choose its features."""

    defaults: list[str]
    """The default expressions, with `attributes` among them."""
    attributes: list[str]
    """The columns that describe a payment, such as its category, and those that the user named."""
    columns: Collection[str]
    span_s: float
    """From the first payment to the last."""


class Fitted(Protocol):
    """What a detector scores with."""

    def raw(self, features: Matrix) -> Scores:
        """Log-odds of fraud among all payments, not only the sampled ones."""

    def contributions(self, features: Matrix) -> Contributions:
        """Each row adds up to its raw score."""

    def arrays(self) -> dict[str, NDArray[Any]]:
        """All that it learned, as plain numbers."""


class Model(Fitted, Protocol):
    """A model sees the features that it asked for, and nothing else."""

    @classmethod
    def features(cls, offer: Offer) -> list[str]:
        """The expressions that it needs. A text column among them is numbered by how common each value is."""

    @classmethod
    def fit(cls, examples: Examples, *, seed: int) -> Self: ...

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], *, width: int) -> Self:
        """The reverse of `arrays`, for `width` features. Raises `ValueError` or `KeyError` on damage."""


def over_rows(fill: Callable[[Matrix, Out], None], features: Matrix, out: Out) -> Out:
    """Have `fill` write each row's result into `out`, sharing the rows among threads if they are many."""
    if len(features) < _FEWEST_THREADED_ROWS:
        fill(features, out)
        return out
    threads = pl.thread_pool_size()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(fill, np.array_split(features, threads), np.array_split(out, threads)))
    return out
