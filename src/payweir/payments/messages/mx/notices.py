"""What banks tell each other about earlier payments: statuses, returns and recalls."""

from functools import partial

from payweir.payments.clock import Clock
from payweir.payments.messages.contents import Content, Event, MessageError
from payweir.payments.messages.mx.documents import Element
from payweir.payments.messages.mx.parts import (
    GROUP,
    Level,
    any_money,
    bank_paths,
    hop_paths,
    receiver_in,
    sender_in,
)
from payweir.payments.messages.mx.paths import Paths, Values
from payweir.payments.messages.values import FRAUD_CODES, best_moment, to_uetr

_REASON = "StsRsnInf|RtrRsnInf|CxlRsnInf/Rsn|StsRsn|RtrRsn|CxlRsn/Cd|Prtry"
_KINDS = {"pacs.004": "return", "camt.056": "cancel_request"}

_TRANSACTION = Paths(
    {
        "OrgnlGrpInf/OrgnlMsgId": "original_message_id",
        "OrgnlInstrId": "instruction_id",
        "OrgnlEndToEndId": "end_to_end_id",
        "OrgnlTxId": "transaction_id",
        "OrgnlUETR": "uetr",
        "TxSts": "status",
        "RtrdIntrBkSttlmAmt": "returned$",
        "OrgnlIntrBkSttlmAmt": "original$",
        "OrgnlTxRef/IntrBkSttlmAmt": "copied$",
        "OrgnlIntrBkSttlmDt": "original_date",
        "OrgnlTxRef/IntrBkSttlmDt": "copied_date",
        "IntrBkSttlmDt": "date",
        _REASON: "reasons+",
        **hop_paths("", "own"),
    }
)


def _original_group(path: str) -> dict[str, str]:
    return {
        f"{path}/OrgnlMsgId": "original_message_id+",
        f"{path}/GrpSts": "group_status+",
        f"{path}/{_REASON}": "reasons+",
    }


def _notice(message_type: str, element: Element, outer: Values, clock: Clock) -> list[Content]:
    if "\n" in outer.get("original_message_id+", ""):  # of several groups, none is known to be its own
        outer = {name: text for name, text in outer.items() if not name.endswith("+")}
    return [_event(message_type, outer | _TRANSACTION.read(element), clock, whole_message=False)]


def _group_notice(message_type: str, values: Values, clock: Clock) -> list[Content]:
    if "original_message_id+" not in values:
        raise MessageError("it names no payment and no message. Export it whole.")
    names, statuses = (values.get(x, "").split("\n") for x in ("original_message_id+", "group_status+"))
    if len(names) == 1:
        return [_event(message_type, values, clock, whole_message=True)]
    if len(names) != len(statuses):
        raise MessageError("it is about several messages, but does not give each a GrpSts. Export it whole.")
    groups = [
        {"original_message_id": x, "status": y, "reasons+": ""} for x, y in zip(names, statuses, strict=True)
    ]
    return [_event(message_type, values | group, clock, whole_message=True) for group in groups]


def _event(message_type: str, values: Values, clock: Clock, *, whole_message: bool) -> Event:
    get = values.get
    status = get("status") or get("group_status+", "")
    original = any_money(values, "original$", "copied$")
    amount, currency = any_money(values, "returned$") if message_type == "pacs.004" else original
    reasons = get("reasons+", "").split()
    message_id = get("original_message_id") or get("original_message_id+")
    references = get("end_to_end_id"), get("instruction_id"), get("transaction_id")
    return Event(
        message_type=message_type,
        kind=_KINDS.get(message_type) or f"status:{status}",
        moment=best_moment(clock, get("created"), get("header_time"), get("date"), get("group_date")),
        amount=amount,
        currency=currency,
        reference=message_id if whole_message else get("uetr") or references[0],
        reason=" ".join(reasons) or None,
        fraud=message_type in _KINDS and any(reason in FRAUD_CODES for reason in reasons),
        sender_bank=sender_in(values).bic,
        receiver_bank=receiver_in(values).bic,
        uetr=to_uetr(get("uetr")),
        references=references,
        message_id=message_id,
        original_amount=original[0],
        original_date=(get("original_date") or get("copied_date", ""))[:10] or None,
        whole_message=whole_message,
    )


def _level(message_type: str, paths: dict[str, str], transaction: str) -> Level:
    readers = {transaction: partial(_notice, message_type)}
    return Level(Paths(paths), readers, when_empty=partial(_group_notice, message_type))


_ASSIGNMENT = {
    "Assgnmt/CreDtTm": "created",
    **bank_paths("Assgnmt/Assgnr/Agt", "group_sender"),
    **bank_paths("Assgnmt/Assgne/Agt", "group_receiver"),
}

STATUS_REPORT = _level("pacs.002", GROUP | _original_group("OrgnlGrpInfAndSts"), "TxInfAndSts")
RETURN = _level("pacs.004", GROUP | _original_group("OrgnlGrpInf"), "TxInf")
RECALL = Level(
    Paths(_ASSIGNMENT), {"Undrlyg": _level("camt.056", _original_group("OrgnlGrpInfAndCxl"), "TxInf")}
)
