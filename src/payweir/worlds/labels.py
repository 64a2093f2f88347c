"""Which frauds get reported, and when."""

import numpy as np
import polars as pl

from payweir.worlds.chance import Floats, stream
from payweir.worlds.clock import DAY, seconds, timestamps
from payweir.worlds.settings import Settings

LABEL = pl.col("label_time").is_not_null().cast(pl.Int8).alias("label")


def report_times(attacks: pl.DataFrame, settings: Settings, *, slowness: Floats | float = 1) -> pl.Series:
    """When each fraudulent payment is reported; null for those of an event that nobody notices.

    `slowness` multiplies each payment's wait.
    """
    rng = stream(settings.seed, "labels")
    event = attacks["event"].to_numpy()
    events = event.max(initial=0) + 1
    noticed = (rng.random(events) < settings.detection_probability)[event]
    days = rng.uniform(*settings.label_delay_days, events)[event]
    days += rng.uniform(0, settings.label_jitter_days, len(event))
    reported = timestamps(seconds(attacks["time"]) + np.floor(days * slowness * DAY))
    return pl.select(label_time=pl.when(pl.Series(noticed)).then(reported)).to_series()


def label_times(frauds: pl.DataFrame, first_id: int, count: int) -> pl.Series:
    """The `label_time` column of `count` rows from `first_id`, given the frauds in order of id."""
    first, after = frauds["id"].search_sorted(pl.Series([first_id, first_id + count]))
    theirs = frauds[first:after]
    empty = pl.repeat(None, count, dtype=frauds.schema["label_time"], eager=True).alias("label_time")
    return empty.scatter(theirs["id"] - first_id, theirs["label_time"])
