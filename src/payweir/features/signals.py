"""Signals: functions that are written in the language itself, and take columns and durations.

Saved detectors and rules hold these names, so a signal's meaning never changes.
"""

from dataclasses import replace

from payweir.features.syntax import Form, Node, parse

_APPROVED = "among=approved"

# A habit is measured on the last month less the last day, so that an attack does not excuse itself.
_DEFINITIONS = {
    "habit(key)": f"count(key, ~30d, {_APPROVED}) - count(key, ~1d, {_APPROVED})",
    "share(key)": "count(key, ~30d) / count(all, ~30d)",
    "rarity(key)": "log((count(all, ~30d) + 1) / (count(key, ~30d) + 1))",
    # Amounts
    "size(peers)": "zscore(peers, ~30d, of=log(abs(amount)))",
    "overspend(key, peers)": (
        f"size(peers) - (sum(key, ~30d, of=size(peers), {_APPROVED}) "
        f"- sum(key, ~1d, of=size(peers), {_APPROVED})) / (habit(key) + 1.5)"
    ),
    "spree(key, spender, peers, span)": (
        "sum(key, ~span, of=overspend(spender, peers)) + overspend(spender, peers)"
    ),
    "outlay(key)": (
        "(sum(key, ~1d) + amount) * (habit(key) + 1) / (habit(key) * coalesce(ordinary(key), 0) + usual(all))"
    ),
    "usual(key)": "mean(key, ~30d, where=amount > 0)",
    "ordinary(key)": "mean(key, ~30d, where=amount > 0 and coalesce(amount / usual(key), 1) < 2.5)",
    "splurges(key, span)": "count(key, ~span, where=amount > 2.5 * ordinary(key))",
    "rounding(key)": "sum(key, ~7d, of=greatest(roundness(amount) - 2, 0)) / (count(key, ~7d) + 2)",
    "oddness(key, kind)": "sum(key, ~1d, of=rarity(kind) - mean(all, ~30d, of=rarity(kind))) + rarity(kind)",
    # Pace
    "expected(key, span)": "(habit(key) + 1) / (habit(all) + 1000) * count(all, ~span)",
    "burst(key, span)": (
        "count(key, ~span) * log(count(key, ~span) / expected(key, span) + 1) - expected(key, span) * log(2)"
    ),
    "trend(key)": "count(key, ~1d) / (count(key, ~30d) + 1) * count(all, ~30d) / count(all, ~1d)",
    "tenure(key)": "least(age(key), 14d) / least(age(all), 14d)",
    # Links
    "is_new(key)": f"count(key, ~30d, {_APPROVED}) == 0",
    "preference(key, other)": f"count(key+other, ~30d, {_APPROVED}) / (count(key, ~30d, {_APPROVED}) + 1)",
    "new_links(key, other, span)": "count(key, ~span, where=is_new(key+other))",
    "familiarity(key, other)": (
        f"(habit(key+other) + 0.1) / (count(key, ~30d, where=other == other, {_APPROVED}) "
        f"- count(key, ~1d, where=other == other, {_APPROVED}) + 0.1)"
    ),
    "strange_uses(key, other)": "count(key, ~1d, where=familiarity(key, other) < 0.2)",
    "sharers(key, other)": (
        "greatest(new_links(key, other, 30d) - coalesce(exp(-age(key+other) / 30d), 0), 0)"
    ),
    "youth(opened)": "exp(least(opened - now, 0) / 14d)",
    "young_links(key, other, opened)": "sum(key, ~30d, of=youth(opened), where=is_new(key+other))",
    "young_sharers(key, other, opened)": "youth(opened) * sharers(key, other)",
    "pull(key, other)": "count(key, ~30d) * count(other, ~30d) / count(all, ~30d)",
    "affinity(key, other)": f"(count(key+other, ~30d, {_APPROVED}) + 5) / (pull(key, other) + 5)",
    "affinity_at_size(key, other)": (
        f"(count(key+other+floor(size(all)), ~30d, {_APPROVED}) + 5) "
        "/ (pull(key, other) * share(floor(size(all))) + 5)"
    ),
    "ring(key, other)": (
        "affinity_at_size(key, other) * sqrt(max(key as other, ~1d, of=affinity_at_size(key, other)) "
        "* max(other as key, ~1d, of=affinity_at_size(key, other)))"
    ),
    # Known fraud
    "fraud_rate(key, span)": "count(key, ~span, among=frauds) / (count(key, ~span) + 1)",
    "own_frauds(key, other)": "count(key, ~7d, among=frauds, where=count(other, ~7d, among=frauds) < 0.3)",
    "ordinary_frauds(key, other)": "count(key, ~14d, among=frauds, where=amount < 2 * usual(other))",
    "exposure(key, other, span)": "sum(key, ~span, of=fraud_rate(other, 30d))",
    "against_frauds(key)": "abs(amount) / exp(mean(key, ~30d, of=log(abs(amount)), among=frauds))",
    "matured(key, span)": "count(key, among=attempts) - count(key, span)",
    "clean_streak(key, span)": (
        "least(matured(key, span) - previous(key, 60d, of=matured(key, span), among=frauds), 20)"
    ),
}

SIGNALS = {parse(usage).word: (parse(usage), parse(body)) for usage, body in _DEFINITIONS.items()}
"""For each name, an example call that names its parameters, and the expression that it stands for."""


def refuse_nesting(tree: Node) -> None:
    """A signal repeats its arguments, so signals within signals could grow without bound."""
    for call in _calls_in(tree):
        for inner in (found for part in call.parts for found in _calls_in(part)):
            raise inner.error(f"{call.word} takes columns and durations, not another signal.")


def _calls_in(tree: Node) -> list[Node]:
    return [node for node in tree.walk() if node.form is Form.CALL and node.word in SIGNALS]


def expand(call: Node) -> Node:
    """The expression that a call of a signal stands for."""
    usage, body = SIGNALS[call.word]
    if len(call.parts) != len(usage.parts):
        raise call.error(f"Write it like {usage.source}.")
    arguments = {parameter.word: part for parameter, part in zip(usage.parts, call.parts, strict=True)}

    def filled(node: Node) -> Node:
        if node.form is Form.NAME and node.word in arguments:
            return arguments[node.word]
        # A mistake that shows inside the definition is underlined in the call.
        parts = tuple(map(filled, node.parts))
        return replace(node, source=call.source, start=call.start, end=call.end, parts=parts)

    return filled(body)
