"""Which frauds get reported, and when."""

import numpy as np
import polars as pl

from payweir.worlds.chance import stream
from payweir.worlds.clock import DAY, seconds, timestamps
from payweir.worlds.retail.settings import RetailSettings


def report_times(attacks: pl.DataFrame, settings: RetailSettings) -> pl.Series:
    """When each fraudulent payment is reported; null for those of an event that nobody notices."""
    rng = stream(settings.seed, "labels")
    event = attacks["event"].to_numpy()
    events = event.max(initial=0) + 1
    noticed = (rng.random(events) < settings.detection_probability)[event]
    days = rng.uniform(*settings.label_delay_days, events)[event]
    days += rng.uniform(0, settings.label_jitter_days, len(event))
    days[(attacks["scenario"] == "friendly_fraud").to_numpy()] *= settings.friendly_delay_factor
    reported = timestamps(seconds(attacks["time"]) + np.floor(days * DAY))
    return pl.select(label_time=pl.when(pl.Series(noticed)).then(reported)).to_series()
