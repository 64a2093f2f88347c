import json

import duckdb
import polars as pl
import pytest

BURST = "count(payer, 1d) > 2 and amount > 50"


@pytest.fixture(scope="module")
def folder(tmp_path_factory, world, later, detector):
    folder = tmp_path_factory.mktemp("rules")
    world.write_parquet(folder / "world.parquet")
    later.write_parquet(folder / "later.parquet")
    detector.save(folder / "detector")
    return folder


def test_a_backtest_counts_what_sql_counts(command, folder):
    [(fired, frauds)] = duckdb.sql(f"""
        SELECT count(*), sum(label) FROM '{folder}/world.parquet' this WHERE amount > 50 AND 2 < (
            SELECT count(*) FROM '{folder}/world.parquet' other WHERE other.payer = this.payer
            AND other.id < this.id AND other.time >= this.time - INTERVAL 24 HOUR)
    """).fetchall()
    outcome = command("rules", "backtest", folder / "world.parquet", "--rule", BURST, "--json")
    effect = json.loads(outcome.out)["rules"]["rule1"]
    assert (effect["fired"], effect["frauds"], effect["precision"]) == (fired, frauds, frauds / fired)
    assert (
        f"Fires on {fired:,} payments"
        in command("rules", "backtest", folder / "world.parquet", "--rule", BURST).out
    )


def test_with_a_detector_rules_see_its_history_and_its_scores(command, folder, later, detector, tmp_path):
    rules = [{"name": "burst", "when": BURST}, {"name": "risky", "when": "score > 0.01"}]
    (tmp_path / "policy.json").write_text(json.dumps({"rules": rules}))
    command("rules", "backtest", folder / "world.parquet", "--rule", BURST, "-o", tmp_path / "all.parquet")
    outcome = command(
        *("rules", "backtest", folder / "later.parquet", "--policy", tmp_path / "policy.json"),
        *("--detector", folder / "detector", "-o", tmp_path / "later.parquet"),
    )
    fires = pl.read_parquet(tmp_path / "later.parquet")
    assert (
        fires["burst"].to_list()
        == pl.read_parquet(tmp_path / "all.parquet")["rule1"].tail(len(later)).to_list()
    )
    assert fires["risky"].to_list() == (detector.score(later)["score"] > 0.01).to_list()
    assert "The detector releases" in outcome.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((), "no rule to try"), (("--rule", "amont > 5"), "'amount'"), (("--rule", "score > 0"), "--detector")],
)
def test_a_wrong_call_is_explained(command, folder, arguments, message):
    outcome = command("rules", "backtest", folder / "world.parquet", *arguments)
    assert (outcome.code, message in outcome.err) == (2, True)
