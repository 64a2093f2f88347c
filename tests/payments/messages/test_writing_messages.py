import json
import re
import string
from datetime import UTC, datetime
from functools import cache

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

import payweir
from payweir.payments.messages.values import known
from payweir.payments.messages.writing import write_messages
from payweir.payments.text import NO_VALUE
from payweir.worlds import InterbankSettings, generate_interbank

FORMS = {
    "customer": ("pacs.008", "MT103"),
    "bank": ("pacs.009", "MT202"),
    "cover": ("pacs.009", "MT202COV"),
}
DETAILS = ("payer_name", "payee_name", "payer_address", "payee_address", "remittance")
# From the standard: the fields of each message in order, and the form of each field.
MT_FIELDS = {"103": "20 23B (26T )?32A 50K 59 (70 )?71A ", "202": "20 21 32A (52A )?58A (50K 59 (70 )?)?"}
LINE = r"[A-Za-z0-9/?().,'+ ][A-Za-z0-9/?:().,'+ -]{0,34}"
MT_FORMS = {
    "20|21": "[A-Za-z0-9]{1,16}",
    "23B|26T|71A": "[A-Z0-9]{3,4}",
    "32A": "[0-9]{6}[A-Z]{3}(?=.{2,15}$)[0-9]+,[0-9]*",
    "52A|58A": "[A-Z]{6}[A-Z0-9]{5}",
    "50K|59": rf"/\w{{1,34}}(\r\n{LINE}){{1,4}}",
    "70": rf"{LINE}(\r\n{LINE}){{0,3}}",
}


def text(alphabet, fewest, most):
    return st.text(alphabet, min_size=fewest, max_size=most).filter(lambda x: not x or known(x))


CAPITALS, DIGITS = string.ascii_uppercase, string.digits
BICS = st.builds(str.__add__, text(CAPITALS, 6, 6), text(CAPITALS + DIGITS, 5, 5) | st.just("2LXXX"))
ACCOUNTS = text(string.ascii_letters + DIGITS, 2, 34).filter(lambda account: account not in NO_VALUE)
LINES = text(string.ascii_letters + DIGITS + "/?:().,'+- " * 4, 0, 34).map(
    lambda rest: " ".join(f"a{rest}".split())
)
AMOUNTS = st.builds(lambda digits, places: digits / 10**places, st.integers(0, 10**14 - 1), st.integers(0, 4))


@st.composite
def payment(draw):
    kind = draw(st.sampled_from(list(FORMS)))
    message_type = draw(st.sampled_from(FORMS[kind]))
    time = draw(st.datetimes(datetime(1980, 1, 1), datetime(2060, 12, 31), timezones=st.just(UTC)))  # noqa: DTZ001
    return {
        "time": time.replace(second=0, microsecond=0) if message_type.startswith("MT") else time,
        "amount": draw(AMOUNTS),
        "currency": draw(st.sampled_from(["EUR", "JPY", "KWD", "CLF"])),
        **{end: draw(BICS if kind == "bank" else ACCOUNTS) for end in ("payer", "payee")},
        **{bank: draw(BICS) for bank in ("sender_bank", "receiver_bank")},
        "message_type": message_type,
        "message_kind": kind,
        "uetr": str(draw(st.uuids(version=4))),
        "reference": draw(text(CAPITALS + DIGITS, 1, 16)),
        "priority": draw(st.sampled_from(["urgent", "normal"])),
        "purpose": draw(st.none() | text(CAPITALS + DIGITS, 3, 3)) if kind == "customer" else None,
        **{detail: None if kind == "bank" else draw(st.none() | LINES) for detail in DETAILS},
    }


TABLES = st.lists(payment(), min_size=1, max_size=6, unique_by=lambda row: row["uetr"]).map(
    lambda rows: pl.DataFrame(rows, schema_overrides=dict.fromkeys([*DETAILS, "purpose"], pl.String))
)
ONE = {
    "time": datetime(2026, 3, 2, 9, 30, tzinfo=UTC),
    "amount": 1250.4,
    "currency": "EUR",
    "payer": "41007723",
    "payee": "88120456",
    "sender_bank": "TESTGBA0XXX",
    "receiver_bank": "TESTDEA0XXX",
    "message_type": "MT103",
    "message_kind": "customer",
    "uetr": "3f2b6c1e-8a47-4d09-9b15-6e0c7a52d4f8",
    "reference": "PAY1",
}


@cache
def schema_in(folder, name):
    return etree.XMLSchema(etree.parse(folder / "messages" / "xsd" / f"pacs.{name}.001.08.xsd"))


def validate_xml(folder, shared):
    for file in folder.glob("*.xml"):
        schema_in(shared, file.stem[-3:]).assertValid(etree.parse(file))


def validate_mt(folder):
    for file in folder.glob("*.fin"):
        for message in file.read_bytes().decode().strip().split("\r\n$\r\n"):
            headers = r"\{1:F01\w{12}\d{10}\}\{2:O(\d{3})\d{10}\w{12}\d{20}[UN]\}\{3:(?:\{119:COV\})?\{121:.{36}\}\}"
            kind, body = re.fullmatch(headers + r"\{4:(.*)\r\n-\}", message, re.DOTALL).groups()
            _, *parts = re.split(r"\r\n:(\d\d[A-Z]?):", body)
            assert re.fullmatch(MT_FIELDS[kind], " ".join(parts[::2]) + " ")
            for tag, value in zip(parts[::2], parts[1::2], strict=True):
                (form,) = (form for tags, form in MT_FORMS.items() if tag in tags.split("|"))
                assert re.fullmatch(form, value), (tag, value)


