"""The periods that a backtest scores."""

from datetime import UTC, datetime, timedelta

from payweir.errors import InputError
from payweir.payments import parse_duration

_EPOCH, _DAY = datetime(1970, 1, 1, tzinfo=UTC), timedelta(days=1)
_USUAL_LENGTHS = (
    "1m",
    "10m",
    "30m",
    "1h",
    "3h",
    "6h",
    "12h",
    "1d",
    "2d",
    "3d",
    "7d",
    "14d",
    "30d",
    "90d",
    "365d",
)
_USUAL_PERIODS, _MOST_PERIODS = 5, 1000


def boundaries(
    first: datetime, last: datetime, *, start: datetime | str | None = None, period: str | None = None
) -> list[datetime]:
    """Where each period starts, and then where the last ends, for payments from `first` to `last`.

    By default, up to five periods of a round length cover about the second half.

    >>> [f"{moment:%d}" for moment in boundaries(datetime(2026, 3, 1, tzinfo=UTC), datetime(2026, 3, 30, tzinfo=UTC))]
    ['16', '19', '22', '25', '28', '31']
    """
    if first == last:
        raise InputError(
            "Every payment has the same time, so there is no past to learn from. Check --col time=NAME."
        )
    opening = None if start is None else _moment(start, first)
    if opening is not None and not first < opening <= last:
        raise InputError(
            f"--start is {opening:%F %R}, but the payments run from {first:%F %R} to {last:%F %R}. "
            "Choose a moment between them."
        )
    tested = (last - first) / 2 if opening is None else last - opening
    length = _usual_length(tested) if period is None else _length(period)
    if not length:
        raise InputError(f"--period must be above 0, not {period}.")
    if tested / length > _MOST_PERIODS:
        raise InputError(f"--period {period} makes more than {_MOST_PERIODS:,} periods. Choose a longer one.")
    if opening is None:
        grain = min(length, _DAY)
        opening = _floor(last, grain) + grain - max(1, round(tested / length)) * length
        if opening <= first:
            raise InputError(
                "The period leaves no earlier payments to learn from. Choose a shorter --period."
            )
    return [opening.astimezone(UTC) + number * length for number in range((last - opening) // length + 2)]


def _moment(start: datetime | str, first: datetime) -> datetime:
    """A date or a time, or a duration: whole days count from the first payment's midnight, others from itself."""
    if isinstance(start, str) and start.strip().endswith(tuple("smhdw")):
        after = _length(start)
        return (first if after % _DAY else _floor(first, _DAY)) + after
    try:
        moment = datetime.fromisoformat(str(start))
    except ValueError:
        raise InputError(
            f"--start {start!r} is neither a date nor a duration. Write it like 2026-03-02, 2026-03-02T09:00 or 60d."
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _usual_length(tested: timedelta) -> timedelta:
    lengths = [_length(text) for text in _USUAL_LENGTHS]
    return next((length for length in lengths if tested / length <= _USUAL_PERIODS), lengths[-1])


def _length(text: str) -> timedelta:
    return timedelta(microseconds=parse_duration(text))


def _floor(moment: datetime, grain: timedelta) -> datetime:
    return moment - (moment - _EPOCH) % grain
