"""Reading participants' balances, and the log of a settlement system."""

import polars as pl

from payweir.payments.cells import CellError, map_distinct
from payweir.payments.clock import EARLIEST_US
from payweir.payments.context.listings import canonical
from payweir.payments.layout import Layout
from payweir.payments.roles import NAMES, fold
from payweir.payments.side_tables import Form, SideTable
from payweir.payments.tables import Source, refusal

_BALANCES = Form(
    "--balances",
    {
        "bank": ["participant", "bic", "bank_id", "participant_id", "participant_bic", "account"],
        "balance": ["available_balance", "opening_balance", "closing_balance"],
        "credit_limit": ["credit_line", "intraday_credit", "intraday_credit_limit", "overdraft_limit"],
        "time": [
            "as_of",
            "as_at",
            "balance_time",
            *NAMES["time"],
            "balance_date",
            "business_date",
            "value_date",
        ],
        "currency": NAMES["currency"],
    },
    required=["bank", "balance"],
)
_SETTLEMENTS = Form(
    "--settlements",
    {
        "sender_bank": ["sender", "sender_bic", "sending_bank", "debit_participant", "payer"],
        "receiver_bank": ["receiver", "receiver_bic", "receiving_bank", "credit_participant", "payee"],
        "amount": NAMES["amount"],
        "time": ["settled", "settled_at", "settlement_time", "timestamp"],
        "submitted": ["submitted_at", "submission_time", "entry_time", "queued_at"],
        "status": ["settlement_status"],
        "currency": NAMES["currency"],
        "id": [*NAMES["id"], "uetr"],
    },
    required=["sender_bank", "receiver_bank", "amount", "time"],
)
_OUTCOMES = {
    **dict.fromkeys(["settled", "completed", "acsc", "accc"], "settled"),
    **dict.fromkeys(["queued", "pending", "waiting", "pdng"], "waiting"),
    **dict.fromkeys(["rejected", "cancelled", "canceled", "revoked", "rjct", "canc"], "dropped"),
}


def read_balances(source: Source, layout: Layout) -> pl.DataFrame:
    """Give `bank`, `currency`, `time` in microseconds, `balance` and `credit_limit`."""
    balances = pl.concat(map(_balances, _BALANCES.open(source, layout)))
    if balances.is_empty():
        raise refusal("--balances has no rows. List each bank with its balance.")
    return balances


def read_settlements(source: Source, layout: Layout) -> pl.DataFrame:
    """Give the log's fields, with times in microseconds, and `settled`. One that still waits has no `time`."""
    log = pl.concat(map(_settlements, _SETTLEMENTS.open(source, layout)))
    # Exports overlap, and a payment that one of them leaves waiting is finished in the next.
    log = log.filter(pl.col("id").is_null() | pl.struct(pl.all()).is_first_distinct())
    same = ["id", "sender_bank", "receiver_bank", "amount", "currency", "submitted"]
    return log.filter(pl.col("time").is_not_null() | (pl.col("time").count().over(same) == 0)).drop("id")


def _banks(table: SideTable, field: str) -> pl.Series:
    return map_distinct(table.filled(field, table.keys(field)), lambda x: canonical("bank", x), pl.String)


def _balances(table: SideTable) -> pl.DataFrame:
    if "time" not in table.sources and (unread := table.unread_times()):
        raise refusal(
            f"--balances: {table.name} has no time column, but {unread[0]!r} holds times. Rename it to time, "
            "or remove it if these are the balances before the first payment."
        )
    if "time" not in table.sources and fold(table.sources["balance"]) == "closingbalance":
        raise refusal(
            f"--balances: {table.name} has closing balances, but no date. Add a column called time."
        )
    # A day's balance may be its last one, unless it is called the opening balance.
    times = table.times_us("time", whole_day=fold(table.sources["balance"]) != "openingbalance")
    rows = pl.DataFrame(
        {
            "bank": _banks(table, "bank"),
            "currency": table.codes("currency"),
            "time": table.filled("time", times) if "time" in table.sources else times.fill_null(EARLIEST_US),
            "balance": table.filled("balance", table.numbers("balance")),
            "credit_limit": table.numbers("credit_limit"),
        }
    )
    if "credit_limit" in table.sources:
        table.refuse("credit_limit", rows["credit_limit"] < 0, "is below 0. Give the limit without a sign.")
    is_first = [
        pl.struct(names).is_first_distinct() for names in (rows.columns, ["bank", "currency", "time"])
    ]
    second = rows.select(is_first[0] & ~is_first[1]).to_series()
    table.refuse(
        "bank", second, "has a second balance at one time. Keep one, or give each its time and currency."
    )
    return rows


def _settlements(table: SideTable) -> pl.DataFrame:
    times, submitted = (table.times_us(field, whole_day=True) for field in ("time", "submitted"))
    with table.columns.places.blame(written := table.text("status")):
        outcomes = map_distinct(written, _to_outcome, pl.String)
    table.refuse(
        "time",
        times.is_null() & (outcomes != "waiting"),
        "does not say when the payment left the queue. Fill it in, or give the status queued.",
    )
    times = times.set((outcomes == "waiting").fill_null(False), None)
    table.refuse("time", times < submitted, "is before the payment was submitted. Correct one of the two.")
    amounts = table.filled("amount", table.numbers("amount"))
    table.refuse("amount", amounts < 0, "is below 0. Money moves from the sender to the receiver: swap them.")
    return pl.DataFrame(
        {
            "id": table.keys("id"),
            "sender_bank": _banks(table, "sender_bank"),
            "receiver_bank": _banks(table, "receiver_bank"),
            "amount": amounts,
            "currency": table.codes("currency"),
            "submitted": submitted,
            "time": times,
            "settled": times.is_not_null() & outcomes.ne_missing("dropped"),
        }
    )


def _to_outcome(word: str) -> str:
    if fold(word) not in _OUTCOMES:
        raise CellError("is not a status of settlement. Write settled, queued, rejected or cancelled.")
    return _OUTCOMES[fold(word)]
