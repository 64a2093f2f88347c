import gzip
import uuid
from datetime import timedelta

import polars as pl
import pytest
from sample_messages import UETR, bank, camt056, mt, mt103, pacs008, pacs009, transaction

import payweir
from payweir.errors import InputError
from payweir.payments import CardVault
from payweir.payments.messages import read_body

UNDATED = pacs008(transaction(day=None, reference="U", uetr=None), created=None)
TEXT = ["message_type", "currency", "sender_bank", "receiver_bank", "payer", "payee", "uetr"]


def test_read_writes_payments_and_events(command, files, tmp_path):
    out, events = tmp_path / "out.csv", tmp_path / "events.csv"
    done = command(
        "read", *files(gzip.compress(mt103().encode()), UNDATED, camt056()), "-o", out, "--events", events
    )
    assert "2 payments" in done.out
    assert "1 with no date, 1 labelled as fraud. Wrote 1 event" in done.out
    assert pl.read_csv(events).select("kind", "reason", "payment_id").rows() == [
        ("cancel_request", "FRAD", pl.read_csv(out)["id"][0])
    ]
    assert command("read", *files(mt103()), "-o", out, "--events", out).code == 2


def test_tables_and_messages_mix_in_order_and_options_name_the_tables_columns(reading):
    table = "Key,time,amount,Who\nt1,2026-03-12,5,ana\n"
    found = reading(mt103(), table, UNDATED, col={"id": "Key", "payer": "Who"})
    assert found.payments.select("message_type", "payer").rows() == [
        ("MT103", "4100"),
        (None, "ana"),
        ("pacs.008", "4100"),
    ]
    assert found.layout.columns["payer"] == ("Who",)


def test_a_long_batch_keeps_its_values_and_order(reading):
    count = 20_500
    payments = reading(
        "".join(mt103(amount=f"EUR{n},", reference=n, uetr=None) for n in range(count))
    ).payments
    assert payments["amount"].to_list() == list(range(count))
    assert payments[-1].equals(
        reading(mt103(amount=f"EUR{count - 1},", reference=count - 1, uetr=None)).payments
    )


def test_a_table_that_quotes_a_message_is_a_table(one):
    assert one(f'time,amount,raw\n2026-03-12,5,"{mt103()}"\n')["amount"] == 5


def test_bad_messages_can_be_set_aside(reading, tmp_path):
    good = [mt103(reference=f"R{n}", uetr=None) for n in range(3)]
    texts = (
        good[0] + mt103(amount="EUR1.5") + good[1],
        pacs008(transaction(amount="x"), transaction()),
        good[2],
    )
    assert len(reading(*texts, skip_bad_rows=tmp_path / "bad.csv").payments) == 4
    places, _, quotes = pl.read_csv(tmp_path / "bad.csv")
    assert places.str.extract(r"(\d\.msg.*)").to_list() == [
        "0.msg, message 2 (line 13)",
        "1.msg, message 1, transaction 1 (line 1)",
    ]
    assert "EUR1.5" in quotes[0]


def test_a_later_fault_is_blamed_on_its_message(reading):
    rates = pl.DataFrame({"currency": ["EUR"], "rate": [1]})
    with pytest.raises(InputError, match=r"1\.msg, message 2 .*'JPY' has no exchange rate"):
        reading(UNDATED, mt103() + mt103(amount="JPY5,"), rates=rates)


def test_features_know_no_hour_of_a_bare_date_and_one_bank_in_both_spellings(files):
    own = transaction(parties=bank("Dbtr", "ALDRGB2L") + bank("Cdtr", "OSTVNO22"), reference="B", uetr=None)
    paths = files(mt("202", ":20:A", ":32A:260312EUR1,", ":58A:OSTVNO22XXX"), pacs009(own))
    features = payweir.compute_features(paths, ["floor(hour)", "count(payer+payee)", "count(sender_bank)"])
    assert features.drop("id").rows() == [(None, 0, 0), (9, 1, 1)]


def test_a_uetr_is_never_taken_for_a_card():
    uetr = "41111111-1111-1111-abcd-abcdefabcdef"
    assert CardVault.new().hide_text(uetr) == uetr


