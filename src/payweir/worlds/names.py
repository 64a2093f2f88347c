"""Ids for accounts, merchants and devices."""

from collections.abc import Callable, Mapping
from typing import Literal

import numpy as np
import polars as pl

from payweir.payments import MERCHANT_PREFIX
from payweir.worlds.chance import Integers
from payweir.worlds.facts import Facts

Kind = Literal["account", "merchant", "device"]
Namer = Callable[[Kind, Integers], pl.Series]
"""Turns serial numbers into ids, a different id for each."""

_PREFIXES: Mapping[Kind, str] = {"account": "A", "merchant": f"{MERCHANT_PREFIX}M", "device": "D"}


def numbered(kind: Kind, serials: Integers) -> pl.Series:
    """Ids that show their serial numbers, and so the order in which things were made."""
    return _PREFIXES[kind] + pl.Series(serials).cast(pl.String)


def bare(_kind: Kind, serials: Integers) -> pl.Series:
    """The serial numbers alone, for attacks over a table whose accounts are numbers."""
    return pl.Series(serials).cast(pl.String)


def invented(kind: Kind, serials: Integers) -> pl.Series:
    """Ids that will not clash with those of a real table."""
    return numbered(kind, serials) + "~simulated"


def scrambled(seed: int) -> Namer:
    """Ids of one length whose values say nothing. Serial numbers must be below 2**32."""
    facts = Facts(seed)
    return lambda kind, serials: numbered(
        kind, facts.scrambled(f"names/{kind}", serials).astype(np.int64) + 10**9
    )
