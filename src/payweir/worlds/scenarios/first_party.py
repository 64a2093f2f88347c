"""The account's owner is the fraudster."""

import numpy as np
import polars as pl

from payweir.worlds.clock import DAY
from payweir.worlds.scenarios.scenario import RESALE, Scenario
from payweir.worlds.stage import Stage


class FriendlyFraud(Scenario):
    """A customer's own online purchase, disputed later. It is meant to be all but undetectable."""

    rows_per_event = 1.5
    detectable = False

    def play(self, stage: Stage, events: int) -> pl.DataFrame:
        rng = stage.rng
        event = stage.repeat(events, 1, 2)
        count = len(event)
        payers = stage.victims(events)[event]
        time = payers.at_usual_hour(rng, stage.starts(count, lasting=0, margin=0))
        shops = stage.traffic.shops.draw(rng, count, ("online_marketplace", "electronics", "digital_goods"))
        amount = payers.usual * shops["dearness"].to_numpy() * rng.lognormal(0.4, 0.5, count)
        return stage.purchases(event, time, payers, shops, amount)


class BustOut(Scenario):
    """An established customer spends far above their habit for a few days, then vanishes."""

    rows_per_event = 16
    closes_account = True

    def play(self, stage: Stage, events: int) -> pl.DataFrame:
        rng = stage.rng
        event = stage.repeat(events, 8, 25)
        count = len(event)
        payers = stage.victims(events, apart=np.zeros(events, np.int64), older_than=7 * DAY)[event]
        start = stage.starts(events, lasting=4 * DAY, margin=3 * DAY)
        spree = rng.uniform(DAY, 3 * DAY, events)
        time = payers.at_usual_hour(rng, start[event] + rng.uniform(0, spree[event]))
        shops = stage.traffic.shops.draw(rng, count, (*RESALE, "retail"))
        amount = payers.usual * shops["dearness"].to_numpy() * rng.uniform(3, 10, count)
        online = rng.random(count) < shops["online_share"].to_numpy()
        return stage.purchases(event, time, payers, shops, amount, online=online, from_home=True)
