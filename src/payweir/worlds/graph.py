"""The graph of accounts, merchants and devices."""

import polars as pl

from payweir.payments.text import MERCHANT_PREFIX


def edges(payments: pl.DataFrame) -> pl.DataFrame:
    """One edge per distinct pair, sorted by kind, source and target.

    An account `pays` a merchant, `transfers` to an account, and `uses_device`.
    """
    to_merchant = pl.col("payee").str.starts_with(MERCHANT_PREFIX)
    kinds = [
        ("pays", "payee", "merchant", to_merchant),
        ("transfers", "payee", "account", ~to_merchant),
        ("uses_device", "device", "device", pl.col("device").is_not_null()),
    ]
    return pl.concat(
        payments.lazy()
        .filter(chosen)
        .group_by(source="payer", target=column)
        .agg(first_seen=pl.min("time"), last_seen=pl.max("time"), payments=pl.len().cast(pl.Int64))
        .sort("source", "target")
        .select(pl.lit(kind).alias("kind"), pl.all(), target_type=pl.lit(target_type))
        .select("kind", "source", "target", "target_type", "first_seen", "last_seen", "payments")
        .collect()
        for kind, column, target_type, chosen in kinds
    )
