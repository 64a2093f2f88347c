"""Seeded synthetic traffic, and attacks that can be laid over any traffic."""

from payweir.worlds.attacks import draw_attacks
from payweir.worlds.drift import Phase
from payweir.worlds.retail.generate import generate_retail
from payweir.worlds.retail.settings import RetailSettings
from payweir.worlds.scenarios import SCENARIOS, Scenario
from payweir.worlds.stage import Stage
from payweir.worlds.traffic import Traffic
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
]
