"""How good a score is."""

from payweir.evaluation.ranking import Curve

__all__ = ["Curve"]
