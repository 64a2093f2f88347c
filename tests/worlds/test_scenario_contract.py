"""What every registered scenario promises, over traffic of any shape."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from payweir.worlds import SCENARIOS, Phase, RetailSettings, Traffic, draw_attacks

TABLES = ("retail", "foreign", "bare")


@pytest.fixture(scope="module")
def traffics(judged, foreign):
    retail = judged(RetailSettings(payments=10_000)).filter(truth=0).drop("truth", "scenario", "event")
    bare = foreign.select(pl.col("time").dt.truncate("1d"), "payer", "amount")
    return dict(zip(TABLES, map(Traffic, (retail, foreign, bare)), strict=True))


def attack(traffic, name, seed=0, wide=False):
    return draw_attacks(traffic, 300, phases=[Phase(0, {name: 1})], seed=seed, wide=wide)


@pytest.fixture(scope="module", params=sorted(SCENARIOS))
def name(request):
    return request.param


@pytest.fixture(scope="module", params=[False, True], ids=["as written", "wide"])
def wide(request):
    return request.param


@pytest.fixture(scope="module")
def attacks(traffics, name, wide):
    return {table: attack(traffic, name, wide=wide) for table, traffic in traffics.items()}


@pytest.mark.parametrize("table", TABLES)
def test_it_meets_its_budget_in_the_tables_own_columns_and_period(attacks, traffics, name, table):
    rows, payments = attacks[table], traffics[table].payments
    assert rows.height == 300
    assert rows.schema == {**payments.schema, "scenario": pl.String, "event": pl.Int64}
    assert rows["scenario"].unique().to_list() == [name]
    assert rows["event"].unique().sort().to_list() == list(range(rows["event"].max() + 1))
    assert rows["time"].is_between(payments["time"].min(), payments["time"].max()).all()
    assert (rows["amount"] > 0).all()
    assert rows.select("time", "payer", "amount").null_count().sum_horizontal().item() == 0


@pytest.mark.parametrize("table", ["retail", "foreign"])
def test_it_uses_only_words_and_gaps_that_honest_payments_have(attacks, traffics, table):
    def manners(rows):
        return set(rows.select("channel", pl.col("device").is_null()).iter_rows())

    rows, payments = attacks[table], traffics[table].payments
    assert manners(rows) <= manners(payments)
    for column in {"category", "country", "payer_country", "segment", "currency"} & set(payments.columns):
        assert set(rows[column]) <= set(payments[column])
    assert rows["payee"].null_count() == 0
    assert rows["id"].null_count() == rows["label"].null_count() == rows.height


def test_it_keeps_the_tables_precision(attacks):
    assert (attacks["foreign"]["time"].dt.second() == 0).all()
    assert (attacks["bare"]["time"] == attacks["bare"]["time"].dt.truncate("1d")).all()
    assert (attacks["foreign"].filter(currency="JPY")["amount"] % 1 == 0).all()
    assert (attacks["retail"]["amount"] == attacks["retail"]["amount"].round(2)).all()


def test_its_amounts_follow_the_currency(attacks):
    median = dict(attacks["foreign"].group_by("currency").agg(pl.median("amount")).iter_rows())
    # A euro is 150 yen, and the largest bills in euros are those of a few rich payers.
    assert 20 < median["JPY"] / median["EUR"] < 300


def test_known_payers_and_shops_keep_their_own_facts(attacks, traffics):
    facts = [
        ("retail", "payer", ["payer_since", "payer_country", "segment"]),
        ("retail", "payee", ["payee_since", "category"]),
        ("foreign", "payer", ["currency", "branch"]),
    ]
    for table, key, columns in facts:
        both = pl.concat([rows.select(key, *columns) for rows in (attacks[table], traffics[table].payments)])
        assert both.unique()[key].is_unique().all()


def test_nobody_pays_or_is_paid_before_their_account_opens(attacks):
    rows = attacks["retail"]
    assert ((rows["time"] >= rows["payer_since"]) & (rows["time"] >= rows["payee_since"])).all()


def test_the_seed_fixes_it(attacks, traffics, name, wide):
    assert_frame_equal(attack(traffics["foreign"], name, wide=wide), attacks["foreign"], check_exact=True)
    assert not attack(traffics["foreign"], name, seed=1, wide=wide).equals(attacks["foreign"])


def test_played_widely_it_fits_into_an_hour(foreign, name):
    hour = foreign.with_columns(pl.col("time").min() + pl.duration(milliseconds=pl.int_range(pl.len()) * 600))
    rows = attack(Traffic(hour), name, wide=True)
    assert rows.height == 300
    assert rows["time"].is_between(hour["time"].min(), hour["time"].max()).all()
