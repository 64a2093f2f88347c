"""The ways that a date and time may be written without `--time-format`."""

import re
from datetime import datetime, timedelta

from payweir.payments.cells import CellError, ColumnError

NOT_A_TIME = (
    "is not a time. Write it like 2026-03-02T09:00:00Z, describe it with --time-format, "
    "or join a date and a time of day with --col time=DATE,TIME"
)
EITHER_ORDER = (
    "has a day, month and year that could be read in more than one order. "
    "Say which with --time-format, such as '%d/%m/%Y %H:%M' or '%m/%d/%Y'."
)

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:letters]: number for number, name in enumerate(_MONTHS.split(), start=1) for letters in (3, None)
}
_OFFSET = r"(?: ?(?P<z>Z|UTC|GMT|[-+][0-9]{2}(?::?[0-9]{2})?))?"
_CLOCK = (
    r"(?:(?:T|,? +)(?P<H>[0-9]{1,2})[:.](?P<M>[0-9]{2})"
    r"(?:(?:(?<=:..):|(?<=\...)\.)(?P<S>[0-9]{2})(?P<f>\.[0-9]{1,9})?)?"
    rf"(?: ?(?P<p>[AaPp][Mm]))?{_OFFSET})?"
)
#: A date whose first two numbers are a day and a month, in either order.
DAY_AND_MONTH = r"(?P<first>[0-9]{1,2})[-/. ](?P<second>[0-9]{1,2})[-/. ](?P<Y>[0-9]{4}|[0-9]{2})"
#: A date in any spelling, with no time of day.
DATE_ALONE = r"^(?:[0-9]{8}|[0-9]+[-/. ][0-9]+[-/. ][0-9]+|[^:]*[A-Za-z]{3}[^:]*)$"
_SPELLINGS = [
    re.compile(r"(?P<Y>[0-9]{4})[-/. ](?P<m>[0-9]{1,2})[-/. ](?P<d>[0-9]{1,2})" + _CLOCK),
    re.compile(DAY_AND_MONTH + _CLOCK),
    re.compile(r"(?P<d>[0-9]{1,2})[- ]?(?P<B>[A-Za-z]{3,9})[- ]?(?P<Y>[0-9]{4}|[0-9]{2})" + _CLOCK),
    re.compile(r"(?P<B>[A-Za-z]{3,9}) (?P<d>[0-9]{1,2}),? (?P<Y>[0-9]{4})" + _CLOCK),
    re.compile(
        r"(?P<Y>(?:19|2[01])[0-9]{2})(?P<m>[0-9]{2})(?P<d>[0-9]{2})"
        rf"(?:[T ]?(?P<H>[0-9]{{2}})(?P<M>[0-9]{{2}})(?P<S>[0-9]{{2}}){_OFFSET})?"
    ),
]


class Spelling:
    """One written time, split into fields that are named after their `strftime` letters."""

    def __init__(self, match: re.Match[str], day_first: bool | None) -> None:
        found = {name: text for name, text in match.groupdict().items() if text is not None}
        if day_first is None and "first" in found:
            day_first = day_comes_first(int(found["first"]), int(found["second"]), found["Y"])
            if day_first is None and (int(found["first"]) != int(found["second"]) or len(found["Y"]) == 2):
                raise ColumnError(EITHER_ORDER)
        letters = {"first": "d", "second": "m"} if day_first else {"first": "m", "second": "d"}
        self._text = match.string
        self._fields = {letters.get(name, name): text for name, text in found.items()}
        self._spans = {letters.get(name, name): match.span(name) for name in found}
        self._order = "" if "first" not in found else f" with the {'day' if day_first else 'month'} first"

    @classmethod
    def of(cls, text: str, day_first: bool | None) -> "Spelling | None":
        """Recognise how `text` is written, or return None."""
        match = next(filter(None, (pattern.fullmatch(text) for pattern in _SPELLINGS)), None)
        return None if match is None else cls(match, day_first)

    @property
    def has_offset(self) -> bool:
        return "z" in self._fields

    def moment(self) -> datetime:
        """Return the time without a zone: in UTC if it has an offset, else as a wall clock shows it."""
        field = self._fields.get
        year, hour = int(field("Y", "")), int(field("H", 0))
        if len(field("Y", "")) == 2:
            year += 2000 if year < 70 else 1900
        if "p" in self._fields:
            hour = hour % 12 + 12 * (field("p", "").lower() == "pm") if 1 <= hour <= 12 else -1
        month = _MONTH_NUMBERS.get(field("B", "").lower()) or int(field("m", 0))
        seconds, offset_minutes = int(field("S", 0)), self._offset_minutes()
        try:
            if seconds > 60 or abs(offset_minutes) >= 24 * 60:  # 60 is a leap second
                raise ValueError
            minute = datetime(year, month, int(field("d", "")), hour, int(field("M", 0)))  # noqa: DTZ001
            microseconds = int(field("f", ".")[1:7].ljust(6, "0"))
            return minute + timedelta(minutes=-offset_minutes, seconds=seconds, microseconds=microseconds)
        except (ValueError, OverflowError):
            other_order_fits = self._order and month > 12 >= int(field("d", ""))
            raise (ColumnError if other_order_fits else CellError)(
                f"is not a real date and time{self._order}. Correct it, or give --time-format."
            ) from None

    def polars_format(self) -> str:
        """Return the format of all times that are written like this one, as fixed as can be for speed."""
        directives = {letter: f"%{letter}" for letter in self._fields}
        directives["Y"] = "%Y" if len(self._fields["Y"]) == 4 else "%y"
        directives["H"] = "%I" if "p" in self._fields else "%H"
        digits = len(self._fields.get("f", "")) - 1
        directives["f"] = f".%{digits}f" if digits in (3, 6, 9) else "%.f"
        directives["z"] = "%#z" if self._offset_minutes() else self._fields.get("z", "")
        written = self._text
        for letter, (start, end) in sorted(self._spans.items(), key=lambda item: item[1], reverse=True):
            written = written[:start] + directives[letter] + written[end:]
        return written

    def _offset_minutes(self) -> int:
        offset = self._fields.get("z", "Z").replace(":", "")
        if offset.isalpha():
            return 0
        return (60 * int(offset[1:3]) + int(offset[3:] or 0)) * (-1 if offset[0] == "-" else 1)


def day_comes_first(first: int, second: int, year: str) -> bool | None:
    """Tell the order of day and month, if one date proves it. 19/04/26 might also be in 2019."""
    if second > 12:
        return False
    return True if first > 12 and len(year) == 4 else None
