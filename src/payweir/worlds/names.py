"""Ids for accounts, merchants and devices."""

from collections.abc import Callable, Mapping
from typing import Literal

import numpy as np
import polars as pl

from payweir.payments import MERCHANT_PREFIX
from payweir.worlds.chance import Integers, stream

Kind = Literal["account", "merchant", "device"]
Namer = Callable[[Kind, Integers], pl.Series]
"""Turns serial numbers into ids, a different id for each."""

_PREFIXES: Mapping[Kind, str] = {"account": "A", "merchant": f"{MERCHANT_PREFIX}M", "device": "D"}


def numbered(kind: Kind, serials: Integers) -> pl.Series:
    """Ids that show their serial numbers, and so the order in which things were made."""
    return _PREFIXES[kind] + pl.Series(serials).cast(pl.String)


def invented(kind: Kind, serials: Integers) -> pl.Series:
    """Ids that will not clash with those of a real table."""
    return numbered(kind, serials) + "~simulated"


def scrambled(seed: int) -> Namer:
    """Ids of one length whose values say nothing. Serial numbers must be below 2**32."""
    keys = {
        kind: stream(seed, f"names/{kind}").integers(2**32, size=3, dtype=np.uint32) for kind in _PREFIXES
    }

    def name(kind: Kind, serials: Integers) -> pl.Series:
        mixed = serials.astype(np.uint32)
        # Each step can be undone, so no two serial numbers share an id.
        for key in keys[kind]:
            mixed += key
            mixed *= np.uint32(0x9E3779B1)
            mixed ^= mixed >> 15
        return numbered(kind, mixed.astype(np.int64) + 10**9)

    return name
