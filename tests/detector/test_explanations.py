"""Explanations of files and of live payments."""

import json
from dataclasses import replace

import msgspec
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import payweir
from payweir.detector import scored as scored_module
from payweir.detector.usual import usual_values
from payweir.models import Examples

PLAIN = ["id", "score", "decision"]


@pytest.fixture(scope="module")
def newer(later):
    return later[:400].sample(fraction=1, shuffle=True, seed=0)


@pytest.fixture(scope="module")
def explained(detector, newer):
    return detector.score(newer, explain=True)


def test_contributions_add_up_to_the_raw_score_behind_each_score(detector, newer, explained):
    features = detector.settings.inputs.features
    assert explained.columns == [*PLAIN, "reasons", "raw_score", "base", *features]
    assert_frame_equal(explained.select(PLAIN), detector.score(newer), check_exact=True)
    raw = explained["raw_score"].to_numpy()
    assert_allclose(explained[:, "base":].to_numpy().sum(axis=1), raw, rtol=0, atol=1e-10)
    assert_allclose(detector.settings.calibration.probability(raw), explained["score"], rtol=1e-12)
    assert explained["reasons"].str.len_chars().fill_null(0).min() > 0


def test_only_alerts_are_explained_if_so_asked(detector, newer, explained, monkeypatch):
    monkeypatch.setattr(scored_module, "_BATCH_ROWS", 97)
    is_alert, some = pl.col("decision") != "release", detector.score(newer, explain="alerts")
    assert 0 < len(some.filter(is_alert)) < len(some)
    expected = explained.with_columns(pl.when(is_alert).then(pl.exclude(PLAIN)).name.keep())
    assert_frame_equal(some, expected, check_exact=True)


def test_the_lazy_frame_answers_queries(detector, newer, explained):
    lazy = detector.assess(newer, explain=True).explained()
    for query in (
        lambda rows: rows.head(7),
        lambda rows: rows.filter(pl.col("raw_score") > -5).select("reasons").head(3),
    ):
        assert_frame_equal(query(lazy).collect(), query(explained))


def test_a_live_payment_is_explained_as_in_a_file(detector, later):
    scorer, payments = detector.live(), later[:40]
    with pytest.raises(payweir.InputError, match="no payment to explain"):
        scorer.explain()
    for payment, row in zip(
        payments.to_dicts(), detector.score(payments, explain=True).to_dicts(), strict=True
    ):
        scorer.score(payment)
        reasons, raw, base, contributions = scorer.explain()
        assert (raw, base) == (row["raw_score"], row["base"])
        assert contributions == {name: row[name] for name in detector.settings.inputs.features}
        assert not reasons or " | ".join(reason.text for reason in reasons) == row["reasons"]


def test_no_payments_give_the_same_columns(detector, later, explained):
    assert detector.score(later[:0], explain=True).schema == explained.schema


def test_a_wrong_choice_is_named(detector, later):
    with pytest.raises(payweir.InputError, match="alerts"):
        detector.score(later, explain="holds")


def test_a_detector_without_usual_values_still_gives_reasons(detector, newer):
    older = replace(detector, settings=msgspec.structs.replace(detector.settings, usual=[]))
    reasons = older.score(newer, explain="alerts")["reasons"].drop_nulls()
    assert reasons.str.contains("payment").any()
    assert not reasons.str.contains("usually").any()


def test_usual_values_are_those_of_honest_payments():
    features = np.array([[1, np.nan, 5], [2, np.nan, np.nan], [9, np.nan, np.nan], [99, 1, 1], [99, 1, 1]])
    assert usual_values(Examples(features.astype(np.float32), features[:, 0] > 50)) == [2, None, 5]


def test_users_columns_neither_show_a_card_nor_clash_with_the_output():
    card, rng = "4111111111111111", np.random.default_rng(0)
    fraud = rng.random(600) < 0.15
    payments = pl.DataFrame(
        {
            "time": np.datetime64("2026-03-02", "ms") + np.arange(600) * 60_000,
            "amount": rng.uniform(1, 99, 600).round(2),
            "funding": np.where(fraud, card, "wallet"),
            "score": rng.normal(size=600),
            "label": fraud,
        }
    )
    result = payweir.train(payments, use=["funding", "score"]).score(payments[:50], explain=True)
    assert result["reasons"].filter(fraud[:50]).str.starts_with("funding is card[1111:").all()
    assert card not in result.write_csv()
    assert {"score", "`score`"} < set(result.columns)


def read_json_lines(path):
    """Polars' own reader shuffles the columns of a wide file."""
    return pl.DataFrame(
        [json.loads(line) for line in path.read_text().splitlines()], infer_schema_length=None
    )


@pytest.mark.parametrize(
    ("name", "read"), [("s.csv", pl.read_csv), ("s.parquet", pl.read_parquet), ("s.jsonl", read_json_lines)]
)
def test_the_command_writes_explanations(command, detector, newer, explained, tmp_path, name, read):
    detector.save(tmp_path / "d")
    newer.write_parquet(tmp_path / "in.parquet")
    call = "score", tmp_path / "d", tmp_path / "in.parquet", "-o", tmp_path / name
    outcome = command(*call, "--explain")
    assert_frame_equal(read(tmp_path / name), explained, check_dtypes=False, categorical_as_str=True)
    top = explained.sort("score", descending=True)["reasons"][0]
    assert top.replace(" | ", " ") in " ".join(outcome.out.split())
    command(*call, "--explain-alerts")
    assert read(tmp_path / name)["reasons"].count() == (explained["decision"] != "release").sum()
