import polars as pl
import pytest
from sample_messages import (
    OTHER_UETR,
    RECEIVED,
    UETR,
    bank,
    camt056,
    document,
    mt,
    mt103,
    original,
    pacs004,
    pacs008,
    tag,
    transaction,
)

from payweir.errors import InputError

BYSTANDER = mt103(reference="REF2", uetr=OTHER_UETR)
LATER = RECEIVED.replace("2603120941", "2603151200")


def labels(reading):
    return reading.payments.select("label", pl.col("label_time").dt.to_string("%d %R")).rows()


@pytest.mark.parametrize(
    ("report", "known"),
    [
        (pacs004(), "14 10:00"),
        (pacs004(uetr=UETR.upper()), "14 10:00"),
        (pacs004(uetr=None, reference="REF1"), "14 10:00"),
        (pacs004(created=None, more=tag("IntrBkSttlmDt", "2026-03-14")), "14 23:59"),
        (camt056(), "13 08:00"),
        (camt056() + pacs004(), "13 08:00"),
        (camt056(created="2026-03-12T09:00:00Z"), "12 09:41"),
        (
            mt("192", ":20:X", ":21:REF1", ":11S:103\n260312", ":79:/FRAD/", uetr=None, headers=LATER),
            "15 12:00",
        ),
    ],
    ids=range(8),
)
def test_a_return_or_recall_for_fraud_is_a_label_from_its_time(reading, report, known):
    found = reading(report, pacs008(), BYSTANDER)
    assert labels(found) == [(1, known), (0, None)]
    assert set(found.events["payment_id"]) == {found.payments["id"][0]}


def test_money_sent_back_by_mt_labels_the_original_and_not_itself(reading):
    back = mt103(
        ":72:/RETN/99\n/FR01/\n/MREF/REF1", reference="BACK", payer="8812", payee="4100", headers=LATER
    )
    assert labels(reading(pacs008(), back)) == [(1, "15 12:00"), (0, None)]


@pytest.mark.parametrize("report", [pacs004("AC04"), camt056("DUPL")], ids=range(2))
def test_other_reasons_are_tied_but_give_no_label(reading, report):
    found = reading(pacs008(), report)
    assert "label" not in found.payments
    assert found.events["payment_id"].to_list() == found.payments["id"].to_list()


def test_every_hop_of_a_fraud_is_labelled(reading):
    hop = pacs008(transaction(reference="HOP2", to="CEDRFRPP", amount="720"))
    found = reading(pacs008(), hop, camt056(reference="REF1", amount="731.40"))
    assert found.payments["label"].to_list() == [1, 1]


def test_of_the_payments_that_share_a_uetr_the_one_described_is_labelled(reading):
    found = reading(mt103(), mt103(amount="EUR9000,"), camt056(amount="9000"))
    assert found.payments["label"].to_list() == [0, 1]


@pytest.mark.parametrize(
    "report",
    [
        pacs004(uetr=None, reference="SHARED"),
        pacs004(uetr=None, reference="REF1", amount="5"),
        pacs004(uetr=None, reference="REF1", more=bank("InstgAgt", "CEDRFRPP")),
        pacs004(uetr=None, reference="REF1", created="2025-03-14T10:00:00Z"),
        pacs004(uetr=OTHER_UETR, reference="REF1"),
        pacs004(uetr=None, reference="NONREF"),
    ],
    ids=range(6),
)
def test_a_doubtful_match_gives_no_label_and_says_so(reading, report, caplog):
    others = [
        mt103(reference=x, uetr=None, day=f"26031{n}") for n, x in enumerate(["SHARED", "SHARED", "NONREF"])
    ]
    found = reading(mt103(), *others, report)
    assert ("label" in found.payments, found.events["payment_id"].count()) == (False, 0)
    assert "for fraud match no payment" in caplog.text


def test_a_recall_of_a_whole_message_labels_all_its_payments(reading):
    group = tag("OrgnlMsgId", "MSG1") + tag("CxlRsnInf/Rsn/Cd", "FRAD")
    recall = tag("Document/FIToFIPmtCxlReq/Undrlyg/OrgnlGrpInfAndCxl", group)
    batch = pacs008(transaction(reference="A", uetr=None), transaction(reference="B", uetr=None))
    assert reading(batch, BYSTANDER, recall).payments["label"].to_list() == [1, 1, 0]


def test_statuses_and_bookings_are_tied_and_are_no_payments(reading):
    group = tag("OrgnlGrpInfAndSts", tag("OrgnlMsgId", "MSG1") + tag("GrpSts", "ACSP"))
    statuses = [group, group + tag("TxInfAndSts", original() + tag("TxSts", "RJCT"))]
    found = reading(
        pacs008(),
        *(document("pacs.002.001.10", "FIToFIPmtStsRpt", body) for body in statuses),
        mt("900", ":20:A", ":21:REF1", ":25:4100", ":13D:2603121430+0500", ":32A:260312EUR731,4", uetr=None),
        mt("950", ":20:A", ":25:4100", ":60F:C260311EUR9,", ":61:260312D731,4S103REF1", uetr=None),
    )
    assert found.events.select("kind", pl.col("time").dt.to_string("%R"), "timed").rows() == [
        ("status:ACSP", "09:41", True),
        ("status:RJCT", "09:41", True),
        ("debit", "09:30", True),
        ("debit", "00:00", False),
    ]
    assert found.events["payment_id"].to_list() == found.payments["id"].to_list() * 4


def test_a_report_on_several_messages_gives_each_its_status(reading):
    groups = [
        tag("OrgnlMsgId", name) + tag("GrpSts", status) for name, status in (("A 1", "ACSP"), ("B", "RJCT"))
    ]
    report = document(
        "pacs.002.001.10", "FIToFIPmtStsRpt", "".join(tag("OrgnlGrpInfAndSts", x) for x in groups)
    )
    assert reading(report).events.select("kind", "reference").rows() == [
        ("status:ACSP", "A 1"),
        ("status:RJCT", "B"),
    ]


def test_a_recall_finds_its_payment_in_a_table(reading):
    table = f"id,time,amount,uetr\n7,2026-03-12,5,{UETR}\n8,2026-03-12,5,\n"
    assert labels(reading(table, camt056())) == [(1, "13 08:00"), (0, None)]


@pytest.mark.parametrize(("column", "name"), [("id", "REF2"), ("uetr", OTHER_UETR), ("id", None)])
def test_a_file_of_labels_adds_to_the_recalls(reading, one, column, name):
    listed = pl.DataFrame({column: [name or one(BYSTANDER)["id"]], "time": "2026-03-20 12:00"})
    found = reading(mt103(), BYSTANDER, mt103(reference="REF3", uetr=None), camt056(), labels=listed)
    assert labels(found) == [(1, "13 08:00"), (1, "20 12:00"), (0, None)]


def test_a_label_for_a_shared_reference_is_refused(reading):
    with pytest.raises(InputError, match="'REF1' is the reference or UETR of several different payments"):
        reading(mt103(), mt103(uetr=OTHER_UETR), labels=pl.DataFrame({"id": ["REF1"]}))
