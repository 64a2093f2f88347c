"""Bank messages, SWIFT MT and ISO 20022, as payments and as the events that later befall them."""

from payweir.payments.messages.bodies import Body, read_body
from payweir.payments.messages.collecting import MessagePlaces, Messages, read_messages
from payweir.payments.messages.copies import with_originals, without_resends
from payweir.payments.messages.events import no_events
from payweir.payments.messages.formats import is_message
from payweir.payments.messages.reports import aliases_of, candidates, with_reports
from payweir.payments.messages.ties import TIE_COLUMNS, tie

__all__ = [
    "TIE_COLUMNS",
    "Body",
    "MessagePlaces",
    "Messages",
    "aliases_of",
    "candidates",
    "is_message",
    "no_events",
    "read_body",
    "read_messages",
    "tie",
    "with_originals",
    "with_reports",
    "without_resends",
]
