"""An event as a row of the table that `payweir read --events` writes."""

import polars as pl

from payweir.payments.messages.contents import Event
from payweir.payments.messages.rows import Row
from payweir.payments.messages.values import known
from payweir.payments.times import UTC_TIME

_TEXT = pl.String()
#: The columns that users see, before `payment_id`.
SHOWN = pl.Schema(
    {
        "time": UTC_TIME,
        "message_type": _TEXT,
        "kind": _TEXT,
        "amount": pl.Float64(),
        **dict.fromkeys(["currency", "reference", "uetr", "account", "sender_bank", "receiver_bank"], _TEXT),
        "reason": _TEXT,
        "fraud": pl.Boolean(),
        "timed": pl.Boolean(),
    }
)
QUOTED = ("first_reference", "second_reference", "third_reference")
#: Those, and what the event says of its payment.
EVENTS = pl.Schema(
    {
        **SHOWN,
        **dict.fromkeys([*QUOTED, "message_id", "original_date"], _TEXT),
        "original_amount": pl.Float64(),
        "whole_message": pl.Boolean(),
    }
)


def event_row(event: Event) -> Row:
    """Lay an event out as in `EVENTS`."""
    first, second, third = (*map(known, event.references), None, None, None)[:3]
    return (
        *(event.moment.us, event.message_type, event.kind, event.amount, event.currency, event.reference),
        *(event.uetr, event.account, event.sender_bank, event.receiver_bank, event.reason, event.fraud),
        *(event.moment.timed, first, second, third, known(event.message_id), event.original_date),
        *(event.original_amount, event.whole_message),
    )


def no_events() -> pl.DataFrame:
    return pl.DataFrame(schema={**SHOWN, "payment_id": _TEXT})
