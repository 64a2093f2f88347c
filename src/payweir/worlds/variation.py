"""The same attacks, played for other stakes and at another pace."""

import numpy as np
import polars as pl

from payweir.worlds.chance import Floats
from payweir.worlds.stage import Stage

_STAKES_SPREAD, _PACE_SPREAD = 0.45, 0.9
_KEEP_THEIR_HOURS = 0.5


def restyled(attacks: pl.DataFrame, *, stakes: Floats | float, duration: Floats | float) -> pl.DataFrame:
    """Multiply each payment's amount by `stakes`, and its time since its event began by `duration`."""
    began = pl.col("time").min().over("event")
    return attacks.with_columns(
        amount=pl.col("amount") * pl.lit(stakes), time=began + (pl.col("time") - began) * pl.lit(duration)
    )


def varied(rows: pl.DataFrame, stage: Stage) -> pl.DataFrame:
    """Give each event stakes and a pace of its own, so that a model learns the tactic and not its parameters."""
    rng, event = stage.rng, rows["event"].to_numpy()
    events = int(event.max(initial=0)) + 1
    duration = np.where(rng.random(events) < _KEEP_THEIR_HOURS, 1, rng.lognormal(0, _PACE_SPREAD, events))
    rows = restyled(rows, stakes=rng.lognormal(0, _STAKES_SPREAD, events)[event], duration=duration[event])
    return rows.with_columns(stage.traffic.as_coarse(rows["time"], "time"))
