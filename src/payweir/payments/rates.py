"""Exchange rates, and converting each amount at the latest rate that its payment could have known."""

import logging
import math
from bisect import bisect_right

import polars as pl

from payweir.payments.cells import CellError, each
from payweir.payments.clock import EARLIEST_US, as_datetime
from payweir.payments.layout import Layout, Rates
from payweir.payments.numbers import AMOUNT_LIMIT
from payweir.payments.roles import NAMES
from payweir.payments.side_tables import Form, SideTable
from payweir.payments.tables import Source, refusal

log = logging.getLogger(__name__)

#: ISO 4217's code for "no currency": the target of rates that do not name theirs.
UNNAMED = "XXX"
_FORM = Form(
    "--rates",
    {
        "currency": NAMES["currency"],
        "rate": ["exchange_rate", "fx_rate"],
        "date": ["valid_from", "effective_date", "rate_date", "as_of", "day", *NAMES["time"]],
    },
    required=["currency", "rate"],
)


def read_rates(source: Source, layout: Layout) -> Rates:
    """Read a table of currency, rate and optionally date. The target is the currency whose rate is 1."""
    found: dict[str, dict[int, float]] = {}
    for table in _FORM.open(source, layout):
        _collect(table, found)
    if not found:
        raise refusal("--rates has no rows. List each currency with its rate.")
    target = next((currency for currency, rates in found.items() if set(rates.values()) == {1}), UNNAMED)
    if target == UNNAMED:
        log.warning(f"No currency in --rates has the rate 1, so the one converted to is called {UNNAMED}.")
    found[target] = {EARLIEST_US: 1.0}
    return Rates(target, {currency: tuple(sorted(rates.items())) for currency, rates in found.items()})


def _collect(table: SideTable, found: dict[str, dict[int, float]]) -> None:
    rates = table.numbers("rate")
    table.refuse("rate", (rates <= 0).fill_null(True), "is not a rate. Give a number above 0.")
    rows = zip(table.codes("currency"), table.times_us("date").fill_null(EARLIEST_US), rates, strict=True)
    with table.columns.places.blame(table.columns.cells[table.sources["rate"]]):
        for index, (code, start, value) in enumerate(rows):
            if found.setdefault(code, {}).setdefault(start, value) != value:
                raise CellError(f"is a second rate for {code} at one date. Keep one, or date each.", index)


def convert(amount: float, currency: str | None, time_us: int, rates: Rates) -> float:
    """Return an amount in the rates' currency. A fault is the currency's."""
    history = None if currency is None else rates.history.get(currency)
    if history is None:
        raise CellError(f"has no exchange rate. Add it to --rates, which has {', '.join(rates.history)}.")
    place = bisect_right(history, (time_us, math.inf))
    if place == 0:
        raise CellError(
            f"has no exchange rate at {as_datetime(time_us):%Y-%m-%d %H:%M} UTC: the first is from "
            f"{as_datetime(history[0][0]):%Y-%m-%d %H:%M}. Add an earlier one to --rates."
        )
    converted = amount * history[place - 1][1]
    if abs(converted) >= AMOUNT_LIMIT:
        raise CellError(f"converts this amount to {AMOUNT_LIMIT:.0e} or more. Check its rate.")
    return converted


def converted_columns(payments: dict[str, pl.Series], rates: Rates) -> dict[str, pl.Series]:
    """Apply `convert` to a table's columns, and return those that change."""
    amounts, currencies = payments["amount"], payments["currency"]
    times = payments["time"].to_physical().fill_null(EARLIEST_US)  # a message may have no date
    factors = amounts.clear(len(amounts))
    for currency in currencies.unique().drop_nulls():
        if currency in rates.history:
            starts, values = zip(*rates.history[currency], strict=True)
            rows = (currencies == currency).arg_true()
            places = pl.Series(starts).search_sorted(times.gather(rows), side="right")
            factors = factors.scatter(rows, pl.Series([None, *values], dtype=pl.Float64).gather(places))
    converted = amounts * factors
    failed = (converted.abs() >= AMOUNT_LIMIT).fill_null(True).arg_true()
    try:
        each(failed, lambda row: convert(amounts[row], currencies[row], times[row], rates), pl.Float64)
    except CellError as error:
        raise error.among(failed) from None
    originals = {"original_amount": amounts, "original_currency": currencies}
    if originals.keys() <= payments.keys():  # converted before: keep what was first paid
        done = (currencies == rates.currency) & payments["original_currency"].is_not_null()
        originals = {name: payments[name].zip_with(done, column) for name, column in originals.items()}
    target = pl.repeat(rates.currency, len(amounts), dtype=currencies.dtype, eager=True)
    return {"amount": converted, "currency": target, **originals}
