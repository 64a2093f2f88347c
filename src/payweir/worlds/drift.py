"""Which scenarios are at work, and when."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from payweir.errors import InputError
from payweir.worlds.scenarios import RETAIL_SCENARIOS, scenario_named

SWITCH = "0:card_testing,account_takeover,velocity_abuse;0.6:bust_out,synthetic_identity,mule_network"
"""The paper's change of tactics: three scenarios give way to three others."""


@dataclass(frozen=True)
class Phase:
    """A mix of scenarios that lasts from `start`, a share of the timeline, until the next phase."""

    start: float
    weights: Mapping[str, float]

    def __post_init__(self) -> None:
        for name, weight in self.weights.items():
            scenario_named(name)
            if not 0 <= weight < math.inf:
                raise InputError(f"The weight of {name} must be 0 or more, not {weight}.")
        if not any(self.weights.values()):
            raise InputError("Each phase of a drift schedule needs a scenario whose weight is above 0.")


def steady(ring_share: float | None = None) -> tuple[Phase, ...]:
    """One phase of the paper's eight: in equal parts, or with `ring_share` of the fraud going to rings."""
    if ring_share is None:
        return (Phase(0, dict.fromkeys(RETAIL_SCENARIOS, 1.0)),)
    rings = sum(scenario.ring for scenario in RETAIL_SCENARIOS.values())
    weight = {True: ring_share / rings, False: (1 - ring_share) / (len(RETAIL_SCENARIOS) - rings)}
    return (Phase(0, {name: weight[scenario.ring] for name, scenario in RETAIL_SCENARIOS.items()}),)


def parse_schedule(text: str) -> tuple[Phase, ...]:
    """Read phases written `START:SCENARIO[=WEIGHT],...` and joined by `;`, or the word `switch`.

    >>> parse_schedule("0:bust_out; 0.5:bust_out=3,card_testing")[1]
    Phase(start=0.5, weights={'bust_out': 3.0, 'card_testing': 1.0})
    """
    return tuple(_parse_phase(part) for part in (SWITCH if text == "switch" else text).split(";"))


def check_schedule(phases: Sequence[Phase]) -> None:
    """Refuse phases that do not cover the timeline once, in order."""
    starts = [phase.start for phase in phases]
    if starts[:1] != [0] or not all(earlier < later for earlier, later in pairwise([*starts, 1])):
        raise InputError(
            "The phases of a drift schedule must start at 0, and then at rising shares of the timeline "
            f"below 1; these start at {starts}."
        )


def _parse_phase(text: str) -> Phase:
    try:
        start, mix = text.split(":")
        entries = [entry.partition("=") for entry in mix.split(",")]
        share, weights = float(start), {name.strip(): float(weight or 1) for name, _, weight in entries}
    except ValueError:
        raise InputError(
            f"{text.strip()!r} is not a phase of a drift schedule. Write 'switch', or phases like "
            "'0:card_testing,bust_out;0.6:mule_network=2,bust_out'."
        ) from None
    return Phase(share, weights)
