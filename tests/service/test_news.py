"""Labels and outcomes reach the features, as they would from a file."""

import polars as pl
import pytest
from services import as_json, serving


def close(scores):
    return pytest.approx(list(scores), rel=1e-6)


def echo(payment, later, **changes):
    """A payment like this one, at the time of the last of `later`."""
    return payment.with_columns(id=pl.lit(-1).cast(later["id"].dtype), time=later["time"][-1], **changes)


def test_labels_as_they_come_give_the_scores_of_a_labelled_file(
    detector, folder, any_db, later, rows, command
):
    payments, scores, sent = later[:1500], [], 0
    frauds = (
        payments.with_row_index()
        .filter(pl.col("label_time") <= payments["time"][-1])
        .sort("label_time", "index")
    )
    with serving(folder, any_db) as api:
        for fraud in frauds.iter_rows(named=True):
            due = max(fraud["index"] + 1, (payments["time"] < fraud["label_time"]).sum(), sent)
            scores, sent = scores + api.scores(rows[sent:due]), due
            label = {"id": fraud["id"], "label": 1, "label_time": fraud["label_time"].isoformat()}
            assert api.ok("/v1/labels", label) == api.ok("/v1/labels", label)
        scores += api.scores(rows[sent:1500])
    assert scores == detector.score(payments)["score"].to_list()
    assert scores != detector.score(payments.drop("label", "label_time"))["score"].to_list()
    assert "1,500 scores came out the same" in command("replay", folder, "--db", any_db).out


@pytest.mark.parametrize("restart", [False, True])
def test_a_corrected_label_stops_counting(detector, folder, db, later, rows, restart, tmp_path):
    first = later[:100].with_columns(label=pl.lit(0, pl.Int8), label_time=pl.lit(None, later["time"].dtype))
    stranger = echo(first[0], first, payer=pl.lit("x"), payee=pl.lit("y"), device=pl.lit("z"))
    again = echo(first[90], first).with_columns(pl.col("id") - 1)
    with serving(folder, db) as api:
        api.scores(rows[:100])
        assert api.ok("/v1/labels", {"id": rows[90]["id"], "label": "fraud"})["label"] == 1
        api.scores(as_json(stranger))  # the report takes effect
        assert api.ok("/v1/labels", {"id": rows[90]["id"], "label": 0})["label_time"] is None
    with serving(folder, db, snapshots=tmp_path / "empty" if restart else None) as api:
        score = api.scores(as_json(again))
    assert score == close(detector.score(pl.concat([first, stranger, again]))["score"][-1:])
    first[90, "label"], first[90, "label_time"] = 1, first["time"][-1]
    assert score != close(detector.score(pl.concat([first, stranger, again]))["score"][-1:])


def test_a_payment_of_the_detectors_history_can_be_labelled(detector, api, past, later, rows):
    honest = past.filter(label=0)[-1]
    again = echo(honest, past)
    standing = api.ok("/v1/labels", {"id": honest["id"].item(), "label": 1})
    assert (standing["label"], standing["decision"]) == (1, None)
    labels = (
        past.filter(label=1)
        .select("id", "label_time")
        .vstack(honest.select("id", label_time=past["time"][-1]))
    )
    unlabelled = again.drop("label", "label_time")
    assert api.scores(as_json(again)) == close(detector.score(unlabelled, labels=labels)["score"])
    assert api.scores(as_json(again)) != close(detector.score(unlabelled)["score"])


def test_outcomes_give_the_scores_of_a_file_with_statuses(detector, folder, any_db, later, command):
    status = pl.Series(["approved", "declined", "approved", "blocked"] * 40)
    payments = later[:160].with_columns(payer=pl.Series(["a", "b", "c"] * 54)[:160], status=status)
    scores = []
    with serving(folder, any_db) as api:
        for row in as_json(payments):
            outcome = {"id": row["id"], "status": row.pop("status")}
            scores.append(api.ok("/v1/payments", row)["score"])
            assert api.ok("/v1/outcomes", outcome)["status"] == outcome["status"]
        assert api.ok("/v1/payments", row)["score"] == scores[-1]
    assert scores == close(detector.score(payments.drop("label", "label_time"))["score"])
    assert scores != close(detector.score(payments.drop("label", "label_time", "status"))["score"])
    assert "160 scores came out the same" in command("replay", folder, "--db", any_db).out
    assert command("audit", "verify", "--db", any_db).code == 0


def test_unfit_news_is_refused(api, rows):
    known = api.ok("/v1/payments", rows[0])["id"]
    for path, body, status in (
        ("labels", {"id": "unknown", "label": 1}, 404),
        ("labels", {"id": known}, 400),
        ("labels", {"id": known, "label": 2}, 422),
        ("labels", {"id": known, "label": 1, "label_time": "2001-01-01T10:00Z"}, 422),
        ("labels", {"id": known, "label": 1, "label_time": "2199-01-01"}, 422),
        ("outcomes", {"id": known, "status": "lost"}, 422),
        ("outcomes", {"id": "", "status": "declined"}, 422),
    ):
        assert api.post(f"/v1/{path}", body).status == status, body
    standing = api.ok(f"/v1/payments/{known}")
    assert (standing["label"], standing["status"]) == (None, "approved")


def test_a_label_with_only_a_date_counts_from_that_days_end(api, rows):
    known = api.ok("/v1/payments", rows[0])["id"]
    standing = api.ok("/v1/labels", {"id": known, "label": 1, "label_time": "2025-06-01"})
    assert standing["label_time"] == "2025-06-01T23:59:59.999999Z"
