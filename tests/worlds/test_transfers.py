import tracemalloc

import numpy as np
import polars as pl
import pytest
from scipy.stats import kstest

from payweir.worlds import TransferSettings, generate_transfers
from payweir.worlds.facts import Facts

MONTH = pl.col("time").dt.month()


@pytest.fixture(scope="module")
def world():
    """Of several parts."""
    return generate_transfers(TransferSettings(payments=300_000, fraud_rate=0.003))


@pytest.fixture(scope="module")
def rows(world):
    """With the truth, and the customer, bank and role at each end."""
    rows, accounts = world.payments.hstack(world.truth.drop("id")), world.table("accounts")
    for end, prefix in (("payer", "from_"), ("payee", "to_")):
        facts = accounts.select(pl.exclude("account").name.prefix(prefix), **{end: "account"})
        rows = rows.join(facts, on=end, how="left", maintain_order="left", validate="m:1")
    return rows


def test_fraud_is_rarer_than_one_in_ten_thousand():
    assert generate_transfers().counts()["frauds"] == 440


def test_parts_join_up_in_order_of_time(rows):
    assert rows["id"].equals(pl.int_range(300_000, eager=True))
    assert rows["time"].is_sorted()
    assert (rows["time"].min().date().isoformat(), rows["time"].max().date().isoformat()) == (
        "2025-01-01",
        "2025-06-30",
    )


def test_each_account_is_registered_and_keeps_its_bank(rows):
    assert rows["sender_bank"].equals(rows["from_bank"])
    assert rows["receiver_bank"].equals(rows["to_bank"])
    assert (rows["payer"] != rows["payee"]).all()
    assert rows["payer"].str.len_bytes().n_unique() == 1


def test_the_truth_points_at_the_attacks(rows):
    assert set(rows.filter(to_role="collector")["scenario"]) == {"mule_network"}
    assert set(rows.filter(to_role="mule")["truth"]) == {1}
    assert rows["scenario"].drop_nulls().n_unique() == 6
    waits = (rows["label_time"] - rows["time"]).dt.total_hours()
    assert 24 <= waits.min() < waits.max() < 16 * 24


def test_salaries_come_each_month_from_one_employer(rows):
    salaries = rows.filter(truth=0, from_role="firm", to_role="person")
    staff = salaries.group_by("to_customer").agg(
        months=MONTH.n_unique(),
        employers=pl.n_unique("from_customer"),
        paydays=pl.col("time").dt.day().n_unique(),
        spread=pl.max("amount") / pl.min("amount"),
    )
    assert staff.height / rows.filter(from_role="person")["from_customer"].n_unique() == pytest.approx(
        0.7, abs=0.01
    )
    assert (staff["months"] == 6).mean() > 0.99
    assert (staff["paydays"] == 1).mean() > 0.95
    assert staff["employers"].max() == 1
    assert staff["spread"].max() < 1.25


def test_bills_recur_shops_have_regulars_and_friends_pay_back(rows):
    def pairs(role):
        chosen = rows.filter(truth=0, from_role="person", to_role=role)
        return chosen.group_by("from_customer", "to_customer").agg(pl.len(), months=MONTH.n_unique())

    assert (pairs("biller")["months"] == 6).mean() > 0.99
    shops = pairs("firm")
    assert shops.filter(pl.col("len") >= 3)["len"].sum() / shops["len"].sum() > 0.6
    friends = set(pairs("person").filter(pl.col("len") >= 2).select("from_customer", "to_customer").rows())
    assert np.mean([(payee, payer) in friends for payer, payee in friends]) > 0.1


def test_a_new_account_is_more_often_honest_than_not(rows):
    firsts = rows.unique("payee", keep="first").filter(MONTH > 2)
    assert firsts.height > 300
    assert firsts["truth"].mean() < 0.5


def test_memory_does_not_follow_the_number_of_payments():
    def peak(payments):
        tracemalloc.start()
        world = generate_transfers(TransferSettings(payments=payments, fraud_rate=200 / payments))
        assert world.rows.head(200_000).collect().height == 200_000
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(456_000_000) < 1.5 * peak(5_000_000)


def test_facts_about_neighbouring_numbers_look_independent():
    facts, numbers = Facts(0), np.arange(50_000)
    one, other = facts.uniform("one", numbers), facts.uniform("other", numbers)
    assert kstest(one, "uniform").statistic < 0.01
    assert kstest(facts.normal("one", numbers), "norm").statistic < 0.01
    assert np.abs(np.corrcoef([one[1:], one[:-1], other[1:]]) - np.eye(3)).max() < 0.02
    assert np.bincount(facts.choice("one", numbers, [1, 0, 3])) / 50_000 == pytest.approx(
        [0.25, 0, 0.75], abs=0.01
    )
    assert set(facts.below("one", numbers, 7)) == set(range(7))
