"""The paper's distribution of each column, which both forms of the world draw from.

Until it is spelled out, a time is seconds on the system's own clock, which runs only while it is open.
"""

import numpy as np
import polars as pl

from payweir.worlds.chance import Floats, Integers, Stream, weighted
from payweir.worlds.clock import HOUR
from payweir.worlds.words import words

OPERATING_DAY = 10 * HOUR

CURRENCY = pl.Enum(["USD", "EUR", "GBP", "JPY", "CHF"])
CURRENCY_SHARE = (0.45, 0.30, 0.10, 0.08, 0.07)

# The share of payments, and the message that carries them.
_CATEGORIES = {
    "RTGS": (0.35, "pacs.008"),
    "COVER": (0.25, "pacs.009"),
    "SERIAL": (0.20, "pacs.008"),
    "DEBIT": (0.10, "pacs.008"),
    "LIQ": (0.10, "pacs.009"),
}
CATEGORY = pl.Enum(list(_CATEGORIES))
MESSAGE_TYPES = pl.Series([message for _, message in _CATEGORIES.values()])
PRIORITY = pl.Enum(["normal", "urgent"])
_CUSTOMERS_URGENCY, _BANKS_URGENCY = 0.12, 0.7


def times(rng: Stream, per_day: Integers) -> Floats:
    """Sorted times, so many on each day."""
    hours = rng.normal(4, 2, per_day.sum()).clip(0, 9.99)
    return np.sort(np.arange(len(per_day)).repeat(per_day) * OPERATING_DAY + hours * HOUR)


def amounts(rng: Stream, count: int) -> Floats:
    return rng.lognormal(13.5, 2.1, count).clip(1e5, 5e8).round(2)


def completeness(rng: Stream, count: int) -> Floats:
    return rng.beta(8, 2, count).round(3)


def kinds(rng: Stream, count: int) -> pl.DataFrame:
    """A category and a priority. Banks hurry their own liquidity transfers more than customers' payments."""
    category = words(CATEGORY, weighted(rng, [share for share, _ in _CATEGORIES.values()], count))
    is_urgent = rng.random(count) < np.where(category == "LIQ", _BANKS_URGENCY, _CUSTOMERS_URGENCY)
    return pl.DataFrame({"category": category, "priority": words(PRIORITY, is_urgent.view(np.uint8))})
