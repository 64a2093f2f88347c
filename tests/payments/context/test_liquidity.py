from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from payweir.errors import InputError
from payweir.payments import read, read_context, read_payments

ROLES = ["available_liquidity", "queued_amount", "settlement_wait_s"]
BANK, CURRENCY, MINUTE = st.sampled_from("AB"), st.sampled_from(["EUR", "USD"]), st.integers(0, 8)
MONEY = st.integers(1, 99)


def at(minute):
    return None if minute is None else datetime(2026, 5, 4, 9, tzinfo=UTC) + timedelta(minutes=minute)


def replayed(bank, currency, now, balances, log):
    """Work one payment's context out from the entries that are older than it."""
    log = [row for row in log if row["currency"] == currency]
    settled = [row for row in log if row["status"] == "settled" and row["time"] < now]
    stated = [x for x in balances if (x["bank"], x["currency"]) == (bank, currency) and x["time"] < now]
    liquidity = None
    if latest := max(stated, key=lambda row: row["time"], default=None):
        since = [row for row in settled if row["time"] > latest["time"]]
        moved = sum(x["amount"] * ((x["receiver_bank"] == bank) - (x["sender_bank"] == bank)) for x in since)
        liquidity = latest["balance"] + latest["credit_limit"] + moved
    sent = [row for row in log if row["sender_bank"] == bank and row["submitted"] < now]
    queued = sum(row["amount"] for row in sent if row["time"] is None or row["time"] >= now)
    last = max(((row["time"], row["submitted"]) for row in sent if row in settled), default=None)
    return liquidity, queued, last and (last[0] - last[1]).total_seconds()


@given(
    st.dictionaries(st.tuples(BANK, CURRENCY, MINUTE), st.tuples(MONEY, MONEY), min_size=1),
    st.lists(
        st.tuples(
            BANK, BANK, CURRENCY, MONEY, MINUTE, MINUTE, st.sampled_from(["settled", "rejected", "queued"])
        ),
        min_size=1,
    ),
)
def test_tables_and_live_payments_get_what_a_replay_of_the_past_gives(stated, sent):
    balances = [
        {"bank": bank, "currency": currency, "time": at(minute), "balance": balance, "credit_limit": limit}
        for (bank, currency, minute), (balance, limit) in stated.items()
    ]
    log = [
        {
            "id": number,
            "sender_bank": sender,
            "receiver_bank": receiver,
            "currency": currency,
            "amount": amount,
        }
        | {"submitted": at(start), "time": None if status == "queued" else at(start + wait), "status": status}
        for number, (sender, receiver, currency, amount, start, wait, status) in enumerate(sent)
    ]
    payments = [
        {"time": at(minute), "amount": 1, "sender_bank": bank, "currency": currency}
        for minute in (9, 0, 3, 4, 17)
        for bank in "ABC"
        for currency in ("EUR", "USD")
    ]
    sources = {"balances": pl.DataFrame(balances), "settlements": pl.DataFrame(log)}
    wanted = [replayed(x["sender_bank"], x["currency"], x["time"], balances, log) for x in payments]

    reading = read_payments(pl.DataFrame(payments), compact=True, **sources)
    assert reading.payments.select(ROLES).rows() == wanted
    context = read_context(reading.layout, **sources)
    assert [tuple(map(context.complete(payment).get, ROLES)) for payment in payments] == wanted


def paid(*times, **columns):
    return pl.DataFrame({"time": list(times), "amount": 10, "sender_bank": "TESTGB2L123"} | columns)


@pytest.mark.parametrize(
    ("balances", "wanted"),
    [
        ("BIC;Balance;Date\ntestgb2lxxx;1.250,5;2026-05-04\n", [None, 1250.5]),
        ("bank,opening_balance,date\nTESTGB2L,5,2026-05-04\n", [5, 5]),
        ("bank,balance,time\nTESTGB2L,5,2026-05-04 00:00\n", [5, 5]),
        ("bank,balance,credit_limit\nTESTGB2L,5,2\n", [7, 7]),
        ("bank,balance\nTESTGB2L,5\nTESTGB2L123,1\n", [1, 1]),
    ],
)
def test_a_days_balance_counts_once_the_day_is_over(save, balances, wanted):
    payments = paid("2026-05-04 23:30", "2026-05-05 00:30")
    table = read(payments, balances=save(balances), time_zone="Europe/Berlin")
    assert table["available_liquidity"].to_list() == wanted


