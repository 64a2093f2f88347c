"""The honest payments of the retail world."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import polars as pl

from payweir import progress
from payweir.errors import InputError
from payweir.worlds.chance import Flags, Floats, Integers, Stream, stream, weighted
from payweir.worlds.clock import DAY, timestamps
from payweir.worlds.names import Namer
from payweir.worlds.retail import vocabulary
from payweir.worlds.retail.population import CONTACTS, FAVOURITES, TICKETS_PER_ACCOUNT, Accounts, Merchants
from payweir.worlds.retail.settings import RetailSettings
from payweir.worlds.retail.vocabulary import CATEGORY, CHANNEL, COUNTRY, TRANSFER_CATEGORY, words

_BLOCK_ROWS = 100_000


class HonestTraffic:
    """Draws payments in blocks of whole days. Each has its own stream, so threads change nothing."""

    def __init__(self, settings: RetailSettings, namer: Namer) -> None:
        self._settings, self._namer = settings, namer
        self.merchants = merchants = Merchants(settings, namer)
        self.accounts = accounts = Accounts(settings, merchants, namer)
        self.devices_named = 2 * accounts.count
        """Serial numbers in use: two phones an account, and one set aside for each payment drawn."""
        self._payers = accounts.table.select(
            payer="account", payer_country="country", segment="segment", payer_since="since"
        )
        # Payees are numbered with the merchants first, then the accounts.
        self._payee = pl.concat([merchants.table["merchant"], accounts.table["account"]], rechunk=True)
        self._payee_opened = np.concatenate([merchants.opened, accounts.opened])
        self._stand_in = np.concatenate([merchants.stand_in, merchants.count + accounts.stand_in])

    def natural_count(self) -> int:
        """How many payments the accounts happen to make at their own pace."""
        account_days = self._open_tickets(self.accounts.tickets).sum() / TICKETS_PER_ACCOUNT
        return int(stream(self._settings.seed, "count").poisson(account_days * self._settings.activity))

    def draw(self, count: int, *, purpose: str, without: pl.Series | None = None) -> pl.DataFrame:
        """Exactly `count` payments in order of time, none by the payers named in `without`."""
        tickets = self.accounts.tickets
        if without is not None:
            tickets = tickets[~self._payers["payer"].is_in(without.implode()).to_numpy()[tickets]]
        open_tickets = self._open_tickets(tickets)
        if not open_tickets.any():
            raise InputError("Fraud has closed every account. Add accounts, or lower the fraud rate.")
        seed, days = self._settings.seed, self._settings.days
        per_day = stream(seed, purpose).multinomial(count, open_tickets / open_tickets.sum())
        serials = self.devices_named + np.cumsum(per_day) - per_day
        self.devices_named += count

        def draw_block(block: Integers) -> pl.DataFrame:
            rng = stream(seed, f"{purpose}/{block[0]}")
            day = np.repeat(block, per_day[block])
            payer = tickets[(rng.random(len(day)) * open_tickets[day]).astype(np.int64)].astype(np.int64)
            time = self._times(rng, payer, day)
            order = pl.Series(time).arg_sort().to_numpy()
            return self._payments(rng, payer[order], time[order], serials[block[0]])

        blocks = np.array_split(np.arange(days), np.clip(count // _BLOCK_ROWS, 1, days))
        drawn = []
        with (
            progress.task("Drawing payments", count) as advance,
            ThreadPoolExecutor(pl.thread_pool_size()) as pool,
        ):
            for block in pool.map(draw_block, blocks):
                drawn.append(block)
                advance(block.height)
        return pl.concat(drawn, rechunk=False)

    def _open_tickets(self, tickets: Integers) -> Integers:
        """For each day, how many tickets belong to accounts open by its end; they are the first ones."""
        day_ends = self._settings.period[0] + DAY * np.arange(1, self._settings.days + 1)
        open_accounts = np.searchsorted(self.accounts.opened, day_ends)
        return np.searchsorted(tickets, open_accounts.astype(tickets.dtype))

    def _times(self, rng: Stream, payer: Integers, day: Integers) -> Integers:
        midnight = self._settings.period[0] + day * DAY
        time: Integers = (
            midnight + (self.accounts.usual_second[payer] + rng.choice(_strays(), len(payer))) % DAY
        )
        opened = self.accounts.opened[payer]
        early = np.flatnonzero(time < opened)
        time[early] = rng.integers(opened[early], midnight[early] + DAY)
        return time

    def _payments(self, rng: Stream, payer: Integers, time: Integers, first_serial: int) -> pl.DataFrame:
        transfer = rng.random(len(payer)) < self._settings.transfer_share
        payee = self._payees(rng, payer, time, transfer)
        merchant = np.where(transfer, 0, payee)
        category = np.where(transfer, TRANSFER_CATEGORY, self.merchants.category[merchant])
        online = rng.random(len(payer)) < vocabulary.ONLINE_SHARE[category]
        country = np.where(online, self.merchants.country[merchant], self.accounts.home[payer])
        self._travel(country, payer, time, transfer)
        return self._payers[payer].with_columns(
            time=timestamps(time),
            payee=self._payee[payee],
            amount=self._amounts(rng, payer, category, transfer),
            device=self._devices(rng, payer, time, online, transfer, first_serial),
            category=words(CATEGORY, category),
            channel=words(CHANNEL, online + 2 * transfer),
            country=words(COUNTRY, country),
            payee_since=timestamps(self._payee_opened[payee]),
        )

    def _payees(self, rng: Stream, payer: Integers, time: Integers, transfer: Flags) -> Integers:
        count = len(payer)
        favourite = self.accounts.favourites[payer * FAVOURITES + rng.integers(FAVOURITES, size=count)]
        payee = np.where(rng.random(count) < 0.65, favourite, rng.choice(self.merchants.tickets, count))
        contact = payer[transfer] * CONTACTS + rng.integers(CONTACTS, size=transfer.sum())
        payee[transfer] = self.merchants.count + self.accounts.contacts[contact]
        unopened = np.flatnonzero(self._payee_opened[payee] > time)
        payee[unopened] = self._stand_in[payee[unopened]]
        return payee

    def _travel(self, country: Integers, payer: Integers, time: Integers, transfer: Flags) -> None:
        """Move the purchases that payers make while on a trip to the trip's country."""
        accounts = self.accounts
        rows = np.flatnonzero(accounts.travels[payer] & ~transfer)
        rows = rows[
            (accounts.trip_start[payer[rows]] <= time[rows]) & (time[rows] < accounts.trip_end[payer[rows]])
        ]
        country[rows] = accounts.trip_country[payer[rows]]

    def _amounts(self, rng: Stream, payer: Integers, category: Integers, transfer: Flags) -> pl.Series:
        count = len(payer)
        centre = self.accounts.log_amount[payer] + vocabulary.CATEGORY_OFFSET[category]
        amount = np.exp(centre + 0.8 * rng.standard_normal(count))
        splurge = np.flatnonzero((rng.random(count) < 0.01 * self._settings.noise) & ~transfer)
        amount[splurge] *= rng.uniform(4, 15, len(splurge))

        rows = np.flatnonzero(transfer)
        amount[rows] = _nearest(amount[rows], np.array([10, 50, 0.01])[weighted(rng, [5, 2, 3], len(rows))])
        if not self._settings.paper:
            rows = np.flatnonzero((rng.random(count) < 0.12) & ~transfer)
            steps = np.array([1, 5, 50, 250])[np.searchsorted([10, 75, 375], amount[rows])]
            amount[rows] = _nearest(amount[rows], steps)
        return pl.Series(amount.round(2).clip(0.01))

    def _devices(
        self, rng: Stream, payer: Integers, time: Integers, online: Flags, transfer: Flags, first_serial: int
    ) -> pl.Series:
        rows = np.flatnonzero(online | transfer)
        owner = payer[rows]
        switched = time[rows] >= self.accounts.new_phone_at[owner]
        serial = np.where(switched, self.accounts.count + owner, self.accounts.device[owner])
        one_off = online[rows] & (rng.random(len(rows)) < 0.02 * self._settings.noise)
        serial[one_off] = first_serial + rows[one_off]
        position = pl.Series(np.cumsum(online | transfer) - 1).set(pl.Series(~(online | transfer)), None)
        return self._namer("device", serial).gather(position)


def _nearest(amounts: Floats, steps: Floats) -> Floats:
    return np.round(amounts / steps).clip(1) * steps


@cache
def _strays() -> Integers:
    """Equally likely distances, in seconds, from an account's usual time of day.

    Nine payments in ten follow a von Mises curve and the rest fall anywhere. Drawing from a table of
    its quantiles is many times quicker than drawing from the curve.
    """
    curve = np.exp(2.5 * np.cos(np.linspace(0, 2 * np.pi, DAY, endpoint=False)))
    cumulative = np.cumsum(0.9 * curve / curve.sum() + 0.1 / DAY)
    return np.searchsorted(cumulative, (np.arange(2**15) + 0.5) / 2**15)
