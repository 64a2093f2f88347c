import msgspec
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from payweir.errors import InputError
from payweir.payments import Layout, read, read_payments, write_table

RATES = """
    date,currency,rate
    2026-05-05,USD,0.5
    2026-05-01,usd,0.25
    2026-05-03,EUR,1
    ,JPY,0.01
"""


def paid(*rows):
    return pl.DataFrame(rows, schema=["time", "currency"], orient="row").with_columns(amount=100)


PAYMENTS = paid(
    ("2026-05-05", "USD"), ("2026-05-04 23:59", "USD"), ("2026-01-01", "EUR"), ("2026-01-01", "JPY")
)


@pytest.mark.parametrize("compact", [False, True])
def test_each_payment_takes_the_latest_rate_before_it(save, compact):
    table = read_payments(PAYMENTS, rates=save(RATES), compact=compact).payments
    assert table.drop("id", "time").rows() == [
        (50, "EUR", 100, "USD"),
        (25, "EUR", 100, "USD"),
        (100, "EUR", 100, "EUR"),
        (1, "EUR", 100, "JPY"),
    ]


@pytest.mark.parametrize("rates", [RATES, "currency,rate\nUSD,2\nEUR,3\nJPY,4\n"])
def test_stored_rates_never_convert_twice(save, tmp_path, rates):
    first = read_payments(PAYMENTS, rates=save(rates))
    layout = msgspec.json.decode(msgspec.json.encode(first.layout), type=Layout)
    write_table(first.payments, out := tmp_path / "out.csv")
    assert_frame_equal(read_payments(out, layout).payments.drop("id"), first.payments.drop("id"))
    assert_frame_equal(read_payments(PAYMENTS, layout, only=()).payments, first.payments[:, :3])


@pytest.mark.parametrize(
    ("payments", "rates", "message"),
    [
        (paid(("2026-05-05", "GBP")), RATES, "row 1, column 'currency': 'GBP' has no exchange rate"),
        (paid(("2026-05-05", None)), RATES, "an empty value has no exchange rate"),
        (paid(("2026-04-30", "USD")), RATES, "the first is from 2026-05-01"),
        (PAYMENTS.drop("currency"), RATES, "no currency column"),
        (PAYMENTS, "currency,rate\nUSD,0\n", "row 2, column 'rate': '0' is not a rate"),
        (PAYMENTS, "currency,rate\nUSD,2\nUSD,3\n", "row 3.*second rate for USD"),
        (PAYMENTS, "currency,price\nUSD,2\n", "has no rate column"),
        (PAYMENTS, "currency,rate\n", "no rows"),
    ],
)
def test_no_rate_is_ever_assumed(save, payments, rates, message):
    with pytest.raises(InputError, match=message):
        read(payments, rates=save(rates))
