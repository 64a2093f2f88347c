"""Words for what was known around a payment: liquidity and threats."""

from payweir.detector.wording import units
from payweir.detector.wording.template import Wording

_BANK = "the sending bank"


def _threat(what: str, null: str) -> Wording:
    def say(confidence: float) -> str:
        if not confidence:
            return f"{what} is on no threat list"
        return f"{what} is on a threat list" + f", with {units.percent(confidence)} confidence" * (
            confidence < 1
        )

    return Wording(f"threat listing of {what}", special=say, null=null, compares=False)


CONTEXT = {
    "available_liquidity": Wording(
        "available liquidity", units.money, null=f"no balance known for {_BANK}", topic="liquidity"
    ),
    "queued_amount": Wording("queued value", units.money, null=f"no queue known for {_BANK}", topic="queue"),
    "settlement_wait_s": Wording(
        f"{_BANK}'s latest wait to settle",
        units.duration,
        null=f"no settlement by {_BANK} yet",
        topic="queue",
    ),
    "payer_threat": _threat("this payer", "no payer to look up in threat lists"),
    "payee_threat": _threat("this payee", "no payee to look up in threat lists"),
    "bank_threat": _threat("a bank of this payment", "no bank to look up in threat lists"),
    "device_threat": _threat("this device", "no device to look up in threat lists"),
    "entity_threat": _threat("an address or other entity", "no address to look up in threat lists"),
}
