"""Deciding whether a column of the user's own holds numbers or text."""

import logging

import polars as pl

from payweir.payments.cards import holds_cards, mask_cards
from payweir.payments.layout import Kind
from payweir.payments.numbers import is_number
from payweir.payments.text import EXACT_FLOATS
from payweir.payments.words import TRUTH_WORDS

log = logging.getLogger(__name__)

# Leading zeros, or more digits than a float is sure to hold, mark a code and not a quantity.
_CODE = r"^(?:0[0-9]+|-?[0-9]{16,})$"
# ... unless another value has a fraction, which no code has.
_FRACTION = r"^-?[0-9]+\.[0-9]+$"
_NEARLY_ALL = 0.9


def decide_kind(column: pl.Series) -> Kind | None:
    """Return a column's kind, or None while it has no values to tell by."""
    if column.null_count() == len(column) and not column.dtype.is_numeric():
        return None
    if column.dtype.is_numeric() and holds_cards(column):
        return "text"
    if column.dtype.is_integer():
        return "text" if (column.cast(pl.Float64).abs() >= EXACT_FLOATS).any() else "number"
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return "number"
    if column.dtype != pl.String:
        return "text"
    if column.str.contains(_CODE).any() and (holds_cards(column) or not column.str.contains(_FRACTION).any()):
        return "text"
    others = column.filter(column.cast(pl.Float64, strict=False).is_null()).drop_nulls()
    for text in others.unique(maintain_order=True):
        if not is_number(text) and text.lower() not in TRUTH_WORDS:
            if len(others) < (1 - _NEARLY_ALL) * column.count():
                note = f"{column.name!r} is mostly numbers, but is used as text because it holds {text!r}."
                log.warning(mask_cards(note))
            return "text"
    return "text" if holds_cards(column) else "number"
