"""Build the interbank world, in the paper's form or without its leaks."""

import polars as pl

from payweir.worlds.chance import stream
from payweir.worlds.interbank.clean import draw_clean_form
from payweir.worlds.interbank.directory import Directory
from payweir.worlds.interbank.liquidity import Liquidity
from payweir.worlds.interbank.network import BANKS, Network
from payweir.worlds.interbank.paper import draw_paper_form
from payweir.worlds.interbank.settings import InterbankSettings
from payweir.worlds.labels import LABEL, label_times, report_times
from payweir.worlds.streaming import row_numbers, streamed
from payweir.worlds.world import World


def generate_interbank(settings: InterbankSettings | None = None) -> World:
    """Generate the world that the settings describe. The same settings give the same world.

    >>> world = generate_interbank(InterbankSettings(payments=10_000, days=2))
    >>> world.payments.height, world.truth["truth"].sum(), world.table("banks").height
    (10000, 13, 50)
    """
    settings = settings or InterbankSettings()
    network = Network(settings.seed)
    if settings.paper:
        (compact, frauds), first_mule = draw_paper_form(settings, network), BANKS
    else:
        compact, frauds, first_mule = draw_clean_form(settings, network)
    directory = Directory(settings, network, max(first_mule, int(compact["payee"].to_numpy().max()) + 1))
    frauds = frauds.with_columns(directory.by_calendar(compact["time"][frauds["id"]]))
    frauds = frauds.with_columns(label_time="time" if settings.paper else report_times(frauds, settings))

    def spell(ids: range) -> pl.DataFrame:
        rows = directory.spell(
            compact[ids.start : ids.stop], stream(settings.seed, f"uetrs/{settings.start}/{ids.start}")
        )
        rows = rows.with_columns(label_times(frauds, ids.start, len(ids)))
        reported = () if settings.paper else ("label_time",)
        return rows.select(
            pl.int_range(ids.start, ids.stop).alias("id"), pl.exclude("label_time"), LABEL, *reported
        )

    liquidity = Liquidity(compact, directory.route(compact), settings.days)
    return World(
        name="interbank",
        settings=settings,
        rows=streamed(spell, row_numbers(settings.size)),
        size=settings.size,
        frauds=frauds.with_columns(LABEL),
        tables={
            "accounts": directory.accounts(compact, first_mule).lazy(),
            "banks": network.banks().hstack(liquidity.in_all()).lazy(),
            "balances": liquidity.by_currency().lazy(),
            "links": network.links().lazy(),
        },
    )
