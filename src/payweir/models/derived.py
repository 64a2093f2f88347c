"""Features that a model derives from those that it is given, through tables that it has fitted."""

from typing import Protocol, runtime_checkable

import numpy as np

from payweir.models.protocol import Fitted, Matrix


@runtime_checkable
class Deriving(Protocol):
    """A model that is this too has contributions for its given features, then its derived ones, then the base."""

    @property
    def derived_names(self) -> tuple[str, ...]: ...

    def derive(self, features: Matrix) -> Matrix: ...


def derived_names(model: Fitted) -> list[str]:
    return list(model.derived_names) if isinstance(model, Deriving) else []


def feature_values(model: Fitted, features: Matrix) -> Matrix:
    """The given features, followed by any that the model derives."""
    return (
        np.concatenate((features, model.derive(features)), axis=1)
        if isinstance(model, Deriving)
        else features
    )
