"""The columns that an expression may name, and what each is worth as a number or a key."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from payweir.features.history import MICROSECONDS
from payweir.features.kernels.arithmetic import Operator
from payweir.features.named import DEFINITIONS
from payweir.features.plan import APPROVED, BLOCKED, DECLINED, REPORT, Builder, Input, Kind, Register
from payweir.features.scalars import CALENDAR
from payweir.features.syntax import Form, Node
from payweir.features.values import Value
from payweir.payments import CONTEXT_ROLES, MONEY_ROLES, OUTCOME_ROLES, ROLES

Schema = Mapping[str, Kind]

_EVENTS = {"approved": APPROVED, "declined": DECLINED, "blocked": BLOCKED, "frauds": REPORT}


@dataclass(frozen=True)
class Scope:
    builder: Builder
    schema: Schema
    categories: Mapping[str, Sequence[str]]

    def constant(self, number: float) -> Value:
        return Value(self.builder, self.builder.constant(number))

    def input(self, source: Input) -> Value:
        return Value(self.builder, self.builder.column(source), money=source.column in MONEY_ROLES)

    def text(self, column: str) -> Register:
        """A text column's fingerprints."""
        return self.builder.column(Input(column, Kind.TEXT))

    def currency(self) -> Register | None:
        return self.text("currency") if "currency" in self.schema else None

    def number(self, node: Node) -> Value:
        """A column, or a part of the calendar that no column hides."""
        name = node.word
        if name in CALENDAR and name not in self.schema:
            part = CALENDAR[name](Value(self.builder, self.builder.clock) / MICROSECONDS)
            if (
                name == "hour" and "timed" in self.schema
            ):  # a message with only a date was not sent at midnight
                return part.only_if(self.input(Input("timed", Kind.NUMBER)).otherwise(1))
            return part
        kind = self.kind(node)
        if kind is Kind.TEXT and name not in self.categories:
            raise node.error(
                f'{name!r} is text. Use it as a key, as in count({name}), or compare it: {name} == "x".'
            )
        value = self.input(Input(name, kind, tuple(self.categories[name]) if kind is Kind.TEXT else None))
        return value / MICROSECONDS if kind is Kind.TIME else value

    def kind(self, node: Node) -> Kind:
        name = node.word
        if name == "id":
            raise node.error("An id says nothing about a payment, and cannot be part of a feature.")
        if name in OUTCOME_ROLES:
            raise node.error(
                f"A payment's own {name} is not known when it is scored. For earlier payments, "
                "write count(payer, among=frauds) or count(payer, among=declined)."
            )
        if name not in self.schema:
            remedy = (
                f"Choose one with --col {name}=NAME." if name in ROLES else "If it is in the file, add --use."
            )
            if name in CONTEXT_ROLES:
                remedy = f"Give --{CONTEXT_ROLES[name]} FILE."
            hint = nearest(name, [*self.schema, *ROLES, *CALENDAR, *DEFINITIONS]) if name not in ROLES else ""
            raise node.error(f"The payments have no column {name!r}. {hint or remedy}")
        return self.schema[name]

    def is_text(self, node: Node) -> bool:
        return (
            node.form is Form.NAME
            and node.word not in OUTCOME_ROLES
            and self.schema.get(node.word) is Kind.TEXT
        )

    def text_column(self, node: Node, complaint: str) -> str:
        """The name of the text column that must stand here."""
        if node.form is not Form.NAME or self.kind(node) is not Kind.TEXT:
            raise node.error(complaint)
        return node.word

    def is_event(self, event: int) -> Value:
        return Value(self.builder, self.builder.event).equals(event)

    def among(self, node: Node | None, *, velocity: bool) -> Value | None:
        """The condition that picks a kind of row; None where the table has no other kind."""
        among = ("attempts" if velocity else "approved") if node is None else node.word
        reported = "label_time" in self.schema
        if node is not None and (node.form is not Form.NAME or among not in (*_EVENTS, "attempts")):
            raise node.error(f"Choose among=attempts, {', '.join(_EVENTS)}.")
        if node is not None and among == "frauds":
            self.read_reports(node)
        if among == "attempts":
            return Value(self.builder, self.builder.event).apply(Operator.LESS, REPORT) if reported else None
        if among == "approved" and not reported and "status" not in self.schema:
            return None
        return self.is_event(_EVENTS[among])

    def read_reports(self, asker: Node) -> None:
        """Have reports of fraud join the stream of payments."""
        if "label_time" not in self.schema:
            raise asker.error(
                "Known fraud needs to know when it was reported: a label_time, or --label-delay."
            )
        self.builder.reads_reports = True


def nearest(word: str, known: Sequence[str]) -> str:
    matches = difflib.get_close_matches(word.lower(), known, n=1)
    return f"Did you mean {matches[0]!r}?" if matches else ""
