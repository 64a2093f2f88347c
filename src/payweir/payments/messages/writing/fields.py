"""What a payment must be like to fit into a message of either family.

Text keeps to Swift's character set, which has nothing that means something in XML or ends a field in MT.
"""

import polars as pl

from payweir.payments.tables import refusal

AMOUNT = pl.col("amount").cast(pl.Float64).cast(pl.String).str.strip_suffix(".0")
"""The shortest digits that read back as the same number."""
IS_URGENT = pl.col("priority").eq_missing("urgent")
KIND = pl.col("message_kind")
NO_NAME = "NOTPROVIDED"

_DETAILS = ("payer_name", "payee_name", "payer_address", "payee_address", "remittance")
_OPTIONAL = ("priority", "purpose", *_DETAILS)
_BIC = "[A-Z]{6}[A-Z0-9]{5}"
_WORD = r"[A-Za-z0-9/?:().,'+-]+"
_FORMS = (
    "pacs.008 customer",
    "pacs.009 bank",
    "pacs.009 cover",
    "MT103 customer",
    "MT202 bank",
    "MT202COV cover",
)


def _like(column: str, pattern: str) -> pl.Expr:
    return pl.col(column).str.contains(f"^(?:{pattern})$")


def _party(column: str) -> tuple[pl.Expr, str]:
    fits = pl.when(KIND == "bank").then(_like(column, _BIC)).otherwise(_like(column, "[A-Za-z0-9]{2,34}"))
    return fits, "an account of 2 to 34 letters and digits, or a BIC in a bank's own payment"


def _detail(column: str) -> tuple[pl.Expr, str]:
    fits = _like(column, f"[A-Za-z0-9](?: ?{_WORD})*") & _like(column, ".{1,35}") & (KIND != "bank")
    return fits | pl.col(
        column
    ).is_null(), "up to 35 of Swift's characters, and nothing in a bank's own payment"


#: For each column, whether a row fits, and what would.
_RULES = {
    "message_type": (
        pl.concat_str("message_type", KIND, separator=" ").is_in(_FORMS),
        f"one of these, with its message_kind: {', '.join(_FORMS)}",
    ),
    "reference": (_like("reference", "[A-Za-z0-9]{1,16}"), "up to 16 letters and digits"),
    "time": (pl.col("time").dt.year().is_between(1980, 2060), "a time from 1980 to 2060"),
    "amount": (
        AMOUNT.str.contains(r"^[0-9]{1,14}(\.[0-9]{1,4})?$") & (AMOUNT.str.len_bytes() <= 15),
        "0 or more, with up to 14 digits, of which 4 may be decimals",
    ),
    "currency": (_like("currency", "[A-Z]{3}"), "a code such as EUR"),
    "uetr": (
        _like("uetr", "[a-f0-9]{8}-[a-f0-9]{4}-4[a-f0-9]{3}-[89ab][a-f0-9]{3}-[a-f0-9]{12}"),
        "a UUID of version 4, in lower case",
    ),
    **{bank: (_like(bank, _BIC), "a BIC of 11 characters") for bank in ("sender_bank", "receiver_bank")},
    **{end: _party(end) for end in ("payer", "payee")},
    "priority": (_like("priority", "urgent|normal").fill_null(True), "urgent or normal"),
    "purpose": (
        (_like("purpose", "[A-Z0-9]{3}") & (KIND == "customer")) | pl.col("purpose").is_null(),
        "a code of 3 capitals or digits, and only in a customer's payment",
    ),
    **{detail: _detail(detail) for detail in _DETAILS},
}


def checked(payments: pl.DataFrame, *, first_row: int) -> pl.DataFrame:
    """The columns that messages hold. A value that would not read back as itself is refused."""
    absent = [name for name in (*_RULES, "message_kind") if name not in payments.columns]
    if needed := [name for name in absent if name not in _OPTIONAL]:
        raise refusal(f"Messages need the column {needed[0]!r}, which the payments lack.")
    texts = pl.exclude("time", "amount").cast(pl.String)
    payments = (
        payments.with_columns(**dict.fromkeys(absent, pl.lit(None))).select(*_RULES, KIND).with_columns(texts)
    )
    unfit = payments.select(
        **{name: fits.ne_missing(True).arg_true().first() for name, (fits, _) in _RULES.items()}
    )
    for name, row in unfit.row(0, named=True).items():
        if row is not None:
            raise refusal(
                f"Row {first_row + row + 1:,}, column {name!r}: {payments[name][row]!r} does not fit into a "
                f"message. Give {_RULES[name][1]}."
            )
    return payments


def joined(*parts: pl.Expr | str) -> pl.Expr:
    """The parts in a row, without those that are null."""
    return pl.concat_str(
        [pl.lit(part) if isinstance(part, str) else part for part in parts], ignore_nulls=True
    )
