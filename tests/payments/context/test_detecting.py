"""Context through every way of using a detector."""

import numpy as np
import polars as pl
import pytest

import payweir
from payweir.payments import read_context

ROWS = 3000


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Frauds look like any payment, but go to a listed account or drain a bank that is short."""
    folder, rng = tmp_path_factory.mktemp("context"), np.random.default_rng(0)
    times = pl.Series(1_777_000_000 + 600 * np.arange(ROWS)).cast(pl.Int64) * 10**6
    kind = rng.choice(["honest", "mule", "drain"], ROWS, p=[0.92, 0.04, 0.04])
    payments = pl.DataFrame(
        {
            "id": np.arange(ROWS),
            "time": times.cast(pl.Datetime("us", "UTC")),
            "amount": rng.integers(50, 100, ROWS),
            "payee": [f"a{row}" for row in range(ROWS)],
            "sender_bank": rng.choice(["A", "B", "C"], ROWS),
            "receiver_bank": "D",
            "label": kind != "honest",
        }
    )
    before = pl.col("time") - pl.duration(seconds=5)
    tables = {
        "past": payments[:2400],
        "later": payments[2400:],
        "threats": payments.filter(kind == "mule").select(
            kind=pl.lit("account"), value="payee", published=before
        ),
        "balances": payments.select(before, bank="sender_bank", balance=np.where(kind == "drain", 90, 9000)),
        "settlements": payments.drop("label").with_columns(submitted="time"),
    }
    for name, table in tables.items():
        table.write_csv(folder / f"{name}.csv")
    return {name: folder / f"{name}.csv" for name in tables}


@pytest.fixture(scope="module")
def context(files):
    return {name: files[name] for name in ("threats", "balances", "settlements")}


@pytest.fixture(scope="module")
def flags(context):
    return [word for name, path in context.items() for word in (f"--{name}", path)]


@pytest.fixture(scope="module")
def trained(files, context):
    return payweir.train(files["past"], report=False, **context)


def test_a_detector_learns_from_context_and_says_so(trained, files, context):
    scores = trained.score(files["later"], explain="alerts", **context)
    frauds = pl.read_csv(files["later"])["label"]
    assert scores["score"].filter(frauds).min() > scores["score"].filter(~frauds).max()
    assert "is on a threat list" in str(scores["reasons"].to_list())
    assert "available liquidity" in str(scores["reasons"].to_list())


def test_live_payments_score_as_the_file_does(trained, files, context, caplog):
    around, scorer = read_context(trained.settings.layout, **context), trained.live()
    payments = pl.read_csv(files["later"]).to_dicts()
    live = [scorer.score(around.complete(payment)).score for payment in payments]
    assert live == trained.score(files["later"], **context)["score"].to_list()
    assert "A payment has no" not in caplog.text
    scorer.score(payments[-1])
    assert "A payment has no" in caplog.text


def test_commands_take_context_and_ask_for_it(command, trained, files, flags, tmp_path):
    trained.save(folder := tmp_path / "detector")
    out = tmp_path / "out.parquet"
    assert "Give --balances FILE" in command("score", folder, files["later"], "-o", out).err
    assert command("read", files["later"], "-o", table := tmp_path / "table.csv", *flags).code == 0
    assert command("score", folder, table, "-o", out).code == 0

    feature = ["--feature", "amount / available_liquidity > 0.5 or payee_threat > 0"]
    assert "Give --balances FILE" in command("features", files["later"], "-o", out, *feature).err
    assert command("features", files["later"], "-o", out, *feature, *flags).code == 0
    assert pl.read_parquet(out)[:, 1].cast(bool).to_list() == pl.read_csv(files["later"])["label"].to_list()


def test_a_backtest_uses_context(files, context):
    result = payweir.backtest(files["past"], start="12d", period="5d", label_delay="1h", **context)
    by_label = result.scores.group_by("label").agg(pl.median("score_blend")).sort("label")
    assert by_label["score_blend"].round().to_list() == [0, 1]
