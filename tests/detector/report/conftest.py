import logging
from dataclasses import dataclass
from logging.handlers import BufferingHandler

import numpy as np
import polars as pl
import pytest

import payweir
from payweir.detector import labelled
from payweir.detector.report import Evidence, report_page


@dataclass
class Trained:
    payments: pl.DataFrame
    evidence: Evidence
    page: str
    warnings: list[str]


@pytest.fixture(scope="session")
def attack():
    """Text that would run a script if it were taken for markup, and a card number."""
    return "'\"</script><img src=x onerror=window.hacked=1>%{x} 4111111111111111"


@pytest.fixture(scope="session")
def awkward(past, attack):
    """Two currencies, hostile text everywhere, repeated rows, two leaks and an honestly useful column."""
    stream, fraud = np.random.default_rng(0), pl.col("label") == 1
    lot, noise = pl.Series(stream.random(len(past))), pl.Series(stream.normal(size=len(past)))
    yen = pl.int_range(pl.len()) % 3 == 0
    payments = past.with_columns(
        pl.when(fraud & (lot < 0.3)).then(pl.lit(attack)).otherwise(pl.lit("none")).alias(f"note {attack}"),
        id=pl.format("{}<b>", "id"),
        category=pl.col("category") + attack,
        currency=pl.when(yen).then(pl.lit("JPY")).otherwise(pl.lit("EUR")),
        amount=pl.when(yen).then(pl.col("amount") * 160).otherwise("amount"),
        settled=pl.when(~fraud | (lot < 0.7)).then(noise),
        fraud_scenario=noise + fraud,
        **{"memo": 1, "<i>": 2},
    )
    payments = pl.concat([payments, payments[:7].with_columns(id="again " + pl.col("id"))])

    seen, warnings = [], BufferingHandler(100)
    warnings.setLevel(logging.WARNING)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            labelled, "report_page", lambda evidence: seen.append(evidence) or report_page(evidence)
        )
        patch.setattr(logging.getLogger("payweir"), "handlers", [warnings])
        page = payweir.train(payments, use=["note *", "settled", "fraud_scenario"]).report
    return Trained(payments, seen[0], page, [record.getMessage() for record in warnings.buffer])