def test_rates_convert_liquidity_as_they_do_the_amount(save):
    options = {"balances": save("bank,currency,balance\nTESTGB2L,USD,100\nTESTGB2L,EUR,7\n")}
    payments, rates = paid("2026-05-04", currency="USD"), save("currency,rate\nEUR,1\nUSD,0.5\n", "rates.csv")
    reading = read_payments(payments, rates=rates, **options)
    live = read_context(reading.layout, **options).complete(payments.row(0, named=True))
    assert reading.payments["available_liquidity"].item() == live["available_liquidity"] == 50


def test_overlapping_exports_count_a_payment_once(save):
    header = "id,sender,receiver,amount,submitted,settled\n"
    first = "p1,TESTGB2L,B,1,2026-05-04 09:00,2026-05-04 09:01\np2,TESTGB2L,B,2,2026-05-04 09:00,"
    logs = [save(header + first, "a.csv"), save(header + first + "2026-05-04 09:05", "b.csv")]
    table = read(paid("2026-05-04 10:00"), balances=save("bank,balance\nTESTGB2L,10\n"), settlements=logs)
    assert table.select(ROLES).row(0) == (7, 0, 300)


LOG = "sender,receiver,amount,submitted,time,status\nA,B,"


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("balances", "bank,sum\nA,1\n", "no balance column"),
        ("balances", "bank,balance\nA,1\nA,2\n", "row 3, column 'bank'.*second balance"),
        ("balances", "bank,balance,time\nA,1,\n", "row 2, column 'time'"),
        ("balances", "bank,balance,credit_limit\nA,1,-5\n", "without a sign"),
        ("balances", "bank,balance\nA,1\n", "several currencies.*--rates"),
        ("balances", "bank,balance,date\nA,1,03/04/2026\n", "--time-format"),
        ("settlements", LOG + "1,2026-05-04 10:00,2026-05-04 09:00,\n", "before the payment was submitted"),
        ("settlements", LOG + "1,2026-05-04 10:00,,rejected\n", "when the payment left the queue"),
        ("settlements", LOG + "1,2026-05-04 10:00,,lost\n", "not a status of settlement"),
        ("settlements", LOG + "-1,2026-05-04 10:00,,\n", "below 0"),
        ("settlements", LOG + "1,,2026-05-04 10:00,\n", "tells nothing"),
    ],
)
def test_a_fault_is_named(save, option, text, message):
    with pytest.raises(InputError, match=message):
        read(paid("19/05/2026", "20/05/2026", currency=["EUR", "USD"]), **{option: save(text)})


def test_unknown_banks_and_stale_balances_are_pointed_out(save, caplog):
    read(paid("2026-06-04"), balances=save("bank,balance,date\nA,1,2026-05-04\n"))
    assert "1 of 1 payments have no earlier balance" in caplog.text
    assert "long before the payments" in caplog.text


def test_a_midnight_is_a_date_only_where_all_times_are_midnights(save):
    payments = pl.DataFrame({"time": ["2026-05-04 09:00", "2026-05-05 09:00"], "amount": 1, "payer": "a"})
    daily = save("bank,date,closing_balance\na,2026-05-04 00:00:00,5\n")
    assert read(payments, balances=daily)["available_liquidity"].to_list() == [None, 5]
    times = pl.Series(["2026-05-04 00:00", "2026-05-04 12:00"]).str.to_datetime()
    hourly = pl.DataFrame({"bank": "a", "time": times, "balance": [5, 7]})
    assert read(payments, balances=hourly)["available_liquidity"].to_list() == [5, 7]


def test_a_closing_balance_is_not_the_position_before_the_first_payment(save):
    payments = pl.DataFrame({"time": ["2026-05-04 09:00"], "amount": 1, "payer": "a"})
    with pytest.raises(InputError, match="closing balances, but no date"):
        read(payments, balances=save("bank,closing_balance\na,5\n"))
