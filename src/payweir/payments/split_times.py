"""Finding a date and a time of day that stand in two columns."""

import re
from dataclasses import replace

from payweir.payments.matching import Match, Names
from payweir.payments.roles import NAMES, fold
from payweir.payments.tables import Table

_TIME_OF_DAY = re.compile(r"\s*[0-9]{1,2}:[0-9]{2}")


def with_time_of_day(table: Table, match: Match) -> Match:
    """Join `Booking Date` and `Booking Time`, if one of them was taken for the time and the other is free."""
    if len(match.roles["time"]) > 1 or not match.unused:
        return match
    [found], taken = match.roles["time"], [name for name in table.columns if name not in match.unused]
    first = Names(table).first
    date: str | None
    if "date" in (folded := fold(found)):
        date, clock = found, first([folded.replace("date", "time")], taken=taken)
    else:
        dates = [folded.replace("time", "date"), *(name for name in NAMES["time"] if name.endswith("date"))]
        date, clock = first(dates, taken=taken), found
    if date is None or clock is None or not _holds_times_of_day(table, clock):
        return match
    unused = [name for name in match.unused if name not in (date, clock)]
    return replace(match, roles=match.roles | {"time": (date, clock)}, unused=unused)


def _holds_times_of_day(table: Table, name: str) -> bool:
    values = table.first_cells.get(name) or table.load({name: None})[0][name].drop_nulls().head(1)
    return any(_TIME_OF_DAY.match(str(value)) for value in values)
