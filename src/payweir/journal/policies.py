"""Policies and lists. Like keys they have no table, so nothing can be allowed without a trace in the chain."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import msgspec
from sqlalchemy import Connection

from payweir.controls import Entries, Entry, PolicyDocument
from payweir.features import Kind
from payweir.journal.chain import Draft, Event, events_of
from payweir.journal.transaction import Transaction

PROPOSED, ADOPTED, LIST_CHANGED = "policy.proposed", "policy.adopted", "list.changed"
"""Kinds of event. A policy is adopted once its rules have their history, and decides the payments after that."""


class Version(msgspec.Struct, kw_only=True, omit_defaults=True):
    number: int
    document: PolicyDocument
    columns: dict[str, Kind]
    """Those of the detector that it was checked against. Under another, its rules may lack fields, but compile."""
    proposed_by: str | None = None
    proposed_at: int | None = None
    adopted_at: int | None = None
    adopted_seq: int | None = None


class _ListChange(msgspec.Struct):
    added: dict[str, Entry]
    removed: list[str]


def policy_versions(connection: Connection) -> list[Version]:
    """By their numbers. Version 0 is the detector's thresholds alone."""
    versions = [Version(number=0, document=PolicyDocument(), columns={}, adopted_seq=0)]
    for event in events_of(connection, PROPOSED, ADOPTED):
        if event.kind == PROPOSED:
            versions.append(version := msgspec.json.decode(event.body, type=Version))
            version.proposed_by, version.proposed_at = event.actor, event.at
        else:
            version = versions[event.facts()["number"]]
            version.adopted_at, version.adopted_seq = event.at, event.seq
    return versions


class Lists(defaultdict[str, Entries]):
    """Every list's entries, by its name. They stay when the policy drops the list, so that it can come back."""

    def __init__(self) -> None:
        super().__init__(Entries)

    def take(self, changes: Iterable[Event]) -> None:
        for event in changes:
            change = msgspec.convert(event.personal_fields(), _ListChange)
            self[event.facts()["list"]].change(change.added, change.removed)

    def change(
        self,
        transaction: Transaction,
        name: str,
        added: Mapping[str, Entry],
        removed: Sequence[str],
        *,
        actor: str,
    ) -> None:
        counts = {"list": name, "added": len(added), "removed": len(removed)}
        transaction.append(Draft(LIST_CHANGED, actor, counts, personal={"added": added, "removed": removed}))
        transaction.after_commit(lambda: self[name].change(added, removed))
