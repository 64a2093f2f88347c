"""Words for each function that looks at earlier payments, given the words for what it looks at."""

from dataclasses import dataclass, replace

from payweir.detector.wording import units
from payweir.detector.wording.scope import (
    IN_CURRENCY,
    about,
    joined,
    label,
    noun,
    only_key,
    owned,
    span,
    when,
    whose,
)
from payweir.detector.wording.template import THIS_AMOUNT, NoWordsError, Wording
from payweir.detector.wording.terms import AMOUNT, Look, Name, Op, is_money

LOG_AMOUNTS = Op("log", (Op("abs", (AMOUNT,)),)), Op("log", (AMOUNT,))

# An adjective for the name, and a verb for the phrase.
_STATISTICS = {
    "sum": ("total", "came to"),
    "mean": ("average", "averaged"),
    "max": ("largest", "reached"),
    "min": ("smallest", "went down to"),
    "std": ("spread of", "varied by"),
}
# An extreme that fades is less extreme than any payment was.
_FADING = {"max": "recent peak", "min": "recent low"}


@dataclass(frozen=True)
class Earlier:
    """The payments that a look covers."""

    look: Look
    such: str
    """Its condition, such as "to a new payee"."""

    @property
    def all(self) -> str:
        """Such as "this payer's payments to a new payee in the last day"."""
        look = self.look
        things = owned(look, units.plural(noun(look)), article="" if look.keys else "all")
        return joined(things, self.such, when(look))

    def some(self, how_many: str) -> str:
        """Such as "7 payments by this payer in the last hour"."""
        things = units.counted(how_many, joined("earlier" * (self.look.reach == "ever"), noun(self.look)))
        return joined(things, about(self.look), self.such, when(self.look))

    def one(self, adjective: str) -> str:
        """Such as "this payer's previous payment"."""
        return joined(owned(self.look, f"{adjective} {noun(self.look)}", article="the"), self.such)

    @property
    def none(self) -> str:
        look = self.look
        is_own = all(key.column == key.role for key in look.keys)
        if is_own and look.reach in ("ever", "~") and noun(look) == "payment" and not self.such:
            return joined("first payment", whose(look.keys))
        return self.some("no")

    @property
    def _currency(self) -> str:
        is_said = any(key.column == "currency" for key in self.look.keys)
        return IN_CURRENCY * (is_money(self.look.of) and not is_said)

    @property
    def _no_values(self) -> str:
        """Why a statistic of `of` is null."""
        return joined(self.none, self._currency)

    def topic(self, aspect: str) -> str:
        """A device mostly has one payer, and only a payer's kinds of payment are stories of their own."""
        look = self.look
        keys = [key for key in look.keys if key.role == "device"] or look.keys
        such = self.such * (only_key(look) == "payer")
        return joined(aspect if noun(look) == "payment" else noun(look), whose(keys), such)

    @property
    def _roughly(self) -> str:
        """A count that fades is near that of a window, and no more."""
        return "about" * (self.look.reach == "~")

    def count(self) -> Wording:
        def say(value: float) -> str:
            if units.tally(value) == "0":
                return self.some("almost no" if value > 1e-4 else "no")
            return joined(self._roughly, self.some(units.tally(value)))

        return Wording(self.all, units.tally, special=say, topic=self.topic("activity"))

    def distinct(self) -> Wording:
        if not isinstance(self.look.of, Name):
            raise NoWordsError
        thing = label(self.look.of.word)
        return Wording(
            f"different {units.plural(thing)} among {self.all}",
            units.tally,
            special=lambda value: joined(
                self._roughly, units.counted(units.tally(value), thing), "among", self.all
            ),
            topic=self.topic(f"variety of {thing}"),
        )

    def since(self, adjective: str) -> Wording:
        """How long ago the first or the latest one was."""
        event = self.one(adjective)
        return Wording(
            joined("time since", event, when(self.look)),
            units.duration,
            lead=joined(event, when(self.look) * (adjective == "first"), "was"),
            tail="ago",
            null=self.none,
            compares=noun(self.look) == "payment",  # of the others, there usually is none
            topic=self.topic("activity"),
        )

    def zscore(self, of: Wording) -> Wording:
        look = self.look
        is_amount = look.of in (AMOUNT, *LOG_AMOUNTS)
        subject = "amount" if is_amount else of.name
        key = None if self.such or look.among else only_key(look)
        peers = f"this {label(key)}" if key else replace(self, look=replace(look, reach="ever")).all
        scale = "(log scale)" * (look.of in LOG_AMOUNTS)
        return Wording(
            joined(subject, "against the", span(look), "norm for", peers, scale),
            units.deviations,
            lead=f"{subject} is",
            tail=f"the norm for {peers}",
            null=joined(
                "too few earlier payments", whose(look.keys), self._currency, f"to judge the {subject}"
            ),
            compares=False,
            topic="amount" if is_amount else subject,
        )

    def rank(self, of: Wording) -> Wording:
        return Wording(
            f"{of.name}'s rank among {self.all}",
            units.percent,
            lead=f"{of.name} is above",
            tail=f"of {self.all}",
            null=self._no_values,
            compares=False,
            topic=of.topic,
        )

    def share(self, such: str, topic: str) -> Wording:
        """The part of them that were `such`."""
        return Wording(
            f"share of {self.all} that were {such}",
            units.percent,
            lead="",
            tail=f"of {self.all} were {such}",
            null=self.none,
            special=lambda value: None if value else f"none of {self.all} were {such}",
            topic=topic,
        )

    def statistic(self, of: Wording) -> Wording:
        look, is_size = self.look, of.lead == THIS_AMOUNT
        # What described this payment now describes each of the earlier ones.
        measure, tail = (words.replace("this ", "their ") for words in (of.name, of.tail))
        wording = Wording("", of.unit, tail=tail * is_size, null=self._no_values, compares=of.compares)
        wording = replace(wording, topic=self.topic("amounts" if is_size else measure))
        if look.function in ("first", "previous"):
            which = joined(self.one(look.function), when(look))
            name = which if look.of == AMOUNT else f"{measure} at {which}"
            return replace(wording, name=name, lead=f"{which if is_size else name} was")
        if look.function not in _STATISTICS:
            raise NoWordsError
        adjective, verb = _STATISTICS[look.function]
        fading = _FADING.get(look.function) if look.reach == "~" else None
        name = owned(look, joined(fading or joined(span(look), adjective), measure), article="the")
        if self.such or noun(look) != "payment":
            name = joined(name, "for", units.plural(noun(look)), self.such)
        return replace(wording, name=name, lead=f"{self.all} {verb}" if is_size and not fading else None)
