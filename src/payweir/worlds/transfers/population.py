"""Who banks in this world. Nothing is stored for a customer: every fact is worked out from its number.

Customers are numbered: first people, then billers, then other firms, then the accounts of fraudsters.
"""

import numpy as np
import polars as pl

from payweir.worlds import names
from payweir.worlds.banks import bics
from payweir.worlds.chance import Floats, Integers
from payweir.worlds.clock import DAY
from payweir.worlds.facts import Facts
from payweir.worlds.transfers.settings import TransferSettings

_BANK = bics(30)
_MARKET_SHARES = 1 / np.arange(1, 31) ** 1.2
_MULES_SHARES = np.sqrt(_MARKET_SHARES)
_ROLES = pl.Series(["person", "biller", "firm"])
_PEOPLE_PER_FIRM, _PEOPLE_PER_BILLER = 25, 2_000
_ACCOUNT_LASTS = 1_095 * DAY
_STAFF_GROUP = 256


class Population:
    """Every three years a customer moves to a new account, so that a new account alone says little."""

    def __init__(self, settings: TransferSettings, people: int) -> None:
        self.facts, self._namer = Facts(settings.seed), names.scrambled(settings.seed)
        self._duration = settings.days * DAY
        self._accounts_each = self._duration // _ACCOUNT_LASTS + 2
        self.people = people
        self._billers = max(people // _PEOPLE_PER_BILLER, 6)
        self._firms = max(people // _PEOPLE_PER_FIRM, 10)
        self.count = people + self._billers + self._firms
        """How many honest customers there are."""

    def biller(self, chance: Floats) -> Integers:
        """The billers that these numbers from 0 to 1 stand for. A few have most of the customers."""
        return self.people + (self._billers * chance * chance).astype(np.int64)

    def firm(self, chance: Floats) -> Integers:
        """As `biller`, for shops, employers and suppliers."""
        return self.people + self._billers + (self._firms * chance * chance * chance).astype(np.int64)

    def employer(self, person: Integers) -> Integers:
        """Colleagues have neighbouring numbers, so that they are paid together."""
        bits = 2 + self.facts.below("staff", person // _STAFF_GROUP, 6)
        return self.firm(self.facts.uniform("employer", person >> bits << bits))

    def means(self, person: Integers) -> Floats:
        """The logarithm of a person's income over the typical one."""
        return 0.45 * self.facts.normal("means", person)

    def accounts(self, customer: Integers, elapsed: Floats) -> tuple[pl.Series, pl.Series]:
        """The id and the bank of the account that each has, so many seconds into the timeline."""
        mules = np.flatnonzero(customer >= self.count)
        moves = self._moves(customer, elapsed)
        moves[mules] = 0
        number = customer * self._accounts_each + moves
        bank = self.facts.choice("bank", number, _MARKET_SHARES)
        bank[mules] = self.facts.choice("bank", number[mules], _MULES_SHARES)
        return self._namer("account", number), _BANK.categories.gather(bank)

    def register(self, customers: range) -> pl.DataFrame:
        """Each account that these honest customers have during the timeline, with its bank and role."""
        customer = np.arange(customers.start, customers.stop)
        owner, moves = np.nonzero(
            np.arange(self._accounts_each) <= self._moves(customer, np.array(self._duration))[:, None]
        )
        owner += customers.start
        account, bank = self.accounts(owner, moves.astype(np.float64) * _ACCOUNT_LASTS)
        role = np.searchsorted([self.people, self.people + self._billers], owner, side="right")
        return pl.DataFrame({"account": account, "customer": owner, "bank": bank, "role": _ROLES[role]})

    def _moves(self, customer: Integers, elapsed: Floats) -> Integers:
        return (self.facts.uniform("age", customer) + elapsed / _ACCOUNT_LASTS).astype(np.int64)
