import logging
from datetime import UTC, date, datetime
from decimal import Decimal

import msgspec
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from payweir.errors import InputError
from payweir.payments import Layout, read, read_payments, write_table

NOON = datetime(2026, 5, 4, 12, tzinfo=UTC)
EXPORT = """
    Txn ID,Created At,Amt,Customer,Merchant,Device ID,CCY,Country,Status,Is Fraud?,Reported At,IP,Basket,Note
    b7,2026-05-04 12:30,19.90,0042,77,,eur,NA,,yes,2026-05-20,10.0.0.1,3,gift
    a1,2026-05-04 12:00,-5,42,78,d1,EUR,,Declined,no,2026-05-21,10.0.0.2,,
    c3,2026-05-04 12:15,7,42,,d1,USD,za,blocked,,,10.0.0.1,1.5,=1+1
"""


def frame(**columns):
    rows = len(next(iter(columns.values()), [0]))
    return pl.DataFrame({"time": [NOON] * rows, "amount": [1.0] * rows} | columns)


def test_usual_names_are_recognised_and_typed_by_role(save):
    table = read(save(EXPORT), use=["Basket"], entity=["IP"])
    assert table.to_dict(as_series=False) == {
        "id": ["b7", "a1", "c3"],
        "time": [NOON.replace(minute=minute) for minute in (30, 0, 15)],
        "amount": [19.9, -5.0, 7.0],
        "payer": ["0042", "42", "42"],
        "payee": ["merchant:77", "merchant:78", None],
        "device": [None, "d1", "d1"],
        "currency": ["EUR", "EUR", "USD"],
        "country": ["NA", None, "ZA"],
        "status": ["approved", "declined", "blocked"],
        "label": [1, 0, None],
        "label_time": [datetime(2026, 5, 20, 23, 59, 59, 999_999, tzinfo=UTC), None, None],
        "IP": ["10.0.0.1", "10.0.0.2", "10.0.0.1"],
        "Basket": [3.0, None, 1.5],
        "Note": ["gift", None, "=1+1"],
    }
    assert table.columns[-3:] == ["IP", "Basket", "Note"]
    assert (table["time"].dtype, table["label"].dtype) == (pl.Datetime("us", "UTC"), pl.Int8)


def test_the_choice_of_columns_is_logged(save, caplog):
    with caplog.at_level(logging.INFO, "payweir"):
        read(save(EXPORT))
    assert "amount = Amt" in caplog.messages[0]
    assert caplog.messages[1].endswith("IP, Basket, Note")


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".jsonl"])
def test_reading_the_result_again_changes_nothing(save, tmp_path, suffix):
    options = {"use": ["Basket"], "entity": ["IP"]}
    first = read_payments(save(EXPORT), **options)
    assert_frame_equal(read(first.payments, **options), first.payments)
    write_table(first.payments, out := tmp_path / f"again{suffix}")
    assert_frame_equal(read(out, **options), first.payments)
    assert_frame_equal(read_payments(out, first.layout).payments, first.payments)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_compact_gives_the_same_values_as_categories(save, tmp_path, suffix):
    source = save(EXPORT.replace("0042", " 0042"))
    if suffix == ".parquet":
        pl.read_csv(source, infer_schema=False).write_parquet(source := tmp_path / "export.parquet")
    options = {"use": ["Basket"], "entity": ["IP"], "col": {"segment": ["CCY", "Customer"]}}
    compact = read_payments(source, compact=True, **options).payments
    coded = [name for name, dtype in compact.schema.items() if dtype == pl.Categorical()]
    assert coded == ["payee", "device", "country", "segment", "IP"]
    assert_frame_equal(compact.cast({pl.Categorical: pl.String}), read(source, **options).drop("Note"))


def test_only_skips_the_other_columns_and_their_faults():
    payments = frame(payer=["a"], merchant=["m"], label=["perhaps"], ip=["x"], note=["y"])
    table = read_payments(payments, only={"payee", "device", "ip"}).payments
    assert table.columns == ["id", "time", "amount", "payee", "ip"]


@pytest.mark.parametrize(
    "convert",
    [pl.DataFrame.lazy, pl.DataFrame.to_arrow, pl.DataFrame.to_pandas],
    ids=["lazy", "arrow", "pandas"],
)
def test_every_kind_of_frame_reads_alike(convert):
    payments = frame(id=[5, 3], payer=[17, None], category=pl.Series(["a", ""], dtype=pl.Categorical))
    table = read(convert(payments))
    assert_frame_equal(table, read(payments))
    assert table.select("id", "payer", "category").rows() == [(5, "17", "a"), (3, None, None)]


