"""Advices (MT900, MT910), statements (MT940, MT950), recalls (MT192, MT292), and money sent back."""

import re

from payweir.payments.messages.contents import Content, Event, MessageError, Note, Transfer
from payweir.payments.messages.mt.message import Fields, Message, iso_day, iso_time, money
from payweir.payments.messages.values import FRAUD_CODES, best_moment, shown, to_amount

_ENTRY = re.compile(
    r"(?P<day>\d{6})(?:\d{4}| {4})?(?P<mark>R?[CD])[A-Z]?(?P<amount>\d+(?:,\d*)?)"
    r"[A-Z][\w ]{0,3}(?P<references>.*)",
    re.ASCII,
)
_BALANCE = re.compile(r"[CD][0-9]{6}([A-Z]{3})")
_MONEY_IN = ("C", "RD")  # RD reverses a debit
_SENT_BACK = {"/RETN/": "return", "/REJT/": "status:RJCT"}
_REASON = re.compile(r"/([A-Z]{2}[0-9]{2}|FRAD)(?:/|$)", re.MULTILINE)
_FIRST_CODE = re.compile(r"/([A-Z0-9]{4})(?:/|$)", re.MULTILINE)
_ORIGINAL = re.compile(r"^/MREF/(.*)", re.MULTILINE)
_REFUSED = Note("the network refused this recall", left_out=True)


def settlement(message: Message, fields: Fields) -> tuple[str, float, str]:
    """Read field 32A: the value date, the amount and its currency."""
    text = fields.required("32", "the amount")[2].strip()
    return message.day(text[:6], "32A"), *money(text[6:], "32A")


def advice(message: Message) -> list[Content]:
    fields = Fields(message.fields)
    day, amount, currency = settlement(message, fields)
    booked = fields.text("13")
    event = Event(
        message_type=f"MT{message.type}",
        kind="debit" if message.type == "900" else "credit",
        moment=best_moment(message.clock, iso_time(booked)) if booked else message.moment(day),
        amount=amount,
        currency=currency,
        reference=fields.text("21"),
        account=_account(fields["25"][2]) if "25" in fields else None,
        sender_bank=message.sender.bic,
        receiver_bank=message.receiver.bic,
        uetr=message.uetr,
        references=(fields.text("21"),),
        original_amount=amount,
    )
    return [event]


def statement(message: Message) -> list[Content]:
    entries: list[Content] = []
    account = currency = None
    for number, _, text in message.fields:
        if number == "25":
            account = _account(text)
        elif number == "60":
            currency = found[1] if (found := _BALANCE.match(text.strip())) else None
        elif number == "61":
            entries.append(_entry(message, text.partition("\n")[0].strip(), account, currency))
    return entries


def recall(message: Message) -> list[Content]:
    """Field 21 names the payment. A copy of its own fields may follow the recall's."""
    if message.refused:
        return [_REFUSED]
    fields = Fields([field for field in message.fields[:4] if field[0] in ("21", "79")])
    reference = fields.required("21", "the payment's reference")[2].strip()
    found = _FIRST_CODE.match(fields["79"][2].strip()) if "79" in fields else None
    copied = [field for field in message.fields if field[:2] == ("32", "A")]
    day, amount, currency = settlement(message, Fields(copied)) if copied else (None, None, None)
    event = Event(
        message_type=f"MT{message.type}",
        kind="cancel_request",
        moment=message.moment(None),
        amount=amount,
        currency=currency,
        reference=reference,
        reason=found[1] if found else None,
        fraud=bool(found and found[1] in FRAUD_CODES),
        sender_bank=message.sender.bic,
        receiver_bank=message.receiver.bic,
        uetr=message.uetr,
        references=(reference,),
        original_amount=amount,
        original_date=day,
    )
    return [event]


def sent_back(transfer: Transfer, narrative: str) -> Event | None:
    """Field 72 of a payment may say that it returns or rejects an earlier one, and why."""
    kind = _SENT_BACK.get(narrative.lstrip()[:6])
    if kind is None:
        return None
    reason, original = _REASON.search(narrative), _ORIGINAL.search(narrative)
    reference = original[1].strip() if original else transfer.related_reference
    return Event(
        message_type=transfer.message_type,
        kind=kind,
        moment=transfer.moment,
        amount=transfer.amount,
        currency=transfer.currency,
        reference=transfer.uetr or reference,
        reason=reason[1] if reason else None,
        fraud=bool(kind == "return" and reason and reason[1] in FRAUD_CODES),
        sender_bank=transfer.sender.bic,
        receiver_bank=transfer.receiver.bic,
        uetr=transfer.uetr,
        references=(reference,),
    )


def _entry(message: Message, line: str, account: str | None, currency: str | None) -> Event:
    found = _ENTRY.fullmatch(line)
    if found is None:
        raise MessageError(f"field 61 has {shown(line)}. Write it like 260312D1250,40NTRFREFERENCE.")
    if currency is None:
        raise MessageError("no field 60 gives the currency of its entries. Export the whole statement.")
    amount = to_amount(found["amount"].replace(",", "."))
    own, _, banks = (part.strip() or None for part in found["references"].partition("//"))
    return Event(
        message_type=f"MT{message.type}",
        kind="credit" if found["mark"] in _MONEY_IN else "debit",
        moment=best_moment(message.clock, iso_day(found["day"])),
        amount=amount,
        currency=currency,
        reference=own,
        account=account,
        sender_bank=message.sender.bic,
        receiver_bank=message.receiver.bic,
        references=(own, banks),
        original_amount=amount,
    )


def _account(text: str) -> str | None:
    return text.strip().partition("\n")[0].removeprefix("/") or None
