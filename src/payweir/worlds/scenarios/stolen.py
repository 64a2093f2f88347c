"""Someone else pays with the victim's card or account."""

import numpy as np
import polars as pl

from payweir.worlds.chance import log_uniform
from payweir.worlds.clock import DAY, HOUR, MINUTE, seconds
from payweir.worlds.scenarios.scenario import RESALE, Scenario
from payweir.worlds.stage import Stage

_CANDIDATES = 10


class CardTesting(Scenario):
    """A burst of tiny online payments proves a stolen card; half the time, a few large ones follow."""

    rows_per_event = 11

    def play(self, stage: Stage, events: int) -> pl.DataFrame:
        rng, shops = stage.rng, stage.traffic.shops
        victims = stage.victims(events)
        device = stage.gang_devices(events, gang="card_testing", size=40)
        start = stage.starts(events, lasting=DAY, margin=HOUR)

        event = stage.repeat(events, 5, 15)
        time = stage.burst(event, start, 10 * MINUTE)
        tried = shops.draw(rng, len(event), ("digital_goods", "online_marketplace"), evenly=True)
        amount = rng.uniform(0.5, 3, len(event)) * victims.unit[event]
        tests = stage.purchases(event, time, victims[event], tried, amount, device=device[event])

        proven = time[np.cumsum(np.bincount(event)) - 1]
        event = stage.repeat(events, 1, 3)
        event = event[(rng.random(events) < 0.5)[event]]
        time = stage.burst(event, proven, 12 * HOUR)
        sellers = shops.draw(rng, len(event), RESALE)
        if stage.paper:
            sellers = sellers.with_columns(shops.draw(rng, len(event), RESALE, evenly=True)["category"])
        amount = victims.usual[event] * rng.lognormal(1.4, 0.5, len(event))
        cash_outs = stage.purchases(event, time, victims[event], sellers, amount, device=device[event])
        return pl.concat([tests, cash_outs])


class AccountTakeover(Scenario):
    """A few large online purchases from a strange device, mostly at night and from abroad."""

    rows_per_event = 4

    def play(self, stage: Stage, events: int) -> pl.DataFrame:
        rng, traffic = stage.rng, stage.traffic
        event = stage.repeat(events, 2, 6)
        count = len(event)
        victims = stage.victims(events)[event]
        device = stage.gang_devices(events, gang="account_takeover", size=60)[event]
        day = stage.burst(event, stage.starts(events, lasting=6 * DAY, margin=2 * DAY), 2 * DAY) // DAY
        time = day * DAY + rng.uniform(0, np.where(rng.random(count) < 0.6, 5 * HOUR, DAY))

        # Each row adds a category to its event's shopping list, and buys from the whole list.
        categories = (*RESALE, "travel")
        listed = np.zeros((events, len(categories)))
        listed[event, rng.integers(len(categories), size=count)] = 1
        appeal = listed[event] * traffic.shops.popularity(categories)
        choices = (appeal / rng.exponential(size=appeal.shape)).argmax(axis=1)
        shops = traffic.shops.draw_each(rng, categories, choices)

        amount = victims.usual * np.exp(rng.uniform(1.1, 2.2, count))
        rows = stage.purchases(event, time, victims, shops, amount, device=device, from_home=True)
        hideout = traffic.abroad[rng.integers(len(traffic.abroad), size=events)[event]]
        is_abroad = pl.Series((rng.random(events) < 0.7)[event])
        return rows.with_columns(country=hideout.zip_with(is_abroad, rows["country"]))


class VelocityAbuse(Scenario):
    """Many middling purchases of gift cards or digital goods, at a few shops, within an hour or two."""

    rows_per_event = 16

    def play(self, stage: Stage, events: int) -> pl.DataFrame:
        rng = stage.rng
        event = stage.repeat(events, 8, 25)
        victims = stage.victims(events)[event]
        start = stage.starts(events, lasting=4 * HOUR, margin=3 * HOUR)
        time = stage.burst(event, start, rng.uniform(HOUR, 2 * HOUR, events))
        visits = stage.repeat(events, 1, 3)
        choices = rng.integers(2, size=events)[visits]
        shops = stage.traffic.shops.draw_each(rng, ("gift_cards", "digital_goods"), choices)
        shops = shops[stage.pick(event, visits)]
        online = (rng.random(events) < 0.6)[event]
        if not stage.paper:
            # A payment in person where no honest one ever is would give itself away.
            online |= shops["online_share"].to_numpy() == 1
        amount = rng.uniform(20, 150, len(event)) * victims.unit
        device = stage.gang_devices(events, gang="velocity_abuse", size=40)[event]
        return stage.purchases(
            event, time, victims, shops, amount, online=online, device=device, from_home=True
        )


class DormantAccount(Scenario):
    """An account that has been silent wakes on a strange device, and is emptied."""

    rows_per_event = 5

    def play(self, stage: Stage, events: int) -> pl.DataFrame:
        rng = stage.rng
        start = stage.starts(events, lasting=3 * DAY, margin=0)
        candidates = stage.victims(events * _CANDIDATES)
        silence = candidates.silence_at(start.repeat(_CANDIDATES)).reshape(events, _CANDIDATES)
        event = stage.repeat(events, 2, 8)
        count = len(event)
        victims = candidates[np.arange(events) * _CANDIDATES + silence.argmax(axis=1)][event]
        time = stage.burst(event, start, log_uniform(rng, 30 * MINUTE, 3 * DAY, events))
        amount = victims.usual * log_uniform(rng, 3, 20, events)[event] * rng.lognormal(0, 0.4, count)
        device = stage.newcomers.ids("device", events)[event]
        shops = stage.traffic.shops.draw(rng, count, RESALE)
        return stage.purchases(event, time, victims, shops, amount, device=device)


class CompromisedTerminal(Scenario):
    """A shop's terminal copies the cards of a run of customers. The copies then pay in person, elsewhere."""

    rows_per_event = 20
    ring = True

    def play(self, stage: Stage, events: int) -> pl.DataFrame:
        rng = stage.rng
        cards = stage.repeat(events, 3, 8)
        start = stage.starts(events, lasting=0, margin=0)
        copied = stage.traffic.customers_from(start, cards)
        card = stage.repeat(len(cards), 1, 6)
        event, count = cards[card], len(card)
        skimmed = np.maximum(seconds(copied.rows["time"]), start[cards])
        first_use = skimmed + log_uniform(rng, HOUR, 3 * DAY, len(cards))
        time = stage.burst(card, first_use, log_uniform(rng, 2 * HOUR, 10 * DAY, events)[cards])
        victims = copied[card]
        amount = victims.usual * log_uniform(rng, 3, 12, events)[event] * rng.lognormal(0, 0.4, count)
        shops = stage.traffic.shops.draw(rng, count, ())
        return stage.purchases(event, time, victims, shops, amount, online=False)
