"""What messages hold, in terms that are the same for MT and ISO 20022."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

#: The most that one MT message, or one transaction or entry in XML, may take.
MOST_BYTES = 16 * 2**20
TOO_LARGE = f"is larger than {MOST_BYTES // 2**20} MB, which is the limit. Split it."

#: A customer's payment, a bank's own, the cover of a customer's, a request to pay, or money sent back.
Kind = Literal["customer", "bank", "cover", "request", "return"]


class MessageError(Exception):
    """A message cannot be read. Whoever knows its place turns this into a `Fault`."""


class Party(Struct, gc=False):
    """A customer or a bank. Any part may be missing."""

    account: str | None = None
    bic: str | None = None
    name: str | None = None
    clearing_number: str | None = None
    country: str | None = None
    has_address: bool = False


class Moment(Struct, gc=False):
    """When something happened. If it is not `timed`, only the day is known, and `us` is the day's start."""

    us: int | None = None
    timed: bool = False


class Transfer(Struct, kw_only=True, gc=False):
    """One payment, as one message states it."""

    message_type: str
    kind: Kind
    moment: Moment
    #: As in 2026-03-12.
    value_date: str | None
    amount: float
    currency: str
    sender: Party
    receiver: Party
    payer: Party
    payee: Party
    payer_bank: Party
    payee_bank: Party
    uetr: str | None
    #: The sender's own: field 20 (21 in an MT101), or `InstrId`.
    reference: str | None
    #: Field 21, or `EndToEndId`.
    related_reference: str | None
    transaction_id: str | None = None
    message_id: str | None
    purpose: str | None
    remittance: str | None
    urgent: bool
    #: The network did not accept the message.
    refused: bool = False


class Event(Struct, kw_only=True, gc=False):
    """A status, return, recall or booking."""

    message_type: str
    kind: str
    moment: Moment
    amount: float | None = None
    currency: str | None = None
    #: The best of its references, as written.
    reference: str | None = None
    reason: str | None = None
    fraud: bool = False
    account: str | None = None
    sender_bank: str | None = None
    receiver_bank: str | None = None
    # The rest describes the payment that it is about.
    uetr: str | None = None
    references: tuple[str | None, ...] = ()
    message_id: str | None = None
    original_amount: float | None = None
    original_date: str | None = None
    #: It is about every payment in the message `message_id`.
    whole_message: bool = False


class Fault(Struct, gc=False):
    """What could not be read, and why."""

    problem: str
    text: str


class Note(Struct, gc=False):
    """Something that the user should hear of, once for all the messages that have it."""

    text: str
    #: The message is not read.
    left_out: bool = False


class Place(Struct, gc=False):
    """Where in its file something stands. Each number counts from 1; MT has no `transaction`."""

    message: int
    line: int
    transaction: int = 0

    def within(self, name: str) -> str:
        transaction = f", transaction {self.transaction}" if self.transaction else ""
        return f"{name}, message {self.message}{transaction} (line {self.line})"


Content = Transfer | Event | Fault | Note
Contents = Iterator[tuple[Place, Content]]

NOBODY = Party()
NO_MOMENT = Moment()


def left_out(message_type: str) -> Note:
    return Note(f"{message_type} is not a type that payweir reads", left_out=True)
