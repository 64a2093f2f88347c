"""SWIFT MT: payments, and the advices, statements and recalls that are about them."""

from collections.abc import Callable, Iterable

from payweir.payments.clock import Clock
from payweir.payments.messages.contents import Content, Contents, Fault, MessageError, left_out
from payweir.payments.messages.mt import events, payments
from payweir.payments.messages.mt.framing import frames
from payweir.payments.messages.mt.message import Message

__all__ = ["read_mt"]

_READERS: dict[str, Callable[[Message], list[Content]]] = {
    "101": payments.requests,
    "103": payments.customer_transfer,
    "202": payments.bank_transfer,
    "192": events.recall,
    "292": events.recall,
    "900": events.advice,
    "910": events.advice,
    "940": events.statement,
    "950": events.statement,
}


def read_mt(texts: Iterable[str], clock: Clock) -> Contents:
    """Read a file's text, given in pieces of any size. Lines end with a line feed alone."""
    for place, frame in frames(texts):
        if isinstance(frame, Fault):
            yield place, frame
            continue
        contents: list[Content]
        try:
            message = Message(frame, clock)
            reader = _READERS.get(message.type)
            contents = reader(message) if reader else [left_out(f"MT{message.type}")]
        except MessageError as error:
            contents = [Fault(str(error), frame.headers + frame.text)]
        for content in contents:
            yield place, content
