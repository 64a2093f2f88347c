"""Seeded synthetic traffic, and attacks that can be laid over any traffic."""

from payweir.worlds.attacks import draw_attacks
from payweir.worlds.drift import Phase
from payweir.worlds.interbank.generate import generate_interbank
from payweir.worlds.interbank.settings import InterbankSettings
from payweir.worlds.newcomers import Newcomers
from payweir.worlds.overlay import lay_over
from payweir.worlds.retail.generate import generate_retail
from payweir.worlds.retail.settings import RetailSettings
from payweir.worlds.scenarios import SCENARIOS, Scenario, scenario_named, scenario_names
from payweir.worlds.stage import Stage
from payweir.worlds.traffic import Traffic, period_of
from payweir.worlds.transfers.generate import generate_transfers
from payweir.worlds.transfers.settings import TransferSettings
from payweir.worlds.variation import restyled
from payweir.worlds.world import World

__all__ = [
    "SCENARIOS",
    "InterbankSettings",
    "Newcomers",
    "Phase",
    "RetailSettings",
    "Scenario",
    "Stage",
    "Traffic",
    "TransferSettings",
    "World",
    "draw_attacks",
    "generate_interbank",
    "generate_retail",
    "generate_transfers",
    "lay_over",
    "period_of",
    "restyled",
    "scenario_named",
    "scenario_names",
]
