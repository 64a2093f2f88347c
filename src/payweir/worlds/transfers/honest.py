"""Honest transfers for any stretch of the timeline, with no memory of the others.

Times are seconds since the timeline's start.
"""

from collections.abc import Callable

import numpy as np
import polars as pl

from payweir.worlds.chance import Floats, Integers, Stream, apportion, stream
from payweir.worlds.clock import HOUR
from payweir.worlds.settings import check_range
from payweir.worlds.transfers.flows import FLOWS, Flow
from payweir.worlds.transfers.population import Population
from payweir.worlds.transfers.settings import TransferSettings

_FEWEST_PEOPLE, _MOST_PEOPLE = 30, 100_000_000
_MONTH_DAYS = 30.4


class HonestTransfers:
    """A flow's transfers are numbered in order of time. Where it recurs, that number says whose turn it is."""

    def __init__(self, settings: TransferSettings, count: int) -> None:
        self._seed = settings.seed
        self._hours = np.arange(24 * settings.days + 1.0) * HOUR
        self._progress = np.array([_progress(flow, settings) for flow in FLOWS.values()])
        each = self._progress[:, -1] - self._progress[:, 0]
        people = max(round(count / each.sum()), _FEWEST_PEOPLE)
        check_range("number of people that these payments and days need", people, 1, _MOST_PEOPLE, whole=True)
        self.population = Population(settings, people)
        self._counts = apportion(count, each.tolist())

    def even_cuts(self, parts: int) -> Floats:
        """The times that cut the timeline into parts of about equal traffic, with its start and end."""
        total = self._progress.sum(axis=0)
        return np.interp(np.linspace(total[0], total[-1], parts + 1), total, self._hours)

    def made_before(self, marks: Floats) -> Integers:
        """For each flow, how many transfers precede each mark. Marks are sorted, and span the timeline."""
        made = np.zeros((len(FLOWS), len(marks)), np.int64)
        for number, (name, flow) in enumerate(FLOWS.items()):
            progress = np.interp(marks, self._hours, self._progress[number])
            share = (progress - progress[0]) / (progress[-1] - progress[0] or 1)
            if flow.due:
                made[number] = np.round(share * self._counts[number])
            else:
                rng = stream(self._seed, f"counts/{name}")
                made[number, 1:] = rng.multinomial(self._counts[number], np.diff(share)).cumsum()
        return made

    def between(self, rng: Stream, marks: Floats, made: Integers) -> pl.DataFrame:
        """The time, payer, payee and amount of the transfers between these marks, in order of time."""
        return self._draw(rng, marks, made, stride=1, whose=lambda person: person)

    def panel(self, rng: Stream, payments: int) -> pl.DataFrame:
        """About so many transfers like those of a few of the people, over the whole timeline."""
        stride = max(min(sum(self._counts) // payments, self.population.people // _FEWEST_PEOPLE), 1)
        made = np.array([[0, count // max(sum(self._counts) // payments, 1)] for count in self._counts])
        first, people = rng.integers(stride), self.population.people
        marks = self._hours[[0, -1]]
        return self._draw(
            rng, marks, made, stride, lambda person: (person // stride * stride + first) % people
        )

    def _draw(
        self, rng: Stream, marks: Floats, made: Integers, stride: int, whose: Callable[[Integers], Integers]
    ) -> pl.DataFrame:
        hours = slice(int(marks[0] // HOUR), int(marks[-1] // HOUR) + 2)
        columns = []
        for number, flow in enumerate(FLOWS.values()):
            progress, counts = self._progress[number, hours], np.diff(made[number])
            reached = np.interp(marks, self._hours[hours], progress)
            drawn = reached[:-1].repeat(counts) + np.diff(reached).repeat(counts) * rng.random(counts.sum())
            time = np.interp(np.sort(drawn), progress, self._hours[hours])
            time = time.clip(marks[:-1].repeat(counts), np.nextafter(marks[1:], 0).repeat(counts))
            turn = np.arange(made[number, 0], made[number, -1]) * stride
            columns.append(
                (time, *flow.pay(self.population, rng, whose(self._people(rng, number, flow, turn))))
            )
        time, payer, payee, amount = map(np.concatenate, zip(*columns, strict=True))
        order = np.argsort(time, kind="stable")
        table = {"time": time, "payer": payer, "payee": payee, "amount": amount.round(2).clip(0.01)}
        return pl.DataFrame({name: values.take(order) for name, values in table.items()})

    def _people(self, rng: Stream, number: int, flow: Flow, turn: Integers) -> Integers:
        people = self.population.people
        if flow.due:
            turn = turn + round(float(self._progress[number, 0]) * people)
            members = round(flow.monthly * people)
            return (turn % members + number * people * 3 // 8) % people
        # The busiest people pay nine times as often as the quietest.
        chance = rng.random(len(turn))
        return np.asarray(people * chance * (0.2 + 0.8 * chance), np.int64)


def _progress(flow: Flow, settings: TransferSettings) -> Floats:
    """At each hour of the timeline, the flow's transfers for each person since its first month began."""
    before = settings.start.day - 1
    days = np.datetime64(settings.start, "D") + np.arange(-before, settings.days)
    if flow.due:
        weights = np.array([flow.due.get(day, 0) for day in range(1, 32)]) / sum(flow.due.values())
        daily = weights[(days - days.astype("datetime64[M]")).astype(np.int64)]
    else:
        daily = np.where(np.is_busday(days), 1, flow.weekend) * 7 / (5 + 2 * flow.weekend) / _MONTH_DAYS
    hourly = np.outer(daily, flow.hours) * flow.monthly / sum(flow.hours)
    return np.concatenate([[0.0], hourly.cumsum()])[24 * before :]
