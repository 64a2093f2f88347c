"""Build the retail world: honest payments first, then attacks laid over them, then labels."""

from dataclasses import asdict

import numpy as np
import polars as pl

from payweir.worlds import names
from payweir.worlds.attacks import closures, draw_attacks
from payweir.worlds.chance import Integers, stream
from payweir.worlds.clock import TIMESTAMP
from payweir.worlds.newcomers import Newcomers
from payweir.worlds.overlay import interleave, silenced
from payweir.worlds.retail.honest import HonestTraffic
from payweir.worlds.retail.labels import report_times
from payweir.worlds.retail.settings import RetailSettings
from payweir.worlds.traffic import Traffic
from payweir.worlds.world import World

_COLUMNS = (
    *("id", "time", "payer", "payee", "amount", "device", "category", "channel", "country"),
    *("payer_country", "segment", "payer_since", "payee_since", "label", "label_time"),
)
_AS_TEXT = pl.selectors.enum().cast(pl.String)


def generate_retail(settings: RetailSettings | None = None) -> World:
    """Generate the world that the settings describe. The same settings give the same world.

    >>> world = generate_retail(RetailSettings(payments=5_000, fraud_rate=0.02))
    >>> world.payments.height, world.truth["truth"].sum()
    (5000, 100)
    """
    settings = settings or RetailSettings()
    namer = names.numbered if settings.paper else names.scrambled(settings.seed)
    honest = HonestTraffic(settings, namer)
    total = settings.payments or round(honest.natural_count() / (1 - settings.fraud_rate))
    frauds = round(settings.fraud_rate * total)
    # Attacks are numbered after every device that the honest payments, and their replacements, may use.
    taken: dict[names.Kind, int] = {
        "account": honest.accounts.count,
        "merchant": honest.merchants.count,
        "device": honest.devices_named + 2 * total,
    }
    newcomers = Newcomers(namer, taken)
    payments, attacks = _draw_payments(honest, total - frauds, frauds, newcomers, settings)

    ids = attacks["id"].to_numpy()
    label_time = _spread(report_times(attacks, settings), ids, total)
    payments = payments.with_columns(
        _AS_TEXT,
        id=pl.int_range(total),
        label=label_time.is_not_null().cast(pl.Int8),
        label_time=label_time,
    )
    involved = pl.concat([attacks["payer"], attacks["payee"]])
    customers = honest.accounts.table.with_columns(role=pl.lit("customer"))
    return World(
        name="retail",
        settings=asdict(settings),
        payments=payments.select(_COLUMNS),
        frauds=attacks.select("id", "scenario", "event").sort("id"),
        accounts=_register(customers, newcomers.accounts, involved),
        merchants=_register(honest.merchants.table, newcomers.merchants, involved),
    )


def _draw_payments(
    honest: HonestTraffic, honest_count: int, frauds: int, newcomers: Newcomers, settings: RetailSettings
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """All the payments in order of time, and the fraudulent ones with their row numbers as `id`."""
    traffic = Traffic(honest.draw(honest_count, purpose="honest"))
    attacks = draw_attacks(
        traffic,
        frauds,
        seed=settings.seed,
        phases=settings.phases,
        period=settings.period,
        newcomers=newcomers,
        paper=settings.paper,
    )
    dropped = silenced(traffic, attacks)
    added = attacks.drop("scenario", "event")
    if len(dropped):
        # Other customers make up for the closed accounts, so that the count of rows stays exact.
        added = added.vstack(honest.draw(len(dropped), purpose="refill", without=closures(attacks)["payer"]))
    payments, places = interleave(traffic.payments, added, dropped=dropped, rng=stream(settings.seed, "ties"))
    return payments, attacks.with_columns(id=pl.Series(places[:frauds]))


def _spread(times: pl.Series, rows: Integers, height: int) -> pl.Series:
    """A column that holds `times` at `rows`, and null elsewhere."""
    order = np.argsort(rows)
    column = pl.repeat(None, height, dtype=pl.Int64, eager=True)
    return column.scatter(rows[order], times.to_physical()[order]).cast(TIMESTAMP)


def _register(honest: pl.DataFrame, created: list[pl.DataFrame], involved: pl.Series) -> pl.DataFrame:
    """The honest entities, and those made by attacks that took part in a payment."""
    kept = (table.filter(pl.first().is_in(involved.implode())) for table in created)
    return pl.concat([honest.with_columns(_AS_TEXT), *kept])
