"""Money is moved so as to hide where it came from."""

import numpy as np
import polars as pl

from payweir.worlds.chance import log_uniform, turns
from payweir.worlds.clock import DAY, HOUR, MINUTE
from payweir.worlds.scenarios.scenario import Scenario
from payweir.worlds.stage import Stage

_LIMITS_IN_DOLLARS = (250, 500, 1_000, 2_000, 3_000, 5_000, 10_000)


class Structuring(Scenario):
    """A large sum goes to a few accounts in many parts, each just under a round limit."""

    rows_per_event = 9

    def play(self, stage: Stage, events: int) -> pl.DataFrame:
        rng = stage.rng
        event = stage.repeat(events, 4, 14)
        count = len(event)
        payers = stage.victims(events)[event]
        start = stage.starts(events, lasting=6 * DAY, margin=0)
        time = stage.burst(event, start, log_uniform(rng, HOUR, 6 * DAY, events))
        owners = stage.repeat(events, 1, 3)
        opened = start[owners] - log_uniform(rng, DAY, 1000 * DAY, len(owners))
        payees = stage.new_accounts(opened, role="mule")[stage.pick(event, owners)]
        limit = rng.choice(_LIMITS_IN_DOLLARS, events)[event] * payers.unit
        shortfall = rng.uniform(0.001, rng.uniform(0.01, 0.15, events)[event], count)
        return stage.transfers(event, time, payers, payees, limit * (1 - shortfall))


class FanOut(Scenario):
    """One account scatters money over many others in a short time."""

    rows_per_event = 12

    def play(self, stage: Stage, events: int) -> pl.DataFrame:
        rng = stage.rng
        event = stage.repeat(events, 5, 20)
        count = len(event)
        payers = stage.victims(events)[event]
        start = stage.starts(events, lasting=2 * DAY, margin=0)
        time = stage.burst(event, start, log_uniform(rng, 10 * MINUTE, 2 * DAY, events))
        spread = rng.uniform(0, 0.5, events)[event]
        amount = payers.usual * log_uniform(rng, 2, 30, events)[event] * rng.lognormal(0, spread)
        return stage.transfers(event, time, payers, stage.victims(count, apart=event), amount)


class Cycle(Scenario):
    """A sum goes round a few established accounts, once or more, and each keeps a little."""

    rows_per_event = 9
    ring = True

    def play(self, stage: Stage, events: int) -> pl.DataFrame:
        rng = stage.rng
        members = stage.repeat(events, 3, 6)
        accounts, size = stage.victims(len(members), apart=members), np.bincount(members)
        event = np.repeat(np.arange(events), size * rng.integers(1, 4, events))
        hop, first = turns(event), np.searchsorted(members, event)
        payers, payees = (
            accounts[first + np.mod(hop + step, size[event], dtype=np.int64)] for step in (0, 1)
        )
        start = stage.starts(events, lasting=5 * DAY, margin=0)
        time = stage.burst(event, start, log_uniform(rng, HOUR, 5 * DAY, events))
        dollars = log_uniform(rng, 200, 5000, events)[event] * rng.uniform(0.95, 1, events)[event] ** hop
        return stage.transfers(event, time, payers, payees, dollars * payers.unit)
