from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from payweir.errors import InputError
from payweir.worlds import Phase, RetailSettings, generate_retail
from payweir.worlds.chance import apportion
from payweir.worlds.content_hash import content_hash
from payweir.worlds.streaming import streamed

SMALL = RetailSettings(payments=8_000, fraud_rate=0.05)
TIME = pl.Datetime("us", "UTC")


@pytest.fixture(scope="module")
def world():
    return generate_retail(SMALL)


def test_the_payment_table_holds_no_ground_truth(world):
    text = ("device", "category", "channel", "country", "payer_country", "segment")
    assert list(world.payments.schema.items()) == [
        *{"id": pl.Int64, "time": TIME, "payer": pl.String, "payee": pl.String, "amount": pl.Float64}.items(),
        *dict.fromkeys(text, pl.String).items(),
        *{"payer_since": TIME, "payee_since": TIME, "label": pl.Int8, "label_time": TIME}.items(),
    ]
    assert world.truth.schema == {"id": pl.Int64, "truth": pl.Int8, "scenario": pl.String, "event": pl.Int64}


@settings(max_examples=8)
@given(
    seed=st.integers(0, 2**70),
    payments=st.integers(100, 3_000),
    days=st.integers(1, 400),
    fraud_rate=st.floats(0.0001, 0.3),
    noise=st.floats(0, 5),
    transfer_share=st.floats(0, 0.9),
    start=st.dates(date(1900, 1, 1), date(2200, 1, 1)),
)
def test_any_world_is_exact_ordered_and_consistent(judged, **options):
    rows = judged(RetailSettings(**options))
    assert rows["id"].to_list() == list(range(options["payments"]))
    assert rows["truth"].sum() == round(options["fraud_rate"] * options["payments"])
    assert (rows["time"].diff().drop_nulls() >= timedelta(0)).all()
    days = (rows["time"].dt.date() - options["start"]).dt.total_days()
    assert days.is_between(0, options["days"] - 1).all()
    assert (rows["time"] >= rows.select(pl.max_horizontal("payer_since", "payee_since")).to_series()).all()
    assert (rows["amount"] > 0).all()
    assert (rows["label"] <= rows["truth"]).all()
    assert (rows["label"] == rows["label_time"].is_not_null()).all()


@given(st.integers(0, 10**9), st.lists(st.floats(0, 1e6), min_size=1, max_size=9).filter(any))
def test_a_budget_is_shared_out_exactly(total, weights):
    parts = apportion(total, weights)
    assert sum(parts) == total
    assert parts == pytest.approx([weight / sum(weights) * total for weight in weights], abs=1)


def test_the_hash_follows_contents_not_layout(world):
    table = pl.DataFrame({"name": ["ab", "c", None], "number": [1, 0, None]})
    variants = [
        table,
        table.reverse(),
        table.rename({"name": "word"}),
        table.with_columns(name=pl.Series(["a", "bc", None])),
        table.with_columns(pl.col("name").fill_null("")),
        table.with_columns(pl.col("number").fill_null(0)),
    ]
    assert len({content_hash({"t": variant.lazy()}) for variant in variants}) == len(variants)
    assert content_hash({"t": streamed(lambda row: table[row], range(3))}) == content_hash(
        {"t": table.lazy()}
    )
    assert generate_retail(replace(SMALL, seed=1)).content_hash != world.content_hash


def test_one_purpose_disturbs_no_other(world, judged):
    relabelled = generate_retail(replace(SMALL, detection_probability=0.5))
    assert relabelled.payments.drop("label", "label_time").equals(world.payments.drop("label", "label_time"))

    def mixed(other):
        rows = judged(replace(SMALL, drift=[Phase(0, {other: 1, "account_takeover": 1})]))
        kept = rows.filter(pl.col("scenario").ne_missing(other))
        return kept.select("time", "payer", "payee", "amount").sort(pl.all())

    assert mixed("card_testing").equals(mixed("mule_network"))


