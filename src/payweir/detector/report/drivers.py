"""What drives the score, and whether any of it gives the label away."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from payweir.detector.report.evidence import Evidence, Floats
from payweir.detector.report.formats import percent, whole
from payweir.detector.wording import title
from payweir.evaluation.leakage import Mark, find_leaks, mean_influence
from payweir.features import names_in

_EXPLAINED_OF_A_CLASS, _SHOWN = 150, 12
_FRAUDS_SEARCHED, _HONEST_SEARCHED = 10_000, 60_000
_VALUES_NAMED = 4
#: No payment can be made without these, so they cannot have been written afterwards.
_ALWAYS_KNOWN = {"time", "amount", "payer", "payee", "label_time", "status"}


@dataclass(frozen=True)
class Driver:
    """A feature's share of all mean absolute SHAP values, with frauds and honest payments counted equally."""

    title: str
    expression: str
    share: float
    leaks: bool


@dataclass(frozen=True)
class Leak:
    columns: list[str]
    expression: str
    condition: str
    mark: Mark
    rank: int
    """Its place among the features, by influence."""

    def __str__(self) -> str:
        return (
            f"{', '.join(map(repr, self.columns))} may give the label away: where {self.expression} is "
            f"{self.condition}, {percent(self.mark.precision)} of payments are fraud, and that is "
            f"{percent(self.mark.recall)} of all the fraud. If it is filled in after a payment is decided, the "
            "results are too good to be true: train without it."
        )


@dataclass(frozen=True)
class Drivers:
    leaders: list[Driver]
    leaks: list[Leak]

    @classmethod
    def of(cls, evidence: Evidence) -> "Drivers":
        trial, inputs = evidence.trial, evidence.settings.inputs
        classes = [(rows, _EXPLAINED_OF_A_CLASS) for rows in (trial.labels, ~trial.labels)]
        rows, _ = evidence.sample(trial.weights, *classes)
        contributions, fraud = trial.model.contributions(trial.features[rows]), trial.labels[rows]
        influence = mean_influence(contributions[fraud]) + mean_influence(contributions[~fraud])
        ranking = np.argsort(-influence, kind="stable").tolist()

        sources = [sorted(names_in(name) & inputs.columns.keys() - _ALWAYS_KNOWN) for name in inputs.features]
        marks = _marks(evidence, influence[: len(sources)], sources)
        # One for each column, told by the simplest feature that reads it.
        leaks: dict[tuple[str, ...], Leak] = {}
        for place in sorted(marks, key=lambda place: len(inputs.features[place])):
            name, mark = inputs.features[place], marks[place]
            private = name in evidence.private_features
            condition = (
                "one of certain values" if private else _condition(mark, evidence.categories.get(place))
            )
            leaks.setdefault(
                tuple(sources[place]), Leak(sources[place], name, condition, mark, ranking.index(place) + 1)
            )
        leading = leaders(evidence.settings.feature_names, influence, marks)
        return cls(leading, sorted(leaks.values(), key=lambda leak: leak.rank))


def leaders(names: list[str], influence: Floats, leaking: Collection[int] = ()) -> list[Driver]:
    return [
        Driver(title(names[place]), names[place], influence[place] / influence.sum(), place in leaking)
        for place in np.argsort(-influence, kind="stable")[:_SHOWN].tolist()
        if influence[place]
    ]


def _marks(evidence: Evidence, influence: Floats, sources: list[list[str]]) -> dict[int, Mark]:
    """Search the training rows as well as the held-out ones, since a leak may show in few frauds."""
    selection, layout = evidence.selection, evidence.settings.layout
    labels, supplied = selection.labels, set(layout.use)
    rows, weights = evidence.sample(
        selection.weights, (labels, _FRAUDS_SEARCHED), (~labels, _HONEST_SEARCHED)
    )
    return find_leaks(
        evidence.features[rows],
        labels[rows],
        weights,
        influence=influence,
        supplied={place for place, names in enumerate(sources) if supplied.intersection(names)},
        unordered=evidence.categories,
        trusted={place for place, names in enumerate(sources) if not names},
    )


def _condition(mark: Mark, categories: list[str] | None) -> str:
    """
    >>> _condition(Mark((1, 3), (math.nan,), 1, 1, 0), None), _condition(Mark(None, (0, 2), 1, 1, 0), ["a", "b"])
    ('from 1 to 3 or empty', "a rare value or 'b'")
    """

    def spelled(value: float) -> str:
        if math.isnan(value):
            return "empty"
        if categories is None:
            return f"{value:,.6g}"
        return repr(categories[int(value) - 1]) if value else "a rare value"

    parts = [spelled(value) for value in mark.values[:_VALUES_NAMED]]
    if len(mark.values) > _VALUES_NAMED:
        parts.append(whole(len(mark.values) - _VALUES_NAMED, "other value"))
    if mark.span:
        low, high = map(spelled, mark.span)
        parts.insert(0, low if low == high else f"from {low} to {high}")
    return " or ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))
