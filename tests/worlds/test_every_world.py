"""What the three worlds promise alike."""

import json
import os
import subprocess
import sys
from datetime import date

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import payweir
from payweir.errors import InputError
from payweir.worlds import (
    InterbankSettings,
    RetailSettings,
    TransferSettings,
    generate_interbank,
    generate_retail,
    generate_transfers,
)
from payweir.worlds.streaming import streamed

WORLDS = {
    "retail": lambda **options: generate_retail(RetailSettings(**options)),
    "interbank": lambda **options: generate_interbank(InterbankSettings(**options)),
    "transfers": lambda **options: generate_transfers(TransferSettings(**options)),
}


@pytest.mark.parametrize("name", ["interbank", "transfers"])
@settings(max_examples=12)
@given(
    seed=st.integers(0, 2**70),
    payments=st.integers(100, 3_000),
    days=st.integers(1, 1_500),
    fraud_rate=st.floats(0.0001, 0.45),
    start=st.dates(date(1900, 1, 1), date(2200, 1, 1)),
)
def test_any_world_is_exact_and_ordered(name, **options):
    world = WORLDS[name](**options)
    rows = world.payments.hstack(world.truth.drop("id"))
    assert rows["id"].to_list() == list(range(options["payments"]))
    assert rows["truth"].sum() == round(options["fraud_rate"] * options["payments"])
    assert rows["time"].is_sorted()
    assert rows["time"].min().date() >= options["start"]
    assert rows["time"].dt.date().n_unique() <= options["days"]
    assert (rows["amount"] > 0).all()
    assert (rows["label"] <= rows["truth"]).all()
    assert (rows["label"] == rows["label_time"].is_not_null()).all()
    assert (rows["label_time"] > rows["time"]).all()
    assert rows.drop("label_time", "scenario", "event").null_count().sum_horizontal().item() == 0


@pytest.mark.parametrize("name", WORLDS)
@pytest.mark.parametrize("suffix", [".parquet", ".csv"])
def test_the_command_writes_the_world_that_python_makes(command, tmp_path, name, suffix):
    output, side = tmp_path / f"out{suffix}", tmp_path / "side"
    options = "--payments 2000 --seed 3 --days 10 --fraud-rate 0.02 --start 2031-03-03 --label-delay 1d-2d"
    options += " --label-jitter 0d --detection-probability 0.5 --json"
    facts = json.loads(command("generate", name, "-o", output, "--side-tables", side, *options.split()).out)
    world = WORLDS[name](
        payments=2_000,
        seed=3,
        days=10,
        fraud_rate=0.02,
        start=date(2031, 3, 3),
        label_delay_days=(1, 2),
        label_jitter_days=0,
        detection_probability=0.5,
    )
    assert (facts["payments"], facts["frauds"], facts["content_hash"]) == (2_000, 40, world.content_hash)
    expected = world.payments.drop("id")
    assert_frame_equal(payweir.read(output).select(expected.columns), expected)
    assert {path.stem for path in side.iterdir()} == {"manifest", *world.side_tables}
    counts = json.loads((side / "manifest.json").read_text())["counts"]
    assert counts["accounts"] == world.table("accounts").height


def test_the_settings_fix_the_hashes_on_any_number_of_threads():
    code = """
from payweir.worlds import *
print(generate_retail(RetailSettings(payments=110_000)).content_hash)
print(generate_interbank(InterbankSettings(payments=140_000)).content_hash)
print(generate_transfers(TransferSettings(payments=280_000, fraud_rate=0.001)).content_hash)
"""
    runs = [
        subprocess.Popen(
            [sys.executable, "-c", code],
            env=os.environ | {"POLARS_MAX_THREADS": threads},
            stdout=subprocess.PIPE,
        )
        for threads in ("1", "5")
    ]
    one, five = (run.communicate()[0].split() for run in runs)
    assert len(set(one)) == 3
    assert one == five


@pytest.mark.parametrize("name", ["interbank", "transfers"])
def test_another_seed_gives_another_world(name):
    assert WORLDS[name](payments=500).content_hash != WORLDS[name](payments=500, seed=1).content_hash


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("interbank --payments 5", "payments must be a whole number from 100"),
        ("interbank --days 1000", "at 500,000 a day"),
        ("interbank --paper --label-delay 1d", "labelled at once"),
        ("transfers --fraud-rate 0", "above 0"),
        ("transfers --payments 2000000000 --days 1", "people that these payments and days need"),
    ],
)
def test_wrong_options_are_explained_and_write_nothing(command, tmp_path, arguments, message):
    outcome = command("generate", *arguments.split(), "-o", tmp_path / "out.csv")
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
    assert not list(tmp_path.iterdir())


def test_a_missing_table_names_those_that_exist():
    with pytest.raises(InputError, match="Choose from: truth, accounts"):
        WORLDS["transfers"](payments=100).table("edges")


def test_a_streamed_table_answers_queries_and_makes_only_what_is_read():
    made = []

    def part(number):
        made.append(number)
        return pl.select(n=pl.int_range(10 * number, 10 * number + 10), part=number)

    table, whole = streamed(part, range(1_000)), pl.concat(map(part, range(1_000))).lazy()
    for query in (
        lambda rows: rows.filter(pl.col("n") % 7 == 0).select("part"),
        lambda rows: rows.head(25).filter(pl.col("n") > 3),
        lambda rows: rows.select(pl.len()),
    ):
        assert_frame_equal(query(table).collect(), query(whole).collect())
    made.clear()
    assert table.head(25).collect().height == 25
    assert len(made) <= 3 + pl.thread_pool_size()
