"""Each scenario does what its name says."""

import polars as pl
import pytest

HOURS = (pl.max("time") - pl.min("time")).dt.total_seconds() / 3_600
RESALE = {"electronics", "gift_cards", "online_marketplace", "digital_goods"}


@pytest.fixture
def rows_of(crowded_rows):
    return lambda scenario: crowded_rows.filter(scenario=scenario)


def test_card_testing_is_a_burst_of_tiny_payments_and_sometimes_a_cash_out(rows_of):
    rows = rows_of("card_testing")
    tests = rows.filter(pl.col("amount") <= 3).group_by("event").agg(pl.len(), hours=HOURS)
    assert tests["len"].median() == pytest.approx(10, abs=1)
    assert tests["hours"].median() == pytest.approx(1 / 6, rel=0.2)
    assert rows.group_by("event").agg(pl.max("amount") > 3)["amount"].mean() == pytest.approx(0.5, abs=0.08)
    assert rows["device"].n_unique() == 40
    assert set(rows["category"]) == RESALE


def test_a_takeover_comes_by_night_from_abroad_on_a_strange_device(rows_of, crowded_rows):
    rows = rows_of("account_takeover")
    assert (rows["time"].dt.hour() < 5).mean() == pytest.approx(0.6 + 0.4 * 5 / 24, abs=0.03)
    assert (rows["country"] != "C00").mean() == pytest.approx(0.75, abs=0.07)
    assert set(rows["category"]) == {*RESALE, "travel"}
    assert rows["device"].n_unique() == 60
    assert set(rows["device"]).isdisjoint(crowded_rows.filter(truth=0)["device"])


def test_velocity_abuse_stays_with_a_few_shops_of_one_kind(rows_of):
    rows = rows_of("velocity_abuse")
    events = rows.group_by("event").agg(pl.col("payee", "category").n_unique(), pl.len(), hours=HOURS)
    assert events.select("payee", "category", "len").max().row(0) == (3, 1, 25)
    assert events["hours"].median() == pytest.approx(1.4, rel=0.15)
    assert rows["amount"].is_between(20, 150).all()


def test_friendly_fraud_is_on_the_payers_own_device(rows_of, crowded_rows):
    own = crowded_rows.filter(truth=0).drop_nulls("device")
    rows = rows_of("friendly_fraud").join(own, on="payer", how="semi")
    assert rows.height > 1_000
    assert rows.join(own, on=["payer", "device"], how="anti").height < 0.02 * rows.height


def test_after_a_bust_out_the_account_falls_silent(rows_of, crowded_rows):
    busts = rows_of("bust_out").group_by("payer").agg(pl.n_unique("event"), end=pl.max("time"))
    assert busts["event"].max() == 1
    honest = crowded_rows.filter(truth=0).join(busts, on="payer")
    assert honest.height > 1_000
    assert (honest["time"] <= honest["end"]).all()


def test_mules_pass_most_of_the_money_to_one_collector(rows_of):
    rows = rows_of("mule_network")
    hops = rows.join(rows, left_on="payee", right_on="payer", suffix="_on")
    assert hops.height > 0.45 * rows.height
    assert (hops["amount_on"] / hops["amount"]).median() == pytest.approx(0.94, abs=0.01)
    assert (hops["time_on"] - hops["time"]).dt.total_minutes().is_between(9, 360).all()
    events = hops.group_by("event").agg(pl.col("payee_on", "device_on").n_unique(), pl.len())
    assert events.select("payee_on", "device_on", "len").max().row(0) == (1, 3, 12)
    assert not hops.select("event", "payer").is_duplicated().any()


def test_a_colluding_shop_is_new_and_has_no_honest_trade(rows_of, crowded_rows):
    rows = rows_of("merchant_collusion")
    assert rows["payee"].n_unique() == rows["event"].n_unique()
    assert (rows["time"] - rows["payee_since"]).dt.total_days().max() <= 12
    assert rows["amount"].is_in([100.0, 200.0, 250.0, 500.0]).mean() == pytest.approx(0.8, abs=0.03)
    assert set(rows["payee"]).isdisjoint(crowded_rows.filter(truth=0)["payee"])


def test_synthetic_identities_are_new_and_share_devices(rows_of):
    rows = rows_of("synthetic_identity")
    events = rows.group_by("event").agg(pl.col("payer", "device").n_unique())
    assert events.select("payer", "device").max().row(0) == (8, 2)
    assert (rows["time"] - rows["payer_since"]).dt.total_days().max() <= 14
    assert set(rows["payer_country"]) == {"C00"}
