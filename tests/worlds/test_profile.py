"""The retail world has the profile that its paper published."""

import polars as pl
import pytest

from payweir.worlds import RetailSettings, generate_retail


@pytest.fixture(params=["default_rows", "paper_rows"])
def rows(request):
    return request.getfixturevalue(request.param)


def shares(column):
    return dict(column.value_counts(normalize=True).iter_rows())


def test_size_and_mix(rows):
    assert rows.height == pytest.approx(197_300, rel=0.015)
    assert rows["truth"].sum() == round(0.005 * rows.height)
    budgets = rows["scenario"].drop_nulls().value_counts()["count"]
    assert len(budgets) == 8
    assert budgets.max() - budgets.min() <= 1
    assert shares(rows["channel"]) == pytest.approx(
        {"pos": 0.606, "online": 0.344, "transfer": 0.05}, abs=0.05
    )


def test_honest_amounts_and_hours(rows):
    honest = rows.filter(truth=0)
    amounts = [*(honest["amount"].quantile(q) for q in (0.1, 0.5, 0.9, 0.99)), honest["amount"].mean()]
    assert amounts == pytest.approx([9.04, 34.04, 144.28, 517.04, 66.67], rel=0.12)
    blocks = dict(enumerate([0.0398, 0.0865, 0.2277, 0.3293, 0.2295, 0.0872]))
    assert shares(honest["time"].dt.hour() // 4) == pytest.approx(blocks, abs=0.008)


def test_each_scenarios_median_amount(crowded_rows):
    medians = crowded_rows.filter(truth=1).group_by("scenario").agg(pl.median("amount"))
    published = {
        "card_testing": 1.92,
        "account_takeover": 171.69,
        "velocity_abuse": 83.41,
        "friendly_fraud": 81.99,
        "bust_out": 330.94,
        "mule_network": 1_604.11,
        "merchant_collusion": 200,
        "synthetic_identity": 90.74,
    }
    # The published medians rest on as few as four events each.
    assert dict(medians.iter_rows()) == pytest.approx(published, rel=0.35)


def test_entities_and_edges():
    world = generate_retail(RetailSettings.from_preset("small", paper=True))
    assert world.table("accounts").height == pytest.approx(20_101, abs=40)
    assert world.table("merchants").height == pytest.approx(1_006, abs=3)
    assert world.table("edges").height == pytest.approx(146_780, rel=0.03)


def test_it_matches_the_papers_own_data(shared, rows, crowded_rows):
    def profile(table):
        honest = table.filter(truth=0)
        on_device = honest.drop_nulls("device")
        return {
            "payers": table["payer"].n_unique(),
            "payees": table["payee"].n_unique(),
            "devices": table["device"].n_unique(),
            "pairs": honest.select("payer", "payee").n_unique(),
            "busy payer": honest["payer"].value_counts()["count"].quantile(0.99),
            "shared devices": (on_device.group_by("device").agg(pl.n_unique("payer"))["payer"] > 1).sum(),
            "payers with two devices": (
                on_device.group_by("payer").agg(pl.n_unique("device"))["device"] > 1
            ).sum(),
            "domestic": (honest["payer_country"] == "C00").mean(),
            "on a trip": honest.filter(channel="pos")
            .select((pl.col("country") != pl.col("payer_country")).mean())
            .item(),
            "round transfers": (honest.filter(channel="transfer")["amount"] % 10 == 0).mean(),
            "reported": table.filter(truth=1)["label"].mean(),
            "days to report": (table["label_time"] - table["time"]).dt.total_days().median(),
        }

    theirs = pl.read_parquet(shared / "data" / "rate0.5_seed0.parquet")
    assert profile(rows) == pytest.approx(profile(theirs), rel=0.25)
    amounts = [
        dict(table.filter(truth=1).group_by("scenario").agg(pl.col("amount").log().mean()).iter_rows())
        for table in (crowded_rows, pl.read_parquet(shared / "data" / "rate1_*.parquet"))
    ]
    assert amounts[0] == pytest.approx(amounts[1], abs=0.2)
    assert set(rows["category"]) == set(theirs["category"])
    assert set(rows["country"]) == set(theirs["country"])
