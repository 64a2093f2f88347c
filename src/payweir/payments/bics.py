"""One spelling for each bank. MT writes a head office's BIC with the branch `XXX`, and ISO 20022 often without."""

import re
from typing import Any

import polars as pl

_SHORT = re.compile("^([A-Z0-9]{4}[A-Z]{2}[A-Z0-9]{2})$")
_BANKS = ("sender_bank", "receiver_bank")
#: In a bank's own payment, these are banks too.
_PARTIES = ("payer", "payee")


def with_complete_bics(payments: pl.DataFrame) -> pl.DataFrame:
    """Give all 11 characters to the BICs of the payments that came from messages."""
    if "message_kind" not in payments:
        return payments
    kind, completed = pl.col("message_kind"), []
    for name in filter(payments.columns.__contains__, (*_BANKS, *_PARTIES)):
        text = pl.col(name).cast(pl.String)
        is_bank = kind.is_not_null() if name in _BANKS else kind == "bank"
        full = pl.when(is_bank).then(text.str.replace(_SHORT.pattern, "${1}XXX")).otherwise(text)
        completed.append(full.cast(payments.schema[name]))
    return payments.with_columns(completed)


def complete_bics(payment: dict[str, Any], message_kind: object) -> None:
    """Do the same to one live payment."""
    for name in (*_BANKS, *_PARTIES) if message_kind == "bank" else _BANKS:
        if (text := payment.get(name)) and _SHORT.fullmatch(text):
            payment[name] = text + "XXX"
