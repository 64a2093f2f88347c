"""ISO 20022: messages are found by their elements' local names, so any version and any envelope will do."""

from collections.abc import Iterable

from payweir.payments.clock import Clock
from payweir.payments.messages.contents import Contents
from payweir.payments.messages.mx.walk import Walk

__all__ = ["read_mx"]


def read_mx(chunks: Iterable[bytes], clock: Clock) -> Contents:
    """Read a file's bytes, given in pieces."""
    return Walk(clock).file(chunks)
