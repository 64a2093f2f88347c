"""The victim makes the payment, on their own device, and is lied to about who gets it."""

import polars as pl

from payweir.worlds.chance import log_uniform, turns
from payweir.worlds.clock import DAY, MINUTE
from payweir.worlds.scenarios.scenario import Scenario
from payweir.worlds.stage import Stage


class Scam(Scenario):
    """A customer is talked into paying a stranger far more than usual, and often again, for more each time."""

    rows_per_event = 2.5

    def play(self, stage: Stage, events: int) -> pl.DataFrame:
        rng = stage.rng
        event = stage.repeat(events, 1, 4)
        victims = stage.victims(events)
        start = victims.at_usual_hour(rng, stage.starts(events, lasting=5 * DAY, margin=0))
        time = stage.burst(event, start, log_uniform(rng, 20 * MINUTE, 5 * DAY, events))
        scammers = stage.new_accounts(start - log_uniform(rng, DAY, 365 * DAY, events), role="mule")
        first = victims.usual * log_uniform(rng, 4, 60, events)
        amount = first[event] * rng.uniform(1, 1.8, events)[event] ** turns(event)
        return stage.transfers(event, time, victims[event], scammers[event], amount)


class InvoiceRedirection(Scenario):
    """Some payers are told that a supplier's account has changed, and send a large, ordinary bill to the new one."""

    rows_per_event = 3

    def play(self, stage: Stage, events: int) -> pl.DataFrame:
        rng = stage.rng
        start = stage.starts(events, lasting=7 * DAY, margin=0)
        accounts = stage.new_accounts(start - log_uniform(rng, DAY, 90 * DAY, events), role="mule")
        fooled = stage.repeat(events, 1, 3)
        bill = stage.repeat(len(fooled), 1, 2)
        event, count = fooled[bill], len(bill)
        victims = stage.victims(len(fooled), apart=fooled, paid=stage.traffic.is_large)[bill]
        time = victims.at_usual_hour(rng, start[event] + rng.uniform(0, 7 * DAY, count))
        amount = victims.rows["amount"].to_numpy() * rng.lognormal(0.2, 0.3, count)
        return stage.transfers(event, time, victims, accounts[event], amount)
