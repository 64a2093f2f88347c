"""Files whose meaning hangs on a second column, a second file or a stray character."""

import polars as pl
import pytest

from payweir.errors import InputError
from payweir.payments import RecordReader, read, read_payments


def hours(payments):
    return payments["time"].dt.strftime("%T").to_list()


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize(("name", "zone"), [("Time Zone", "Europe/Berlin"), ("offset", "+02:00")])
def test_a_column_of_zones_is_applied_or_set_aside(save, name, zone, compact):
    source = save(f"time,amount,{name}\n2026-05-04 12:00,1,{zone}\n2026-05-04 12:00,1,UTC\n")
    with pytest.raises(InputError, match=f"time=time,{name}.*--time-zone"):
        read(source)
    assert hours(read(source, time_zone="UTC")) == ["12:00:00"] * 2
    reading = read_payments(source, col={"time": f"time,{name}"}, compact=compact)
    assert hours(reading.payments) == ["10:00:00", "12:00:00"]
    live = RecordReader(reading.layout, []).read({"time": "2026-05-04 12:00", name: zone, "amount": 1})
    assert live["time"] == reading.payments["time"].to_physical()[0]


@pytest.mark.parametrize(
    ("name", "time", "zone"),
    [
        ("tz", "2026-05-04T12:00Z", "Asia/Tokyo"),
        ("tz", "1777896000", "Asia/Tokyo"),
        ("tz", "2026-05-04 12:00", "+00:00"),
        ("offset", "2026-05-04 12:00", "17"),
        ("device_timezone", "2026-05-04 12:00", "Asia/Tokyo"),
    ],
)
def test_a_zone_that_changes_nothing_passes(save, name, time, zone):
    assert hours(read(save(f"time,amount,{name}\n{time},1,{zone}\n"))) == ["12:00:00"]


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize(
    ("name", "out", "back"),
    [("D/C", "D", "C"), ("Type", "Payment", "Refund"), ("Dr/Cr", "", "CR"), ("Sign", "+", "-")],
)
def test_a_column_of_signs_is_applied_or_set_aside(save, name, out, back, compact):
    source = save(f"time,amount,{name}\n2026-05-04,5,{out}\n2026-05-04,7,{back}\n")
    with pytest.raises(InputError, match=f"amount_sign={name}"):
        read(source)
    for column, amounts in ((name, [5, -7]), ("", [5, 7])):
        layout = read_payments(source, col={"amount_sign": column}).layout
        assert read_payments(source, layout, only=[], compact=compact).payments["amount"].to_list() == amounts
        live = RecordReader(layout, []).read({"time": "2026-05-04", "amount": 7, name: back})
        assert live["amount"] == amounts[1]


@pytest.mark.parametrize(("name", "amount"), [("card_type", 7), ("type", -7)])
def test_kinds_of_card_and_signed_amounts_pass(name, amount):
    frame = pl.DataFrame({"time": ["2026-05-04"] * 2, "amount": [5, amount], name: ["debit", "credit"]})
    assert read(frame)["amount"].to_list() == [5, amount]


@pytest.mark.parametrize(
    ("names", "clock", "wanted"),
    [
        ("Booking Date,Booking Time", "14.30.05", "14:30:05"),
        ("Booking Date,Booking Time", "14.30", "14:30:00"),
        ("Date,Time", "9.30.00", "09:30:00"),
        ("Date,Response Time", "14.30", "00:00:00"),
    ],
)
def test_a_time_of_day_may_have_dots(save, names, clock, wanted):
    assert hours(read(save(f"{names},Amount\n19.05.2026,{clock},1\n"))) == [wanted]


def test_files_in_different_currency_signs_are_not_added_up(save):
    euros, code, dollars = (
        save(f"time,amount\n2026-05-04,{sign}5\n", f"{at}.csv") for at, sign in enumerate(["€", "EUR ", "$"])
    )
    assert len(read([euros, code])) == 2
    with pytest.raises(InputError, match=r"in USD.*in EUR.*currency column"):
        read([euros, dollars])


def test_dated_balances_are_never_taken_for_the_opening_position(save):
    payments = save("time,amount,payer\n2026-05-04,5,A\n")
    with pytest.raises(InputError, match="'Stichtag' holds times"):
        read(payments, balances=save("bank,balance,Stichtag\nA,9,05.06.2026\n", "b.csv"))
    named = save("bank,balance,name\nA,9,Alder\n", "b.csv")
    assert read(payments, balances=named)["available_liquidity"].to_list() == [9]


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize("cell", ['="007"', '"=""007"""'])
def test_text_written_as_a_formula_is_its_text(save, cell, compact):
    source = save(f"time,amount,payer\n2026-05-04,1,{cell}\n")
    assert read_payments(source, compact=compact).payments["payer"].to_list() == ["007"]


def test_two_stray_quotes_swallow_no_rows(save):
    with pytest.raises(InputError, match="row 2 has a double quote that is closed only in a later row"):
        read(save('time,payee,amount\n2026-05-04,"Bar,1\n2026-05-05,Pizza 12",2\n'))
    address = "1 High St, Flat 2\nLeeds, LS1"
    assert read(save(f'time,payee,amount\n2026-05-04,"{address}",2\n'))["payee"].to_list() == [address]
