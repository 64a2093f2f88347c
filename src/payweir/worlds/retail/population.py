"""The honest accounts and merchants, and their habits. Each array has one entry per account or merchant."""

import numpy as np
import polars as pl

from payweir.worlds.chance import Integers, Stream, stream, weighted
from payweir.worlds.clock import DAY, HOUR, timestamps
from payweir.worlds.names import Namer
from payweir.worlds.retail import vocabulary
from payweir.worlds.retail.settings import RetailSettings
from payweir.worlds.retail.vocabulary import CATEGORY, COUNTRIES, COUNTRY, SEGMENT, words

FAVOURITES, CONTACTS = 5, 3
NEVER = np.iinfo(np.int64).max
TICKETS_PER_ACCOUNT = 8


class Merchants:
    """Shops, a few of which take most of the trade."""

    def __init__(self, settings: RetailSettings, namer: Namer) -> None:
        rng = stream(settings.seed, "merchants")
        start, end = settings.period
        self.count = count = max(20, int(settings.merchants_per_account * settings.account_count))
        self.category = weighted(rng, vocabulary.CATEGORY_SHARE, count)
        self.country = _countries(rng, count, domestic_share=0.85)
        self.tickets = np.repeat(np.arange(count), rng.zipf(1.6, count).clip(max=200))
        """Each merchant, repeated by its popularity."""

        self.opened = np.full(count, start - 3_650 * DAY)
        if not settings.paper:
            # One shop in 400 opens each day, so that being new says little about a shop.
            recent = start - 60 * DAY
            new = min(count // 2, round(count * (end - recent) / DAY / 400))
            self.opened[: count - new] = rng.integers(start - 3_650 * DAY, recent, count - new)
            self.opened[count - new :] = rng.integers(recent, end, new)
        self.stand_in = rng.choice(np.flatnonzero(self.opened < start), count)
        """Where each merchant's customers go until it opens."""

        self.table = pl.DataFrame(
            {
                "merchant": namer("merchant", np.arange(count)),
                "category": words(CATEGORY, self.category),
                "country": words(COUNTRY, self.country),
                "since": timestamps(self.opened),
            }
        )


class Accounts:
    """Customers. Those who open an account during the timeline come last, in order of opening."""

    def __init__(self, settings: RetailSettings, merchants: Merchants, namer: Namer) -> None:
        rng = stream(settings.seed, "accounts")
        start, end = settings.period
        self.count = count = settings.account_count
        established = count - round(0.03 * count)
        # In the paper nobody joins in the last fifth, where a new account would then be a sure sign.
        last_opening = start + int(0.8 * (end - start)) if settings.paper else end
        self.opened = np.concatenate(
            [
                rng.integers(start - 1_825 * DAY, start, established),
                np.sort(rng.integers(start, last_opening, count - established)),
            ]
        )
        rate = rng.gamma(1.5, TICKETS_PER_ACCOUNT / 1.5, count)
        self.tickets = np.repeat(
            np.arange(count, dtype=np.int32), (rate + rng.random(count)).astype(np.int64)
        )
        """Each account, repeated by how often it pays."""

        segment = weighted(rng, vocabulary.SEGMENT_SHARE, count)
        self.home = _countries(rng, count, domestic_share=0.82)
        self.log_amount = vocabulary.SEGMENT_LOG_AMOUNT[segment] + rng.normal(0, 0.3, count)
        self.usual_second = rng.normal(14 * HOUR, 3.5 * HOUR, count).astype(np.int32)
        self.favourites = rng.choice(merchants.tickets, count * FAVOURITES).astype(np.int32)
        self.contacts = rng.integers(count, size=count * CONTACTS, dtype=np.int32)
        self.stand_in = rng.integers(established, size=count)
        """Who receives each account's transfers until it opens."""
        self._draw_look_alikes(settings)

        self.table = pl.DataFrame(
            {
                "account": namer("account", np.arange(count)),
                "since": timestamps(self.opened),
                "country": words(COUNTRY, self.home),
                "segment": words(SEGMENT, segment),
            }
        )

    def _draw_look_alikes(self, settings: RetailSettings) -> None:
        """Honest habits that resemble fraud: a shared device, a new phone, a trip abroad."""
        rng, count, noise = stream(settings.seed, "look-alikes"), self.count, settings.noise
        start, end = settings.period
        own = np.arange(count)
        housemate = (own + rng.integers(1, count, count)) % count
        self.device = np.where(rng.random(count) < 0.15 * noise, housemate, own)
        self.new_phone_at = np.where(rng.random(count) < 0.10 * noise, rng.integers(start, end, count), NEVER)
        self.travels = rng.random(count) < 0.10 * noise
        self.trip_start = rng.integers(start, end, count)
        self.trip_end = self.trip_start + rng.integers(2 * DAY, 7 * DAY, count)
        self.trip_country = rng.integers(1, COUNTRIES, count)


def _countries(rng: Stream, count: int, *, domestic_share: float) -> Integers:
    return np.where(rng.random(count) < domestic_share, 0, rng.integers(1, COUNTRIES, count))
