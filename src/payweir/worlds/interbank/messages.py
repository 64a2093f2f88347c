"""The interbank world's payments, in the terms of the messages that would carry them."""

import polars as pl

from payweir.worlds.interbank.network import BANK

_KINDS = {"COVER": "cover", "LIQ": "bank"}
_MT_TYPES = {"customer": "MT103", "cover": "MT202COV", "bank": "MT202"}
_SENDS_MT = {
    "mx": [],
    "mt": BANK.categories.to_list(),
    "mixed": BANK.categories[1::2].to_list(),
}


def as_messages(payments: pl.LazyFrame, family: str) -> pl.LazyFrame:
    """What `write_messages` takes, as "mx", "mt" or "mixed". In a mix, every second bank still sends MT.

    A message has no field for completeness, so that decides how many of its optional details are filled in.
    """
    kind = pl.col("category").cast(pl.String).replace_strict(_KINDS, default="customer")
    is_mt = pl.col("sender_bank").is_in(_SENDS_MT[family])
    # The reader gives a tenth for each account, each bank and the UETR, and one for a purpose or a remittance.
    tenths = (10 * pl.col("completeness")).round()
    details = {
        "remittance": pl.format("INVOICE {}", "id"),
        **{f"{end}_name": pl.format("CUSTOMER {}", end) for end in ("payer", "payee")},
        **{f"{end}_address": pl.lit("1 MARKET STREET") for end in ("payer", "payee")},
    }
    return payments.select(
        pl.when(is_mt).then(pl.col("time").dt.truncate("1m")).otherwise("time"),
        *("amount", "currency", "payer", "payee", "sender_bank", "receiver_bank", "uetr", "priority"),
        *(
            pl.when(kind != "bank", tenths >= needed).then(text).alias(name)
            for needed, (name, text) in enumerate(details.items(), 6)
        ),
        reference=pl.col("id").cast(pl.String),
        message_kind=kind,
        message_type=pl.when(is_mt).then(kind.replace_strict(_MT_TYPES)).otherwise("message_type"),
        purpose=pl.when(kind == "customer").then(pl.col("category").cast(pl.String).str.head(3)),
    )


def reported_frauds(payments: pl.LazyFrame) -> pl.LazyFrame:
    """A file for `--labels`. It names payments by UETR, as a bank's own reports would."""
    return payments.filter(label=1).select(pl.col("uetr").alias("id"), pl.col("^label_time$"))
