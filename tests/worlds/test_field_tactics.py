"""Each tactic beyond the retail paper's does what its name says, and wide play varies them."""

from datetime import timedelta

import polars as pl
import pytest

from payweir.worlds import SCENARIOS, Phase, Traffic, draw_attacks, restyled, scenario_names, scenarios

IS_NEW = pl.col("payee").str.ends_with("~simulated")


@pytest.fixture(scope="module")
def honest(default_rows):
    return default_rows.filter(truth=0).drop("truth", "scenario", "event")


@pytest.fixture(scope="module")
def rows_of(honest):
    traffic = Traffic(honest)
    return lambda name, **options: draw_attacks(traffic, 1500, phases=[Phase(0, {name: 1})], **options)


def test_a_scam_victim_pays_a_stranger_rising_sums_from_their_own_device(rows_of, honest):
    rows = rows_of("scam")
    assert rows.select(IS_NEW.all()).item()
    assert rows["amount"].median() > 10 * honest["amount"].median()
    assert rows.select(pl.col("amount").pct_change().over("event").median()).item() > 0.2
    assert len(rows.join(honest, on=["payer", "device"], how="semi")) > 0.9 * len(rows)


def test_a_redirected_invoice_is_as_large_as_the_payers_real_ones(rows_of, honest):
    rows = rows_of("invoice_redirection").join(
        honest.group_by("payer").agg(most=pl.max("amount")), on="payer"
    )
    assert rows.select(IS_NEW.all()).item()
    assert 0.5 < (rows["amount"] / rows["most"]).median() < 1.3
    assert rows["amount"].median() > honest["amount"].quantile(0.9)


def test_structured_parts_stay_just_under_one_limit(rows_of):
    events = rows_of("structuring").group_by("event").agg(low=pl.min("amount"), high=pl.max("amount"))
    limits = [250, 500, 1_000, 2_000, 3_000, 5_000, 10_000]
    fits = pl.any_horizontal((pl.col("low") >= 0.8 * limit) & (pl.col("high") <= limit) for limit in limits)
    assert events.select(fits.mean()).item() > 0.8  # the rest were rounded as honest transfers are


def test_a_dormant_account_has_been_silent_for_longer_than_other_victims(rows_of, honest):
    def silence(name):
        first = rows_of(name).sort("time").unique("event", keep="first", maintain_order=True)
        paid = honest.select("payer", "time", paid="time")
        before = first.join_asof(paid, on="time", by="payer", check_sortedness=False)
        return (before["time"] - before["paid"]).median()

    assert silence("dormant_account") > 3 * silence("account_takeover")


def test_a_fan_out_pays_each_of_many_real_accounts_once(rows_of, honest):
    rows = rows_of("fan_out")
    events = rows.group_by("event").agg(pl.col("payer", "payee").n_unique(), pl.len())
    assert (events["payer"] == 1).all()
    assert (events["payee"] == events["len"]).all()
    assert events["len"].median() > 8
    assert set(rows["payee"]) <= set(honest["payer"])


def test_money_in_a_cycle_is_passed_on_until_it_returns(rows_of):
    rows = rows_of("cycle")
    assert rows.select((pl.col("payer") == pl.col("payee").shift()).over("event").all()).item()
    returns = rows.group_by("event").agg(pl.col("payee").eq(pl.first("payer")).any())
    assert returns["payee"].mean() > 0.8  # the rest are cut short by the file's ends


def test_the_cards_of_a_compromised_terminal_all_paid_at_one_shop_before(rows_of, honest):
    rows = rows_of("compromised_terminal")
    cards = rows.group_by("event", "payer").agg(first_use=pl.min("time"))
    cards = cards.with_columns(cards=pl.len().over("event"))
    visits = cards.join(honest, on="payer").filter(pl.col("time") <= pl.col("first_use"))
    shared = visits.group_by("event", "payee").agg(pl.n_unique("payer") == pl.first("cards"))
    assert shared.filter("payer")["event"].n_unique() == rows["event"].n_unique()
    assert rows["device"].null_count() == len(rows)


def test_wide_play_strays_from_a_scenarios_amounts_and_shops(rows_of):
    written, wide = rows_of("velocity_abuse"), rows_of("velocity_abuse", wide=True)
    assert wide["amount"].max() > 1.5 * written["amount"].max()
    assert wide["category"].n_unique() > 3 * written["category"].n_unique()


def test_restyling_scales_amounts_and_waits(rows_of):
    rows = rows_of("scam")
    slower = restyled(rows, stakes=0.5, duration=3)
    lengths = [
        each.group_by("event").agg(pl.max("time") - pl.min("time"))["time"].sum() for each in (rows, slower)
    ]
    assert abs(lengths[1] - 3 * lengths[0]) < timedelta(seconds=1)
    assert (slower["amount"] == rows["amount"] / 2).all()


def test_an_installed_package_can_add_a_scenario(tmp_path, monkeypatch):
    (tmp_path / "tactics.py").write_text("from payweir.worlds.scenarios.deceived import Scam as Romance\n")
    (record := tmp_path / "tactics-1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: tactics\nVersion: 1\n")
    (record / "entry_points.txt").write_text("[payweir.scenarios]\nromance = tactics:Romance\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(scenarios, "SCENARIOS", dict(SCENARIOS))
    scenarios._register_installed.cache_clear()
    assert "romance" in scenario_names()
