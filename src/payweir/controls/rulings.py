"""From a score, the rules' values and the lists to one decision."""

from collections.abc import Mapping, Sequence

import msgspec

from payweir.controls.document import HoldMeaning, PolicyDocument, Rule, Watchlist
from payweir.controls.lists import Entries, Lookup, Record
from payweir.controls.policy import ACTIONS
from payweir.controls.rules import plans_by_reach
from payweir.features import Schema, compile_features, names_in


class Ruling(msgspec.Struct, frozen=True, omit_defaults=True):
    """A decision, and the rules and lists behind it."""

    decision: str
    hold_means: HoldMeaning | None = None
    fired: tuple[str, ...] = ()
    shadow: tuple[str, ...] = ()
    """Those in shadow that would have fired."""
    skipped: dict[str, list[str]] | None = None
    """The rules that had no value, each with the fields that the payment lacks. With none, it lacks history."""


_RELEASE = Ruling("release")


class Controls:
    """A policy document, checked against the payments' fields and made ready to rule on them."""

    def __init__(self, document: PolicyDocument, schema: Schema) -> None:
        self.document = document
        self.plans = plans_by_reach(document.rules, schema)
        """Their outputs, one plan's after another's, are the values that `rule` takes."""
        self.lookups = {watchlist.name: Lookup(watchlist, schema) for watchlist in document.lists}
        conditions = [name for plan in self.plans for name in plan.names]
        self.plan = compile_features(conditions, schema)
        """Gives the same values in one go."""
        self.review_within_us = document.review_within_us
        self._rules = [
            (rule, conditions.index(rule.when), sorted(names_in(rule.when) & schema.keys()))
            for rule in document.rules
        ]

    def rule(
        self, record: Record, by_score: str, values: Sequence[float], entries: Mapping[str, Entries]
    ) -> Ruling:
        """Decide a payment, given what the thresholds say. Entries expire by the payment's `time`.

        Lists outrank rules, and rules outrank the score, so only a higher rank can release what a lower one
        stops. Otherwise the strictest action wins.
        """
        listed = [
            lookup.watchlist
            for name, lookup in self.lookups.items()
            if name in entries and lookup.matches(record, entries[name])
        ]
        if by_score == "release" and not listed and not any(values):
            return _RELEASE
        fired, skipped = [], {}
        for rule, place, fields in self._rules:
            if (value := values[place]) != value:
                skipped[rule.name] = [field for field in fields if record.get(field) is None]
            elif value:
                fired.append(rule)
        decision, hold_means = _outranked(_outranked(by_score, fired), listed), None
        if decision == "hold":
            channels = self.document.hold_means_by_channel
            hold_means = channels.get(record.get("channel") or "", self.document.hold_means)
        matched: list[Rule | Watchlist] = [*listed, *fired]
        return Ruling(
            decision,
            hold_means,
            tuple(control.name for control in matched if not control.shadow),
            tuple(control.name for control in matched if control.shadow),
            skipped or None,
        )


def _outranked(decision: str, matched: Sequence[Rule | Watchlist]) -> str:
    actions = {control.action for control in matched if not control.shadow}
    return max(actions if "release" in actions else {decision, *actions}, key=ACTIONS.index)
