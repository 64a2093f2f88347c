"""No column gives fraud away by itself, unless the paper's form is asked for."""

import polars as pl
import pytest

from payweir.worlds import RetailSettings

AT_SHOP = pl.col("channel") != "transfer"
DAY = pl.col("time").dt.ordinal_day()


def age(role):
    return (pl.col("time") - pl.col(f"{role}_since")).dt.total_days()


SIGNS = {
    "young shop": AT_SHOP & (age("payee") < 13),
    "round purchase": AT_SHOP & (pl.col("amount") % 50 == 0),
    "purchase of 500": AT_SHOP & (pl.col("amount") == 500),
    "payee opened 60 days ago": ~AT_SHOP & age("payee").is_between(60, 62),
    "at home with a foreign shop": (pl.col("channel") == "online")
    & (pl.col("country") == "C00")
    & ((pl.col("country") != "C00").mean().over("payee") > 0.5)
    & (pl.len().over("payee") > 20)
    & ((pl.col("channel") == "online").mean().over("payee") > 0.8),
    "in person at a shop that is only online": (pl.col("channel") == "pos")
    & (pl.col("category") == "digital_goods"),
}


@pytest.mark.parametrize("sign", SIGNS)
def test_a_sure_sign_in_the_paper_is_a_weak_one_here(sign, paper_rows, default_rows):
    assert paper_rows.filter(SIGNS[sign])["truth"].mean() > 0.6
    assert (default_rows.filter(SIGNS[sign])["truth"].mean() or 0) < 0.25


def test_honest_shops_and_accounts_open_until_the_end(default_rows, paper_rows):
    def last_opening(rows, role, chosen):
        return rows.filter(chosen, truth=0)[f"{role}_since"].max().date().isoformat()

    assert last_opening(default_rows, "payer", True) == "2025-01-30"
    assert last_opening(default_rows, "payee", AT_SHOP) > "2025-01-26"
    assert last_opening(paper_rows, "payer", True) == "2025-01-24"
    assert last_opening(paper_rows, "payee", AT_SHOP) == "2015-01-04"


@pytest.mark.parametrize("column", ["payer", "payee", "device"])
def test_ids_say_nothing(crowded_rows, column):
    entities = crowded_rows.drop_nulls(column).group_by(column).agg(made_for_fraud=pl.min("truth") == 1)
    for _, kind in entities.group_by(pl.col(column).str.head(1)):
        assert kind[column].str.len_bytes().n_unique() == 1
        ranks = kind.select(pl.col(column).rank().truediv(pl.len()).filter("made_for_fraud")).to_series()
        assert len(ranks) > 100
        assert [ranks.quantile(q) for q in (0.1, 0.5, 0.9)] == pytest.approx([0.1, 0.5, 0.9], abs=0.1)


def test_the_paper_numbers_fraudsters_last(paper_rows):
    late = paper_rows.filter(pl.col("payer").str.strip_prefix("A").cast(int) >= 20_000)
    assert late.height > 150
    assert late["truth"].min() == 1


def test_fraud_takes_a_fair_place_among_payments_of_the_same_second(crowded_rows):
    pairs = crowded_rows.filter(pl.len().over("time") == 2, pl.sum("truth").over("time") == 1)
    assert pairs.height > 2_000
    assert pairs["truth"].gather_every(2).mean() == pytest.approx(0.5, abs=0.04)


def test_fraud_has_the_same_gaps_and_precision_as_honest_payments(crowded_rows):
    shapes = crowded_rows.select(
        pl.exclude("label_time", "scenario", "event", "truth", "channel").is_null(),
        "channel",
        "truth",
        whole_second=pl.col("time").dt.microsecond() == 0,
        whole_cent=pl.col("amount") == pl.col("amount").round(2),
        opened_at=pl.concat_list(pl.col("payer_since", "payee_since").dt.time()),
    ).unique()
    assert shapes.height == 3 * 2  # each channel has one shape, both honest and fraudulent


def test_fraudulent_amounts_are_round_as_often_as_honest_ones(crowded_rows):
    rows = crowded_rows.filter(pl.col("scenario").ne_missing("merchant_collusion"), pl.col("amount") > 100)
    shares = rows.group_by(AT_SHOP, "truth").agg((pl.col("amount") % 10 == 0).mean()).sort("channel", "truth")
    assert shares["amount"].to_list() == pytest.approx([0.7, 0.7, 0.12, 0.12], rel=0.25)


def test_only_the_paper_lets_a_category_disagree_with_its_shop(crowded_rows, paper_rows):
    def disagreeing(rows):
        return rows.filter(pl.col("category") != pl.col("category").mode().first().over("payee"))

    assert disagreeing(crowded_rows).is_empty()
    assert "card_testing" in disagreeing(paper_rows)["scenario"]


def test_only_the_paper_thins_rings_out_at_the_ends(judged):
    def shares_at_the_ends(paper):
        rows = judged(RetailSettings(payments=100_000, fraud_rate=0.4, ring_share=1, paper=paper))
        ends = rows.filter(truth=1).group_by("scenario").agg(early=(DAY <= 2).mean(), late=(DAY > 28).mean())
        return [*ends["early"], *ends["late"]]

    assert shares_at_the_ends(paper=False) == pytest.approx([2 / 30] * 6, rel=0.35)
    assert max(shares_at_the_ends(paper=True)) < 0.8 * 2 / 30
