"""Words for the functions that read a snapshot of who has paid whom."""

from dataclasses import replace

from payweir.detector.wording import units
from payweir.detector.wording.scope import joined, label, recently
from payweir.detector.wording.template import NoWordsError, Wording
from payweir.detector.wording.terms import Name, Number, Op

MEASURES = ("degree", "centrality", "component", "pagerank", "fraud_hops", "cycle")


def graph_wording(call: Op) -> Wording:
    party, when = "", ""
    for part in call.parts:
        match part:
            case Name(column):
                party = party or f"this {label(column)}"
            case Number(seconds):
                when = recently(seconds)
            case Op("every" | "links"):
                pass
            case _:
                raise NoWordsError
    wording = _measure(call.word, party, when)
    return replace(wording, name=joined(wording.name, when), topic=wording.topic or f"links of {party}")


def _measure(measure: str, party: str, when: str) -> Wording:
    def steps(value: float) -> str:
        if value == 0:
            return joined(party, "was party to a known fraud", when)
        return joined(party, "is", units.counted(units.tally(value), "step"), "from a known fraud", when)

    def ring(value: float) -> str:
        if value == 1:
            return "payer and payee are the same"
        return joined(
            "closes", f"a ring of {units.tally(value)}" if value else "no ring of", "payments", when
        )

    match measure:
        case "degree":
            return Wording(f"{party}'s counterparties", units.tally, f"{party}'s counterparties number", when)
        case "centrality":
            tail = joined("of all parties", when)
            return Wording(f"{party}'s share of all parties", units.percent, f"{party} dealt with", tail)
        case "component":
            return Wording(f"size of {party}'s network", units.tally, f"{party} is in a network of", when)
        case "pagerank":
            lead, null = f"{party} is", joined(party, "has no links", when)
            return Wording(f"{party}'s PageRank", units.times, lead, "as central as the average party", null)
        case "fraud_hops":
            name = f"{party}'s steps from a known fraud"
            null = joined("no known fraud near", party, when)
            return Wording(name, units.tally, null=null, special=steps, topic=name)
    return Wording("length of the ring closed", units.tally, special=ring, compares=False, topic="ring")
