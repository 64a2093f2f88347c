"""Amounts as people write them."""

import numpy as np

from payweir.worlds.chance import Floats


def rounded(amounts: Floats, steps: Floats | float) -> Floats:
    """The nearest multiple of each step, other than 0."""
    nearest: Floats = np.round(amounts / steps).clip(1) * steps
    return nearest
