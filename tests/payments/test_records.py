from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from payweir.errors import InputError
from payweir.payments import Layout, Rates, RecordReader, read_payments

COLUMNS = ["payer", "payee", "device", "currency", "payer_since", "original_amount", "risk", "tier", "ip"]
SPELLINGS = [
    lambda moment: moment,
    lambda moment: moment.date(),
    lambda moment: moment.replace(tzinfo=UTC),
    lambda moment: moment.isoformat(),
    lambda moment: moment.replace(tzinfo=timezone(timedelta(minutes=-210))).isoformat(" "),
    lambda moment: f"{moment:%Y-%m-%d}",
    lambda moment: f"{moment:%d/%m/%Y %H:%M}",
    lambda moment: f"{moment:%d.%m.%y}",
    lambda moment: f"{moment:%b %d, %Y %I:%M:%S %p}",
    lambda moment: int(f"{moment:%Y%m%d}"),
    lambda moment: moment.replace(tzinfo=UTC).timestamp(),
    lambda moment: str(round(moment.replace(tzinfo=UTC).timestamp() * 1000)),
]
moments = st.datetimes(datetime.fromisoformat("1985-01-01"), datetime.fromisoformat("2035-01-01"))
texts = st.text("a1 |\\é", max_size=3)
keys = st.one_of(st.none(), texts, st.integers(0, 2**62), st.integers(0, 10**6).map(float))
money = st.floats(-1e9, 1e9)
amounts = st.one_of(money, st.integers(-999, 999), money.map(repr), money.map("${:,.2f}".format))

layouts = st.builds(
    Layout,
    columns=st.sampled_from([{}, {"payer": ("bank", "number"), "amount": ("sum",)}, {"status": ()}]),
    use=st.just(("risk", "tier")),
    kinds=st.just({"risk": "number", "tier": "text"}),
    entities=st.just(("ip",)),
    time_format=st.sampled_from([None, "%d/%m/%Y %H:%M"]),
    day_first=st.just(True),
    time_zone=st.sampled_from([None, "Europe/Paris", "America/St_Johns"]),
    label_delay=st.sampled_from([None, "36h"]),
    decimal_mark=st.sampled_from([None, ","]),
    rates=st.sampled_from([None, Rates("EUR", {"EUR": ((0, 1.0),), "USD": ((0, 0.9), (10**15, 0.7))})]),
)


@st.composite
def records(draw):
    moment, spell = draw(moments), draw(st.sampled_from(SPELLINGS))
    required = {
        "id": st.just("p1") | st.just(7),
        "amount": amounts,
        "currency": st.sampled_from(["EUR", "usd"]),
    }
    optional = dict.fromkeys(
        ["payer", "bank", "number", "payee", "merchant", "device", "tier", "ip"], keys
    ) | {
        "sum": amounts,
        "risk": st.one_of(amounts, st.booleans(), st.sampled_from(["", "n/a", "True", float("nan")])),
        "status": st.sampled_from([None, "", "Declined", "blocked"]),
        "label": st.sampled_from([None, 0, 1, 1.0, True, "yes", ""]),
        "label_time": st.sampled_from([None, moment.date(), spell(moment + timedelta(days=3))]),
        "payer_since": moments.map(spell),
    }
    return draw(st.fixed_dictionaries(required, optional=optional)) | {"time": spell(moment)}


@given(records(), layouts)
def test_a_record_gets_exactly_the_values_of_its_row_in_a_table(record, layout):
    try:
        table = read_payments(pl.DataFrame([record]), layout).payments
    except InputError:
        with pytest.raises(InputError):
            RecordReader(layout, COLUMNS).read(record)
        return
    row = {"status": "approved"} | table.cast({pl.Datetime: pl.Int64}).row(0, named=True)
    wanted = {
        name: row.get(name) for name in ["id", "time", "amount", "status", "label", "label_time", *COLUMNS]
    }
    assert RecordReader(layout, COLUMNS).read(record) == wanted


