"""MT103, MT202 and MT202COV, as the network delivers them: only an output header has a time of day."""

import polars as pl

from payweir.payments.messages.writing.fields import AMOUNT, IS_URGENT, KIND, NO_NAME, joined

_TIME = pl.col("time").dt


def mt_file(payments: pl.DataFrame) -> str:
    """The messages, separated by `$` as in an RJE file."""
    of_customer, of_bank = KIND == "customer", KIND == "bank"
    amount = pl.when(AMOUNT.str.contains(r"\.")).then(AMOUNT.str.replace(r"\.", ",")).otherwise(AMOUNT + ",")
    settlement = _field("32A", _TIME.to_string("%y%m%d") + pl.col("currency") + amount)
    customers = joined(
        _field("50K", _customer("payer")), _field("59", _customer("payee")), _field("70", "remittance")
    )
    text = (
        pl.when(of_customer)
        .then(joined(":23B:CRED\r\n", _field("26T", "purpose"), settlement, customers, ":71A:SHA\r\n"))
        .when(of_bank)
        .then(joined(":21:NONREF\r\n", settlement, _field("52A", "payer"), _field("58A", "payee")))
        .otherwise(joined(_field("21", "reference"), settlement, _field("58A", "receiver_bank"), customers))
    )
    message = joined(_headers(), "{4:\r\n", _field("20", "reference"), text, "-}")
    return "\r\n$\r\n".join(payments.select(message).to_series()) + "\r\n"


def _headers() -> pl.Expr:
    sequence = "0001" + pl.int_range(1, pl.len() + 1).cast(pl.String).str.zfill(6)
    return joined(
        *("{1:F01", _terminal("receiver_bank"), sequence, "}"),
        *("{2:O", pl.col("message_type").str.slice(2, 3), _TIME.to_string("%H%M%y%m%d")),
        *(_terminal("sender_bank"), sequence, _TIME.to_string("%y%m%d%H%M")),
        pl.when(IS_URGENT).then(pl.lit("U}")).otherwise(pl.lit("N}")),
        *("{3:", pl.when(KIND == "cover").then(pl.lit("{119:COV}")), "{121:", pl.col("uetr"), "}}"),
    )


def _terminal(bank: str) -> pl.Expr:
    return pl.col(bank).str.head(8) + "A" + pl.col(bank).str.tail(3)


def _customer(end: str) -> pl.Expr:
    name, address = pl.col(f"{end}_name").fill_null(NO_NAME), pl.col(f"{end}_address")
    return joined("/", pl.col(end), "\r\n", name, "\r\n" + address)


def _field(tag: str, value: pl.Expr | str) -> pl.Expr:
    """Null where the value, or the column of that name, is."""
    return pl.concat_str(pl.lit(f":{tag}:"), value, pl.lit("\r\n"))
