"""The words that exports use for labels and statuses."""

import re
import unicodedata
from functools import lru_cache

from payweir.payments.cells import CellError
from payweir.payments.text import to_text

#: What stands for "no value" where a number, a time or a label is expected. In text, NA is Namibia.
MISSING_WORDS = frozenset({"", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n"})
TRUTH_WORDS = {"true": 1, "false": 0}
#: The sign that a word gives its amount. An empty cell gives none.
_SIGNS = {
    "": 0,
    "+": 1,
    "-": -1,
    **dict.fromkeys(["d", "dr", "db", "dbit", "debit", "s", "soll", "af", "out", "outgoing"], 1),
    **dict.fromkeys(["payment", "purchase", "sale", "charge", "withdrawal", "transfer", "fee"], 1),
    **dict.fromkeys(["c", "cr", "crdt", "credit", "h", "haben", "bij", "in", "incoming"], -1),
    **dict.fromkeys(["refund", "return", "reversal"], -1),
}

_WHOLE = re.compile(r"([01])(?:[.,]0+)?(?:e\+?0+)?")
_LABELS = {
    **TRUTH_WORDS,
    **dict.fromkeys(["t", "yes", "y", "fraud", "fraudulent"], 1),
    **dict.fromkeys(["f", "no", "n", "legit", "legitimate", "genuine", "normal"], 0),
    **dict.fromkeys(["not fraud", "non-fraud", "no fraud", "not_fraud", "non_fraud"], 0),
    **dict.fromkeys([*MISSING_WORDS, "unknown"], None),
}
_STATUSES = {
    **dict.fromkeys(["approved", "authorised", "authorized", "accepted", "captured", "settled"], "approved"),
    **dict.fromkeys(["completed", "paid", "succeeded", "success", "successful", *MISSING_WORDS], "approved"),
    **dict.fromkeys(["declined", "denied", "failed", "refused", "rejected"], "declined"),
    "blocked": "blocked",
}


@lru_cache(maxsize=256)
def _word(text: str | None) -> str:
    return unicodedata.normalize("NFKC", text or "").strip().removesuffix(".").lower()


def to_label(value: object) -> int | None:
    """Return 1 for fraud, 0 for not reported as fraud, None for unknown."""
    word = _word(to_text(value))
    try:
        return int(whole[1]) if (whole := _WHOLE.fullmatch(word)) else _LABELS[word]
    except KeyError:
        raise CellError(
            "is not a label. Write 1 for fraud, 0 for the rest, and nothing where it is unknown. "
            "If this column is not the label, name the right one with --col label=NAME, or none: --col label="
        ) from None


def to_status(value: object) -> str:
    """Return approved, declined or blocked. An empty value is approved."""
    try:
        return _STATUSES[_word(to_text(value))]
    except KeyError:
        raise CellError(
            "is not a status. Write approved, declined or blocked, "
            "or leave this column unused with --col status="
        ) from None


def sign_of(text: str | None) -> int | None:
    """Return None for a word that is no sign, and 0 for no word."""
    return _SIGNS.get(_word(text))


def to_sign(value: object) -> int | None:
    """Return 1 for a debit or a payment, -1 for a credit or a refund, None for an empty value."""
    if (sign := sign_of(to_text(value))) is None:
        raise CellError("does not say which way the amount went. Write debit, credit, payment or refund.")
    return sign or None
