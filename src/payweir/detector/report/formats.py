"""Numbers, times and users' text, as the page writes them."""

from datetime import datetime, timedelta

from payweir.evaluation import shown
from payweir.payments import mask_cards

_UNITS = {"day": 86_400, "hour": 3_600, "minute": 60, "second": 1}


def percent(share: float | None) -> str:
    """Only none is 0%, and only all is 100%.

    >>> [percent(share) for share in (0, 0.00004, 0.0042, 0.5, 0.9996, 1, None)]
    ['0%', '<0.01%', '0.42%', '50%', '>99%', '100%', 'undefined']
    """
    if share and 0 < share < 0.0995:
        return "<0.01%" if share < 0.0001 else f"{100 * share:.2g}%"
    return ">99%" if share and 0.995 <= share < 1 - 1e-9 else shown(share, ".0%")


def rate(number: float) -> str:
    """
    >>> rate(0), rate(0.042), rate(3.26), rate(1234.5)
    ('0', '0.042', '3.3', '1,234')
    """
    return f"{number:,.0f}" if number >= 9.95 else f"{number:.2g}"


def whole(number: float, noun: str = "") -> str:
    """
    >>> whole(1234.4), whole(1, "fraud"), whole(2, "fraud")
    ('1,234', '1 fraud', '2 frauds')
    """
    return f"{number:,.0f} {noun}{'s' * (round(number) != 1)}" if noun else f"{number:,.0f}"


def cash(amount: float, currency: str | None = None, *, beside: float = 0) -> str:
    """Without hundredths if it is large, or stands `beside` an amount that is.

    >>> cash(12.5, "EUR"), cash(1_250_000.4)
    ('12.50 EUR', '1,250,000')
    """
    return f"{amount:,.{0 if max(abs(amount), beside) >= 10_000 else 2}f} {currency or ''}".strip()


def duration(span: timedelta) -> str:
    """
    >>> duration(timedelta(hours=30)), duration(timedelta(days=7.25)), duration(timedelta(seconds=1))
    ('30 hours', '7.2 days', '1 second')
    """
    seconds = span.total_seconds()
    unit = next((unit for unit, length in _UNITS.items() if seconds >= 2 * length), "second")
    number = rate(seconds / _UNITS[unit])
    return f"{number} {unit}{'s' * (number != '1')}"


def day(moment: datetime) -> str:
    return f"{moment.day} {moment:%b %Y}"


def minute(moment: datetime) -> str:
    return f"{day(moment)}, {moment:%H:%M}"


def plain(text: str) -> str:
    """With card numbers masked, and without the control characters that could reorder the text around it."""
    return mask_cards("".join(filter(str.isprintable, text)))
