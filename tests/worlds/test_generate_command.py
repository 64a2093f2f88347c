import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import payweir
from payweir.worlds import RetailSettings, generate_retail


@pytest.fixture
def retail(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda options, output="out.parquet": command("generate", "retail", "-o", output, *options.split())


def test_it_writes_the_world_that_python_makes(retail):
    outcome = retail("--payments 2000 --seed 3 --days 10 --fraud-rate 0.02 --hash")
    world = generate_retail(RetailSettings(payments=2_000, seed=3, days=10, fraud_rate=0.02))
    assert outcome.out.startswith("Wrote 2,000 payments to out.parquet: 40 fraudulent")
    assert world.content_hash[:16] in outcome.out
    assert_frame_equal(pl.read_parquet("out.parquet"), world.payments, check_exact=True)


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_its_text_files_read_back_unchanged(retail, name):
    assert retail("--payments 500 --fraud-rate 0.01", name).code == 0
    expected = generate_retail(RetailSettings(payments=500, fraud_rate=0.01)).payments.drop("id")
    assert_frame_equal(payweir.read(name).select(expected.columns), expected)


def test_every_option_reaches_the_manifest(retail, tmp_path):
    outcome = retail(
        "--preset tiny --accounts 200 --activity 0.5 --start 2030-06-01 --ring-share 0.5 --noise 1 --paper "
        "--detection-probability 1 --label-delay 12h-3d --label-jitter 0d --friendly-delay-factor 2 "
        "--transfer-share 0.1 --merchants-per-account 0.5 --side-tables side --json"
    )
    facts, manifest = json.loads(outcome.out), json.loads((tmp_path / "side/manifest.json").read_text())
    assert manifest["settings"] == {
        "seed": 0,
        "payments": None,
        "accounts": 200,
        "days": 30,
        "start": "2030-06-01",
        "activity": 0.5,
        "fraud_rate": 0.01,
        "ring_share": 0.5,
        "drift": None,
        "detection_probability": 1,
        "noise": 1,
        "label_delay_days": [0.5, 3],
        "label_jitter_days": 0,
        "friendly_delay_factor": 2,
        "paper": True,
        "merchants_per_account": 0.5,
        "transfer_share": 0.1,
    }
    assert manifest["content_hash"] == facts["content_hash"]
    assert facts["reported_frauds"] == facts["frauds"] == pl.read_parquet("side/truth.parquet")["truth"].sum()
    for name in ("accounts", "merchants", "edges"):
        assert pl.read_parquet(f"side/{name}.parquet").height == manifest["counts"][name]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--seed -1", "seed must be a whole number of 0 or more"),
        ("--payments 0", "payments must be a whole number from 100"),
        ("--days 0", "days must be"),
        ("--accounts 10 --days 1", "make about 3 payments"),
        ("--payments 1000 --accounts 50 --activity 2", "two of --payments"),
        ("--fraud-rate 5", "For 1%, write 0.01"),
        ("--noise nan", "noise must be a number from 0 to 5"),
        ("--preset huge", "Choose from: tiny"),
        ("--start 1/2/2025", "like 2025-01-31"),
        ("--label-delay 7", "--label-delay: '7' is not a duration"),
        ("--label-delay 9d-2d", "longest label delay"),
        ("--drift sometimes", "not a phase"),
        ("--drift 0:phishing", "Unknown scenario 'phishing'"),
        ("--drift 0:bust_out=0", "above 0"),
        ("--drift 0:bust_out=-1", "0 or more"),
        ("--drift 0.2:bust_out", "must start at 0"),
        ("--drift 0:bust_out;1:card_testing", "below 1"),
        ("--drift switch --ring-share 0.5", "not both"),
        ("--payments 5000 --days 1 --paper --drift 0:synthetic_identity", "no room"),
        ("--payments 5000 --accounts 10 --fraud-rate 0.4 --drift 0:bust_out", "closed every account"),
        ("--side-tables no/such", "does not exist"),
        ("--side-tables out.parquet", "it is a file"),
    ],
)
def test_wrong_options_are_explained_and_write_nothing(retail, tmp_path, options, message):
    outcome = retail(options)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
    assert not list(tmp_path.iterdir())


def test_a_side_table_never_overwrites_the_payments(retail):
    assert "a side table has that name" in retail("--side-tables .", "edges.csv").err
