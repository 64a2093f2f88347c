"""Batches of pacs.008 and pacs.009, in version 08."""

import polars as pl

from payweir.payments.messages.writing.fields import AMOUNT, IS_URGENT, KIND, NO_NAME, joined

_TIME = "%Y-%m-%dT%H:%M:%S%.fZ"
_DOCUMENT = """<?xml version="1.0" encoding="UTF-8"?>
<Document xmlns="urn:iso:std:iso:20022:tech:xsd:{type}.001.08">
<{payload}>
<GrpHdr><MsgId>{id}</MsgId><CreDtTm>{created}</CreDtTm><NbOfTxs>{count}</NbOfTxs>\
<SttlmInf><SttlmMtd>CLRG</SttlmMtd></SttlmInf></GrpHdr>
{transactions}
</{payload}>
</Document>
"""


def pacs008_file(payments: pl.DataFrame) -> str:
    accepted = _tag("AccptncDtTm", pl.col("time").dt.to_string(_TIME))
    parts = (
        accepted,
        "<ChrgBr>SHAR</ChrgBr>",
        _hop(),
        _customers(),
        _tag("Purp/Prtry", "purpose"),
        _remittance(),
    )
    return _document(payments, "FIToFICstmrCdtTrf", joined(*parts))


def pacs009_file(payments: pl.DataFrame) -> str:
    """In a cover, the banks pay each other, and the customers follow."""
    own = joined(_bank("Dbtr", "payer"), _bank("Cdtr", "payee"))
    underlying = _tag("UndrlygCstmrCdtTrf", joined(_customers(), _remittance()))
    cover = joined(_bank("Dbtr", "sender_bank"), _bank("Cdtr", "receiver_bank"), underlying)
    debited = _tag("SttlmTmIndctn/DbtDtTm", pl.col("time").dt.to_string(_TIME))
    return _document(
        payments, "FICdtTrf", joined(debited, _hop(), pl.when(KIND == "bank").then(own).otherwise(cover))
    )


def _document(payments: pl.DataFrame, payload: str, rest: pl.Expr) -> str:
    """`rest` is what follows the part of a transaction that both messages share."""
    transaction = joined(
        _tag("PmtId", _tag("InstrId", "reference") + _tag("EndToEndId", "reference") + _tag("UETR", "uetr")),
        *('<IntrBkSttlmAmt Ccy="', pl.col("currency"), '">', AMOUNT, "</IntrBkSttlmAmt>"),
        _tag("IntrBkSttlmDt", pl.col("time").dt.to_string("%F")),
        _tag("SttlmPrty", pl.when(IS_URGENT).then(pl.lit("URGT")).otherwise(pl.lit("NORM"))),
        rest,
    )
    return _DOCUMENT.format(
        type=payments["message_type"][0],
        payload=payload,
        id=payments["uetr"][0].replace("-", ""),
        created=payments.select(pl.max("time").dt.to_string(_TIME)).item(),
        count=len(payments),
        transactions="\n".join(payments.select(_tag("CdtTrfTxInf", transaction)).to_series()),
    )


def _hop() -> pl.Expr:
    return _bank("InstgAgt", "sender_bank") + _bank("InstdAgt", "receiver_bank")


def _customers() -> pl.Expr:
    banks = _bank("DbtrAgt", "sender_bank") + _bank("CdtrAgt", "receiver_bank")
    return _customer("Dbtr", "payer") + banks + _customer("Cdtr", "payee")


def _customer(element: str, end: str) -> pl.Expr:
    details = joined(
        _tag("Nm", pl.col(f"{end}_name").fill_null(NO_NAME)), _tag("PstlAdr/AdrLine", f"{end}_address")
    )
    return _tag(element, details) + _tag(f"{element}Acct/Id/Othr/Id", end)


def _remittance() -> pl.Expr:
    return _tag("RmtInf/Ustrd", "remittance")


def _bank(element: str, column: str) -> pl.Expr:
    return _tag(f"{element}/FinInstnId/BICFI", column)


def _tag(path: str, content: pl.Expr | str) -> pl.Expr:
    """Nested elements. Null where the content, or the column of that name, is."""
    names = path.split("/")
    opening, closing = "".join(f"<{name}>" for name in names), "".join(f"</{name}>" for name in names[::-1])
    return pl.concat_str(pl.lit(opening), content, pl.lit(closing))
