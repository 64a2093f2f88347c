"""A feature's title, and its value in words."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from payweir.detector.wording.shapes import wording_of
from payweir.detector.wording.template import NoWordsError, Wording
from payweir.detector.wording.terms import term_of
from payweir.errors import ExpressionError
from payweir.features.syntax import parse
from payweir.payments import ROLES, mask_cards


def title(expression: str) -> str:
    """A short name for charts.

    >>> title("count(payer, 1h)")
    "Payer's payments in the last hour"
    """
    name = wording_for(expression).name
    if name != expression or name in ROLES:
        name = re.sub(r"\bthis (?=[\w ]{1,13}'s )", "", name).replace("this ", "the ").removeprefix("the ")
        name = name[:1].upper() + name[1:]
    return mask_cards(name)


def phrase(
    expression: str, value: float, *, usual: float | None = None, categories: Sequence[str] | None = None
) -> str:
    """Say a feature's value, which is NaN for null. A text column needs its known values, as `categories`.

    >>> phrase("count(payer, 1h)", 7, usual=0.2)
    '7 payments by this payer in the last hour; usually 0.2'
    >>> phrase("sqrt(amount) % 7", 2.5)
    'sqrt(amount) % 7 is 2.5'
    """
    wording = wording_for(expression)
    if categories is not None:
        wording = replace(wording, unit=lambda place: _category(categories, round(place)), compares=False)
    return mask_cards(wording.say(value, usual))


@lru_cache(maxsize=4096)
def wording_for(expression: str) -> Wording:
    try:
        return wording_of(term_of(parse(expression)))
    except (NoWordsError, ExpressionError):
        return Wording(expression)


def _category(known: Sequence[str], place: int) -> str:
    return known[place - 1] if 1 <= place <= len(known) else "unknown (rare or new)"
