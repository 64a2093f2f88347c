"""Put new payments among those of a table, so that their places say nothing."""

import numpy as np
import polars as pl

from payweir.worlds.attacks import closures
from payweir.worlds.chance import Integers, Stream
from payweir.worlds.traffic import Traffic

_SLICE_ROWS = 2**18


def silenced(traffic: Traffic, attacks: pl.DataFrame) -> Integers:
    """The numbers of the traffic's rows that never happen, because an attack had closed the account."""
    closed = closures(attacks)
    rows = traffic.rows_of(closed["payer"])
    theirs = traffic.payments.select("payer", "time")[rows].join(closed, on="payer", maintain_order="left")
    return rows[(theirs["time"] > theirs["closed"]).to_numpy()]


def interleave(
    payments: pl.DataFrame, added: pl.DataFrame, *, dropped: Integers, rng: Stream
) -> tuple[pl.DataFrame, Integers]:
    """Merge `added` into `payments`, which is sorted by time, leaving out its `dropped` rows.

    Among payments with one timestamp, an added one takes a random place. Returns the merged table and
    the row number of each added payment in it.
    """
    times, new_times = (frame["time"].to_physical().to_numpy() for frame in (payments, added))
    slots = rng.integers(np.searchsorted(times, new_times), np.searchsorted(times, new_times, "right") + 1)
    order = np.lexsort((rng.random(added.height), new_times, slots))
    slots, added = slots[order], added.select(payments.columns)[order]

    rows = np.insert(np.arange(payments.height), slots, payments.height + np.arange(added.height))
    rows = np.delete(rows, dropped + np.searchsorted(slots, dropped, "right"))
    places = np.empty(added.height, np.int64)
    places[order] = np.flatnonzero(rows >= payments.height)
    return pl.concat([payments, added], rechunk=False)[rows], places
