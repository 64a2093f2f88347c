"""The attacks of the transfers world, played against small panels of its people."""

import math

import numpy as np
import polars as pl

from payweir import progress
from payweir.worlds.attacks import draw_attacks
from payweir.worlds.chance import apportion, stream
from payweir.worlds.clock import timestamps
from payweir.worlds.drift import Phase
from payweir.worlds.newcomers import Newcomers
from payweir.worlds.traffic import Traffic
from payweir.worlds.transfers.honest import HonestTransfers
from payweir.worlds.transfers.settings import TransferSettings

_MIX = {
    "scam": 2,
    "invoice_redirection": 1,
    "mule_network": 3,
    "structuring": 1.5,
    "fan_out": 1.5,
    "cycle": 1,
}
_PANEL_PAYMENTS, _FRAUDS_PER_PANEL, _PAYMENTS_PER_PANEL = 100_000, 1_000, 1_000_000


def draw_fraud(
    settings: TransferSettings, honest: HonestTransfers, count: int, newcomers: Newcomers
) -> pl.DataFrame:
    """Exactly `count` payments in order of time, with customers' numbers as payers and payees."""
    panels = max(min(math.ceil(count / _FRAUDS_PER_PANEL), settings.payments // _PAYMENTS_PER_PANEL), 1)
    batches, events = [], 0
    with progress.task("Drawing attacks", count) as advance:
        for number, budget in enumerate(apportion(count, [1] * panels)):
            rng = stream(settings.seed, f"panels/{number}")
            panel = honest.panel(rng, _PANEL_PAYMENTS)
            time = timestamps(settings.period[0] + panel["time"].to_numpy().astype(np.int64))
            attacks = draw_attacks(
                Traffic(panel.with_columns(time=time)),
                budget,
                seed=int(rng.integers(2**62)),
                phases=[Phase(0, _MIX)],
                period=settings.period,
                newcomers=newcomers,
            )
            batches.append(attacks.with_columns(pl.col("event") + events))
            events += attacks["event"].n_unique()
            advance(budget)
    return pl.concat(batches).sort("time", maintain_order=True)
