"""Reading a column of times. `Clock.read` is the reference; this gives its answers at Polars' speed."""

import logging

import polars as pl

from payweir.payments.cells import (
    CellError,
    ColumnError,
    evaluate,
    first_true,
    is_coded,
    map_distinct,
    null_where,
    on_distinct,
    refuse_where,
)
from payweir.payments.clock import (
    EARLIEST_US,
    END_US,
    EPOCH_SECONDS,
    NEEDS_UNIT,
    OUT_OF_RANGE,
    SKIPPED_HOUR,
    TICKS_PER_SECOND,
    Clock,
)
from payweir.payments.spellings import DATE_ALONE, DAY_AND_MONTH, Spelling, day_comes_first
from payweir.payments.text import text_column
from payweir.payments.words import MISSING_WORDS

log = logging.getLogger(__name__)

UTC_TIME = pl.Datetime("us", "UTC")
#: How many ways of writing a time get a pass of their own, before the rest are read one by one.
_PASSES = 8
_SWAPPED = (
    "may have had its day and month swapped by Excel: the dates past the 12th are text, and no others are. "
    "Give the file that the workbook was made from."
)


def time_column(column: pl.Series, clock: Clock) -> pl.Series:
    """Return a column's times in UTC. If it proves an order of day and month, the clock keeps that."""
    if isinstance(column.dtype, pl.Datetime | pl.Date):
        return _from_moments(column, clock)
    if is_coded(column):
        return on_distinct(column, lambda texts: time_column(texts, clock))
    if column.dtype.is_numeric():
        numbers = column if column.dtype.is_integer() else column.cast(pl.Float64).fill_nan(None)
        first = numbers.drop_nulls().first()
        if not (isinstance(first, int | float) and clock.spells(first)):
            return _from_numbers(numbers, clock)
    return _from_text(text_column(column), clock)


def _from_moments(moments: pl.Series, clock: Clock) -> pl.Series:
    if isinstance(moments.dtype, pl.Datetime):
        _check_range(moments, {"ms": 1e3, "us": 1, "ns": 1e-3}[moments.dtype.time_unit])
        if moments.dtype.time_zone is not None:
            return moments if moments.dtype == UTC_TIME else moments.cast(UTC_TIME)
    else:
        _check_range(moments, 86_400e6)
    wall = moments.cast(pl.Datetime("us"))
    if clock.zone_name == "UTC":
        return wall.cast(UTC_TIME)
    local = wall.dt.replace_time_zone(clock.zone_name, ambiguous="null", non_existent="null")
    if doubtful := local.null_count() - wall.null_count():
        local = wall.dt.replace_time_zone(clock.zone_name, ambiguous="earliest", non_existent="null")
        refuse_where(local.is_null() & wall.is_not_null(), SKIPPED_HOUR.format(zone=clock.zone_name))
        log.warning(
            f"{doubtful:,} time(s) fall in an hour that {clock.zone_name} repeats, and are read as its first "
            "pass. Export times with their offsets to tell the two apart."
        )
    return _check_range(local.cast(UTC_TIME), 1)


def _check_range(column: pl.Series, tick_us: float) -> pl.Series:
    ticks, earliest, end = column.to_physical(), EARLIEST_US / tick_us, END_US / tick_us
    if any(isinstance(x, int | float) and not earliest <= x < end for x in (ticks.min(), ticks.max())):
        refuse_where(~ticks.cast(pl.Float64).is_between(earliest, end, closed="left"), OUT_OF_RANGE)
    return column


