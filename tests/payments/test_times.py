from datetime import date

import polars as pl
import pytest

from payweir.errors import InputError
from payweir.payments import parse_duration, read


def times(values, **options):
    table = read(pl.DataFrame({"time": values, "amount": 1}), **options)
    return table["time"].dt.strftime("%F %T%.f").to_list()


@pytest.mark.parametrize(
    "written",
    [
        "2026-05-19T15:04:00Z",
        "2026-05-19 15:04:00.000 UTC",
        "2026-05-19T17:04:00+02:00",
        "2026-05-19 10:04-05",
        " 2026/5/19 15:04 ",
        "19.05.2026 15:04",
        "5/19/26 3:04 PM",
        "19 May 2026, 15:04",
        "19-MAY-26 15:04:00",
        "May 19, 2026 3:04:00pm",
        "20260519150400",
        20260519150400,
        "1779203040",
        1779203040.0,
        1779203040_000,
        "1779203040000000",
        1779203040_000_000_999,
    ],
)
def test_usual_spellings_need_no_option(written):
    assert times([written]) == ["2026-05-19 15:04:00"]


def test_spellings_may_be_mixed():
    written = ["04/05/2026", "2026-05-04T01:00:00.25+01:00", "2026-05-04", "19/05/2026 08:00", "1779203040"]
    wanted = ["05-04 00:00:00", "05-04 00:00:00.250", "05-04 00:00:00", "05-19 08:00:00", "05-19 15:04:00"]
    assert times(written) == [f"2026-{time}" for time in wanted]


def test_one_column_settles_day_and_month_for_the_others():
    payments = pl.DataFrame({"time": "19/05/2026", "amount": 1, "payer_since": ["NULL", "01/02/2020"]})
    assert read(payments)["payer_since"].dt.date().to_list() == [None, date(2020, 2, 1)]


@pytest.mark.parametrize(
    ("written", "options", "wanted"),
    [
        ("04/05/2026", {"time_format": "%m/%d/%Y"}, "2026-04-05 00:00:00"),
        ("04/05/2026 10:00", {"time_format": "%d/%m/%Y"}, "2026-05-04 10:00:00"),
        ("2026-05-04", {"time_format": "%m/%d/%Y"}, "2026-05-04 00:00:00"),
        ("26-05-04 10h30:01.5", {"time_format": "%y-%m-%d %Hh%M:%S.%f"}, "2026-05-04 10:30:01.500"),
        (260504, {"time_format": "%y%m%d"}, "2026-05-04 00:00:00"),
        ("2026-05-04 12:00", {"time_zone": "America/New_York"}, "2026-05-04 16:00:00"),
        ("2026-05-04 12:00Z", {"time_zone": "America/New_York"}, "2026-05-04 12:00:00"),
        (date(2026, 1, 5), {"time_zone": "Asia/Tokyo"}, "2026-01-04 15:00:00"),
        ("36", {"time_unit": "1h"}, "1970-01-02 12:00:00"),
        (1.5, {"time_unit": "1d", "time_zone": "Asia/Tokyo"}, "1970-01-02 12:00:00"),
    ],
)
def test_options_say_what_a_time_means(written, options, wanted):
    assert times([written], **options) == [wanted]


def test_a_time_may_be_split_over_columns():
    payments = pl.DataFrame({"y": 2026, "m": 5, "d": 4, "time": ["09:30"], "amount": 1})
    assert str(read(payments, col={"time": "y,m,d,time"})["time"].item()) == "2026-05-04 09:30:00+00:00"
    with pytest.raises(InputError, match="--col time=DATE,TIME"):
        read(payments)


def test_a_repeated_hour_is_read_as_its_first_pass_with_a_warning(caplog):
    assert times(["2026-10-25 02:30"], time_zone="Europe/Paris") == ["2026-10-25 00:30:00"]
    assert "repeats" in caplog.text


@pytest.mark.parametrize(
    ("written", "options", "message"),
    [
        (["01/01/2026", "04/05/2026"], {}, "more than one order.*--time-format"),
        (["2026-05-04", "26/05/04"], {}, "more than one order"),
        (["19/05/2026", "05/19/2026"], {}, "not a real date and time with the day first"),
        (["2026-02-28", "2026-02-29"], {}, "not a real date"),
        (["2026-05-04", "0001-01-01"], {}, "1900 to 2199"),
        ([date(2026, 5, 4), date(9999, 12, 31)], {}, "1900 to 2199"),
        (pl.Series([0, 2**62]).cast(pl.Datetime("ms")), {}, "1900 to 2199"),
        ([1.0, 1e30], {"time_unit": "1d"}, "1900 to 2199"),
        (["2026-05-04", "soon"], {}, "not a time"),
        (["2026-05-04", "soon"], {"time_format": "%F"}, "does not fit the time format"),
        (["2026-05-04", None], {}, "every payment needs one"),
        ([None, 46146], {}, "--time-unit"),
        ([1779203040, 1779203040_000], {}, "unit that other values have"),
        (["2026-03-29 01:30", "2026-03-29 02:30"], {"time_zone": "Europe/Paris"}, "never happened"),
    ],
)
def test_a_bad_or_doubtful_time_is_refused(written, options, message):
    with pytest.raises(InputError, match=f"row 2, column 'time'.*{message}"):
        times(written, **options)


def test_durations():
    assert [parse_duration(text) for text in ("0s", "250ms", "0.1h", "2w")] == [
        0,
        250_000,
        360e6,
        14 * 86400e6,
    ]
    for wrong in ("", "7", "-1d", "1y", "1 day", "1M", "99999w"):
        with pytest.raises(InputError, match="duration"):
            parse_duration(wrong)
