import re
import uuid
from datetime import date, time

import numpy as np
import polars as pl
import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import average_precision_score

import payweir
from payweir.worlds import InterbankSettings, generate_interbank

HOURS_OPEN = (pl.col("time") - pl.col("time").dt.truncate("1d")).dt.total_milliseconds() / 3.6e6 - 7


def judged(world):
    return world.payments.hstack(world.truth.drop("id"))


@pytest.fixture(scope="module")
def week():
    return generate_interbank(InterbankSettings(payments=30_000, days=5, start=date(2025, 1, 9)))


@pytest.fixture(scope="module")
def paper():
    return judged(generate_interbank(InterbankSettings(paper=True)))


@pytest.fixture(scope="module")
def crowded():
    """So much fraud that each attack has hundreds of events."""
    return judged(generate_interbank(InterbankSettings(payments=200_000, fraud_rate=0.1)))


def test_it_is_open_on_weekdays_from_seven_to_five(week):
    times = week.payments["time"]
    assert times.dt.day().unique().sort().to_list() == [9, 10, 13, 14, 15]
    assert times.dt.time().is_between(time(7), time(17), closed="left").all()


def test_its_payments_can_be_written_as_messages(week):
    rows, banks = week.payments, week.table("banks")["bank"]
    assert banks.n_unique() == 50
    assert all(re.fullmatch("[A-Z]{6}[A-Z2-9]0XXX", bank) for bank in banks)
    assert {*rows["sender_bank"], *rows["receiver_bank"]} <= set(banks)
    assert (rows["sender_bank"] != rows["receiver_bank"]).all()
    assert (rows["payer"] != rows["payee"]).all()
    assert rows["uetr"].is_unique().all()
    assert all(str(uuid.UUID(uetr, version=4)) == uetr for uetr in rows["uetr"])
    assert (rows.filter(currency="JPY")["amount"] % 1 == 0).all()
    assert set(rows["priority"]) == {"normal", "urgent"}
    assert set(rows.filter(message_type="pacs.009")["category"]) == {"COVER", "LIQ"}
    own = rows.filter(category="LIQ")
    assert ((own["payer"] == own["sender_bank"]) & (own["payee"] == own["receiver_bank"])).all()


def test_side_tables_agree_with_the_payments(week):
    rows, accounts, banks, links = week.payments, *map(week.table, ("accounts", "banks", "links"))
    customers = rows.filter(pl.col("category") != "LIQ")
    assert set(accounts["account"]) == {*customers["payer"], *customers["payee"]}
    assert set(customers.select("payer", "sender_bank").rows()) <= set(
        accounts.select("account", "bank").rows()
    )
    mules = accounts.filter(role="mule")["account"].implode()
    assert set(judged(week).filter(pl.col("payee").is_in(mules))["truth"]) == {1}

    assert links.unique().height == 3 * 47
    ends = pl.concat([links["source"], links["target"]]).value_counts()
    assert dict(ends.rows()) == dict(banks.select("bank", "degree").rows())


@pytest.mark.parametrize(("table", "keys"), [("banks", []), ("balances", ["currency"])])
def test_each_bank_can_end_each_day_in_credit(week, table, keys):
    flows = pl.concat(
        week.payments.select(pl.col("time").dt.date(), *keys, bank=end, change=sign * pl.col("amount"))
        for end, sign in (("sender_bank", -1), ("receiver_bank", 1))
    )
    days = flows.group_by("bank", "time", *keys).agg(pl.sum("change"))
    days = days.join(week.table(table), on=["bank", *keys], how="left")
    assert (days["balance"] + days["change"] >= 0).all(ignore_nulls=False)
    assert (days["credit_limit"] + days["change"] < 0).any()


def test_its_balances_can_be_read_beside_its_payments(week):
    assert payweir.read(week.payments, balances=week.table("balances"))["available_liquidity"].min() >= 0


def profile(rows):
    honest = rows.filter(truth=0)
    shares = [
        honest[column].value_counts(normalize=True).sort(column)["proportion"]
        for column in ("currency", "category")
    ]
    return honest.select("amount", "completeness", HOURS_OPEN), pl.concat(shares).to_list()