@settings(max_examples=40)
@given(table=TABLES)
def test_any_table_reads_back_as_itself(table, tmp_path_factory):
    write_messages(table, folder := tmp_path_factory.mktemp("messages"))
    validate_mt(folder)
    wanted = table.drop("payer_address", "payee_address")
    read = payweir.read(folder).select(wanted.columns)
    assert_frame_equal(read.sort("uetr"), wanted.sort("uetr"), check_exact=True)


@settings(max_examples=40)
@given(table=TABLES)
def test_any_table_passes_the_schemas(table, tmp_path_factory, shared):
    in_xml = pl.col("message_kind").replace_strict({kind: forms[0] for kind, forms in FORMS.items()})
    write_messages(table.with_columns(message_type=in_xml), folder := tmp_path_factory.mktemp("messages"))
    validate_xml(folder, shared)


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("payee_name", "A</Nm><Nm>B"),
        ("remittance", "paid\r\n:59:/666"),
        ("remittance", "x" * 36),
        ("payer", "1\n"),
        ("amount", -1.0),
        ("amount", 0.00001),
        ("amount", 1e14),
        ("amount", float("nan")),
        ("currency", None),
        ("sender_bank", "TESTGBA0"),
        ("message_type", "MT202"),
        ("time", datetime(1979, 1, 1, tzinfo=UTC)),
    ],
)
def test_a_value_that_would_not_read_back_is_refused_and_nothing_is_left(column, value, tmp_path):
    with pytest.raises(payweir.InputError, match=f"Row 2, column '{column}'"):
        write_messages(pl.DataFrame([ONE, ONE | {column: value}]), tmp_path / "messages")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("family", "types", "paper"),
    [
        ("mx", {"pacs.008", "pacs.009"}, False),
        ("mt", {"MT103", "MT202", "MT202COV"}, False),
        ("mixed", {"pacs.008", "pacs.009", "MT103", "MT202", "MT202COV"}, False),
        ("mixed", {"pacs.008", "pacs.009", "MT103", "MT202", "MT202COV"}, True),
    ],
)
def test_a_generated_folder_reads_back_as_the_world(command, tmp_path, family, types, paper):
    options = ["--payments", 1500, "--days", 2, "--fraud-rate", 0.02, *["--paper"] * paper, "--json"]
    outcome = command("generate", "interbank", "-o", tmp_path / "days", "--messages", family, *options)
    validate_mt(tmp_path / "days")
    world = generate_interbank(
        InterbankSettings(payments=1500, days=2, fraud_rate=0.02, paper=paper)
    ).payments
    read = payweir.read(tmp_path / "days", labels=json.loads(outcome.out)["labels"])
    read = read.with_columns(id=pl.col("reference").cast(pl.Int64)).sort("id")
    assert set(read["message_type"]) == types

    is_mt, category = read["message_type"].str.starts_with("MT"), pl.col("category")
    fewest = pl.when(category == "COVER").then(0.5).otherwise(0.6)
    wanted = world.with_columns(
        time=pl.when(is_mt).then(pl.col("time").dt.truncate("1m")).otherwise("time"),
        category=category.str.head(3),
        completeness=pl.when(category == "LIQ")
        .then(0.7)
        .otherwise(((10 * pl.col("completeness")).round() / 10).clip(fewest)),
    ).drop("message_type")
    read = read.with_columns(
        category=pl.coalesce("purpose", pl.col("message_kind").replace({"cover": "COV", "bank": "LIQ"}))
    )
    assert_frame_equal(read.select(wanted.columns), wanted, rel_tol=1e-15, abs_tol=0)
    assert wanted["label"].sum() > 10


def test_a_generated_folder_passes_the_schemas(command, tmp_path, shared):
    command("generate", "interbank", "-o", tmp_path / "day", "--messages", "mx", "--payments", 1000)
    assert [file.name for file in sorted((tmp_path / "day").iterdir())] == [
        "2025-01-06-00001.pacs008.xml",
        "2025-01-06-00001.pacs009.xml",
    ]
    validate_xml(tmp_path / "day", shared)


@pytest.mark.parametrize(
    ("mine", "options"),
    [("day/notes.txt", []), ("day-labels.csv", []), ("day", []), ("x", ["--side-tables", "day"])],
)
def test_nothing_of_the_users_is_replaced_or_mixed_in(command, tmp_path, monkeypatch, mine, options):
    monkeypatch.chdir(tmp_path)
    (tmp_path / mine).parent.mkdir(exist_ok=True)
    (tmp_path / mine).write_text("mine")
    assert command("generate", "interbank", "-o", "day", "--messages", "mt", *options).code == 2
    assert [file.read_text() for file in tmp_path.rglob("*") if file.is_file()] == ["mine"]


def test_train_on_one_folder_of_messages_and_score_another(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    size = ["--payments", 10_000, "--days", 5, "--fraud-rate", 0.03]
    command("generate", "interbank", "-o", "week", "--messages", "mixed", *size)
    (tmp_path / "friday").mkdir()
    for file in list(tmp_path.glob("week/2025-01-10-*")):
        file.rename(tmp_path / "friday" / file.name)
    assert command("train", "week", "--labels", "week-labels.csv", "-o", "detector", "--no-report").code == 0
    assert command("score", "detector", "friday", "-o", "scores.parquet").code == 0

    friday = payweir.read("friday", labels="week-labels.csv").join(pl.read_parquet("scores.parquet"), on="id")
    assert len(friday) > 1500
    by_score, by_amount = (roc_auc_score(friday["label"], friday[name]) for name in ("score", "amount"))
    assert by_score > max(0.8, by_amount + 0.1)
