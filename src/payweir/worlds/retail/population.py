"""The honest accounts and merchants, and their habits.

Each array has one entry per account or merchant. Payments look them up at random, so they are kept
narrow enough to stay in the processor's cache.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from payweir.worlds.chance import Integers, Stream, stream, weighted
from payweir.worlds.clock import DAY, HOUR, timestamps
from payweir.worlds.names import Namer
from payweir.worlds.retail import vocabulary
from payweir.worlds.retail.settings import RetailSettings
from payweir.worlds.retail.vocabulary import CATEGORY, COUNTRIES, COUNTRY, SEGMENT
from payweir.worlds.words import words

FAVOURITES, CONTACTS = 5, 3
TICKETS_PER_ACCOUNT = 8


class Merchants:
    """Shops, a few of which take most of the trade."""

    def __init__(self, settings: RetailSettings, namer: Namer) -> None:
        rng = stream(settings.seed, "merchants")
        self.count = count = max(20, int(settings.merchants_per_account * settings.account_count))
        self.category = weighted(rng, vocabulary.CATEGORY_SHARE, count).astype(np.uint8)
        self.country = _countries(rng, count, domestic_share=0.85)
        self.tickets = np.repeat(np.arange(count, dtype=np.int32), rng.zipf(1.6, count).clip(max=200))
        """Each merchant, repeated by its popularity."""

        self.opening_day = np.full(count, -3_650)
        if not settings.paper:
            # One shop in 400 opens each day, so that being new says little about a shop.
            new = min(count // 2, round(count * (60 + settings.days) / 400))
            self.opening_day[: count - new] = rng.integers(-3_650, -60, count - new)
            self.opening_day[count - new :] = rng.integers(-60, settings.days, new)
        self.stand_in = rng.choice(np.flatnonzero(self.opening_day < 0), count)
        """Where each merchant's customers go until it opens."""

        self.table = pl.DataFrame(
            {
                "merchant": namer("merchant", np.arange(count)),
                "category": words(CATEGORY, self.category),
                "country": words(COUNTRY, self.country),
                "since": _midnights(self.opening_day, settings),
            }
        )


class Accounts:
    """Customers. Those who open an account during the timeline come last, in order of opening."""

    def __init__(self, settings: RetailSettings, merchants: Merchants, namer: Namer) -> None:
        rng = stream(settings.seed, "accounts")
        self.count = count = settings.account_count
        new = round(0.03 * count)
        # In the paper nobody joins in the last fifth, where a new account is then a sure sign of fraud.
        joining_days = settings.days * (0.8 if settings.paper else 1)
        joined = np.sort(rng.uniform(0, joining_days, new).astype(np.int64))
        self.opening_day = np.concatenate([rng.integers(-1_825, 0, count - new), joined])
        rate = rng.gamma(1.5, TICKETS_PER_ACCOUNT / 1.5, count) + rng.random(count)
        self.tickets = np.repeat(np.arange(count, dtype=np.int32), rate.astype(np.int64))
        """Each account, repeated by how often it pays."""

        segment = weighted(rng, vocabulary.SEGMENT_SHARE, count)
        self.country = _countries(rng, count, domestic_share=0.82)
        self.log_amount = rng.normal(vocabulary.SEGMENT_LOG_AMOUNT[segment], 0.3).astype(np.float32)
        self.usual_second = rng.normal(14 * HOUR, 3.5 * HOUR, count).astype(np.int32)
        self.favourites = rng.choice(merchants.tickets, count * FAVOURITES)
        self.contacts = rng.integers(count, size=count * CONTACTS, dtype=np.int32)
        self.stand_in = rng.integers(count - new, size=count)
        """Who receives each account's transfers until it opens."""

        self.table = pl.DataFrame(
            {
                "account": namer("account", np.arange(count)),
                "since": _midnights(self.opening_day, settings),
                "country": words(COUNTRY, self.country),
                "segment": words(SEGMENT, segment),
            }
        )


class LookAlikes:
    """Honest habits that resemble fraud: a household's shared device, a new phone, a trip abroad."""

    def __init__(self, settings: RetailSettings) -> None:
        rng, count = stream(settings.seed, "look-alikes"), settings.account_count
        start, end = settings.period
        self.device = np.arange(count, dtype=np.int32)
        sharing = np.flatnonzero(rng.random(count) < 0.15 * settings.noise)
        self.device[sharing] = (sharing + rng.integers(1, count, len(sharing))) % count
        self.changes_phone = rng.random(count) < 0.10 * settings.noise
        self.new_phone_at = rng.integers(start, end, count)
        self.travels = rng.random(count) < 0.10 * settings.noise
        self.trip_start = rng.integers(start, end, count)
        self.trip_length = rng.integers(2 * DAY, 7 * DAY, count, dtype=np.int32)
        self.trip_country = rng.integers(1, COUNTRIES, count, dtype=np.uint8)


def _countries(rng: Stream, count: int, *, domestic_share: float) -> NDArray[np.uint8]:
    return (rng.random(count) >= domestic_share) * rng.integers(1, COUNTRIES, count, dtype=np.uint8)


def _midnights(days: Integers, settings: RetailSettings) -> pl.Series:
    return timestamps(settings.period[0] + days * DAY)