@pytest.mark.parametrize("form", ["paper", "crowded"])
def test_honest_columns_are_distributed_as_in_the_authors_data(shared, request, form):
    theirs, their_shares = profile(pl.read_parquet(shared / "data/interbank.parquet"))
    ours, our_shares = profile(request.getfixturevalue(form))
    assert max(ks_2samp(column, theirs[column.name], method="asymp").statistic for column in ours) < 0.006
    assert our_shares == pytest.approx(their_shares, abs=0.015)


def test_the_papers_form_has_its_frauds_and_its_leaks(paper):
    frauds = paper.filter(label=1).partition_by("scenario", as_dict=True)
    injected, stolen, ring = (
        frauds[name,] for name in ("message_injection", "credential_transfer", "coordinated_ring")
    )
    assert (injected.height, stolen.height, ring.height) == (260, 227, 163)
    assert (paper["amount"] == 1e5).mean() == pytest.approx(0.172, abs=0.003)

    assert injected.select(HOURS_OPEN.max()).item() < 1
    usual = paper.filter(label=0).group_by("payer").agg(usual=pl.mean("amount"))
    assert (
        injected.join(usual, on="payer")
        .select(pl.col("amount") / pl.col("usual"))
        .to_series()
        .is_between(2.8, 15.5)
        .all()
    )
    backwards = paper.filter(HOURS_OPEN.diff().over("payer") < 0)
    assert backwards["label"].sum() > 235
    assert backwards["label"].mean() > 0.9

    assert paper.filter(pl.col("amount").is_in([1e6, 5e6, 1e7, 5e7]))["id"].equals(stolen["id"])
    assert stolen["completeness"].is_between(0.2, 0.5).all()

    hops = dict(ring.select("payer", "payee").unique().rows())
    assert len(hops) == 5
    assert set(hops) == set(hops.values())
    assert ring["amount"].is_between(5e5, 5e6).all()


def best_lift(rows, column):
    """How many times as common fraud is in the other half's worst values, as they rank in one half."""
    value = rows.select(value=column, fraud="truth", half=pl.coalesce("event", "id") % 2)
    if value["value"].dtype.is_float():
        value = value.with_columns(pl.col("value").rank("min") * 50 // pl.len())
    rates = value.filter(half=0).group_by("value").agg(rate=pl.sum("fraud") / (pl.len() + 20))
    later = value.filter(half=1).join(rates, on="value", how="left")
    return average_precision_score(later["fraud"], later["rate"].fill_null(0)) / later["fraud"].mean()


COLUMNS = {
    **{name: pl.col(name) for name in ("amount", "completeness", "currency", "category", "priority")},
    **{name: pl.col(name) for name in ("sender_bank", "receiver_bank", "message_type")},
    **{name: pl.col(name).rank("min").cast(pl.Float64) for name in ("id", "time", "payer", "payee", "uetr")},
    "round amount": pl.col("amount") % 1e6 == 0,
    "cents": pl.col("amount") % 1 == 0,
    "gap": HOURS_OPEN.diff().fill_null(0),
    "sender's gap is negative": HOURS_OPEN.diff().over("sender_bank").fill_null(0) < 0,
}


@pytest.mark.parametrize("column", COLUMNS)
def test_no_single_column_gives_fraud_away(crowded, column):
    assert best_lift(crowded, COLUMNS[column]) < 1.3


@pytest.mark.parametrize("column", ["amount", "completeness", "round amount", "sender's gap is negative"])
def test_the_same_search_finds_the_papers_leaks(paper, column):
    assert best_lift(paper, COLUMNS[column]) > 2.5


def test_each_attack_has_honest_amounts_and_hours(crowded):
    honest = profile(crowded)[0]
    for _, attack in crowded.filter(truth=1).group_by("scenario"):
        for column in attack.select("amount", "completeness", HOURS_OPEN):
            assert ks_2samp(column, honest[column.name], method="asymp").statistic < 0.07


def test_behaviour_and_relations_give_much_of_it_away():
    world = generate_interbank(InterbankSettings(payments=60_000, days=4, fraud_rate=0.01))
    is_past = np.arange(world.size) < 45_000
    detector = payweir.train(world.payments.filter(is_past), report=False)
    scores = detector.score(world.payments.filter(~is_past).drop("label", "label_time"))["score"]
    assert average_precision_score(world.truth.filter(~is_past)["truth"], scores) > 0.4
