"""Finding a date and a time of day that stand in different columns."""

import re
from dataclasses import replace

from payweir.payments.matching import Match, Names
from payweir.payments.roles import NAMES, fold
from payweir.payments.spellings import DATE_ALONE
from payweir.payments.tables import Table

_TIME_OF_DAY = r"[0-9]{1,2}:[0-9]{2}|(?:[01][0-9]|2[0-3])(?:[0-5][0-9]){2}$|[0-9]{1,2}(?:\.[0-5][0-9]){2}"
# 14.30 may be a duration, so it counts only under the very name of a time of day.
_OR_DOTTED = _TIME_OF_DAY + r"|(?:[01]?[0-9]|2[0-3])\.[0-5][0-9]$"


def with_time_of_day(table: Table, match: Match) -> Match:
    """Join `Booking Date` and `Booking Time`, if one of them was taken for the time and the other is free."""
    if len(match.roles["time"]) > 1 or not match.unused:
        return match
    [found], taken = match.roles["time"], [name for name in table.columns if name not in match.unused]
    first = Names(table).first
    date: list[str | None]
    pattern = _OR_DOTTED
    if "date" in (folded := fold(found)):
        clocks = [folded.replace("date", "time"), "timeofday"]
        others = [name for name in map(fold, match.unused) if name.endswith("time")]
        if folded == "date" and len(others) == 1 and not first(clocks, taken=taken):
            clocks, pattern = others, _TIME_OF_DAY
        date, clock = [found], first(clocks, taken=taken)
        if clock is not None and not _holds(table, found, DATE_ALONE):
            return match
    else:
        dates = [folded.replace("time", "date"), *(name for name in NAMES["time"] if name.endswith("date"))]
        whole = first(dates, taken=taken)
        date, clock = [whole] if whole else [first([x], taken=taken) for x in ("year", "month", "day")], found
    if None in date or clock is None or not _holds(table, clock, pattern):
        return match
    sources = (*filter(None, date), clock)
    unused = [name for name in match.unused if name not in sources]
    return replace(match, roles=match.roles | {"time": sources}, unused=unused)


def _holds(table: Table, name: str, pattern: str) -> bool:
    values = table.first_cells.get(name) or table.load({name: None})[0][name].drop_nulls().head(1)
    return any(re.match(pattern, str(value).strip().removeprefix('="').rstrip('"')) for value in values)