def test_tactics_switch_on_the_day(judged):
    rows = judged(replace(SMALL, days=90, drift="switch")).filter(truth=1)
    later = pl.col("time") >= datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=54)
    assert set(rows.filter(~later)["scenario"]) == {"card_testing", "account_takeover", "velocity_abuse"}
    assert set(rows.filter(later)["scenario"]) == {"bust_out", "synthetic_identity", "mule_network"}
    assert rows.filter(later).height == pytest.approx(0.4 * rows.height, abs=8)


@pytest.mark.parametrize("share", [0, 0.75])
def test_rings_take_their_share(share):
    frauds = generate_retail(replace(SMALL, ring_share=share)).frauds
    rings = frauds["scenario"].is_in(["mule_network", "merchant_collusion", "synthetic_identity"])
    assert rings.mean() == pytest.approx(share)


def test_whole_events_are_reported_late_or_never(crowded_rows):
    frauds = crowded_rows.filter(truth=1).with_columns(
        days=(pl.col("label_time") - pl.col("time")).dt.total_seconds()
        / 86_400
        / pl.when(scenario="friendly_fraud").then(1.5).otherwise(1)
    )
    events = frauds.group_by("event").agg(pl.mean("label"), spread=pl.max("days") - pl.min("days"))
    assert set(events["label"]) == {0, 1}
    assert events["label"].mean() == pytest.approx(0.95, abs=0.01)
    assert events["spread"].max() == pytest.approx(2, abs=0.01)
    assert (frauds["days"].min(), frauds["days"].max()) == pytest.approx((7, 32), abs=0.2)


def test_without_noise_nobody_honest_looks_like_a_fraudster(judged):
    honest = judged(replace(SMALL, noise=0)).filter(truth=0)
    links = honest.drop_nulls("device").select("payer", "device").unique()
    assert links["payer"].is_unique().all()
    assert links["device"].is_unique().all()
    assert honest.filter(pl.col("country") != pl.col("payer_country"), channel="pos").is_empty()


def test_side_tables_agree_with_the_payments(world):
    payments, accounts, merchants = world.payments, world.table("accounts"), world.table("merchants")
    payers = payments.select(account="payer", since="payer_since", country="payer_country", segment="segment")
    assert payers.join(accounts, on=payers.columns, how="anti").is_empty()
    registry = pl.concat(
        [
            accounts.select(payee="account", payee_since="since"),
            merchants.select(payee="merchant", payee_since="since"),
        ]
    )
    assert registry["payee"].is_unique().all()
    assert payments.join(registry, on=registry.columns, how="anti").is_empty()
    assert set(accounts["role"]) == {"customer", "mule", "collector", "synthetic"}
    assert set(accounts.filter(pl.col("role") != "customer")["account"]) <= {
        *payments["payer"],
        *payments["payee"],
    }


def test_the_graph_has_one_edge_for_each_pair(world):
    expected = {}
    for time, payer, payee, device in world.payments.select("time", "payer", "payee", "device").iter_rows():
        kind = ("pays", "merchant") if payee.startswith("merchant:") else ("transfers", "account")
        for (name, target_type), target in [(kind, payee), (("uses_device", "device"), device)]:
            if target:
                expected.setdefault((name, payer, target, target_type), []).append(time)
    assert world.table("edges").rows() == [
        (*key, min(at), max(at), len(at)) for key, at in sorted(expected.items())
    ]


def test_payments_resize_a_preset():
    assert RetailSettings.from_preset("tiny").account_count == 2_000
    resized = RetailSettings.from_preset("small_long", payments=25_020)
    assert (resized.account_count, resized.days) == (1_000, 90)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"payments": 1e6}, "payments must be a whole number from 100"),
        ({"days": None}, "days must be a whole number"),
        ({"fraud_rate": "high"}, "fraud rate must be above 0"),
        ({"label_delay_days": 7}, "label delay must be a pair"),
        ({"start": "2025-01-01"}, "start must be a date"),
        ({"drift": []}, "must start at 0"),
    ],
)
def test_wrong_settings_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        RetailSettings(**options)