def test_pandas_habits_are_understood():
    index = pd.DatetimeIndex(["2026-05-04 14:00+02:00", "2026-05-04 15:00+02:00"], name="time")
    payments = pd.DataFrame({"amount": [Decimal("1.10"), Decimal(2)], "payer": [17, "017"], 0: [1, 2]}, index)
    assert read(payments).drop("id").row(0, named=True) == {
        "time": NOON,
        "amount": 1.1,
        "payer": "17",
        "0": 1,
    }


def test_typed_columns_of_other_types_are_converted():
    payments = frame(
        id=pl.Series([2**63], dtype=pl.UInt64),
        time=pl.Series([NOON]).dt.convert_time_zone("Asia/Tokyo").dt.cast_time_unit("ns"),
        amount=pl.Series([3], dtype=pl.UInt8),
        device=[None],
        channel=pl.Series(["web"], dtype=pl.Enum(["pos", "web"])),
        payer_since=[date(2020, 1, 2)],
        label=[True],
    )
    assert read(payments).row(0) == (str(2**63), NOON, 3.0, None, "web", datetime(2020, 1, 2, tzinfo=UTC), 1)


@pytest.mark.parametrize("compact", [False, True])
def test_an_input_with_no_rows_is_an_empty_table(save, compact):
    source = save(EXPORT.split("\n")[1])
    table = read_payments(source, compact=compact).payments
    assert table.is_empty()
    assert table.schema == read_payments(save(EXPORT), compact=compact).payments.schema


def test_rows_without_ids_are_numbered():
    reading = read_payments(frame(payer=["a", "b"]))
    assert reading.numbered
    assert reading.payments["id"].to_list() == [0, 1]
    assert not read_payments(reading.payments).numbered


def test_joined_keys_cannot_collide():
    payments = frame(bank=["a|b", "a", "a\\", "a"], number=["c", "b|c", "c", None])
    assert read(payments, col={"payer": "bank,number"})["payer"].to_list() == [
        r"a\|b|c",
        r"a|b\|c",
        r"a\\|c",
        None,
    ]


def test_a_merchant_stands_in_where_there_is_no_payee():
    table = read(frame(payee=["7", None], merchant=[None, "7"], merchant_name=["x", "y"]))
    assert table["payee"].to_list() == ["7", "merchant:7"]


def test_a_column_that_loses_its_role_is_kept_under_another_name():
    table = read(frame(net=[2.0], status=["gold"]), col={"amount": "net", "status": []})
    assert table.drop("id", "time").row(0, named=True) == {
        "amount": 2,
        "amount_unused": 1,
        "status_unused": "gold",
    }


def test_a_glob_skips_columns_that_have_a_role():
    payments = frame(id=[1], is_fraud=[0], status=["approved"], V1=[1], v2=["x"], completeness=[0.5])
    assert read_payments(payments, use=["*"]).layout.kinds == {
        "V1": "number",
        "v2": "text",
        "completeness": "number",
    }
    assert read_payments(payments, use="V?").layout.use == ("V1", "v2")


@pytest.mark.parametrize(
    ("values", "wanted"),
    [
        (["1", "n/a", "2.5"], [1.0, None, 2.5]),
        (["TRUE", "false"], [1.0, 0.0]),
        ([True, None], [1.0, None]),
        ([1.0, float("nan")], [1.0, None]),
        (["02134", "10001"], ["02134", "10001"]),
        ([2**60, 1], [str(2**60), "1"]),
        (["1", "many"], ["1", "many"]),
    ],
)
def test_a_used_column_is_numbers_or_text(values, wanted):
    assert read(frame(x=values), use=["x"])["x"].to_list() == wanted


