"""Columns that may change what a time or an amount means. Only the user knows whether they do."""

import re

import polars as pl

from payweir.payments.cells import is_coded
from payweir.payments.matching import Match
from payweir.payments.roles import fold
from payweir.payments.tables import Table, refusal
from payweir.payments.words import sign_of

_OF_THE_PAYMENT = "(?:transaction|trans|txn|tx|payment|booking|posting|entry|event|local|amount)?"
_ZONE_NAME = re.compile(
    _OF_THE_PAYMENT
    + "(?:(?P<vague>zone|offset)|(?:timezone|tz)(?:name|id|offset)?|(?:utc|gmt|time|zone)offset)"
)
_ZONE = r"^(?:[-+][0-9]{2}:?[0-9]{2}|[A-Z][a-z]+/[A-Z].*)$"
_UTC = r"(?i)^(?:z|(?:etc/)?(?:utc|gmt)?[-+]?[0:.]*)$"
_WALL_CLOCK = re.compile(r"(?i).*[0-9][ T,]+[0-9]{1,2}[:.][0-9:.]+(?: ?[ap]m)?|[0-9]{8}[ T]?[0-9]{6}")
_SIGN_NAME = re.compile(
    _OF_THE_PAYMENT
    + "(?:dc|cd|drcr|crdr|debit(?:or)?credit|credit(?:or)?debit|cdtdbt|s(?:oll)?h(?:aben)?|afbij"
    "|direction|sign|indicator|type|kind)(?:ind|indicator|flag|code|mark|type)?"
)


def refuse_unread_zone(table: Table, match: Match) -> None:
    """Refuse times with no offset beside a column of zones, which may be theirs or the customers'."""
    times = match.roles["time"]
    for name in match.unused:
        if not (found := _ZONE_NAME.fullmatch(fold(name))) or re.search("utc|gmt", fold(times[-1])):
            continue
        cells, _ = table.load(dict.fromkeys([name, *times]))
        zones = _text(cells[name])
        foreign = ~zones.str.contains(_UTC) & (zones.str.contains(_ZONE) | (not found["vague"]))
        first = " ".join(text for part in times for text in _text(cells[part].drop_nulls().head(1)))
        if foreign.any() and _WALL_CLOCK.fullmatch(first):
            raise refusal(
                f"{table.name} has times with no offset, and zones in the column {name!r}. If the times are in "
                f"those zones, written like +02:00 or Europe/Berlin, add --col 'time={','.join(times)},{name}'. "
                "If they are all in one zone, name it, as in --time-zone UTC."
            )


def refuse_unread_signs(table: Table, match: Match) -> None:
    """Refuse amounts with no sign beside a column of debits and credits, which may be kinds of card."""
    [amount] = match.roles["amount"]
    for name in table.columns:
        if not _SIGN_NAME.fullmatch(fold(name)) or None in map(sign_of, table.first_cells.get(name, ())):
            continue
        marks = table.load({name: None})[0][name]
        if marks.dtype != pl.String and not is_coded(marks):
            continue
        signs = {sign_of(mark) for mark in marks.unique()}
        if -1 not in signs or None in signs or len(signs) == 1:
            continue
        if not _text(table.load({amount: None})[0][amount]).str.contains("[-(\u2212\u2013]").any():
            raise refusal(
                f"{table.name} has amounts with no sign, and the column {name!r} seems to say which way each "
                f"went. To read credits and refunds as negative, add --col 'amount_sign={name}'. "
                "If every row is a payment, add --col amount_sign="
            )


def _text(column: pl.Series) -> pl.Series:
    plain = not (column.dtype.is_nested() or column.dtype.is_object())
    return column.cast(pl.String, strict=False) if plain else pl.Series(dtype=pl.String)