def _from_numbers(numbers: pl.Series, clock: Clock) -> pl.Series:
    if clock.unit_us is not None:
        return _scaled(_check_range(numbers, clock.unit_us), clock.unit_us)
    size = numbers.cast(pl.Float64)
    for ticks in TICKS_PER_SECOND:
        fits = size.is_between(
            EPOCH_SECONDS[0] * float(ticks), EPOCH_SECONDS[1] * float(ticks), closed="left"
        )
        if fits.any():
            refuse_where(~fits, "is not an epoch time in the unit that other values have. Correct it.")
            if ticks == 10**9:
                return (numbers.cast(pl.Int64) // 1000).cast(UTC_TIME)
            return _scaled(numbers, 10**6 // ticks)
    refuse_where(numbers.is_not_null(), NEEDS_UNIT)
    return numbers.cast(pl.Int64).cast(UTC_TIME)


def _scaled(numbers: pl.Series, tick_us: int) -> pl.Series:
    # Within the range of years, whole microseconds are exact in a float.
    return (numbers.cast(pl.Float64) * float(tick_us)).round().cast(pl.Int64).cast(UTC_TIME)


def _from_text(text: pl.Series, clock: Clock) -> pl.Series:
    """Read all that is written like the first value, then all like the first that is left, and so on."""
    times = _like_the_first(text, clock) if clock.format is None else _formatted(text, clock.format, clock)
    for passes_left in reversed(range(_PASSES)):
        if times.null_count() == text.null_count():
            break
        rows = (times.is_null() & text.is_not_null()).arg_true()
        rest = text.gather(rows).str.strip_chars()
        rest = null_where(rest, rest.str.to_lowercase().is_in(MISSING_WORDS))
        try:
            found = _like_the_first(rest, clock)
            if not passes_left or not found.count():
                return times.scatter(rows, _one_by_one(rest, clock))
        except CellError as error:
            raise error.among(rows) from None
        times = times.scatter(rows, found)
    return times


def _formatted(text: pl.Series, time_format: str, clock: Clock) -> pl.Series:
    written = time_format.replace(".%f", "%.f").replace("%f", "%6f").replace("%z", "%#z")
    return _parse(text, written, clock, has_offset="%z" in time_format)


def _like_the_first(text: pl.Series, clock: Clock) -> pl.Series:
    """Read the values that are written like the first one, and leave the others null."""
    nothing = pl.Series(text.name, dtype=UTC_TIME)
    index = first_true(text.is_not_null())
    if index is None:
        return nothing.clear(len(text))
    first: str = text[index]
    if clock.counts(first):
        whole, any_number = (text.cast(dtype, strict=False) for dtype in (pl.Int64, pl.Float64))
        exact = whole.null_count() == any_number.null_count()
        return _from_numbers(whole if exact else any_number.fill_nan(None), clock)
    if clock.day_first is None and text.slice(index, 1).str.contains(f"^{DAY_AND_MONTH}").item():
        clock.day_first = _order_of(text)
        if clock.day_first is None:
            return nothing.clear(len(text))
    try:
        spelling = Spelling.of(first, clock.day_first)
    except CellError as error:
        raise type(error)(error.problem, index) from None
    if spelling is None:
        return nothing.clear(len(text))
    return _parse(text, spelling.polars_format(), clock, has_offset=spelling.has_offset)


def _order_of(text: pl.Series) -> bool | None:
    """Tell whether days come first, from the first date that proves it."""
    dates = text.str.head(len("31/12/2026")).unique(maintain_order=True)
    for first, second, year in (
        dates.str.extract_groups(f"^{DAY_AND_MONTH}").struct.unnest().drop_nulls().rows()
    ):
        if (day_first := day_comes_first(int(first), int(second), year)) is not None:
            return day_first
    return None


def _parse(text: pl.Series, written: str, clock: Clock, *, has_offset: bool) -> pl.Series:
    parse = pl.first().str.to_datetime(written, time_unit="us", strict=False, cache=False)
    moments = evaluate(text, parse)
    return _from_moments(moments.cast(UTC_TIME) if has_offset else moments, clock)


def _one_by_one(text: pl.Series, clock: Clock) -> pl.Series:
    if clock.day_first is None:
        clock.day_first = _order_of(text)
    return map_distinct(text, clock.read, pl.Int64).cast(UTC_TIME)


def after_their_days(times: pl.Series, written: pl.Series, clock: Clock, *, less_us: int = 0) -> pl.Series:
    """Move each time that was written as a date alone to the moment its day is over."""
    local = times.dt.convert_time_zone(clock.zone_name)
    if not (at_midnight := local == local.dt.truncate("1d")).any():
        return times
    is_date = at_midnight & written.cast(pl.String).str.strip_chars().str.contains(DATE_ALONE)
    ends = (local.dt.offset_by("1d").to_physical() - less_us).cast(UTC_TIME)
    return ends.zip_with(is_date.fill_null(False), times)


def refuse_swapped_dates(text: pl.Series) -> None:
    """Excel, set to the other order, takes 12/05 for 5 December, and leaves 13/05 as text."""
    left = text.str.extract_groups(f"^{DAY_AND_MONTH}").struct.unnest().drop_nulls().cast(pl.Int16)
    if left.is_empty() or (left["first"].le(12) & left["second"].le(12)).any():
        return
    month, day = (text.str.extract(r"^[0-9]{4}-([0-9]{2})-([0-9]{2})", at).cast(pl.Int8) for at in (1, 2))
    if (day <= 12).all():
        refuse_where(day != month, _SWAPPED, ColumnError)
