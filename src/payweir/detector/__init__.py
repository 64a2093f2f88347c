"""A detector: training it, saving it, and scoring files and live payments with it."""

from payweir.detector.detector import Detector, load
from payweir.detector.folder import check_target
from payweir.detector.scorer import Decision, Explanation, Scorer
from payweir.detector.training import train

__all__ = ["Decision", "Detector", "Explanation", "Scorer", "check_target", "load", "train"]
