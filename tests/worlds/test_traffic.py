"""The view through which scenarios see a payment table."""

import numpy as np
import polars as pl
import pytest

from payweir.errors import InputError
from payweir.worlds import SCENARIOS, Phase, Scenario, Traffic, draw_attacks, lay_over
from payweir.worlds.clock import DAY, HOUR

ANYONE = pl.lit(True)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_it_learns_each_payers_amounts_hours_and_device(foreign, rng):
    payers = Traffic(foreign).draw_payers(rng, 1_000, wanted=ANYONE)
    number = payers.rows["payer"].str.strip_prefix("kunde ").cast(int).to_numpy()
    assert np.median(payers.usual[number % 10 == 1]) == pytest.approx(np.exp(5), rel=0.2)
    assert np.median(payers.usual[number % 10 == 3]) == pytest.approx(np.exp(3), rel=0.1)
    assert np.median(payers.usual[number % 2 == 0]) == pytest.approx(150 * np.exp(3), rel=0.1)
    assert (payers.unit == np.where(number % 2, 1, 100)).all()

    time = payers.at_usual_hour(rng, np.full(1_000, 18_030.5 * DAY))
    assert (time // DAY == 18_030).all()
    assert np.mean(time % DAY) == pytest.approx(9 * HOUR, abs=600)
    assert payers.device_at(time).to_list() == [f"handy {each}" for each in number]


def test_busy_payers_are_drawn_more_often_unless_kept_apart(foreign, rng):
    traffic = Traffic(pl.concat([foreign, foreign.with_columns(payer=pl.lit("busy"))]))
    assert (traffic.draw_payers(rng, 500, wanted=ANYONE).rows["payer"] == "busy").mean() > 0.4
    apart = traffic.draw_payers(rng, 20, wanted=ANYONE, apart=np.zeros(20, int))
    assert apart.rows["payer"].is_unique().all()


@pytest.mark.parametrize(
    "mark", [{"label": pl.lit(1, pl.Int8)}, {"status": pl.lit("blocked")}, {"amount": -5.0}]
)
def test_frauds_refusals_and_refunds_build_no_habits(foreign, rng, mark):
    table = foreign.with_columns(status=pl.lit("approved"))
    table = pl.concat([table, table.with_columns(device=pl.lit("thief"), **mark)])
    payers = Traffic(table).draw_payers(rng, 100, wanted=ANYONE)
    assert "thief" not in payers.devices()["device"]


def test_shops_come_from_the_categories_asked_for_or_else_from_all(foreign, rng):
    shops = Traffic(foreign).shops
    assert set(shops.draw(rng, 200, ["mcc5401"])["category"]) == {"mcc5401"}
    assert shops.draw(rng, 200, ["electronics"])["category"].n_unique() == 5
    each = shops.draw_each(rng, ["mcc5400", "mcc5403"], np.array([1, 0, 1]))
    assert each["category"].to_list() == ["mcc5403", "mcc5400", "mcc5403"]


def test_a_payee_who_also_pays_is_not_a_shop(foreign, rng):
    table = pl.concat([foreign, foreign.with_columns(payee=pl.lit("kunde 7"), channel=pl.lit("sepa"))])
    traffic = Traffic(table)
    assert "kunde 7" not in traffic.shops.draw(rng, 500, [])["payee"]
    mules = draw_attacks(traffic, 50, phases=[Phase(0, {"mule_network": 1})])
    assert set(mules["channel"]) == {"sepa"}


def test_banks_stand_in_for_missing_payers(foreign):
    table = foreign.rename({"payer": "sender_bank", "payee": "receiver_bank"}).sort("time")
    rows = draw_attacks(Traffic(table), 60, phases=[Phase(0, {"cycle": 1})])
    merged, places = lay_over(table, rows, seed=0)
    assert merged["time"].is_sorted()
    assert merged[places].equals(rows.select(table.columns))
    assert {*rows["sender_bank"], *rows["receiver_bank"]} <= set(table["sender_bank"])


def test_a_payee_keeps_its_bank(foreign):
    bank = pl.col("payer", "payee").str.tail(1)
    table = foreign.hstack(foreign.select(bank).rename({"payer": "sender_bank", "payee": "receiver_bank"}))
    rows = draw_attacks(Traffic(table), 600, wide=True).filter(~pl.col("payee").str.contains("simulated"))
    assert (rows["payee"].str.tail(1) == rows["receiver_bank"]).all()


def test_a_payee_keeps_its_name_and_a_newcomer_has_its_own(foreign):
    table = foreign.with_columns(payer_name="payer", payee_name="payee")
    rows = draw_attacks(Traffic(table), 600, wide=True)
    assert (rows["payer_name"] == rows["payer"]).all()
    assert (rows["payee_name"] == rows["payee"]).all()


def test_amounts_far_below_a_cent_stay_so(foreign):
    table = foreign.filter(currency="EUR").with_columns(pl.col("amount") / 10**5)
    rows = draw_attacks(Traffic(table), 100, phases=[Phase(0, {"friendly_fraud": 1})], wide=True)
    assert 0.5 < rows["amount"].median() / table["amount"].median() < 4


def test_invented_accounts_borrow_no_real_entity(foreign):
    table = foreign.with_columns(address="net " + pl.col("payer"))
    phases = [Phase(0, {"synthetic_identity": 1})]
    rows = draw_attacks(Traffic(table, entities=["address"]), 100, phases=phases)
    assert set(rows["address"]).isdisjoint(table["address"])


def test_a_table_with_nothing_to_imitate_is_refused(foreign):
    with pytest.raises(InputError, match="there are none"):
        Traffic(foreign.clear())


def test_a_new_scenario_needs_only_a_class_and_a_name(foreign, monkeypatch):
    class Splurge(Scenario):
        rows_per_event = 3

        def play(self, stage, events):
            event = stage.repeat(events, 2, 4)
            victims = stage.victims(events)[event]
            time = stage.burst(event, stage.starts(events, lasting=HOUR, margin=HOUR), HOUR)
            shops = stage.traffic.shops.draw(stage.rng, len(event), ["travel"])
            return stage.purchases(event, time, victims, shops, 20 * victims.usual)

    monkeypatch.setitem(SCENARIOS, "splurge", Splurge())
    rows = draw_attacks(Traffic(foreign), 10 * len(SCENARIOS)).filter(scenario="splurge")
    assert rows.height == 10
    assert rows["amount"].min() > 250


@pytest.mark.parametrize("file", ["banksim", "interbank"])
def test_attacks_can_be_laid_over_other_peoples_data(shared, file):
    table = pl.scan_parquet(shared / "data" / f"{file}.parquet").head(30_000).collect()
    table = table.drop("scenario", strict=False)
    rows = draw_attacks(Traffic(table), 50 * len(SCENARIOS), wide=True)
    assert rows["scenario"].value_counts()["count"].to_list() == [50] * len(SCENARIOS)
    assert rows.drop("scenario", "event").schema == table.schema
