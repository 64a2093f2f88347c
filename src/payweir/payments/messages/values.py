"""Amounts, dates and identifiers, by the rules that both families of message share."""

from datetime import date, datetime
from functools import lru_cache

from payweir.payments.cells import CellError
from payweir.payments.clock import Clock
from payweir.payments.messages.contents import NO_MOMENT, MessageError, Moment
from payweir.payments.text import NO_VALUE

#: ISO 20022's reasons for a recall and for a return, which MT's narrative fields borrow.
FRAUD_CODES = ("FRAD", "FR01")

_PLACEHOLDERS = frozenset({"", "NOTPROVIDED", "NOT PROVIDED", "NONREF", "NOREF", "N/A", "UNKNOWN"})
_NO_UETR = "00000000-0000-0000-0000-000000000000"
_LARGEST_AMOUNT = 1e15
_YEARS = range(1971, 2199)  # systems write 0001, 1900, 1970 and 9999 for a date that they lack


def known(text: str | None) -> str | None:
    """Return a text, unless it only says that there is none.

    >>> known("41007723"), known("NotProvided")
    ('41007723', None)
    """
    return None if text is None or text in NO_VALUE or text.upper() in _PLACEHOLDERS else text


def to_uetr(text: str | None) -> str | None:
    return None if not text or text == _NO_UETR or not known(text) else text.lower()


def plain_bic(bic: str) -> str:
    """A head office is the same bank with its branch code and without.

    >>> plain_bic("QLRKGB2LXXX"), plain_bic("QLRKGB2L042")
    ('QLRKGB2L', 'QLRKGB2L042')
    """
    return bic[:8] if bic[8:] == "XXX" else bic


def to_amount(digits: str) -> float:
    """Read digits with at most a decimal point. A float holds the 15 digits that MT allows exactly."""
    amount = float(digits)
    if amount >= _LARGEST_AMOUNT:
        raise MessageError(f"the amount {shown(digits)} has more than 15 digits. Correct it.")
    return amount


def shown(text: str) -> str:
    """Quote a message's own text, briefly."""
    return repr(text if len(text) <= 60 else text[:60].rstrip("0123456789 -") + "...")


@lru_cache(maxsize=4096)
def day_of(text: str, clock: Clock) -> Moment:
    """Read a date such as 2026-03-12. One that is impossible, or a placeholder, gives `NO_MOMENT`."""
    try:
        day = date.fromisoformat(text)
    except ValueError:
        return NO_MOMENT
    if day.year not in _YEARS:
        return NO_MOMENT
    start = datetime(day.year, day.month, day.day, tzinfo=clock.zone)
    return Moment(round(start.timestamp()) * 1_000_000)


@lru_cache(maxsize=4096)
def moment_of(text: str, clock: Clock) -> Moment:
    """Read an ISO 8601 time or date. A time with no offset is in the clock's zone."""
    if text[10:11] not in ("T", " "):
        return day_of(text[:10], clock)
    try:
        moment = datetime.fromisoformat(text)
        return Moment(clock.read(moment), timed=True) if moment.year in _YEARS else NO_MOMENT
    except ValueError:
        return day_of(text[:10], clock)
    except CellError as error:
        raise MessageError(f"the time {error.about(text)}") from None


def best_moment(clock: Clock, *texts: str | None) -> Moment:
    """Return the first of these that has a time of day, else the first that has a date."""
    best = NO_MOMENT
    for text in texts:
        if text:
            moment = moment_of(text, clock)
            if moment.timed:
                return moment
            if best is NO_MOMENT:
                best = moment
    return best
