"""The kinds of honest transfer: how often and when each is made, and who pays whom how much."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from payweir.worlds.chance import Floats, Integers, Stream
from payweir.worlds.money import rounded
from payweir.worlds.transfers.population import Population

Transfers = tuple[Integers, Integers, Floats]
"""Payers, payees and amounts."""

_FAVOURITES, _FRIENDS, _SUPPLIERS, _CIRCLE = 8, 6, 16, 12

# The weight of each hour of the day.
_WAKING = (1.5, 0.8, 0.5, 0.4, 0.4, 0.8, 2, 4, 6, 8, 9, 10, 11, 10, 9, 9, 10, 11, 11, 10, 8, 6, 4, 2.5)
_OFFICE = (*[0.1] * 7, 2, 8, 12, 12, 10, 6, 8, 10, 10, 7, 3, 1, *[0.3] * 5)
_EARLY = (*[3] * 4, 6, 10, 10, 8, 4, *[1] * 15)


@dataclass(frozen=True)
class Flow:
    """Each of its transfers belongs to one person, who makes it, gets it, or works for its payer."""

    pay: Callable[[Population, Stream, Integers], Transfers]
    monthly: float
    """Transfers for each person and month."""
    hours: tuple[float, ...]
    weekend: float = 1
    """A Saturday's or Sunday's weight against that of a weekday."""
    due: Mapping[int, float] | None = None
    """If it recurs, the weight of each day of the month. `monthly` is then the share of people who have it."""


def _salary(population: Population, rng: Stream, person: Integers) -> Transfers:
    amount = np.exp(7.7 + population.means(person) + _noise(rng, 0.02, person))
    return population.employer(person), person, amount


def _rent(population: Population, _rng: Stream, person: Integers) -> Transfers:
    facts = population.facts
    landlord = _other(population, person, facts.uniform("landlord", person) ** 1.3)
    return person, landlord, rounded(np.exp(6.6 + 0.7 * population.means(person)), 5)


def _bill(kind: str, typical: float, population: Population, rng: Stream, person: Integers) -> Transfers:
    facts = population.facts
    size = 0.5 * population.means(person) + 0.4 * facts.normal(f"{kind} size", person)
    varies = facts.uniform(f"{kind} varies", person) < 0.5
    amount = typical * np.exp(size + varies * _noise(rng, 0.15, person))
    return person, population.biller(facts.uniform(kind, person)), amount


def _shopping(population: Population, rng: Stream, person: Integers) -> Transfers:
    chance = population.facts.uniform("favourite", _one_of(rng, person, _FAVOURITES))
    rows = np.flatnonzero(rng.random(len(person), np.float32) < 0.25)
    chance[rows] = rng.random(len(rows))
    shop = population.firm(chance)
    size = 0.6 * (population.means(person) + population.facts.normal("prices", shop))
    return person, shop, np.exp(3.2 + size + _noise(rng, 0.6, person))


def _friends(population: Population, rng: Stream, person: Integers) -> Transfers:
    # Friends have nearby numbers, so many pay each other, and share further friends.
    step = population.facts.below("friend", _one_of(rng, person, _FRIENDS), 2 * _CIRCLE) - _CIRCLE
    friend = (person + step + (step >= 0)) % population.people
    rows = np.flatnonzero(rng.random(len(person), np.float32) < 0.1)
    friend[rows] = _other(population, person[rows], rng.random(len(rows)))
    amount = np.exp(3.6 + 0.6 * population.means(person) + _noise(rng, 0.9, person))
    return person, friend, rounded(amount, np.array([0.01, 1, 5, 10]).take(rng.integers(4, size=len(person))))


def _one_off(population: Population, rng: Stream, person: Integers) -> Transfers:
    """A deposit, a used car or a builder: what a scam looks like."""
    amount = np.exp(5.8 + population.means(person) + _noise(rng, 1.2, person))
    step = np.array([0.01, 10, 50]).take(rng.integers(3, size=len(person)))
    return person, _other(population, person, rng.random(len(person))), rounded(amount, step)


def _invoice(population: Population, rng: Stream, person: Integers) -> Transfers:
    firm = population.employer(person)
    deal = _one_of(rng, firm, _SUPPLIERS)
    supplier = population.firm(population.facts.uniform("supplier", deal))
    supplier -= supplier == firm  # the first firm's neighbour is a biller
    return firm, supplier, np.exp(6.4 + population.facts.normal("deal", deal) + _noise(rng, 0.6, person))


_ANY_DAY = dict.fromkeys(range(1, 29), 1)

FLOWS = {
    "salary": Flow(_salary, 0.7, _EARLY, due={1: 2, 15: 1, 25: 3, 26: 1, 27: 1, 28: 3}),
    "rent": Flow(_rent, 0.4, _EARLY, due={1: 6, 2: 2, 3: 2, 4: 1, 5: 1, 15: 1}),
    "energy": Flow(partial(_bill, "energy", 90), 0.8, _EARLY, due=_ANY_DAY),
    "phone": Flow(partial(_bill, "phone", 30), 0.9, _WAKING, due=_ANY_DAY),
    "insurance": Flow(partial(_bill, "insurance", 55), 0.6, _EARLY, due=_ANY_DAY | {1: 10, 15: 4}),
    "shopping": Flow(_shopping, 7.5, _WAKING, weekend=1.15),
    "friends": Flow(_friends, 3.5, _WAKING, weekend=1.3),
    "one_off": Flow(_one_off, 0.08, _WAKING),
    "invoice": Flow(_invoice, 0.5, _OFFICE, weekend=0.05),
}


def _one_of(rng: Stream, owner: Integers, choices: int) -> Integers:
    """The number of one of each owner's own choices; the first are the likeliest."""
    return owner * choices + (choices * rng.random(len(owner), np.float32) ** 2).astype(np.int64)


def _other(population: Population, person: Integers, chance: Floats) -> Integers:
    other = ((population.people - 1) * chance).astype(np.int64)
    return other + (other >= person)


def _noise(rng: Stream, spread: float, like: Integers) -> Floats:
    return spread * rng.standard_normal(len(like))
