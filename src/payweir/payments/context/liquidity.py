"""A participant's liquidity and queue, as they stood just before a moment."""

import polars as pl

from payweir.payments.context.listings import threat_keys
from payweir.payments.context.timelines import KeysOf, Timelines
from payweir.payments.tables import refusal

_TIME, _AMOUNT = pl.col("time"), pl.col("amount")


class Liquidity:
    """Made from what `rtgs_files` reads. Accounts are looked up by their currency and bank."""

    def __init__(self, balances: pl.DataFrame | None, log: pl.DataFrame | None) -> None:
        given = [table for table in (balances, log) if table is not None]
        currencies = pl.concat(table["currency"] for table in given)
        #: Empty if the tables name none.
        self.currencies: list[str] = currencies.drop_nulls().unique().sort().to_list()
        if len(self.currencies) > 1 and currencies.has_nulls():
            raise refusal(
                f"The balances and settlements are in {', '.join(self.currencies)}, but a file of them has no "
                "currency column. Add one."
            )
        self._only_currency = self.currencies[0] if len(self.currencies) == 1 else ""
        #: The time of the latest entry, in microseconds.
        self.latest_us: int | None = pl.concat(table["time"] for table in given).to_frame().max().item()
        self._timelines: dict[str, Timelines] = {}
        if balances is not None:
            self._add("available_liquidity", self._available(balances, log))
        if log is not None and (log["submitted"].count() or log.is_empty()):
            self._add("queued_amount", self._queued(log.drop_nulls("submitted")))
            waited = (_TIME - pl.col("submitted")) / 1e6
            settled = log.filter("settled").drop_nulls("submitted").sort("time", "submitted")
            self._add("settlement_wait_s", settled.select(self._key("sender_bank"), "time", value=waited))
        if not self._timelines:
            raise refusal("--settlements tells nothing without --balances, or a column called submitted.")

    def values(self, bank: str | None, currency: str | None, time_us: int) -> dict[str, float | None]:
        """Return each role that the tables can fill."""
        if bank is None:
            return dict.fromkeys(self._timelines)
        account = f"{(self.currencies and currency) or self._only_currency}\n{bank}"
        values = {role: x.value(account, time_us, _keys_in(x)) for role, x in self._timelines.items()}
        if "queued_amount" in values:
            values["queued_amount"] = values["queued_amount"] or 0.0
        return values

    def columns(self, banks: pl.Series, currencies: pl.Series, times_us: pl.Series) -> dict[str, pl.Series]:
        """Apply `values` to each row."""
        named = currencies if self.currencies else currencies.clear(len(currencies))
        accounts = named.cast(pl.String).fill_null(self._only_currency) + "\n" + banks.cast(pl.String)
        columns = {role: x.column(accounts, times_us, _keys_in(x)) for role, x in self._timelines.items()}
        if "queued_amount" in columns:
            columns["queued_amount"] = columns["queued_amount"].fill_null(0.0).set(banks.is_null(), None)
        return columns

    def _add(self, role: str, steps: pl.DataFrame) -> None:
        # What has the payment's own time may be its own effect, so it counts from a microsecond later.
        self._timelines[role] = Timelines(steps.with_columns(start=_TIME + 1))

    def _key(self, bank: str) -> pl.Expr:
        return (pl.col("currency").fill_null(self._only_currency) + "\n" + pl.col(bank)).alias("key")

    def _available(self, balances: pl.DataFrame, log: pl.DataFrame | None) -> pl.DataFrame:
        """The latest stated balance and credit limit, and whatever has settled since."""
        parts = [balances.select(self._key("bank"), "time", "balance", "credit_limit", change=0.0)]
        if log is not None:  # first, since a balance includes what settled at its very time
            ends = (("sender_bank", -_AMOUNT), ("receiver_bank", _AMOUNT))
            parts[:0] = [log.filter("settled").select(self._key(x), "time", change=move) for x, move in ends]
        entries = pl.concat(parts, how="diagonal").sort("key", "time", maintain_order=True)
        stated = pl.col("balance", "credit_limit").forward_fill().over("key")
        entries = entries.with_columns(stated, statement=pl.col("balance").cum_count())
        since = pl.col("change").cum_sum().over("key", "statement")
        return entries.with_columns(value=pl.col("balance") + since + pl.col("credit_limit").fill_null(0))

    def _queued(self, log: pl.DataFrame) -> pl.DataFrame:
        key = self._key("sender_bank")
        entering = log.select(key, time="submitted", change=_AMOUNT, count=1)
        leaving = log.drop_nulls("time").select(key, "time", change=-_AMOUNT, count=-1)
        entries = pl.concat([entering, leaving]).sort("key", "time", maintain_order=True)
        # The sum starts afresh whenever the queue empties, so that no rounding error stays behind.
        entries = entries.with_columns(empty=pl.col("count").cum_sum().over("key") == 0)
        change = pl.when("empty").then(0.0).otherwise("change")
        entries = entries.with_columns(change=change, spell=pl.col("empty").cum_sum())
        return entries.with_columns(value=pl.col("change").cum_sum().over("key", "spell"))


def _keys_in(timelines: Timelines) -> KeysOf:
    """A branch uses its bank's account, unless it has one of its own."""

    def keys(account: str) -> list[str]:
        currency, _, bank = account.partition("\n")
        known = (
            key for name in threat_keys("bank", bank) if (key := f"{currency}\n{name}") in timelines.keys
        )
        return list(known)[:1]

    return keys
