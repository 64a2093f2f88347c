"""The library of attacks. Whatever is registered here is tested by the shared contract."""

from payweir.worlds.scenarios.first_party import BustOut, FriendlyFraud
from payweir.worlds.scenarios.rings import MerchantCollusion, MuleNetwork, SyntheticIdentity
from payweir.worlds.scenarios.scenario import Scenario
from payweir.worlds.scenarios.stolen import AccountTakeover, CardTesting, VelocityAbuse

__all__ = ["SCENARIOS", "Scenario"]

SCENARIOS: dict[str, Scenario] = {
    "card_testing": CardTesting(),
    "account_takeover": AccountTakeover(),
    "velocity_abuse": VelocityAbuse(),
    "friendly_fraud": FriendlyFraud(),
    "bust_out": BustOut(),
    "mule_network": MuleNetwork(),
    "merchant_collusion": MerchantCollusion(),
    "synthetic_identity": SyntheticIdentity(),
}
