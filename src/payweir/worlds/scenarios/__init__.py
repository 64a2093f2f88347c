"""The library of attacks. Whatever is registered here is tested by the shared contract."""

from functools import cache
from importlib.metadata import entry_points

from payweir.errors import InputError
from payweir.worlds.scenarios.deceived import InvoiceRedirection, Scam
from payweir.worlds.scenarios.first_party import BustOut, FriendlyFraud
from payweir.worlds.scenarios.interbank import CoordinatedRing, CredentialTransfer, MessageInjection
from payweir.worlds.scenarios.laundering import Cycle, FanOut, Structuring
from payweir.worlds.scenarios.rings import MerchantCollusion, MuleNetwork, SyntheticIdentity
from payweir.worlds.scenarios.scenario import Scenario
from payweir.worlds.scenarios.stolen import (
    AccountTakeover,
    CardTesting,
    CompromisedTerminal,
    DormantAccount,
    VelocityAbuse,
)

__all__ = ["RETAIL_SCENARIOS", "SCENARIOS", "Scenario", "scenario_named", "scenario_names"]

RETAIL_SCENARIOS: dict[str, Scenario] = {
    "card_testing": CardTesting(),
    "account_takeover": AccountTakeover(),
    "velocity_abuse": VelocityAbuse(),
    "friendly_fraud": FriendlyFraud(),
    "bust_out": BustOut(),
    "mule_network": MuleNetwork(),
    "merchant_collusion": MerchantCollusion(),
    "synthetic_identity": SyntheticIdentity(),
}
"""The eight of the retail benchmark's paper."""

SCENARIOS: dict[str, Scenario] = {
    **RETAIL_SCENARIOS,
    "scam": Scam(),
    "invoice_redirection": InvoiceRedirection(),
    "structuring": Structuring(),
    "dormant_account": DormantAccount(),
    "fan_out": FanOut(),
    "cycle": Cycle(),
    "compromised_terminal": CompromisedTerminal(),
    "message_injection": MessageInjection(),
    "credential_transfer": CredentialTransfer(),
    "coordinated_ring": CoordinatedRing(),
}


def scenario_names() -> list[str]:
    """All that are registered: here, by the running program, or by an installed package."""
    _register_installed()
    return list(SCENARIOS)


def scenario_named(name: str) -> Scenario:
    if name not in SCENARIOS and name not in scenario_names():
        raise InputError(f"Unknown scenario {name!r}. Choose from: {', '.join(sorted(SCENARIOS))}.")
    return SCENARIOS[name]


@cache
def _register_installed() -> None:
    for entry in sorted(entry_points(group="payweir.scenarios"), key=lambda entry: entry.name):
        SCENARIOS[entry.name] = entry.load()()
