from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from payweir.worlds import RetailSettings, generate_retail


def _judged(settings):
    """A world's payments with their truth beside them."""
    world = generate_retail(settings)
    return world.payments.hstack(world.truth.drop("id"))


@pytest.fixture(scope="session")
def judged():
    return _judged


@pytest.fixture(scope="session")
def default_rows():
    return _judged(RetailSettings())


@pytest.fixture(scope="session")
def paper_rows():
    return _judged(RetailSettings(paper=True))


@pytest.fixture(scope="session")
def crowded_rows():
    """So much fraud that each scenario has hundreds of events."""
    return _judged(RetailSettings(fraud_rate=0.2))


@pytest.fixture(scope="session")
def foreign():
    """A table that the generator did not make: unsorted, in yen and euros, with its own words and columns."""
    rng, rows = np.random.default_rng(1), 6_000
    payer, shop = rng.integers(300, size=rows), rng.integers(40, size=rows)
    in_yen = payer % 2 == 0
    size = np.exp(rng.normal(3 + (payer % 10 == 1) * 2, 0.3))
    minute = rng.integers(40, size=rows) * 1440 + rng.integers(8 * 60, 10 * 60, rows)
    return pl.DataFrame(
        {
            "id": [f"tx-{number}" for number in range(rows)],
            "time": pl.Series(minute * 60_000_000).cast(pl.Duration("us")) + datetime(2019, 5, 1, tzinfo=UTC),
            "payer": [f"kunde {number}" for number in payer],
            "payee": [f"laden {number}" for number in shop],
            "amount": np.where(in_yen, (size * 150).round(), size.round(2)),
            "currency": np.where(in_yen, "JPY", "EUR"),
            "category": [f"mcc{5400 + number % 5}" for number in shop],
            "channel": np.where(shop < 20, "ecom", "chip"),
            "device": [f"handy {p}" if s < 20 else None for p, s in zip(payer, shop, strict=True)],
            "branch": payer % 7,
            "label": pl.zeros(rows, pl.Int8, eager=True),
        }
    )
