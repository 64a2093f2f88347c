"""Words for the features that the behaviour model derives."""

from payweir.detector.wording import units
from payweir.detector.wording.template import Wording


def _cluster(party: str, verb: str, axis: str) -> Wording:
    return Wording(
        f"{party}'s cluster by {axis}",
        lead=f"by {axis}, this {party} is in cluster",
        special=lambda cluster: None if cluster else f"this {party} {verb} nothing in the previous period",
        compares=False,
    )


def _prevalence(axis: str) -> Wording:
    return Wording(
        f"how common this pairing is, by {axis}",
        units.percent,
        lead=f"by {axis}, such a payer and such a payee make up",
        tail="of payments",
    )


BEHAVIOUR = {
    "send_frequency_cluster": _cluster("payer", "paid", "frequency"),
    "receive_frequency_cluster": _cluster("payee", "received", "frequency"),
    "send_amount_cluster": _cluster("payer", "paid", "amounts"),
    "receive_amount_cluster": _cluster("payee", "received", "amounts"),
    "frequency_pair_prevalence": _prevalence("frequency"),
    "amount_pair_prevalence": _prevalence("amounts"),
    "risk_prior": Wording("fraud rate of similar payments", units.percent),
}
