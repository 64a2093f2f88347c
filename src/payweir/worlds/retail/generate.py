"""Build the retail world: honest payments first, then attacks laid over them, then labels."""

import numpy as np
import polars as pl

from payweir.worlds import graph, names
from payweir.worlds.attacks import closures, draw_attacks
from payweir.worlds.chance import Integers, stream
from payweir.worlds.labels import LABEL, report_times
from payweir.worlds.newcomers import Newcomers
from payweir.worlds.overlay import interleave, silenced
from payweir.worlds.retail.directory import Directory
from payweir.worlds.retail.honest import HonestTraffic
from payweir.worlds.retail.settings import RetailSettings
from payweir.worlds.traffic import Traffic
from payweir.worlds.words import spelled
from payweir.worlds.world import World

_COLUMNS = (
    *("id", "time", "payer", "payee", "amount", "device", "category", "channel", "country"),
    *("payer_country", "segment", "payer_since", "payee_since", "label", "label_time"),
)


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
    directory = Directory.of(honest.accounts.table, honest.merchants.table, namer)
    traffic = Traffic(honest.draw(total - frauds, purpose="honest"), expand=directory.expand)
    attacks = draw_attacks(
        traffic,
        frauds,
        seed=settings.seed,
        phases=settings.phases,
        period=settings.period,
        newcomers=newcomers,
        paper=settings.paper,
    )
    slowness = np.where(attacks["scenario"] == "friendly_fraud", settings.friendly_delay_factor, 1.0)
    attacks = attacks.with_columns(report_times(attacks, settings, slowness=slowness))
    rows, ids = _merge(honest, traffic, directory, attacks, settings.seed)

    involved = pl.concat([attacks["payer"], attacks["payee"]])
    customers = honest.accounts.table.with_columns(role=pl.lit("customer"))
    return World(
        name="retail",
        settings=settings,
        rows=rows,
        size=total,
        frauds=attacks.select(pl.Series("id", ids), "scenario", "event", LABEL).sort("id"),
        tables={
            "accounts": _register(customers, newcomers.accounts, involved),
            "merchants": _register(honest.merchants.table, newcomers.merchants, involved),
            "edges": graph.edges,
        },
    )


def _merge(
    honest: HonestTraffic, traffic: Traffic, directory: Directory, attacks: pl.DataFrame, seed: int
) -> tuple[pl.LazyFrame, Integers]:
    """The finished payment table, and the id that each of the attacks' payments has in it."""
    closed = directory.payers.select("payer").with_row_index().join(closures(attacks), on="payer")
    dropped = silenced(traffic, closed.select("closed", payer="index"))
    directory, added = directory.admit(attacks)
    if len(dropped):
        # Other customers make up for the closed accounts, so that the count of rows stays exact.
        is_closed = np.zeros(honest.accounts.count, np.bool_)
        is_closed[closed["index"].to_numpy()] = True
        added = added.vstack(honest.draw(len(dropped), purpose="refill", without=is_closed))
    compact, places = interleave(traffic.payments, added, dropped=dropped, rng=stream(seed, "ties"))
    rows = compact.map_batches(
        lambda part: spelled(directory.expand(part)),
        schema=spelled(traffic.schema.to_frame()).schema,
        streamable=True,
        predicate_pushdown=False,
        projection_pushdown=False,
    )
    rows = rows.with_row_index("id").with_columns(pl.col("id").cast(pl.Int64), LABEL)
    return rows.select(_COLUMNS), places[: attacks.height]


def _register(honest: pl.DataFrame, created: list[pl.DataFrame], involved: pl.Series) -> pl.LazyFrame:
    """The honest entities, and those made by attacks that took part in a payment."""
    kept = (table.lazy().filter(pl.first().is_in(involved.implode())) for table in created)
    return pl.concat([spelled(honest).lazy(), *kept])
