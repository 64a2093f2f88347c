"""The feature language's grammar: text in, a tree out. Nothing here knows what a name means."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from payweir.errors import ExpressionError, InputError
from payweir.payments import mask_cards, parse_duration

MAX_LENGTH = 2000
MAX_DEPTH = 40


class Form(Enum):
    NUMBER = auto()
    DURATION = auto()
    TEXT = auto()
    NAME = auto()
    OPERATOR = auto()
    CALL = auto()
    OPTION = auto()  # name=value, among a call's arguments


@dataclass(frozen=True)
class Node:
    """A piece of an expression. `word` is its name, operator or text; a duration's `number` is microseconds."""

    form: Form
    word: str
    source: str
    start: int
    end: int
    parts: tuple["Node", ...] = ()
    number: float = 0.0
    depth: int = 0

    def walk(self) -> Iterator["Node"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def is_operator(self, word: str) -> bool:
        return self.form is Form.OPERATOR and self.word == word

    def named(self, name: str) -> "Node":
        """A name that this piece implies, and takes the blame for."""
        return Node(Form.NAME, name, self.source, self.start, self.end)

    def error(self, message: str) -> ExpressionError:
        """An error that shows the expression, and underlines this piece of it."""
        line = mask_cards(re.sub(r"\s", " ", self.source))
        return ExpressionError(
            f"{message}\n  {line}\n  {' ' * self.start}{'^' * max(1, self.end - self.start)}"
        )


def reason_of(error: ExpressionError) -> str:
    """An error's message without the expression that it underlines."""
    return str(error).partition("\n")[0]


_TOKEN = re.compile(
    r"""(?P<NUMBER>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?(?![\w.]))
      | (?P<DURATION>[0-9.][\w.]*)
      | (?P<OPERATOR>(?:and|or|not|as)\b|[<>=!]=|[-+*/%<>=~(),])
      | (?P<NAME>\w+|`(?:[^`]|``)+`)
      | (?P<TEXT>"(?:[^"]|"")*"|'(?:[^']|'')*')
      | \S""",
    re.VERBOSE,
)
_BINDING = {"as": 1, "or": 2, "and": 3, "+": 6, "-": 6, "*": 7, "/": 7, "%": 7}
_BINDING |= dict.fromkeys(("<", "<=", ">", ">=", "==", "!="), 5)
_PREFIX_BINDING = {"not": 4, "-": 8, "~": 8}
_LITERALS = (Form.DURATION, Form.NUMBER)


def quoted(column: str) -> str:
    """A column's name as an expression spells it.

    >>> quoted("amount"), quoted("risk score")
    ('amount', '`risk score`')
    """
    plain = re.fullmatch(r"[^\W\d]\w*", column) and column not in (*_BINDING, *_PREFIX_BINDING)
    return column if plain else f"`{column.replace('`', '``')}`"


@lru_cache(maxsize=1024)
def parse(source: str) -> Node:
    """Parse one expression, or raise an error that points at the mistake."""
    if len(source) > MAX_LENGTH:
        raise ExpressionError(f"An expression has {len(source):,} characters; the limit is {MAX_LENGTH:,}.")
    parser = _Parser(source)
    tree = parser.expression(0, 0)
    if parser.next.is_operator("="):
        raise parser.next.error("Compare with '==', not '='.")
    if not parser.next.is_operator(""):
        raise parser.next.error("Expected an operator, or the end of the expression.")
    return tree


def _tokens(source: str) -> Iterator[Node]:
    for match in _TOKEN.finditer(source):
        word, number = match.group(), 0.0
        place = Node(Form.OPERATOR, word, source, *match.span())
        if match.lastgroup is None:
            raise place.error("This quote is never closed." if word in "\"'`" else f"Unexpected {word!r}.")
        form = Form[match.lastgroup]
        if word[0] in "\"'`":
            word = word[1:-1].replace(word[0] * 2, word[0])
        elif form is Form.NUMBER and (number := float(word)) == float("inf"):
            raise place.error("This number is too large.")
        elif form is Form.DURATION:
            try:
                number = parse_duration(word)
            except InputError as error:
                raise place.error(str(error)) from None
        yield Node(form, word, source, *match.span(), number=number)
    yield Node(Form.OPERATOR, "", source, len(source), len(source))


class _Parser:
    """Precedence climbing."""

    def __init__(self, source: str) -> None:
        self._tokens = _tokens(source)
        self.next = next(self._tokens)

    def expression(self, binding: int, nesting: int) -> Node:
        if nesting > MAX_DEPTH:
            raise _too_deep(self.next)
        left = self._operand(nesting + 1)
        while self.next.form is Form.OPERATOR and (tighter := _BINDING.get(self.next.word, 0)) > binding:
            operator = self._take()
            right = self.expression(tighter, nesting + 1)
            if tighter == _BINDING["<"] == _BINDING.get(self.next.word) and self.next.form is Form.OPERATOR:
                raise self.next.error("Comparisons do not chain. Join two of them with 'and'.")
            left = _branch(Form.OPERATOR, operator.word, left, right, (left, right))
        return left

    def _operand(self, nesting: int) -> Node:
        token = self._take()
        if token.form is Form.NAME and self.next.is_operator("("):
            return self._call(token, nesting)
        if token.form is Form.NAME and token.word == "last" and self.next.form in _LITERALS:
            span = self._take()  # anywhere else, "last" is free to be a column's name
            return _branch(Form.OPERATOR, token.word, token, span, (span,))
        if token.form is not Form.OPERATOR:
            return token
        if token.word in _PREFIX_BINDING:
            operand = self.expression(_PREFIX_BINDING[token.word], nesting)
            return _branch(Form.OPERATOR, token.word, token, operand, (operand,))
        if token.word == "(":
            inside = self.expression(0, nesting)
            self._close("Expected ')'.")
            return inside
        raise token.error("Expected a name, a number or '('.")

    def _call(self, name: Node, nesting: int) -> Node:
        self._take()
        arguments = [] if self.next.is_operator(")") else [self._argument(nesting)]
        while self.next.is_operator(","):
            self._take()
            arguments.append(self._argument(nesting))
        return _branch(Form.CALL, name.word, name, self._close("Expected ',' or ')'."), tuple(arguments))

    def _argument(self, nesting: int) -> Node:
        argument = self.expression(0, nesting)
        if argument.form is not Form.NAME or not self.next.is_operator("="):
            return argument
        self._take()
        value = self.expression(0, nesting)
        return _branch(Form.OPTION, argument.word, argument, value, (value,))

    def _close(self, complaint: str) -> Node:
        if not self.next.is_operator(")"):
            raise self.next.error(complaint)
        return self._take()

    def _take(self) -> Node:
        token, self.next = self.next, next(self._tokens, self.next)
        return token


def _branch(form: Form, word: str, first: Node, last: Node, parts: tuple[Node, ...]) -> Node:
    depth = 1 + max((part.depth for part in parts), default=0)
    node = Node(form, word, first.source, first.start, last.end, parts, depth=depth)
    if depth > MAX_DEPTH:
        raise _too_deep(node)
    return node


def _too_deep(node: Node) -> ExpressionError:
    return node.error(f"The expression nests more than {MAX_DEPTH} levels deep. Split it into several.")
