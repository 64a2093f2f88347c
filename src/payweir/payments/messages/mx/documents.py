"""XML, parsed safely and no further ahead than it is read.

A file may hold several documents, and a document several roots. So each is parsed inside a root of our own,
where a DOCTYPE is not even well-formed: no entity can be declared, and nothing is ever fetched.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, TypeAlias

from lxml import etree

from payweir.payments.messages.contents import MOST_BYTES, TOO_LARGE

Element: TypeAlias = etree._Element

_SAFE: dict[str, Any] = {
    "resolve_entities": False,
    "load_dtd": False,
    "no_network": True,
    "huge_tree": False,
    "remove_comments": True,
    "remove_pis": True,
    "remove_blank_text": True,
    "collect_ids": False,
}
_PARSER = etree.XMLParser(**_SAFE)
_OPEN, _CLOSE = b"<payweir>", b"</payweir>"
_PROLOGUE = re.compile(rb"(?:\xef\xbb\xbf)?(\s*)(<\?xml\s[^>]*>)?")
_DECLARATION = re.compile(rb"<\?xml\s")
_QUOTED = (b"[", b"--")  # a declaration that opens a CDATA section or a comment starts no document
_OVERLAP = 256


class XmlError(Exception):
    """The rest of a document cannot be read."""

    def __init__(self, problem: str, line: int) -> None:
        super().__init__(problem)
        self.line = line


class Document:
    """A tree that grows as it is walked, and sheds what the walk has left behind."""

    def __init__(self, chunks: Iterator[bytes], first_line: int) -> None:
        first, following = next(chunks), next(chunks, None)
        prologue = _PROLOGUE.match(first)
        assert prologue
        self._first_line = first_line
        # A declaration that can be read as ASCII is not in UTF-16, whatever it says.
        self.declaration = b"" if not prologue[2] or b"utf-16" in prologue[2].lower() else prologue[2]
        self._chunk = b"".join([self.declaration, _OPEN, prologue[1], first[prologue.end() :]])
        self._chunks = chain([following or b""], chunks, [_CLOSE])
        self._parser: etree.XMLPullParser | None = None
        try:
            if following is None:
                self.root = etree.fromstring(self._chunk + _CLOSE, _PARSER)
            else:
                self._parser = etree.XMLPullParser(events=["start"], tag="payweir", **_SAFE)
                self._parser.feed(self._chunk)
                self.root = next(iter(self._parser.read_events()))[1]
        except etree.XMLSyntaxError as error:
            raise self._malformed(error) from None

    def line(self, element: Element) -> int:
        return self._first_line + (element.sourceline or 1) - 1

    def children(self, parent: Element) -> Iterator[Element]:
        """Give each child as soon as it has begun."""
        return iter(parent) if self._parser is None else self._growing_children(parent)

    def whole(self, element: Element) -> Element:
        """Parse up to an element's end."""
        size = 0
        while self._parser is not None and self._is_open(element):
            size += self._grow()
            if size > MOST_BYTES:
                raise XmlError(f"the element {local_name(element)} {TOO_LARGE}", self.line(element))
        return element

    def _growing_children(self, parent: Element) -> Iterator[Element]:
        previous = None
        while True:
            child = next(iter(parent), None) if previous is None else previous.getnext()
            if child is not None:
                if previous is not None:
                    previous.clear(keep_tail=True)
                    parent.remove(previous)
                yield child
                previous = child
            elif self._parser is None or not self._is_open(parent):
                return
            else:
                self._grow()

    def _is_open(self, element: Element) -> bool:
        """An element has surely ended once anything follows it."""
        node: Element | None = element
        while node is not None:
            if node.getnext() is not None:
                return False
            node = node.getparent()
        return True

    def _grow(self) -> int:
        assert self._parser is not None
        self._chunk = next(self._chunks)
        try:
            self._parser.feed(self._chunk)
            if self._chunk is _CLOSE:
                self._parser.close()
                self._parser = None
        except etree.XMLSyntaxError as error:
            raise self._malformed(error) from None
        return len(self._chunk)

    def _ends_in_a_tag(self) -> bool:
        return self._parser is None and self._chunk.rfind(b"<") > self._chunk.rfind(b">")

    def _malformed(self, error: etree.XMLSyntaxError) -> XmlError:
        detail = error.msg.partition(", line ")[0].partition("\n")[0]
        if b"<!DOCTYPE" in self._chunk or b"<!ENTITY" in self._chunk:
            problem = "it has a DOCTYPE, which no ISO 20022 message needs and which is never read. Remove it."
        elif "Excessive depth" in detail:
            problem = "its elements are nested more than 255 deep, which is the limit."
        elif "XML_PARSE_HUGE" in detail:
            problem = "a text or a tag in it is longer than 10 MB, which is the limit."
        elif error.code == etree.ErrorTypes.ERR_INVALID_ENCODING:
            problem = "its bytes are not in the encoding that it declares. Correct the declaration."
        elif "payweir" in detail or self._chunk is _CLOSE or self._ends_in_a_tag():
            problem = "the XML is cut short. Export it again."
        else:
            problem = f"it is not well-formed XML: {detail[:200]}. Export it again."
        return XmlError(problem, self._first_line + max(error.lineno or 1, 1) - 1)


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def documents(chunks: Iterable[bytes]) -> Iterator[tuple[int, Iterator[bytes]]]:
    """Cut a file at each XML declaration. Give each document's first line, and its bytes in pieces."""
    for (_, line), pieces in groupby(_numbered(iter(chunks)), itemgetter(0)):
        yield line, map(itemgetter(1), pieces)


def _numbered(chunks: Iterator[bytes]) -> Iterator[tuple[tuple[int, int], bytes]]:
    document, line = (0, 1), 1
    data, following = b"", next(chunks, None)
    while following is not None:
        data, following = data + following, next(chunks, None)
        # The last bytes wait for the next chunk, so that a declaration is seen whole, with what precedes it.
        end, done = len(data) if following is None else max(len(data) - _OVERLAP, 0), 0
        for found in _DECLARATION.finditer(data):
            start = found.start()
            if following is not None and start > end - _OVERLAP:
                end = max(done, min(end, start - 16))
                break
            if data[max(start - 16, 0) : start].rstrip().endswith(_QUOTED):
                continue
            if start > done:
                yield document, data[done:start]
            line += data.count(b"\n", done, start)
            document, done = (document[0] + 1, line), start
        if end > done:
            yield document, data[done:end]
        if following is not None:
            line += data.count(b"\n", done, end)
            data = data[end:]
