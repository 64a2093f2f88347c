"""Choosing the few reasons that say most about a score."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from payweir.detector.settings import Settings
from payweir.detector.wording.phrases import phrase, wording_for
from payweir.detector.wording.scope import label
from payweir.detector.wording.terms import Look, looks_in, term_of
from payweir.features import quoted
from payweir.features.syntax import parse
from payweir.models import Contributions, Matrix

MOST_REASONS = 3
_FAINTEST = 0.1
"""A reason must weigh this much of the strongest story."""
_ROUNDABOUT = 0.2
"""A roundabout feature's contribution counts for this much, in choosing which one tells a story."""


class Reason(NamedTuple):
    """One story that several features may tell."""

    text: str
    feature: str
    """The one that `text` is about."""
    contribution: float
    """What all of them together add to the raw score."""


def reasons(
    features: Matrix, contributions: Contributions, settings: Settings, *, most: int = MOST_REASONS
) -> list[list[Reason]]:
    """For each row, what raises its score, strongest first. It has none if nothing does."""
    speaker, topics = _Speaker(settings), _topics(settings.feature_names)
    # Unlike `sum`, `cumsum` adds in the same order for one row as for many.
    weights = np.column_stack([contributions[:, places].cumsum(axis=1)[:, -1] for places in topics])
    chosen = []
    for row, parts, weight in zip(features, contributions, weights, strict=True):
        found: dict[str, Reason] = {}
        faintest = max(0.0, _FAINTEST * weight.max())
        for topic in np.argsort(-weight, kind="stable"):
            if weight[topic] <= faintest or len(found) == most:
                break
            if (place := speaker.teller(row, parts, topics[topic])) is not None:
                text = speaker.say(row, place)
                # Different features are often null for one cause.
                found.setdefault(text, Reason(text, speaker.names[place], float(weight[topic])))
        chosen.append(list(found.values()))
    return chosen


def _topics(expressions: list[str]) -> list[NDArray[np.int64]]:
    """The places of the features, grouped by the story that they tell."""
    places: dict[str, list[int]] = {}
    for place, wording in enumerate(map(wording_for, expressions)):
        places.setdefault(wording.topic or wording.name, []).append(place)
    return list(map(np.array, places.values()))


class _Speaker:
    """Says a detector's features, with what its settings and a row's other features add."""

    def __init__(self, settings: Settings) -> None:
        self.names = settings.feature_names
        self._usual = settings.usual or [None] * len(self.names)
        self._categories = {quoted(name): values for name, values in settings.inputs.categories.items()}
        self._plainness = np.array(
            [_ROUNDABOUT if wording_for(name).is_roundabout else 1 for name in self.names]
        )
        terms = [term_of(parse(name)) for name in self.names]
        self._keys = [[key.column for look in looks_in(term) for key in look.keys] for term in terms]
        # A count is null only when the payment lacks its key, which tells a missing device from a new one.
        self._witnesses = {
            term.keys[0].column: place
            for place, term in enumerate(terms)
            if isinstance(term, Look) and term.function == "count" and len(term.keys) == 1
        }

    def teller(self, row: Matrix, contributions: Contributions, places: NDArray[np.int64]) -> int | None:
        """Which of these features says most. One that is at its usual value says nothing to a reader."""
        claims = contributions[places] * self._plainness[places]
        for place in places[np.argsort(-claims, kind="stable")[: np.count_nonzero(claims > 0)]].tolist():
            usual = None if self.names[place] in self._categories else self._usual[place]
            if not wording_for(self.names[place]).is_usual(float(row[place]), usual):
                return int(place)
        return None

    def say(self, row: Matrix, place: int) -> str:
        name, value = self.names[place], float(row[place])
        if math.isnan(value):
            for column in self._keys[place]:
                if column in self._witnesses and math.isnan(row[self._witnesses[column]]):
                    return f"no {label(column)} given"
        return phrase(name, value, usual=self._usual[place], categories=self._categories.get(name))