def test_values_from_numpy_and_pandas_are_understood():
    record = {
        "id": np.int32(4),
        "time": pd.Timestamp("1970-01-01 00:00:02"),
        "amount": np.float32(0.5),
        "payer": np.int64(17),
        "device": np.nan,
        "payer_since": pd.NaT,
        "note": object(),
    }
    payment = RecordReader(Layout(), ["payer", "device", "payer_since"]).read(record)
    assert list(payment.values()) == [4, 2_000_000, 0.5, "approved", None, None, "17", None, None]


def test_a_counter_takes_the_layouts_unit():
    layout = Layout(columns={"time": ("step",)}, time_unit="1h")
    assert RecordReader(layout, []).read({"step": 2, "amount": 1})["time"] == 7_200_000_000


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"time": None}, "'time': an empty value"),
        ({"time": "04/05/2026"}, "'time'.*more than one order"),
        ({"time": "2200-01-01"}, "'time'.*1900 to 2199"),
        ({"time": [1]}, "'time'.*not a time"),
        ({"time": 10**400}, "'time'"),
        ({"amount": None}, "'amount': an empty value"),
        ({"amount": "ten"}, "'amount': 'ten' is not a number"),
        ({"amount": True}, "'amount'.*not a number"),
        ({"amount": 10**400}, "'amount'.*not a finite number"),
        ({"amount": "4111111111111111"}, r"'amount': '\*\*\*\*1111' is too large"),
        ({"payer": {"name": "a"}}, "'payer'.*neither text nor a number"),
        ({"label": 2}, "'label'.*not a label"),
        ({"label": 1, "label_time": "2026-05-01"}, "'label_time'.*earlier than the payment"),
    ],
)
def test_a_bad_field_is_named(change, message):
    with pytest.raises(InputError, match=message):
        RecordReader(Layout(), ["payer"]).read({"time": "2026-05-04", "amount": 1} | change)


PAYMENT = {"time": "2026-05-04", "amount": 1}
OPTIONAL = [*COLUMNS, "id", "status", "label"]
READER = RecordReader(Layout(kinds={"risk": "number"}), COLUMNS)


@pytest.mark.parametrize("missing", [pd.NA, pd.NaT, np.datetime64("NaT", "ns"), Decimal("NaN")])
def test_the_missing_values_of_other_libraries_are_null(missing):
    assert READER.read(PAYMENT | dict.fromkeys(OPTIONAL, missing)) == READER.read(PAYMENT)
    for name in PAYMENT:
        with pytest.raises(InputError, match="every payment needs one"):
            READER.read(PAYMENT | {name: missing})


@pytest.mark.parametrize("unit", ["D", "s", "us", "ns"])
def test_numpy_times_are_read_in_the_time_zone(unit):
    reader = RecordReader(Layout(time_zone="Europe/Paris"), [])
    time_us = reader.read(PAYMENT | {"time": np.datetime64("2026-05-04", unit)})["time"]
    assert time_us == datetime(2026, 5, 3, 22, tzinfo=UTC).timestamp() * 10**6


@pytest.mark.parametrize("name", [*PAYMENT, *OPTIONAL])
@pytest.mark.parametrize(
    "value",
    ["a\ud800", 10**5000, Decimal("sNaN"), Fraction(10**400, 3), np.datetime64(10**15, "D")],
    ids=["surrogate", "integer", "signalling", "fraction", "far"],
)
def test_a_value_that_nothing_can_hold_is_refused(name, value):
    with pytest.raises(InputError, match=f"The payment's '{name}'") as error:
        READER.read(PAYMENT | {name: value})
    assert str(error.value).isascii()


@pytest.mark.parametrize("value", ["\ud800", 10**5000], ids=["text", "integer"])
def test_such_a_value_is_refused_in_a_joined_key_and_in_a_frame(value):
    reader = RecordReader(Layout(columns={"payer": ("bank", "number")}), ["payer"])
    with pytest.raises(InputError, match="'number'"):
        reader.read(PAYMENT | {"bank": "a", "number": value})
    with pytest.raises(InputError, match="'payer'"):
        read_payments(pd.DataFrame(PAYMENT | {"payer": pd.Series([value, "a"], dtype=object)}))


@pytest.mark.parametrize("payment", [None, "{}", [PAYMENT], 7])
def test_a_payment_is_a_mapping(payment):
    with pytest.raises(InputError, match="Give a dict"):
        READER.read(payment)
