"""The payees that sell things, by category and popularity."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from payweir.worlds.chance import Floats, Integers, Stream, weighted

PAYEE_FACTS = {
    "payee_since": "payer_since",
    "receiver_bank": "sender_bank",
    "payee_name": "payer_name",
    "payee_bank": "payer_bank",
    "payee_threat": "payer_threat",
}
"""The columns that go with a payee, and what they are called when the same account pays."""


class Shops:
    """The shops seen in some purchases.

    A draw is a frame of payee, category, country and `PAYEE_FACTS`, with two facts about the category:
    `dearness`, its typical amount over that of all payments, and `online_share`. Where the traffic has
    none of the categories asked for, every shop stands in for them.
    """

    def __init__(self, purchases: pl.DataFrame) -> None:
        online = pl.col("device").is_not_null()
        categories = purchases.group_by("category").agg(
            dearness=(pl.col("excess").mean() / 1000).exp(), online_share=online.mean()
        )
        # A payment made in person may carry the payer's country, so those made online are asked first.
        self._shops = (
            pl.concat([purchases.filter(online), purchases.filter(~online)])
            .group_by("payee", "category", maintain_order=True)
            .agg(
                pl.col("country", *PAYEE_FACTS).first(),
                popularity=pl.len().cast(pl.Float64),
            )
            .join(categories, on="category", nulls_equal=True, maintain_order="left")
        )

    def popularity(self, categories: Sequence[str]) -> Floats:
        """How many purchases were seen in each category."""
        return np.array([self._among([name])["popularity"].sum() for name in categories])

    def draw(self, rng: Stream, count: int, among: Sequence[str], *, evenly: bool = False) -> pl.DataFrame:
        """Shops of these categories, by popularity or `evenly`."""
        shops = self._among(among)
        weights = np.ones(shops.height) if evenly else shops["popularity"].to_numpy()
        return shops[weighted(rng, weights, count)]

    def draw_dear(self, rng: Stream, count: int) -> pl.DataFrame:
        """Shops of any category, but mostly where large purchases are ordinary."""
        appeal = self._shops["popularity"].sqrt() * self._shops["dearness"]
        return self._shops[weighted(rng, appeal.to_numpy(), count)]

    def draw_each(self, rng: Stream, categories: Sequence[str], choices: Integers) -> pl.DataFrame:
        """For each choice, a shop of `categories[choice]`, by popularity."""
        counts = np.bincount(choices, minlength=len(categories))
        drawn = [self.draw(rng, count, [name]) for name, count in zip(categories, counts, strict=True)]
        return pl.concat(drawn)[np.argsort(np.argsort(choices, kind="stable"))]

    def _among(self, categories: Sequence[str]) -> pl.DataFrame:
        shops = self._shops.filter(pl.col("category").is_in(list(categories)))
        return self._shops if shops.is_empty() else shops