def test_the_public_samples(shared):
    for sheet in (shared / "messages").glob("**/expected*.csv"):
        for (name,), expected in pl.read_csv(sheet, infer_schema=False).group_by("file"):
            found = payweir.payments.read_payments(sheet.parent / name, as_written=True)
            table, names = (
                (found.payments, TEXT) if "payer" in expected else (found.events, expected.columns[2:])
            )
            columns = [*(x for x in names if x != "amount"), pl.col("amount").cast(pl.Float64)]
            assert table.select(columns).rows() == expected.select(columns).rows(), name


def as_message(number, payment):
    """Every other payment is an MT, and a fraud is recalled a day later."""
    own = {"reference": f"R{number}", "uetr": str(uuid.UUID(int=number * 7**40, version=4))}
    own |= {"payer": payment["payer"], "payee": payment["payee"]}
    time, amount = payment["time"], f"{abs(payment['amount']):.2f}"
    if number % 2:
        sent = f":13C:/SNDTIME/{time:%H%M}+0000"
        text = mt103(sent, amount=f"EUR{amount.replace('.', ',')}", day=f"{time:%y%m%d}", **own)
    else:
        text = pacs008(transaction(amount=amount, day=f"{time:%F}", **own), created=f"{time:%FT%R}:00Z")
    recall = camt056(uetr=own["uetr"], created=(time + timedelta(days=1)).isoformat())
    return text, recall if payment["label"] else ""


@pytest.fixture(scope="module")
def traffic(world):
    return [as_message(*row) for row in enumerate(world[:4200].iter_rows(named=True))]


@pytest.fixture(scope="module")
def trained(traffic, tmp_path_factory):
    folder = tmp_path_factory.mktemp("messages")
    for start in (0, 1):
        (folder / f"{start}.txt").write_text("".join(text for text, _ in traffic[start:4000:2]))
    (folder / "recalls.xml").write_text("".join(recall for _, recall in traffic[:4000]))
    return payweir.train(folder, report=False)


def test_recalls_alone_train_a_detector_that_ignores_the_format(trained, traffic):
    features = trained.settings.inputs.features
    assert trained.settings.summary.frauds == sum(bool(recall) for _, recall in traffic[:4000])
    assert {"altered", "completeness", "message_kind"} <= set(features)
    assert "message_type" not in features


def test_bodies_score_as_their_files_do(trained, traffic, files):
    texts, scorer = [text for text, _ in traffic[4000:]], trained.live()
    live = [scorer.score(payment) for text in texts for payment in read_body(text.encode()).payments]
    assert [decision[:3] for decision in live] == trained.score(files(*texts)).rows()


def test_a_recall_reaches_a_payment_in_the_detectors_history(trained, traffic, files):
    honest = next(text for text, recall in traffic[3990:] if not recall)
    payment = read_body(honest.encode()).payments[0]
    recall = camt056(uetr=payment["uetr"], created=(payment["time"] + timedelta(minutes=1)).isoformat())
    day = f"{payment['time'] + timedelta(days=1):%y%m%d}"
    again = mt103(payer=payment["payer"], day=day, uetr=UETR)
    before, after = (
        trained.features(files(*texts))["count(payer, ~7d, among=frauds)"].item()
        for texts in ([again], [again, recall])
    )
    assert after > before + 0.5


def test_an_altered_copy_of_a_payment_in_history_is_marked(trained, traffic, files):
    text = traffic[3999][0]
    altered = text.replace(":59:/", ":59:/666")
    marks = [trained.features(files(x))["altered"].item() for x in (text, altered, traffic[4000][0])]
    assert marks == [0, 1, 0]


def test_a_message_with_no_date_is_neither_trained_on_nor_scored(trained, files):
    paths = files(mt103(), UNDATED)
    for use in (payweir.train, trained.score):
        with pytest.raises(InputError, match=r"1\.msg, message 1, transaction 1 .* has no date"):
            use(paths)
    with pytest.raises(InputError, match="'time'"):
        trained.live().score(read_body(UNDATED.encode()).payments[0])
