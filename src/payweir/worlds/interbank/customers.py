"""Honest payments with habits. Each column has the paper's distribution, but who gets which value is not chance.

Accounts are numbered: first the banks' own, then the customers who pay, then those who are only paid.
"""

import numpy as np
import polars as pl

from payweir.worlds.chance import Floats, Integers, Stream, stream
from payweir.worlds.clock import timestamps
from payweir.worlds.facts import Facts
from payweir.worlds.interbank import vocabulary
from payweir.worlds.interbank.network import BANKS, Network
from payweir.worlds.interbank.settings import InterbankSettings
from payweir.worlds.interbank.vocabulary import CURRENCY, CURRENCY_SHARE
from payweir.worlds.words import words

_PAYMENTS_PER_PAYER, _FEWEST_PAYERS, _ACCOUNTS_PER_PAYER = 200, 50, 5
_PARTNERS = 8
_TO_STRANGERS, _IN_BATCHES = 0.01, 0.25
_BATCH_EVERY, _BATCH_REACH = 16, 300


class Customers:
    """Firms, each with eight partners, a usual size and currency for each, and its own care over details."""

    def __init__(self, settings: InterbankSettings, network: Network) -> None:
        self._settings, self._network, self._facts = settings, network, Facts(settings.seed)
        self._payers = max(settings.size // _PAYMENTS_PER_PAYER, _FEWEST_PAYERS)
        self.accounts = BANKS + _ACCOUNTS_PER_PAYER * self._payers
        """How many account numbers are in use."""

    def payments(self, count: int) -> pl.DataFrame:
        """Compact payments in order of time."""
        rng, facts, days = stream(self._settings.seed, "honest"), self._facts, self._settings.days
        kinds = vocabulary.kinds(rng, count)
        payer = self._payers_in_turn(rng, count)
        partner = payer * _PARTNERS + (_PARTNERS * rng.random(count) ** 2).astype(np.int64)
        payee = self._payees(facts.uniform("partner", partner), payer)
        rows = np.flatnonzero(rng.random(count) < _TO_STRANGERS)
        payee[rows] = self._payees(rng.random(len(rows)), payer[rows])
        partner[rows] = rng.integers(2**32, size=len(rows))

        rows = np.flatnonzero(kinds["category"] == "LIQ")
        payer[rows] = self._network.draw(rng, len(rows))
        payee[rows] = self._network.draw_others(rng, payer[rows])
        partner[rows] = rng.integers(2**32, size=len(rows))

        size = 0.75 * facts.normal("size", payer) * (payer >= BANKS) + 0.55 * facts.normal("deal", partner)
        care = facts.normal("care", payer) * (payer >= BANKS)
        return kinds.with_columns(
            time=timestamps(vocabulary.times(rng, rng.multinomial(count, np.ones(days) / days)).round(3)),
            payer=pl.Series(payer, dtype=pl.UInt32),
            payee=pl.Series(payee, dtype=pl.UInt32),
            amount=dealt(vocabulary.amounts(rng, count), by=rng.normal(size, 0.35)),
            currency=words(CURRENCY, facts.choice("currency", partner, CURRENCY_SHARE)),
            completeness=dealt(vocabulary.completeness(rng, count), by=rng.normal(care, 0.5)),
        )

    def _payers_in_turn(self, rng: Stream, count: int) -> Integers:
        """Some customers pay far more often than others, and some payments follow another in a batch."""
        payer = BANKS + (self._payers * rng.random(count) ** 1.5).astype(np.int64)
        rows = np.flatnonzero(rng.random(count) < _IN_BATCHES)
        leaders = (rows - rng.integers(_BATCH_REACH, size=len(rows))) // _BATCH_EVERY * _BATCH_EVERY
        payer[rows] = payer[leaders % count]
        return payer

    def _payees(self, chance: Floats, payer: Integers) -> Integers:
        """Accounts other than the payer's. About half are those of customers who pay."""
        payee = BANKS + ((self.accounts - BANKS - 1) * chance**2.5).astype(np.int64)
        return payee + (payee >= payer)


def dealt(values: Floats, *, by: Floats) -> Floats:
    """Deal the values out in the order of `by`: its smallest entry gets the smallest value.

    >>> dealt(np.array([10.0, 30.0, 20.0]), by=np.array([0.9, 0.1, 0.5])).tolist()
    [30.0, 10.0, 20.0]
    """
    hands = np.empty_like(values)
    hands[np.argsort(by)] = np.sort(values)
    return hands
