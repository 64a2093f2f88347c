"""One MT message: what its headers say, and its fields in order."""

import re
from collections.abc import Sequence

from payweir.payments.clock import Clock
from payweir.payments.messages.contents import NO_MOMENT, NOBODY, MessageError, Moment, Party
from payweir.payments.messages.mt.framing import REFUSAL, Frame
from payweir.payments.messages.values import best_moment, day_of, shown, to_amount, to_uetr

# An address has 12 characters. One of another length is taken only where its branch is plain to see.
_HEADERS = re.compile(
    r"(?:\{1:[FAL]01(?P<own>\w{8,10}XXX|\w{11,12}(?=\d{10}\})|\w{12}(?=\}))\d*\}\s*)?"
    r"(?:\{2:(?:I(?P<sent>\d{3})(?P<to>\w{8,9}XXX|\w{12})(?P<priority>[SUN]?)\d{0,4}"
    r"|O(?P<received>\d{3})(?:\d{10}(?P<from>\w{12})\d{10}(?P<delivered>\d{10})?|(?P<short>[A-Z]\w{11}))?"
    r"(?P<output_priority>[SUN]?))\}\s*)?"
    r"(?:\{3:(?P<user>(?:\s*\{[^{}]*\})*)\s*\}\s*)?",
    re.ASCII,
)
_UETR = re.compile(r"\{121:\s*([^{}\s]*)")
_ACCEPTED_AT = re.compile(r"\{177:([0-9]{10})")
_FIELD = re.compile(r"\n:([0-9]{2}|NS)([A-Z]?):")
_MONEY = re.compile(r"([A-Z]{3})([0-9]+(?:,[0-9]*)?)")
_TIME_INDICATION = re.compile(r"\n:13C:/(?:SND|RNC)TIME/([0-9]{4})([-+][0-9]{4})")
_FIRST_YEAR = "80"  # Swift's two-digit years run from 1980

#: A field's number, its option letter if it has one, and its text.
Field = tuple[str, str, str]


class Message:
    def __init__(self, frame: Frame, clock: Clock) -> None:
        headers = _HEADERS.fullmatch(frame.headers)
        if headers is None:
            raise MessageError(f"its headers {shown(frame.headers)} are malformed. Export it again.")
        own, sent, to, priority, received, origin, delivered, short, output_priority, user = headers.groups()
        self.text = "\n" + frame.text
        parts = _FIELD.split(self.text)
        self.fields: list[Field] = list(zip(parts[1::3], parts[2::3], parts[3::3], strict=True))
        self.type: str = sent or received or _likely_type(self.fields)
        # Direction is seen from the network: its input was sent by block 1, and its output received by it.
        self.sender = _bank(own if sent else origin or short)
        self.receiver = _bank(own if received else to)
        self.urgent = "U" in (priority, output_priority)
        self.uetr = to_uetr(found[1]) if user and (found := _UETR.search(user)) else None
        self.is_cover = user is not None and "{119:COV}" in user
        self.refused = REFUSAL in frame.acknowledgement
        self.clock = clock
        if not delivered and frame.acknowledgement and (found := _ACCEPTED_AT.search(frame.acknowledgement)):
            delivered = found[1]
        self._passed_at = delivered and iso_time(delivered)

    def moment(self, day: str | None, stated: str | None = None) -> Moment:
        """Return the time that it passed the network, else a time that its text states, else its `day`."""
        if day and not self._passed_at and (found := _TIME_INDICATION.search(self.text)):
            stated = f"{day}T{found[1]}{found[2]}"
        return best_moment(self.clock, self._passed_at, stated, day)

    def day(self, digits: str, tag: str) -> str:
        """Read a date that must be right."""
        day = iso_day(digits)
        if len(digits) != 6 or day_of(day, self.clock) is NO_MOMENT:
            raise MessageError(f"field {tag} has {shown(digits)} for its date. Write it as YYMMDD.")
        return day


class Fields(dict[str, Field]):
    """A sequence of fields by number. Of two payees or two amounts, neither can be trusted."""

    _ONCE = ("20", "21", "30", "32", "50", "52", "57", "58", "59", "70", "72")

    def __init__(self, fields: Sequence[Field]) -> None:
        for field in fields:
            if field[0] in self and field[0] in self._ONCE:
                raise MessageError(f"field {field[0]} is there twice. Export the message again.")
            self[field[0]] = field

    def required(self, number: str, meaning: str) -> Field:
        if number not in self:
            raise MessageError(f"it has no field {number}, {meaning}. Export the whole message.")
        return self[number]

    def text(self, number: str) -> str | None:
        """Return a field's lines as one."""
        return " ".join(self[number][2].split()) or None if number in self else None


def money(text: str, tag: str) -> tuple[float, str]:
    """
    >>> money("EUR1417,8", "32B")
    (1417.8, 'EUR')
    """
    found = _MONEY.fullmatch(text)
    if found is None:
        raise MessageError(f"field {tag} has {shown(text)} for its amount. Write it like EUR1250,40.")
    return to_amount(found[2].replace(",", ".")), found[1]


def iso_day(digits: str) -> str:
    """
    >>> iso_day("690312"), iso_day("800312")
    ('2069-03-12', '1980-03-12')
    """
    return f"{'19' if digits >= _FIRST_YEAR else '20'}{digits[:2]}-{digits[2:4]}-{digits[4:6]}"


def iso_time(digits: str) -> str:
    """Rewrite YYMMDDHHMM, with any offset that follows."""
    return f"{iso_day(digits)}T{digits[6:]}"


def _bank(terminal: str | None) -> Party:
    """The ninth character names the terminal, and is no part of the BIC."""
    return Party(None, terminal[:8] + terminal[-3:]) if terminal else NOBODY


def _likely_type(fields: Sequence[Field]) -> str:
    tags = {number + option for number, option, _ in fields}
    numbers = {tag[:2] for tag in tags}
    if numbers & {"60", "61"}:
        return "940"
    if "32A" in tags and numbers & {"58", "59"}:
        return "202" if "58" in numbers else "103"
    if tags >= {"21", "30", "32B"} and "59" in numbers:
        return "101"
    raise MessageError(
        "it has no header, and its fields are not those of a whole payment or statement. "
        "Export it with its blocks {1:} and {2:}."
    )
