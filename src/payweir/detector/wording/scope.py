"""Which earlier payments a look covers, in words."""

from collections.abc import Iterable

from payweir.detector.wording.terms import Key, Look
from payweir.detector.wording.units import counted, period
from payweir.payments import ROLES

_PREPOSITIONS = {
    **dict.fromkeys(("payer", "sender_bank"), "by"),
    **dict.fromkeys(("payee", "receiver_bank"), "to"),
    **dict.fromkeys(("category", "country", "currency", "original_currency", "segment"), "in"),
    "device": "on",
    "channel": "through",
    "amount": "of",
}
_OWNERS = ("payer", "payee", "device", "sender_bank", "receiver_bank")
_NOUNS = {"frauds": "known fraud", "declined": "declined payment", "blocked": "blocked payment"}

IN_CURRENCY = "in this currency"
"""A statistic of money covers one currency, so it can be null for a payer who is well known."""
REFUNDS_ASIDE = ", refunds aside"


def joined(*words: str) -> str:
    return " ".join(filter(None, words))


def label(column: str) -> str:
    """A user's own column keeps its spelling."""
    return column.replace("payer_", "payer's ").replace("_", " ") if column in ROLES else column


def noun(look: Look) -> str:
    return _NOUNS.get(look.among or "", "payment")


def whose(keys: Iterable[Key], determiner: str = "this") -> str:
    """
    >>> whose([Key("payer", "payee"), Key("device", "device")])
    'to this payer on this device'
    """
    return joined(*(f"{_PREPOSITIONS.get(role, 'with')} {determiner} {label(key)}" for key, role in keys))


def about(look: Look) -> str:
    """As `whose`, but a fraud is not said to be by its payer, who is usually its victim."""
    if look.among == "frauds" and (key := only_key(look)):
        return f"involving this {label(key)}"
    return whose(look.keys)


def only_key(look: Look) -> str | None:
    match look.keys:
        case [Key(column, role)] if column == role:
            return column
    return None


def owned(look: Look, things: str, *, article: str = "") -> str:
    """Such as "this payer's payments", or else "payments by this payer on this device"."""
    if (key := only_key(look)) in _OWNERS:
        return f"this {label(key)}'s {things}"
    return joined(article, things, about(look))


def when(look: Look) -> str:
    """Such as "in the last hour"; empty for all of history."""
    return "" if look.reach == "ever" else recently(look.seconds, completed=look.reach == "last")


def recently(seconds: float, *, completed: bool = False) -> str:
    return joined("in the last", "full" * completed, counted(*period(seconds)).removeprefix("1 "))


def span(look: Look) -> str:
    """The same as an adjective, such as "30-day"."""
    if look.reach == "ever":
        return ""
    return "previous " * (look.reach == "last") + "-".join(period(look.seconds))
