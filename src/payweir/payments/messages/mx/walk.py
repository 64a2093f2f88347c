"""From a file's envelopes down to each transaction, with the values of the levels around it."""

import re
from collections.abc import Container, Iterable
from itertools import chain

from lxml import etree

from payweir.payments.clock import Clock
from payweir.payments.messages.contents import Content, Contents, Fault, MessageError, Note, Place, left_out
from payweir.payments.messages.mx import notices, payments, statements
from payweir.payments.messages.mx.documents import Document, Element, XmlError, documents, local_name
from payweir.payments.messages.mx.parts import HEADER, Level, Reader
from payweir.payments.messages.mx.paths import Values

_MESSAGES: dict[str, Level] = {
    **dict.fromkeys(["FIToFICstmrCdtTrf", "pacs.008.001.01"], payments.CUSTOMER_TRANSFER),
    **dict.fromkeys(["FICdtTrf", "FinInstnCdtTrf", "pacs.009.001.01"], payments.BANK_TRANSFER),
    **dict.fromkeys(["CstmrCdtTrfInitn", "pain.001.001.02"], payments.INITIATION),
    **dict.fromkeys(["FIToFIPmtStsRpt", "pacs.002.001.02"], notices.STATUS_REPORT),
    **dict.fromkeys(["PmtRtr", "pacs.004.001.01"], notices.RETURN),
    "FIToFIPmtCxlReq": notices.RECALL,
    **dict.fromkeys(["BkToCstmrStmt", "BkToCstmrStmtV01"], statements.STATEMENT),
    **dict.fromkeys(["BkToCstmrDbtCdtNtfctn", "BkToCstmrDbtCdtNtfctnV01"], statements.NOTIFICATION),
}
_TRANSACTIONS = ("CdtTrfTxInf", "TxInf", "TxInfAndSts", "Ntry")
#: What a message of any type begins with.
_OPENINGS = ("GrpHdr", "Assgnmt", *_TRANSACTIONS)
_TYPE = re.compile(r"\b([a-z]{4}\.[0-9]{3})\.[0-9]{3}\.[0-9]{2}")
_PACKED = re.compile(r"\{[14]:|:20:|Document\b[^>]*>")
_MISCOUNTED = Note("NbOfTxs differs from the number of transactions that are there, which are all read")
_NO_MESSAGE = "it is XML, but holds no ISO 20022 message."


class Walk:
    """Reads one file."""

    _document: Document

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._messages = self._transactions = 0
        #: An application header belongs to the message that follows it.
        self._header: Values | None = None

    def file(self, chunks: Iterable[bytes]) -> Contents:
        for first_line, pieces in documents(chunks):
            before, self._header = self._messages, None
            try:
                self._document = Document(pieces, first_line)
                yield from self._envelope(self._document.root)
                if self._header is not None:
                    raise XmlError("an AppHdr has no message after it. Export it whole.", first_line)
                if self._messages == before and (len(self._document.root) or self._document.declaration):
                    raise XmlError(_NO_MESSAGE, first_line)
            except XmlError as error:
                self._messages = max(self._messages, before + 1)
                yield Place(self._messages, error.line), Fault(str(error), "")

    def _envelope(self, parent: Element) -> Contents:
        document, last = self._document, None
        for child in (children := document.children(parent)):
            if text := parent.text if last is None else last.tail:
                yield from self._packed(parent, text)
            last, name = child, local_name(child)
            if name in _MESSAGES:
                yield from self._message(child, _MESSAGES[name])
            elif name == "AppHdr":
                try:
                    self._header = HEADER.read(document.whole(child))
                except MessageError as error:
                    raise XmlError(f"in the AppHdr, {error}", document.line(child)) from None
            elif other := _other_type(parent, child):
                self._messages, self._header = self._messages + 1, None
                yield Place(self._messages, document.line(child)), left_out(other)
                for rest in chain([child], children if name in _OPENINGS else ()):
                    self._pass(rest)
            else:
                yield from self._envelope(child)
        if text := parent.text if last is None else last.tail:
            yield from self._packed(parent, text)

    def _packed(self, element: Element, text: str) -> Contents:
        """An envelope may carry a message as text, escaped or in Base64. It must not be passed over."""
        if not text.isspace() and (_PACKED.search(text) or local_name(element) == "Body"):
            self._messages += 1
            problem = "the envelope holds this message as text, not as XML. Unpack it first."
            yield Place(self._messages, self._document.line(element)), Fault(problem, text)

    def _pass(self, element: Element, unexpected: Container[str] = ()) -> None:
        if (name := local_name(element)) in unexpected:
            raise _misplaced(name)
        for child in self._document.children(element):
            self._pass(child, () if name == "SplmtryData" else unexpected)

    def _message(self, element: Element, level: Level) -> Contents:
        header, self._header = self._header or {}, None
        self._messages, self._transactions = self._messages + 1, 0
        yield from self._level(element, level, header)

    def _level(self, element: Element, level: Level, outer: Values) -> Contents:
        document = self._document
        own: Values = {}
        values: Values | None = None
        place = Place(self._messages, document.line(element))
        try:
            for child in document.children(element):
                name = local_name(child)
                if (inner := level.inside.get(name)) is not None:
                    values = values or outer | own
                    if isinstance(inner, Level):
                        yield from self._level(child, inner, values)
                    else:
                        yield from self._transaction(child, inner, values)
                elif name not in level.paths:
                    self._pass(child, _TRANSACTIONS)
                elif values is None:
                    level.paths.take([document.whole(child)], own)
                else:
                    raise _misplaced(name)
            if values is None and level.when_empty:
                yield from ((place, content) for content in level.when_empty(outer | own, self._clock))
            elif "count" in own and own["count"].lstrip("0") != str(self._transactions):
                yield place, _MISCOUNTED
        except MessageError as error:
            yield place, Fault(str(error), "")

    def _transaction(self, element: Element, reader: Reader, outer: Values) -> Contents:
        self._transactions += 1
        place = Place(self._messages, self._document.line(element), self._transactions)
        contents: list[Content]
        try:
            contents = reader(self._document.whole(element), outer, self._clock)
        except MessageError as error:
            contents = [Fault(str(error), etree.tostring(element, encoding="unicode", with_tail=False))]
        for content in contents:
            yield place, content


def _other_type(parent: Element, element: Element) -> str | None:
    """Name the type of a message that is not read. Envelopes are also called Document at times."""
    outer, name = local_name(parent), local_name(element)
    is_inside = name in _OPENINGS
    if not is_inside and (outer != "Document" or name == "Document"):
        return None
    found = _TYPE.search(str(element.tag))
    return found[1] if found else outer if is_inside else None


def _misplaced(name: str) -> MessageError:
    return MessageError(f"{name} is out of its place. Put it where the schema has it.")
