"""Every model, behind one protocol."""

from payweir.errors import InputError
from payweir.models.blend import Blend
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
    "model_named",
]

MODELS: dict[str, type[Model]] = {"blend": Blend}
DEFAULT_MODEL = "blend"


def model_named(name: str) -> type[Model]:
    if name not in MODELS:
        raise InputError(f"Unknown model {name!r}. Choose from: {', '.join(sorted(MODELS))}.")
    return MODELS[name]
