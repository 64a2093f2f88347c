"""What any writer does before its first payment."""

import os
from pathlib import Path

from sqlalchemy import Connection, or_, select, text

from payweir.errors import InputError
from payweir.journal import Draft, Journal, Transaction, events_of
from payweir.journal.tables import NOT_A_PAYMENT, events
from payweir.service.served import DETECTOR, Served

_TOKEN, _LATEST = "%card[____:%", 200_000


def put_in_service(transaction: Transaction, served: Served, actor: str) -> None:
    """Record the detector, unless it is the one in service already."""
    earlier, description = events_of(transaction.connection, DETECTOR), served.description()
    if earlier and earlier[-1].facts()["version"] == served.version:
        return
    if earlier and earlier[-1].facts()["card_key"] != description["card_key"] and _has_cards(transaction):
        raise InputError(
            "The journal holds card numbers, or ids that look like them, hashed under another key than this "
            "detector's, which would not recognise them. Train it with --card-key and the last detector's cards.key."
        )
    transaction.append(Draft(DETECTOR, actor, description))


def _has_cards(transaction: Transaction) -> bool:
    """Among the latest payments, or in anything else, such as a list."""
    columns = events.c
    hashed = select(columns.seq).where(or_(columns.body.like(_TOKEN), columns.personal.like(_TOKEN))).limit(1)
    places = columns.seq > transaction.head.seq - _LATEST, text(NOT_A_PAYMENT)
    return any(transaction.connection.scalar(hashed.where(place)) for place in places)


def snapshot_folder(journal: Journal, connection: Connection) -> Path:
    """Beside an SQLite file. Otherwise in the user's cache, named after the journal's first event."""
    if journal.file is not None:
        return Path(f"{journal.file}.snapshots")
    first = connection.scalar(select(events.c.hash).where(events.c.seq == 1)) or bytes(8)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "payweir" / first.hex()[:16]
