"""Build the transfers world. Only the frauds are held in memory; honest rows are drawn as they are read."""

import math

import numpy as np
import polars as pl

from payweir.worlds import names
from payweir.worlds.chance import stream
from payweir.worlds.clock import seconds, timestamps
from payweir.worlds.labels import LABEL, label_times, report_times
from payweir.worlds.newcomers import Newcomers
from payweir.worlds.streaming import PART_ROWS, row_numbers, streamed
from payweir.worlds.transfers.fraud import draw_fraud
from payweir.worlds.transfers.honest import HonestTransfers
from payweir.worlds.transfers.population import Population
from payweir.worlds.transfers.settings import TransferSettings
from payweir.worlds.world import World


def generate_transfers(settings: TransferSettings | None = None) -> World:
    """Generate the world that the settings describe. The same settings give the same world.

    >>> world = generate_transfers(TransferSettings(payments=20_000, fraud_rate=0.002))
    >>> world.payments.height, world.truth["truth"].sum()
    (20000, 40)
    """
    settings = settings or TransferSettings()
    count = round(settings.fraud_rate * settings.payments)
    honest = HonestTransfers(settings, settings.payments - count)
    newcomers = Newcomers(names.bare, {"account": honest.population.count})
    timeline = _Timeline(settings, honest, draw_fraud(settings, honest, count, newcomers))
    customers = streamed(honest.population.register, row_numbers(honest.population.count))
    return World(
        name="transfers",
        settings=settings,
        rows=streamed(timeline.part, range(timeline.parts)),
        size=settings.payments,
        frauds=timeline.frauds.with_columns(LABEL),
        tables={"accounts": pl.concat([customers, _mules(honest.population, newcomers, timeline.frauds)])},
    )


class _Timeline:
    """Time is marked at each fraud, and where each part begins.

    How many honest transfers fall between two marks is settled first, which gives every fraud its row number.
    """

    def __init__(self, settings: TransferSettings, honest: HonestTransfers, attacks: pl.DataFrame) -> None:
        self._settings, self._honest = settings, honest
        self.parts = math.ceil(settings.payments / PART_ROWS)
        # A fraction of a second gives a fraud a fair place among the transfers of that second.
        ties = stream(settings.seed, "ties").random(attacks.height)
        elapsed = seconds(attacks["time"]) - settings.period[0] + ties
        frauds = attacks.with_columns(report_times(attacks, settings), time=elapsed).sort("time")
        cuts, times = honest.even_cuts(self.parts), frauds["time"].to_numpy()
        self._marks = np.unique(np.concatenate([cuts, times]))
        self._made = honest.made_before(self._marks)
        self._first_mark, self._first_fraud = np.searchsorted(self._marks, cuts), np.searchsorted(times, cuts)
        honest_before = self._made.sum(axis=0)[np.searchsorted(self._marks, times)]
        self.frauds = frauds.with_columns(id=honest_before + np.arange(frauds.height))

    def part(self, number: int) -> pl.DataFrame:
        marks = slice(self._first_mark[number], self._first_mark[number + 1] + 1)
        rng = stream(self._settings.seed, f"honest/{number}")
        honest = self._honest.between(rng, self._marks[marks], self._made[:, marks])
        first, after = self._first_fraud[number : number + 2].tolist()
        frauds, first_id = self.frauds[first:after], int(self._made[:, marks.start].sum()) + first
        places = frauds["id"].to_numpy() - first_id - np.arange(frauds.height)
        time, payer, payee, amount = (
            np.insert(column.to_numpy(), places, frauds[column.name]) for column in honest
        )
        (payers, senders), (payees, receivers) = (
            self._honest.population.accounts(customers, time) for customers in (payer, payee)
        )
        rows = pl.DataFrame(
            {
                "id": np.arange(first_id, first_id + len(time)),
                "time": timestamps(self._settings.period[0] + time.astype(np.int64)),
                "payer": payers,
                "payee": payees,
                "amount": amount,
                "sender_bank": senders,
                "receiver_bank": receivers,
                "label_time": label_times(frauds, first_id, len(time)),
            }
        )
        return rows.select(pl.exclude("label_time"), LABEL, "label_time")


def _mules(population: Population, newcomers: Newcomers, frauds: pl.DataFrame) -> pl.LazyFrame:
    """The accounts made by attacks that took part in a payment."""
    blank = pl.DataFrame(schema={"account": pl.String, "role": pl.String})
    made = pl.concat(table.select(blank.columns) for table in (blank, *newcomers.accounts))
    made = made.select(customer=pl.col("account").cast(pl.Int64), role="role").filter(
        pl.col("customer").is_in(pl.concat([frauds["payer"], frauds["payee"]]).implode())
    )
    account, bank = population.accounts(made["customer"].to_numpy(), np.zeros(made.height))
    return made.select(account.alias("account"), "customer", bank.alias("bank"), "role").lazy()
