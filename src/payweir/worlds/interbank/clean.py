"""The form without leaks: attacks laid over customers' payments, with nothing odd in any one column."""

import polars as pl

from payweir.worlds import names
from payweir.worlds.attacks import draw_attacks
from payweir.worlds.chance import Stream, stream
from payweir.worlds.drift import Phase
from payweir.worlds.interbank import vocabulary
from payweir.worlds.interbank.customers import Customers, dealt
from payweir.worlds.interbank.network import Network
from payweir.worlds.interbank.settings import InterbankSettings
from payweir.worlds.newcomers import Newcomers
from payweir.worlds.overlay import lay_over
from payweir.worlds.traffic import Traffic

_MIX = {"message_injection": 0.40, "credential_transfer": 0.35, "coordinated_ring": 0.25}


def draw_clean_form(settings: InterbankSettings, network: Network) -> tuple[pl.DataFrame, pl.DataFrame, int]:
    """Compact payments; the id, scenario and event of the frauds; and the first number of a mule's account."""
    count = round(settings.fraud_rate * settings.size)
    customers = Customers(settings, network)
    honest = customers.payments(settings.size - count)
    attacks = draw_attacks(
        Traffic(honest.filter(pl.col("category") != "LIQ")),
        count,
        seed=settings.seed,
        phases=[Phase(0, _MIX)],
        period=(0, settings.days * vocabulary.OPERATING_DAY),
        newcomers=Newcomers(names.bare, {"account": customers.accounts}),
    )
    rng = stream(settings.seed, "blend")
    scenarios = attacks.partition_by("scenario", maintain_order=True)
    attacks = pl.concat([attacks.clear(), *(_blended(rng, rows) for rows in scenarios)])
    payments, ids = lay_over(honest, attacks, settings.seed)
    return payments, attacks.select(pl.Series("id", ids), "scenario", "event").sort("id"), customers.accounts


def _blended(rng: Stream, attacks: pl.DataFrame) -> pl.DataFrame:
    """Redraw a scenario's amounts and completeness as honest ones are drawn, keeping only their order."""
    draws = {"amount": vocabulary.amounts, "completeness": vocabulary.completeness}
    return attacks.with_columns(
        pl.Series(name, dealt(draw(rng, attacks.height), by=attacks[name].rank("ordinal").to_numpy()))
        for name, draw in draws.items()
    )
