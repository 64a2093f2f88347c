"""Learning from attacks that are laid over the user's own payments. `docs/rehearsal.md` describes it."""

from payweir.detector.rehearsal.ranking import ranking_model
from payweir.detector.rehearsal.staging import Staged, chosen_tactics
from payweir.detector.rehearsal.weighing import Weighing

__all__ = ["Staged", "Weighing", "chosen_tactics", "ranking_model"]
