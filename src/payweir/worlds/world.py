"""A generated world: its payments, and the facts about them that no detector may see."""

from collections.abc import Mapping
from functools import cached_property

import polars as pl

from payweir.worlds import graph
from payweir.worlds.content_hash import content_hash

SIDE_TABLES = ("truth", "accounts", "merchants", "edges")


class World:
    """Each large table, and the hash, is computed when it is first asked for."""

    def __init__(
        self,
        *,
        name: str,
        settings: Mapping[str, object],
        rows: pl.LazyFrame,
        size: int,
        frauds: pl.DataFrame,
        accounts: pl.LazyFrame,
        merchants: pl.LazyFrame,
    ) -> None:
        self.name, self.settings, self.size = name, settings, size
        self.rows = rows
        """The payments as a query, which can be written to a file without holding all their text."""
        self.frauds = frauds
        """The id, scenario, event and label of each fraudulent payment, reported or not."""
        self._accounts, self._merchants = accounts, merchants

    @cached_property
    def payments(self) -> pl.DataFrame:
        """The payment table, sorted by time. Its `label` is what gets reported, which is not all fraud."""
        payments = self.rows.collect(engine="streaming")
        self.rows = payments.lazy()  # lets go of what the query was built from
        return payments

    @cached_property
    def truth(self) -> pl.DataFrame:
        """For each row of `payments`: id, truth (1 or 0), and scenario and event (null if honest)."""
        rows = self.payments.select("id").join(self.frauds, on="id", how="left", maintain_order="left")
        return rows.select(
            "id", pl.col("event").is_not_null().cast(pl.Int8).alias("truth"), "scenario", "event"
        )

    @cached_property
    def accounts(self) -> pl.DataFrame:
        """Each account, with its since, country, segment and true role."""
        return self._accounts.collect()

    @cached_property
    def merchants(self) -> pl.DataFrame:
        """Each merchant, with its category, country and since."""
        return self._merchants.collect()

    @cached_property
    def edges(self) -> pl.DataFrame:
        """The graph of accounts, merchants and devices."""
        return graph.edges(self.payments)

    @cached_property
    def content_hash(self) -> str:
        """The fingerprint of the payments and the side tables."""
        return content_hash({"payments": self.payments, **self.side_tables()})

    def side_tables(self) -> dict[str, pl.DataFrame]:
        """Every table but the payments, by name."""
        return {name: getattr(self, name) for name in SIDE_TABLES}

    def counts(self) -> dict[str, int]:
        """The figures that need no side table."""
        return {
            "payments": self.size,
            "frauds": self.frauds.height,
            "reported_frauds": int(self.frauds["label"].sum()),
            "events": self.frauds["event"].n_unique(),
            "accounts": self._accounts.select(pl.len()).collect().item(),
            "merchants": self._merchants.select(pl.len()).collect().item(),
        }
