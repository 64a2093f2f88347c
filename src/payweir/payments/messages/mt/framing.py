"""Cutting a file into messages by their structure, whatever stands between them."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from payweir.payments.messages.contents import MOST_BYTES, TOO_LARGE, Fault, Place
from payweir.payments.messages.values import shown

REFUSAL = "{451:1}"

_SEPARATORS = "$\x01\x03\ufeff"
#: A block, or a field at the start of a line.
_START = re.compile(rf"\{{[1-4]:|:(?<![^\n}}\x1a{_SEPARATORS}]:)[0-9]{{2}}[A-Z]?:")
_TEXT_START = re.compile(r"\{[14]:")
_TEXT_END = re.compile(r"-\}|\{1:")
_BARE_END = re.compile(
    rf"\n(?:-\}}|-(?:XXX)?[ \t]*(?=[\n{_SEPARATORS}]|\Z)|\$[ \t]*(?=\n|\Z)|(?=[{_SEPARATORS}]*:20:))"
    r"|[\x01\x03\x1a]|(?=\{1:)"
)
_ACKNOWLEDGEMENT = re.compile(r"\{1:[FAL]21([^{}]*)\}\s*\{4:((?:\s*\{(?!1:)[^{}]*\})*)\s*\}")
#: Trailers, and the lines that banks put above a statement, are far shorter.
_LONGEST_GAP = 1000
_CONTENT = re.compile(":(?:20|32[AB]|61):|</")
_CUT_SHORT = "the message is cut short: its text does not end with -}. Export it again."


class Frame(Struct, gc=False):
    """One message. Where an export holds the text alone, `headers` is empty."""

    headers: str
    text: str
    #: The fields of the network's answer, if one stands in front of the message.
    acknowledgement: str = ""


class _Acknowledgement(Struct, gc=False):
    #: The terminal, session and sequence number of the message that it answers.
    answers: str
    fields: str

    def is_about(self, frame: Frame) -> bool:
        """The network numbers a message as it accepts it, so an export's own copy may have only zeros."""
        sequence = frame.headers.partition("}")[0][-10:]
        return REFUSAL in self.fields or sequence in (self.answers[-10:], "0" * 10)


def frames(texts: Iterable[str]) -> Iterator[tuple[Place, Frame | Fault]]:
    """Find the messages in a file's text, which comes in pieces."""
    number, answer = 0, None
    for line, part in _parts(texts):
        if isinstance(part, _Acknowledgement):
            answer = part
            continue
        if answer and isinstance(part, Frame) and answer.is_about(part):
            part.acknowledgement = answer.fields
        number, answer = number + 1, None
        yield Place(number, line), part


def _parts(texts: Iterable[str]) -> Iterator[tuple[int, Frame | Fault | _Acknowledgement]]:
    pieces = iter(texts)
    text, line, following, enough = "", 1, next(pieces, None), 0
    while following is not None:
        text, following = text + following, next(pieces, None)
        if following is not None and len(text) < enough:
            continue
        counted = done = 0
        start = _START.search(text)
        while start:
            begin = start.start()
            part, end = _block_message(text, begin) if text[begin] == "{" else _bare_message(text, begin)
            start = _START.search(text, end)
            if start is None and following is not None:
                break  # the next piece may continue it
            if stray := _stray(text[done:begin]):
                yield line + text.count("\n", counted, done), stray
            line += text.count("\n", counted, begin)
            counted, done = begin, end
            yield line, part
        line += text.count("\n", counted, done)
        text = text[done:]
        enough = min(2 * len(text), MOST_BYTES + 1)  # so that a long message is not searched again and again
        if len(text) > MOST_BYTES:
            yield line, Fault(f"the message {TOO_LARGE} The rest of the file is not read.", text[:1000])
            return
    if stray := _stray(text):
        yield line, stray


def _block_message(text: str, begin: int) -> tuple[Frame | Fault | _Acknowledgement, int]:
    if text.startswith("21", begin + 4) and (answer := _ACKNOWLEDGEMENT.match(text, begin)):
        return _Acknowledgement(answer[1], answer[2]), answer.end()
    opened = _TEXT_START.search(text, begin + text.startswith("{1:", begin))
    closed = _TEXT_END.search(text, opened.start()) if opened else None
    if opened and closed and closed[0] == "-}":
        return Frame(text[begin : opened.start()], text[opened.end() : closed.start()]), closed.end()
    end = closed.start() if closed else len(text)
    if opened and text.startswith("{", opened.end()) and "{1:" not in opened[0]:
        return Frame(text[begin : opened.start()], text[opened.end() : end]), end  # a system message
    return Fault(_CUT_SHORT, text[begin:end]), end


def _bare_message(text: str, begin: int) -> tuple[Frame, int]:
    closed = _BARE_END.search(text, begin)
    stop, end = closed.span() if closed else (len(text), len(text))
    return Frame("", text[begin:stop]), end


def _stray(gap: str) -> Fault | None:
    is_long = len(gap) > _LONGEST_GAP and len("".join(gap.replace("\0", "").split())) > _LONGEST_GAP
    if not is_long and not _CONTENT.search(gap):
        return None
    return Fault(f"the text from {shown(gap.strip())} on is part of no message. Correct or remove it.", gap)
