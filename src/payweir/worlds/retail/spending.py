"""The rest of an honest payment, once its payer and time are known: to whom, how much, and how."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from payweir.worlds.chance import Flags, Floats, Integers, Stream, weighted
from payweir.worlds.clock import DAY, timestamps
from payweir.worlds.money import rounded
from payweir.worlds.retail import vocabulary
from payweir.worlds.retail.population import CONTACTS, FAVOURITES, Accounts, LookAlikes, Merchants
from payweir.worlds.retail.settings import RetailSettings
from payweir.worlds.retail.vocabulary import CHANNEL, COUNTRY, TRANSFER_CATEGORY
from payweir.worlds.words import words

Codes = NDArray[np.uint8]


class Spending:
    """A payer is a position among the accounts; a payee is one among the merchants, then the accounts."""

    def __init__(self, settings: RetailSettings, accounts: Accounts, merchants: Merchants) -> None:
        self._settings, self._accounts, self._merchants = settings, accounts, merchants
        self._look_alikes = LookAlikes(settings)
        self._opening_day = np.concatenate([merchants.opening_day, accounts.opening_day], dtype=np.int32)
        self._stand_in = np.concatenate([merchants.stand_in, merchants.count + accounts.stand_in])

    def payments(self, rng: Stream, payer: Integers, time: Integers, first_serial: int) -> pl.DataFrame:
        """A compact payment for each payer and time. One-off devices are numbered from `first_serial`."""
        transfer = rng.random(len(payer)) < self._settings.transfer_share
        payee = self._payees(rng, payer, time, transfer)
        category = self._merchants.category.take(payee, mode="clip")
        category[transfer] = TRANSFER_CATEGORY
        online = rng.random(len(payer)) < vocabulary.ONLINE_SHARE.take(category)
        country = online * self._merchants.country.take(payee, mode="clip")
        country += ~online * self._accounts.country.take(payer)
        self._travel(country, payer, time, transfer)
        return pl.DataFrame(
            {
                "time": timestamps(time),
                "amount": self._amounts(rng, payer, category, transfer),
                "channel": words(CHANNEL, online + np.uint8(2) * transfer),
                "country": words(COUNTRY, country),
                "payer": payer.astype(np.uint32),
                "payee": payee.astype(np.uint32),
                "device": self._devices(rng, payer, time, online, transfer, first_serial),
            }
        )

    def _payees(self, rng: Stream, payer: Integers, time: Integers, transfer: Flags) -> Integers:
        accounts, merchants, count = self._accounts, self._merchants, len(payer)
        payee: Integers = accounts.favourites.take(payer * FAVOURITES + rng.integers(FAVOURITES, size=count))
        payee = payee.astype(np.int64)
        rows = np.flatnonzero(rng.random(count) >= 0.65)
        payee[rows] = rng.choice(merchants.tickets, len(rows))
        rows = np.flatnonzero(transfer)
        contact = payer[rows] * CONTACTS + rng.integers(CONTACTS, size=len(rows))
        payee[rows] = merchants.count + accounts.contacts[contact]
        rows = np.flatnonzero(self._opening_day.take(payee) > (time - self._settings.period[0]) // DAY)
        payee[rows] = self._stand_in[payee[rows]]
        return payee

    def _travel(self, country: Codes, payer: Integers, time: Integers, transfer: Flags) -> None:
        """Move the purchases that payers make while on a trip to the trip's country."""
        trips = self._look_alikes
        rows = np.flatnonzero(trips.travels.take(payer) & ~transfer)
        elapsed = time[rows] - trips.trip_start[payer[rows]]
        rows = rows[(elapsed >= 0) & (elapsed < trips.trip_length[payer[rows]])]
        country[rows] = trips.trip_country[payer[rows]]

    def _amounts(self, rng: Stream, payer: Integers, category: Codes, transfer: Flags) -> Floats:
        count = len(payer)
        centre = self._accounts.log_amount.take(payer) + vocabulary.CATEGORY_OFFSET.take(category)
        amount: Floats = np.exp(centre + 0.8 * rng.standard_normal(count))
        rows = np.flatnonzero((rng.random(count) < 0.01 * self._settings.noise) & ~transfer)
        amount[rows] *= rng.uniform(4, 15, len(rows))

        rows = np.flatnonzero(transfer)
        amount[rows] = rounded(amount[rows], np.array([10, 50, 0.01])[weighted(rng, [5, 2, 3], len(rows))])
        if not self._settings.paper:
            # Some prices are round, and the dearer the rounder, so that a round amount is a weak sign.
            rows = np.flatnonzero((rng.random(count) < 0.12) & ~transfer)
            steps = np.array([1, 5, 50, 250])[np.searchsorted([10, 75, 375], amount[rows])]
            amount[rows] = rounded(amount[rows], steps)
        return amount.round(2).clip(0.01)

    def _devices(
        self, rng: Stream, payer: Integers, time: Integers, online: Flags, transfer: Flags, first_serial: int
    ) -> NDArray[np.uint32]:
        phones = self._look_alikes
        serial = phones.device.take(payer).astype(np.uint32)
        rows = np.flatnonzero(phones.changes_phone.take(payer))
        rows = rows[time[rows] >= phones.new_phone_at[payer[rows]]]
        serial[rows] = self._accounts.count + payer[rows]
        rows = np.flatnonzero(online & (rng.random(len(payer)) < 0.02 * self._settings.noise))
        serial[rows] = first_serial + rows
        serial += 1
        serial *= online | transfer
        return serial
