import json
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import msgspec
import numpy as np
import polars as pl
import pytest

import payweir
from payweir.controls import Policy
from payweir.detector.report import report_page
from payweir.detector.report.breakdowns import Timeline, segments
from payweir.detector.report.cases import worked_cases
from payweir.detector.report.money import money_by_currency
from payweir.detector.report.periods import Periods
from payweir.detector.report.quality import Quality
from payweir.detector.report.results import Comparison, Results
from payweir.evaluation import Estimate


def body(page):
    return page[page.index("<body>") : page.index("<script>")]


def words(page):
    return " ".join(re.sub("<[^>]*>", " ", body(page)).split())


def with_settings(evidence, **changes):
    return replace(evidence, settings=msgspec.structs.replace(evidence.settings, **changes))


def test_an_honest_detector_is_found_better_than_amount_with_no_leak(detector):
    text, held_out = words(detector.report), detector.settings.summary.held_out
    assert "finds fraud clearly better" in text
    assert "None found" in text
    assert (
        f"{round(held_out.share_of_frauds_stopped * held_out.frauds)} of their {held_out.frauds} frauds"
        in text
    )
    assert re.search(rf"{held_out.auprc:.3f} 0\.\d+ to [01]\.\d+ {held_out.auprc_by_amount:.3f}", text)


def test_leaks_are_told_by_behaviour_and_not_by_name(awkward):
    accused = sorted(warning[:8] for warning in awkward.warnings if "give the label away" in warning)
    assert accused == ["'note \\'", "'settled"]
    assert "where settled is empty, 100% of payments are fraud" in words(awkward.page)
    assert words(awkward.page).count("Suspected leak.") == 2
    assert "Do not rely on these results" in words(awkward.page)


def test_no_account_device_or_card_number_shows(awkward):
    names = {name for role in ("payer", "payee", "device") for name in awkward.payments[role].drop_nulls()}
    assert not {name.removeprefix("merchant:") for name in names} & set(
        re.findall(r"\w+", body(awkward.page))
    )
    assert "411111111111" not in body(awkward.page) + "".join(awkward.warnings)


def test_an_id_or_segment_made_of_an_account_stays_out(awkward):
    layout = awkward.evidence.settings.layout
    columns = layout.columns | {"id": ("payer", "time"), "category": ("payee",)}
    evidence = with_settings(awkward.evidence, layout=msgspec.structs.replace(layout, columns=columns))
    assert {case.id for cases in worked_cases(evidence).values() for case in cases} == {None}
    categories = re.compile("electronics|digital_goods|online_marketplace|gift_cards|p2p_transfer")
    assert categories.search(body(awkward.page))
    assert not categories.search(body(report_page(evidence)))


def test_money_stays_within_its_currency(awkward):
    trial, moneys = awkward.evidence.trial, money_by_currency(awkward.evidence)
    assert [money.currency for money in moneys] == ["EUR", "JPY"]
    for money in moneys:
        frauds = trial.payments.with_columns(alerted=awkward.evidence.alerted).filter(
            label=1, currency=money.currency
        )
        assert money.at_stake == pytest.approx(frauds["amount"].sum())
        assert money.stopped == pytest.approx(frauds.filter("alerted")["amount"].sum())
        assert money.by_loss.shares[-1] == money.by_amount.shares[-1] == 1
    held_out = awkward.evidence.settings.summary.held_out
    assert sum(money.alerts_per_day for money in moneys) == pytest.approx(
        held_out.holds_per_day + held_out.blocks_per_day
    )


def test_every_breakdown_adds_up_to_the_whole(awkward):
    whole = vars(Results.of(awkward.evidence).alerts)
    splits = [[alerts for _, alerts in parts] for parts in segments(awkward.evidence).values()]
    for parts in (*splits, Timeline.of(awkward.evidence).alerts):
        assert {cell: sum(vars(part)[cell] for part in parts) for cell in whole} == pytest.approx(whole)


def test_cases_are_what_they_are_called(awkward):
    labels = dict(awkward.payments.select("id", "label").iter_rows())
    kinds = {
        kind: {(labels[case.id], case.decision != "release") for case in cases}
        for kind, cases in worked_cases(awkward.evidence).items()
    }
    assert kinds == {"caught": {(1, True)}, "missed": {(1, False)}, "false": {(0, True)}}


def test_data_quality(awkward):
    quality = Quality.of(awkward.evidence)
    assert (quality.repeats, quality.unlabelled, quality.empty_periods) == (7, 0, 0)
    missing = {column.name: column.missing for column in quality.columns}
    assert (missing["device"], missing["amount"]) == (awkward.payments["device"].is_null().mean(), 0)
    assert timedelta(hours=24) < quality.lateness.median < timedelta(hours=36)
    assert 0 < quality.lateness.young < quality.lateness.young_held_out < 0.5


@pytest.mark.parametrize(
    ("gain", "verdict"),
    [
        ((0.2, 0.1, 0.3), "better"),
        ((0.2, -0.1, 0.3), "unclear"),
        ((-0.2, -0.3, -0.1), "worse"),
        ((0.9,), "thin"),
    ],
)
def test_the_verdict_follows_the_interval(awkward, gain, verdict):
    auprc = Comparison(Estimate(None), Estimate(None), Estimate(*gain))
    assert replace(Results.of(awkward.evidence), auprc=auprc).verdict(leaks=False) == verdict


def test_a_policy_that_never_alerts_has_undefined_precision(awkward):
    evidence = with_settings(awkward.evidence, policy=Policy(hold_from=2))
    text = words(report_page(evidence))
    assert "It raised no alert" in text
    assert "Alerts that were fraud undefined" in text
    assert "Unused columns memo, &lt;i&gt;." in text


@pytest.mark.parametrize(
    ("hours", "name", "payments"),
    [([0, 0], "day", [2]), ([0, 24, 24, 72], "day", [1, 2, 0, 1]), ([0.5, 1, 3.2], "hour", [1, 1, 0, 1])],
)
def test_periods_hold_every_payment_once(hours, name, payments):
    start = datetime(2026, 3, 2, tzinfo=UTC)
    periods = Periods.of(pl.Series([start + timedelta(hours=hour) for hour in hours]), most=10)
    assert (periods.name, np.diff(periods.bounds).tolist()) == (name, payments)


def test_the_command_reports_on_the_least_that_it_can_train_on(command, past, tmp_path):
    frauds, honest = past.filter(label=1).gather_every(8)[:22], past.filter(label=0).gather_every(20)
    pl.concat([frauds, honest]).select("time", "amount", "label").write_csv(tmp_path / "in.csv")
    page = tmp_path / "d/report.html"
    assert str(page) in command("train", tmp_path / "in.csv", "-o", tmp_path / "d").out
    text = words(page.read_text(encoding="utf-8"))
    assert "too little evidence" in text
    assert not re.search(r"\b(nan|inf)\b", text)

    skipped = command("train", tmp_path / "in.csv", "-o", tmp_path / "d", "--no-report", "--json")
    assert json.loads(skipped.out)["report"] is None
    assert not page.exists()  # the old report was about another detector


def test_the_report_is_kept_through_save_and_load_and_may_be_deleted(detector, tmp_path):
    detector.save(tmp_path / "one")
    payweir.load(tmp_path / "one").save(tmp_path / "two")
    assert (tmp_path / "two/report.html").read_bytes() == detector.report.encode()
    (tmp_path / "two/report.html").unlink()
    assert payweir.load(tmp_path / "two").report is None
