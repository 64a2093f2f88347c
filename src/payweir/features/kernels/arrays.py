"""Names for what routines take: arrays, or inside `execute` bare pointers that are indexed like them."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Words = NDArray[np.uint64]

LOOK_AHEAD = 16
"""How many rows before its turn a key's state is asked for, so that cache misses overlap."""
