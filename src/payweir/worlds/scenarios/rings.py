"""Several accounts work together, and show it by what they share."""

import numpy as np
import polars as pl

from payweir.worlds.clock import DAY, HOUR, MINUTE
from payweir.worlds.scenarios.scenario import RESALE, Scenario
from payweir.worlds.stage import Stage


class MuleNetwork(Scenario):
    """Victims each send money to a new account, which passes most of it on to one collector."""

    rows_per_event = 17
    ring = True

    def play(self, stage: Stage, events: int) -> pl.DataFrame:
        rng = stage.rng
        start = stage.starts(events, lasting=3 * DAY, margin=3 * DAY)
        event = stage.repeat(events, 5, 12)
        count = len(event)
        victims = stage.victims(count, apart=event)
        mules = stage.new_accounts(start[event] - rng.uniform(DAY, 45 * DAY, count), role="mule")
        age = 60 * DAY if stage.paper else rng.uniform(20 * DAY, 365 * DAY, events)
        collectors = stage.new_accounts(start - age, role="collector")[event]

        sent_at = start[event] + rng.uniform(0, 2 * DAY, count)
        dollars = rng.uniform(300, 3000, count)
        sent = stage.transfers(event, sent_at, victims, mules, dollars * victims.unit)
        passed_at = sent_at + rng.uniform(10 * MINUTE, 6 * HOUR, count)
        amount = dollars * rng.uniform(0.90, 0.98, count) * mules.unit
        device = stage.shared_devices(event, most=3)
        return pl.concat([sent, stage.transfers(event, passed_at, mules, collectors, amount, device=device)])


class MerchantCollusion(Scenario):
    """A new shop charges many cards, mostly round amounts, within five days."""

    rows_per_event = 25
    ring = True

    def play(self, stage: Stage, events: int) -> pl.DataFrame:
        rng = stage.rng
        start = stage.starts(events, lasting=5 * DAY, margin=5 * DAY)
        trades = ("electronics", "online_marketplace", "digital_goods")
        models = stage.traffic.shops.draw_each(rng, trades, rng.integers(len(trades), size=events))
        shops = stage.new_shops(start - rng.uniform(0, 7 * DAY, events), like=models)
        online = rng.random(events) < shops["online_share"].to_numpy()

        cards = stage.repeat(events, 5, 20)
        card = stage.repeat(len(cards), 1, 3)
        event, count = cards[card], len(card)
        victims = stage.victims(len(cards), apart=cards)[card]
        time = start[event] + rng.uniform(0, 5 * DAY, count)
        is_round = rng.random(count) < 0.8
        dollars = np.where(is_round, rng.choice([100, 200, 250, 500], count), rng.uniform(50, 600, count))
        return stage.purchases(
            event, time, victims, shops[event], dollars * victims.unit, online=online[event], from_home=True
        )


class SyntheticIdentity(Scenario):
    """Invented customers open accounts on a shared device, and buy goods for resale."""

    rows_per_event = 36
    ring = True

    def play(self, stage: Stage, events: int) -> pl.DataFrame:
        rng = stage.rng
        start = stage.starts(events, lasting=9 * DAY, margin=7 * DAY)
        members = stage.repeat(events, 3, 8)
        opened = start[members] - rng.uniform(0, 5 * DAY, len(members))
        member = stage.repeat(len(members), 3, 10)
        event, count = members[member], len(member)
        payers = stage.new_accounts(opened, role="synthetic")[member]
        device = stage.shared_devices(members, most=2)[member]
        time = payers.at_usual_hour(rng, start[event] + rng.uniform(DAY, 8 * DAY, count))
        shops = stage.traffic.shops.draw(rng, count, RESALE)
        amount = payers.usual * shops["dearness"].to_numpy() * rng.lognormal(0.8, 0.5, count)
        return stage.purchases(event, time, payers, shops, amount, device=device, from_home=True)
