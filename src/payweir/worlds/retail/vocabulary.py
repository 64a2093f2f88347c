"""The categories, channels, countries and segments of the retail world."""

import numpy as np
import polars as pl

# Share of merchants, offset of the log amount, share of purchases made online.
_CATEGORIES = {
    "grocery": (0.22, -0.2, 0.10),
    "restaurant": (0.16, -0.3, 0.05),
    "fuel": (0.09, 0.0, 0.0),
    "retail": (0.13, 0.3, 0.30),
    "pharmacy": (0.05, -0.4, 0.10),
    "utilities": (0.04, 0.6, 0.90),
    "entertainment": (0.06, 0.0, 0.60),
    "online_marketplace": (0.10, 0.4, 1.0),
    "digital_goods": (0.06, -0.8, 1.0),
    "electronics": (0.04, 1.4, 0.50),
    "travel": (0.03, 1.8, 0.80),
    "gift_cards": (0.02, 0.8, 0.70),
    "p2p_transfer": (0.0, 0.8, 0.0),
}
CATEGORY = pl.Enum(list(_CATEGORIES))
CATEGORY_SHARE, CATEGORY_OFFSET, ONLINE_SHARE = np.array(list(_CATEGORIES.values())).T
TRANSFER_CATEGORY = len(_CATEGORIES) - 1

# Share of accounts, centre of the log amount.
_SEGMENTS = {"standard": (0.75, 3.4), "premium": (0.10, 4.2), "student": (0.15, 2.9)}
SEGMENT = pl.Enum(list(_SEGMENTS))
SEGMENT_SHARE, SEGMENT_LOG_AMOUNT = np.array(list(_SEGMENTS.values())).T

CHANNEL = pl.Enum(["pos", "online", "transfer"])

COUNTRIES = 12
COUNTRY = pl.Enum([f"C{number:02}" for number in range(COUNTRIES)])
"""The first is domestic."""
