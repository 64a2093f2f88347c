"""What any writer does before its first payment."""

import logging
import os
from pathlib import Path

from sqlalchemy import Connection, select

from payweir.journal import Draft, Journal, Transaction, events_of
from payweir.journal.tables import events
from payweir.service.served import DETECTOR, Served

log = logging.getLogger(__name__)


def put_in_service(transaction: Transaction, served: Served, actor: str) -> None:
    """Record the detector, unless it is the one in service already."""
    earlier, description = events_of(transaction.connection, DETECTOR), served.description()
    if earlier and earlier[-1].facts()["version"] == served.version:
        return
    if earlier and earlier[-1].facts()["card_key"] != description["card_key"]:
        log.warning(
            "This detector hides card numbers with another key than the last one did. Cards in the journal after "
            "its history's end will look like other cards, and so will ids that look like cards."
        )
    transaction.append(Draft(DETECTOR, actor, description))


def snapshot_folder(journal: Journal, connection: Connection) -> Path:
    """Beside an SQLite file. Otherwise in the user's cache, named after the journal's first event."""
    if journal.file is not None:
        return Path(f"{journal.file}.snapshots")
    first = connection.scalar(select(events.c.hash).where(events.c.seq == 1)) or bytes(8)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "payweir" / first.hex()[:16]
