from datetime import timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import average_precision_score

import payweir
from payweir import InputError


def test_it_finds_fraud_in_later_payments(detector, later):
    scores = detector.score(later.drop("label", "label_time"))
    assert scores.columns == ["id", "score", "decision"]
    assert average_precision_score(later["label"], scores["score"]) > 0.6
    assert 0 < scores["score"].min() < scores["score"].max() < 1


def test_live_scores_and_decisions_equal_the_files_bit_for_bit(detector, later):
    scorer = detector.live()
    assert [scorer.score(payment)[:3] for payment in later.to_dicts()] == detector.score(later).rows()


@pytest.mark.parametrize("start", [0, 4000, 8999])
def test_an_overlap_with_history_counts_nothing_twice(detector, world, later, start):
    assert_frame_equal(detector.score(world[start:])[9000 - start :], detector.score(later), check_exact=True)


def test_a_file_that_starts_at_historys_last_moment_sees_all_of_history(detector, past):
    again = past[-1:].with_columns(id=pl.lit(-1, pl.Int64))
    assert detector.score(again).row(0) == detector.score(pl.concat([past, again])).row(-1)


def test_scoring_leaves_the_detector_as_it_was(detector, later):
    first = detector.score(later)
    detector.live().score(later.row(-1, named=True))
    assert_frame_equal(detector.score(later), first, check_exact=True)


def test_the_order_of_rows_and_columns_does_not_matter(detector, later):
    later = later.unique("time", maintain_order=True)
    shuffled = later.sample(fraction=1, shuffle=True, seed=0).select(reversed(later.columns))
    scores = detector.score(shuffled)
    assert scores["id"].equals(shuffled["id"])
    assert_frame_equal(scores.sort("id"), detector.score(later), check_exact=True)


def test_pandas_and_arrow_frames_score_alike(detector, later):
    for frame in (later.to_pandas(), later.to_arrow()):
        assert_frame_equal(detector.score(frame), detector.score(later), check_exact=True)


def test_a_payments_own_outcome_and_later_payments_never_reach_its_score(detector, later):
    changed = later[:500].with_columns(status=pl.lit("approved"))
    last = changed[-1:].with_columns(status=pl.lit("blocked"), label=pl.lit(1, pl.Int8), label_time="time")
    assert_frame_equal(
        detector.score(pl.concat([changed[:-1], last])), detector.score(later)[:500], check_exact=True
    )


def test_unseen_categories_share_one_unknown_value(detector, later):
    payment = later.row(0, named=True)
    kiosk, casino, known = (
        detector.live().score(payment | {"category": name}).score for name in ("kiosk", "casino", "grocery")
    )
    assert kiosk == casino != known


def test_no_payments_give_no_scores(detector, later):
    assert detector.score(later[:0]).schema == detector.score(later[:1]).schema


def test_a_missing_column_is_named(detector, later):
    with pytest.raises(InputError, match=r"needs 'device'.*--col device=NAME"):
        detector.score(later.drop("device"))


def test_a_refused_live_payment_leaves_no_trace(detector, later):
    first, second = later[:2].to_dicts()
    scorer = detector.live()
    with pytest.raises(InputError, match="amount"):
        scorer.score(second | {"amount": "ten"})
    assert [scorer.score(each)[:3] for each in (first, second)] == detector.score(later[:2]).rows()


def test_a_gap_after_history_is_named(detector, later, caplog):
    detector.score(later)
    assert "gap" not in caplog.text
    late = later.drop("label_time").with_columns(pl.col("time") + timedelta(days=10))
    detector.score(late)
    detector.live().score(late.row(0, named=True))
    assert caplog.text.count("gap of 10.0 days") == 2


def test_a_detector_without_currencies_refuses_to_add_two_up(detector, later):
    in_euros = later[:2].with_columns(currency=pl.lit("EUR"))
    assert_frame_equal(detector.score(in_euros), detector.score(later[:2]))
    mixed = in_euros.with_columns(currency=pl.Series(["EUR", "JPY"]))
    with pytest.raises(InputError, match="EUR, JPY"):
        detector.score(mixed)
    scorer = detector.live()
    assert scorer.score(mixed.row(0, named=True))[:3] == detector.score(in_euros).row(0)
    with pytest.raises(InputError, match="EUR, JPY"):
        scorer.score(mixed.row(1, named=True))


def test_the_public_names():
    assert dir(payweir) == sorted(payweir.__all__)
    assert all(callable(getattr(payweir, name)) for name in payweir.__all__)
    assert {"read", "compute_features", "train", "load", "Detector", "Scorer", "Decision"} <= set(
        dir(payweir)
    )


@pytest.mark.parametrize("id_type", [pl.Int64, pl.String])
def test_newer_labels_reach_the_payments_in_history(detector, world, later, id_type, caplog):
    busiest = world["payee"].mode().min()
    is_late_fraud = (pl.col("payee") == busiest) & (pl.col("id") > 8000) & (pl.col("id") < 9000)
    reported = pl.when(is_late_fraud).then(later["time"][0]).otherwise("label_time")
    updated = world.with_columns(label_time=reported, label=reported.is_not_null())
    chargebacks = updated.filter("label").select("id", "label_time")
    newer = later.drop("label", "label_time").cast({"id": id_type})
    scores = detector.score(newer, labels=chargebacks)["score"]
    assert scores.equals(detector.score(updated)["score"][9000:])
    assert not scores.equals(detector.score(later)["score"])
    assert "match no payment" not in caplog.text


def test_an_old_row_in_a_new_file_is_named(detector, world, later, caplog):
    detector.score(world[4000:])
    assert "take the place" not in caplog.text
    detector.score(pl.concat([world[100:101], later]))
    assert "1 of them take the place of 8,900" in caplog.text


def test_rates_must_be_in_the_currency_of_training(detector, past, later):
    in_euros = {"currency": ["EUR", "JPY"], "rate": [1, 0.006]}
    euros = later.with_columns(currency=pl.lit("EUR"))
    with pytest.raises(InputError, match="trained without --rates"):
        detector.score(euros, rates=pl.DataFrame(in_euros, strict=False))
    converting = payweir.train(
        past.with_columns(currency=pl.lit("EUR")), rates=pl.DataFrame(in_euros, strict=False), report=False
    )
    with pytest.raises(InputError, match="convert to JPY, but the detector works in EUR"):
        converting.score(euros, rates=pl.DataFrame(in_euros | {"rate": [160, 1]}))


def test_a_new_currency_and_a_lost_status_are_named(past, later, caplog):
    status = pl.when(pl.col("id") % 9 == 0).then(pl.lit("declined")).otherwise(pl.lit("approved"))
    trained = payweir.train(past.with_columns(currency=pl.lit("EUR"), status=status), report=False)
    trained.score(later.with_columns(currency=pl.lit("EUR"), status=status))
    assert ("Training saw no" in caplog.text, "no status" in caplog.text) == (False, False)
    francs, scorer = later[:2].with_columns(currency=pl.lit("CHF")), trained.live()
    assert [scorer.score(payment)[:3] for payment in francs.to_dicts()] == trained.score(francs).rows()
    assert (caplog.text.count("no payments in CHF"), caplog.text.count("no status")) == (2, 1)
