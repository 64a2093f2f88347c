"""Drawing a number of whole attacks. One that is cut short would look harder to catch than it is."""

import logging
import math
from collections.abc import Sequence

import polars as pl

from payweir import progress
from payweir.detector.drill.ground import Ground
from payweir.errors import InputError
from payweir.worlds import Phase, draw_attacks, scenario_named
from payweir.worlds.names import invented
from payweir.worlds.newcomers import Newcomers

log = logging.getLogger(__name__)

_SPARE = 1.3
_APART_FROM_TRAINING = 2**32  # whose seed would draw the very attacks that the detector learned from
_INVENTED = " of attack "


def cast(ground: Ground, tactics: Sequence[str], each: int) -> tuple[pl.DataFrame, list[str]]:
    """The payments of all attacks, each with an `event` of its own; and the tactics that have no room."""
    drawn, not_played = [], []
    with progress.task("Drawing attacks", len(tactics)) as advance:
        for number, tactic in enumerate(tactics):
            try:
                attacks = _attacks(ground, tactic, each)
                drawn.append(attacks.with_columns(pl.col("event") + number * each))
            except InputError as error:
                log.info(error)
                not_played.append(tactic)
            advance(1)
    if not drawn:
        raise InputError("No attack fits into these payments. Give a file that covers more days.")
    attacks = pl.concat(drawn)
    return attacks.with_columns(_made_its_own(attacks[key]) for key in ground.keys), not_played


def _made_its_own(column: pl.Series) -> pl.Expr:
    """A gang's device that turned up in a hundred attacks would give them all away, so each gets its own."""
    name = pl.col(column.name).cast(pl.String)
    return (
        pl.when(name.str.ends_with(_INVENTED))
        .then(name + pl.col("event").cast(pl.String))
        .otherwise(name)
        .cast(column.dtype)
    )


def _attacks(ground: Ground, tactic: str, wanted: int) -> pl.DataFrame:
    start, end = (moment.timestamp() for moment in ground.period)
    payments = _SPARE * (wanted + 2) * scenario_named(tactic).rows_per_event
    while True:
        drawn = draw_attacks(
            ground.traffic,
            math.ceil(payments),
            seed=_APART_FROM_TRAINING + ground.seed,
            phases=[Phase(0, {tactic: 1})],
            period=(start, end),
            newcomers=Newcomers(lambda kind, serials: invented(kind, serials) + _INVENTED),
            wide=True,
            whole=True,
        )
        # The last attack ends where the budget of payments does, so there must be one to spare.
        if drawn["event"].n_unique() > wanted:
            return drawn.filter(pl.col("event") < wanted)
        payments *= 2