def test_a_layout_reads_later_inputs_as_it_read_the_first(save):
    first = save("when,amount,who,risk,tier\n25/04/2026,1,a,0.5,gold\n")
    layout = read_payments(first, col={"time": "when", "payer": "who"}, use=["risk", "tier"]).layout
    layout = msgspec.json.decode(msgspec.json.encode(layout), type=Layout)

    later = read_payments(save("WHEN,amount,customer,tier\n04/05/2026 12:00,1,b,2\n"), layout).payments
    assert later.drop("id").rows() == [(NOON, 1.0, "b", "2")]
    overridden = read_payments(
        save("when,amount\n05/04/2026 12:00,1\n"), layout, time_format="%m/%d/%Y %H:%M"
    )
    assert overridden.payments["time"].item() == NOON
    with pytest.raises(InputError, match=r"column 'risk': 'high' is not a number"):
        read_payments(frame(risk=["high"]), layout)


def test_several_files_are_put_end_to_end(save, tmp_path, caplog):
    frame(id=[1], status=["declined"], x=[None]).write_parquet(typed := tmp_path / "a.parquet")
    table = read([typed, save("ID,Date,Amount,x\nk,2026-05-04,2,4\n")], use=["x"])
    assert table.select("id", "status", "x").rows() == [("1", "declined", None), ("k", "approved", 4.0)]
    assert "payments.csv has no status" in caplog.text


def test_files_must_agree_on_ids(save):
    first = save("id,time,amount\np1,2026-05-04,1\n", "a.csv")
    with pytest.raises(InputError, match=r"b\.csv, row 3: the id 'p1' is already used by .*a\.csv, row 2"):
        read([first, save("id,time,amount\np2,2026-05-04,1\np1,2026-05-04,1\n", "b.csv")])
    with pytest.raises(InputError, match=r"c\.csv has no id column"):
        read([first, save("time,amount\n2026-05-04,1\n", "c.csv")])
    with pytest.raises(InputError, match="named twice"):
        read([first, first])


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"id": [1, 1]}, {}, "row 2: the id 1 is already used"),
        ({"id": ["a", ""]}, {}, "row 2, column 'id': an empty value"),
        ({"payer": [1.0, 2.0**60]}, {}, "row 2, column 'payer'.*digits are lost"),
        ({"payer": pl.Series([2e7], dtype=pl.Float32)}, {}, "digits are lost"),
        ({"payer": [[1]]}, {}, "not a plain value"),
        ({"label": [0, 1, -1]}, {}, "row 3, column 'label': '-1' is not a label"),
        ({"status": ["pending"]}, {}, "'pending' is not a status.*--col status="),
        ({"Payer": ["a"], "PAYER": ["b"]}, {}, "both 'Payer' and 'PAYER'"),
        ({"acount": ["a"]}, {"col": {"payer": "acct"}}, "no column 'acct'. Did you mean 'acount'"),
        ({}, {"col": {"buyer": "a"}}, "'buyer' is not a role"),
        ({}, {"col": {"amount": ["amount", "time"]}}, "takes one column"),
        ({}, {"col": {"time": []}}, "no time column"),
        ({"is_fraud": [1]}, {"use": ["is_fraud"]}, "the payment's label"),
        ({"id": [1]}, {"entity": ["id"]}, "the payment's id"),
        ({}, {"use": ["V*"]}, "matches no unused column"),
        ({}, {"use": ["risk"]}, "no column 'risk'"),
        ({}, {"encoding": "klingon"}, "--encoding"),
        ({}, {"time_zone": "Mars/Olympus"}, "--time-zone"),
        ({}, {"time_format": "dd/mm/yyyy"}, "--time-format"),
        ({}, {"time_unit": "0s"}, "--time-unit"),
        ({}, {"label_delay": "a week"}, "not a duration"),
        ({}, {"decimal_mark": ";"}, "--decimal-mark"),
        ({}, {"timezone": "UTC"}, "Unknown option 'timezone'"),
    ],
)
def test_a_fault_is_named(columns, options, message):
    with pytest.raises(InputError, match=message):
        read(frame(**columns), **options)


@pytest.mark.parametrize(
    "source", [None, {"time": []}, [], [frame()], pl.Series([1]), pd.Series([1])], ids=type
)
def test_other_sources_are_refused(source):
    with pytest.raises(InputError):
        read(source)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.parquet", "PAR1 and no more", "cannot be read as Parquet"),
        ("a.jsonl", '{"time": 1, "amount": 1}\n{"time"\n', "line 2 is not a JSON object"),
        ("a.jsonl", "", r"a\.jsonl"),
    ],
)
def test_an_unreadable_file_is_named(save, name, text, message):
    with pytest.raises(InputError, match=message):
        read(save(text, name))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read(tmp_path / "none.csv")
