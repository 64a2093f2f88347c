"""Seeded synthetic traffic, and attacks that can be laid over any traffic."""

from payweir.worlds.attacks import draw_attacks
from payweir.worlds.drift import Phase
from payweir.worlds.overlay import lay_over
from payweir.worlds.retail.generate import generate_retail
from payweir.worlds.retail.settings import RetailSettings
from payweir.worlds.scenarios import SCENARIOS, Scenario, scenario_named, scenario_names
from payweir.worlds.stage import Stage
from payweir.worlds.traffic import Traffic
from payweir.worlds.variation import restyled
from payweir.worlds.world import World

__all__ = [
    "SCENARIOS",
    "Phase",
    "RetailSettings",
    "Scenario",
    "Stage",
    "Traffic",
    "World",
    "draw_attacks",
    "generate_retail",
    "lay_over",
    "restyled",
    "scenario_named",
    "scenario_names",
]
