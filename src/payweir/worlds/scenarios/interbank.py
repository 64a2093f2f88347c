"""The three attacks of the high-value payments paper.

Their stakes are measured in the traffic's own spread of amounts, and they keep its hours.
"""

import numpy as np
import polars as pl

from payweir.worlds.chance import Floats, Integers, log_uniform
from payweir.worlds.clock import DAY, HOUR, MINUTE, seconds, timestamps
from payweir.worlds.money import rounded
from payweir.worlds.payers import Payers
from payweir.worlds.scenarios.scenario import Scenario
from payweir.worlds.stage import Stage

_LEAST_SPREAD = 0.5
# Following every single payment would put attacks suspiciously close to honest ones.
_RHYTHM_STRIDE = 16


class MessageInjection(Scenario):
    """Forged messages join a sender's own: a run of large payments to a few accounts."""

    rows_per_event = 7

    def play(self, stage: Stage, events: int) -> pl.DataFrame:
        rng = stage.rng
        event = stage.repeat(events, 2, 12)
        victims = stage.victims(events)[event]
        start = stage.starts(events, lasting=12 * HOUR, margin=0)
        time = stage.burst(event, start, log_uniform(rng, 2 * MINUTE, 6 * HOUR, events))
        excess = rng.normal(rng.uniform(1, 3, events)[event], rng.uniform(0.05, 0.4, events)[event])
        amount = victims.usual * _spread(stage) ** excess
        return _in_rhythm(stage, _pay_away(stage, event, time, victims, amount, most_payees=4))


class CredentialTransfer(Scenario):
    """With an operator's stolen credentials, a thief sends a few round sums and fills in few details."""

    rows_per_event = 4

    def play(self, stage: Stage, events: int) -> pl.DataFrame:
        rng = stage.rng
        event = stage.repeat(events, 1, 7)
        victims = stage.victims(events)[event]
        start = stage.starts(events, lasting=DAY, margin=0)
        time = stage.burst(event, start, log_uniform(rng, 5 * MINUTE, 12 * HOUR, events))
        amount = victims.usual * _spread(stage) ** rng.normal(rng.uniform(0.3, 2.7, events)[event], 0.3)
        amount = rounded(amount, 10 ** np.floor(np.log10(amount)))
        device = stage.shared_devices(event, most=1)
        rows = _pay_away(stage, event, time, victims, amount, most_payees=2, device=device)
        if "completeness" in rows.columns:
            care = rng.uniform(0.2, 0.8, events)[event] * rng.uniform(0.8, 1.2, len(event))
            # Rounded up to a value that occurs, so that its precision says nothing.
            seen = stage.traffic.sample["completeness"].drop_nulls().unique().sort()
            if len(seen):
                nearest = seen.search_sorted(rows["completeness"].fill_null(1) * care)
                filled = seen[nearest.clip(upper_bound=len(seen) - 1)]
                rows = rows.with_columns(pl.when(pl.col("completeness").is_not_null()).then(filled))
        return _in_rhythm(stage, rows)


class CoordinatedRing(Scenario):
    """A few quiet accounts pay one another in turn, lap after lap, within one band of amounts."""

    rows_per_event = 25
    ring = True

    def play(self, stage: Stage, events: int) -> pl.DataFrame:
        rng = stage.rng
        ring = stage.repeat(events, 3, 7)
        pairs = stage.victims(2 * len(ring), apart=ring.repeat(2))
        quieter = np.diff(pairs.span).reshape(-1, 2).argmin(axis=1)
        members = pairs[2 * np.arange(len(ring)) + quieter]
        size = np.bincount(ring)
        founder = np.cumsum(size) - size
        event = np.arange(events).repeat(size * log_uniform(rng, 2, 13, events).astype(np.int64))
        turn = np.arange(len(event))
        payers = members[founder[event] + turn % size[event]]
        payees = members[founder[event] + (turn + 1) % size[event]]

        longest = min(3 * DAY, max(stage.end - stage.start, 2 * HOUR))
        start = stage.starts(events, lasting=longest, margin=0)
        time = stage.burst(event, start, log_uniform(rng, HOUR, longest, events))
        band = (members.usual / members.unit)[founder] * _spread(stage) ** rng.uniform(0, 2, events)
        amount = band[event] * rng.lognormal(0, rng.uniform(0.01, 0.6, events)[event]) * payers.unit
        return _in_rhythm(stage, stage.transfers(event, time, payers, payees, amount))


def _spread(stage: Stage) -> float:
    """The factor by which an amount one standard deviation above the typical one exceeds it."""
    return float(np.exp(max(stage.traffic.sample["excess"].to_numpy().std() / 1000, _LEAST_SPREAD)))


def _pay_away(
    stage: Stage,
    event: Integers,
    time: Floats,
    victims: Payers,
    amount: Floats,
    *,
    most_payees: int,
    device: pl.Series | None = None,
) -> pl.DataFrame:
    """Transfers to each event's beneficiaries: accounts made for it, or else established ones."""
    rng, events = stage.rng, int(event[-1]) + 1
    owners = stage.repeat(events, 1, most_payees)
    payee = stage.pick(event, owners)
    opened = stage.start - log_uniform(rng, DAY, 1000 * DAY, len(owners))
    options = (stage.new_accounts(opened, role="mule"), stage.victims(len(owners), apart=owners))
    to_new, to_old = (
        stage.transfers(event, time, victims, payees[payee], amount, device=device) for payees in options
    )
    is_new = pl.Series((rng.random(events) < 0.5)[event]) | (to_old["payer"] == to_old["payee"])
    return pl.concat([to_new.filter(is_new), to_old.filter(~is_new)])


def _in_rhythm(stage: Stage, rows: pl.DataFrame) -> pl.DataFrame:
    """Stretch the stage's time, so that these payments are as rare at each hour as honest ones are."""
    honest = np.sort(seconds(stage.traffic.sample["time"]))[::_RHYTHM_STRIDE]
    knots = np.concatenate(
        [[stage.start], honest[(honest >= stage.start) & (honest < stage.end)], [stage.end]]
    )
    time = seconds(rows["time"])
    moved = np.interp(time, np.linspace(stage.start, stage.end, len(knots)), knots)
    moved = np.where((time >= stage.start) & (time < stage.end), moved, time)
    return rows.with_columns(time=stage.traffic.as_coarse(timestamps(moved), "time"))
