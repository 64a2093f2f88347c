"""Every model, behind one protocol."""

from payweir.errors import InputError
from payweir.models.behaviour import BiGbdt, PaperCounts, Stage1, Stage2
from payweir.models.blend import Blend
from payweir.models.derived import derived_names, feature_values
from payweir.models.forest import Forest
from payweir.models.protocol import Contributions, Examples, Matrix, Model, Offer, Scores

__all__ = [
    "DEFAULT_MODEL",
    "MODELS",
    "Contributions",
    "Examples",
    "Forest",
    "Matrix",
    "Model",
    "Offer",
    "Scores",
    "derived_names",
    "feature_values",
    "model_named",
]

MODELS: dict[str, type[Model]] = {
    "blend": Blend,
    "bi-gbdt": BiGbdt,
    "bi-gbdt-paper-counts": PaperCounts,
    "bi-gbdt-stage1": Stage1,
    "bi-gbdt-stage2": Stage2,
}
DEFAULT_MODEL = "blend"


def model_named(name: str) -> type[Model]:
    if name not in MODELS:
        raise InputError(f"Unknown model {name!r}. Choose from: {', '.join(sorted(MODELS))}.")
    return MODELS[name]
