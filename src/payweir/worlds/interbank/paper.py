"""The paper's own generator, leaks and all: independent payments, some of which fraud overwrites."""

import numpy as np
import polars as pl

from payweir.worlds.chance import Integers, stream, weighted
from payweir.worlds.clock import HOUR, timestamps
from payweir.worlds.interbank import vocabulary
from payweir.worlds.interbank.network import BANKS, Network
from payweir.worlds.interbank.settings import InterbankSettings
from payweir.worlds.interbank.vocabulary import CURRENCY, CURRENCY_SHARE, OPERATING_DAY
from payweir.worlds.words import words

_ROUND_SUMS = (1e6, 5e6, 1e7, 5e7)
_RING_SIZE, _LATE_BANKS = 5, 15


def draw_paper_form(settings: InterbankSettings, network: Network) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Compact payments, and the id, scenario and event of the frauds among them.

    An injected payment keeps its row when its time changes, so the rows are not quite in order of time.
    """
    rng, size = stream(settings.seed, "paper"), settings.size
    time = vocabulary.times(rng, rng.multinomial(size, np.ones(settings.days) / settings.days))
    sender = network.draw(rng, size)
    receiver = network.draw_others(rng, sender)
    amount, completeness = vocabulary.amounts(rng, size), vocabulary.completeness(rng, size)
    mean = np.bincount(sender, amount) / np.bincount(sender).clip(1)

    chosen = rng.choice(size, round(settings.fraud_rate * size), replace=False)
    counts = [len(chosen) * percent // 100 for percent in (40, 35)]
    injected, stolen, circling = np.split(chosen, np.cumsum(counts))
    amount[injected] = (mean[sender[injected]] * rng.uniform(3, 15, len(injected))).round(2)
    time[injected] = time[injected] // OPERATING_DAY * OPERATING_DAY + rng.uniform(0, HOUR, len(injected))
    amount[stolen] = rng.choice(_ROUND_SUMS, len(stolen))
    completeness[stolen] = rng.uniform(0.2, 0.5, len(stolen)).round(3)
    ring = BANKS - 1 - rng.choice(_LATE_BANKS, _RING_SIZE, replace=False)
    sender[circling], receiver[circling] = (np.resize(np.roll(ring, -hop), len(circling)) for hop in (0, 1))
    amount[circling] = rng.uniform(5e5, 5e6, len(circling)).round(2)

    payments = vocabulary.kinds(rng, size).with_columns(
        time=timestamps(time),
        payer=pl.Series(sender, dtype=pl.UInt32),
        payee=pl.Series(receiver, dtype=pl.UInt32),
        amount=amount,
        currency=words(CURRENCY, weighted(rng, CURRENCY_SHARE, size)),
        completeness=completeness,
    )
    return payments, _frauds(chosen, counts)


def _frauds(chosen: Integers, counts: list[int]) -> pl.DataFrame:
    """The ring is one event, and every other fraud an event of its own."""
    names = pl.Series(["message_injection", "credential_transfer", "coordinated_ring"])
    place = np.arange(len(chosen))
    scenario = names[np.searchsorted(np.cumsum(counts), place, side="right")]
    return pl.DataFrame({"id": chosen, "scenario": scenario, "event": place.clip(max=sum(counts))}).sort("id")
