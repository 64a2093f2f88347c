"""Every model, behind one protocol."""

from payweir.errors import InputError
from payweir.models.attacks import attack_forest, without_suspects
from payweir.models.behaviour import BiGbdt, PaperCounts, Stage1, Stage2
from payweir.models.blend import Blend
from payweir.models.derived import derived_names, feature_values
from payweir.models.forest import Forest
from payweir.models.protocol import Contributions, Examples, Fitted, Matrix, Model, Offer, Scores
from payweir.models.rehearsed import Rehearsed, joined, raw_and_own
from payweir.models.surprise import surprise_forest

__all__ = [
    "DEFAULT_MODEL",
    "MODELS",
    "Blend",
    "Contributions",
    "Examples",
    "Fitted",
    "Forest",
    "Matrix",
    "Model",
    "Offer",
    "Rehearsed",
    "Scores",
    "attack_forest",
    "derived_names",
    "feature_values",
    "joined",
    "model_named",
    "raw_and_own",
    "surprise_forest",
    "without_suspects",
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
