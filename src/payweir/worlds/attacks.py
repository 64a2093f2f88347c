"""Play scenarios against traffic until a budget of fraudulent payments is met exactly."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from payweir.errors import InputError
from payweir.worlds.chance import apportion, stream
from payweir.worlds.clock import DAY, timestamps
from payweir.worlds.disguise import conform, disguise
from payweir.worlds.drift import Phase, check_schedule
from payweir.worlds.newcomers import Newcomers
from payweir.worlds.scenarios import SCENARIOS, scenario_names
from payweir.worlds.stage import Stage
from payweir.worlds.traffic import Traffic, period_of
from payweir.worlds.variation import varied

_MOST_BATCHES = 8


def draw_attacks(
    traffic: Traffic,
    payments: int,
    *,
    seed: int = 0,
    phases: Sequence[Phase] | None = None,
    period: tuple[float, float] | None = None,
    newcomers: Newcomers | None = None,
    paper: bool = False,
    wide: bool = False,
    whole: bool = False,
) -> pl.DataFrame:
    """Exactly `payments` fraudulent payments, in the traffic's columns and `scenario` and `event`.

    Each phase gets a share of them equal to its share of the traffic; by default there is one, of every
    scenario. `period`, in seconds since 1970, is by default the traffic's own. `wide` varies each event's
    stakes, pace, shops and device beyond what its scenario draws. `whole` leaves out the events that cross an end
    of their phase, where they would be cut short.
    """
    phases = [Phase(0, dict.fromkeys(scenario_names(), 1.0))] if phases is None else phases
    check_schedule(phases)
    start, end = period or period_of(traffic.payments)
    bounds = [*(start + round(phase.start * (end - start)) for phase in phases), end]
    earlier = [(traffic.payments["time"] < bound).sum() for bound in timestamps(np.array(bounds))]
    budgets = apportion(payments, [after - before for before, after in pairwise(earlier)])
    newcomers = newcomers or Newcomers()

    schema = pl.Schema({**traffic.schema, "scenario": pl.String(), "event": pl.Int64()})
    attacks = pl.DataFrame(schema=schema)
    for number, (phase, budget) in enumerate(zip(phases, budgets, strict=True)):
        shares = apportion(budget, list(phase.weights.values()))
        for name, share in zip(phase.weights, shares, strict=True):
            if share:
                stage = Stage(
                    traffic=traffic,
                    rng=stream(seed, f"attacks/{number}/{name}"),
                    start=bounds[number],
                    end=bounds[number + 1],
                    newcomers=newcomers,
                    closed=closures(attacks)["payer"].cast(pl.String),
                    paper=paper,
                    wide=wide,
                )
                # The paper lets an event run on into the next phase.
                within = (start, end) if paper else (stage.start, stage.end)
                rows = _fill(name, stage, share, within=within, whole=whole)
                rows = rows.with_columns(pl.col("event").rle_id() + attacks["event"].n_unique())
                attacks = attacks.vstack(rows.select(conform(rows, schema)))
    return attacks.rechunk()


def closures(attacks: pl.DataFrame) -> pl.DataFrame:
    """The `payer` of each account that the attacks close, and when it is `closed`."""
    closing = [name for name, scenario in SCENARIOS.items() if scenario.closes_account]
    last = attacks.filter(pl.col("scenario").is_in(closing)).group_by("payer", maintain_order=True)
    return last.agg(closed=pl.max("time"))


def _fill(name: str, stage: Stage, budget: int, *, within: tuple[float, float], whole: bool) -> pl.DataFrame:
    """Play batches of events until there are `budget` rows; the last event loses its latest ones."""
    scenario = SCENARIOS[name]
    opening, closing = timestamps(np.array(within))
    on_stage = pl.col("time").is_between(opening, closing, closed="left")
    if whole:
        on_stage = on_stage.all().over("event")
    batches: list[pl.DataFrame] = []
    played = found = 0
    for _ in range(_MOST_BATCHES):
        rows_per_event = max(found, 1) / played if played else scenario.rows_per_event
        events = math.ceil(1.4 * (budget - found) / max(rows_per_event, 0.1)) + 4
        rows = scenario.play(stage, events)
        rows = disguise(varied(rows, stage) if stage.wide else rows, stage).filter(on_stage)
        batches.append(rows.with_columns(scenario=pl.lit(name), event=pl.col("event") + played))
        played, found = played + events, found + rows.height
        if found >= budget:
            return pl.concat(batches).sort("event", "time", maintain_order=True).head(budget)
        stage = replace(stage, closed=pl.concat([stage.closed, closures(batches[-1])["payer"]]))
    raise InputError(
        f"There is no room for {budget:,} payments of {name} in {(stage.end - stage.start) / DAY:.3g} "
        "day(s). Allow more days, or leave that scenario out."
    )
