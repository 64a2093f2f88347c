"""An expression without its spelling, so that `match` can recognise its shape and `==` its repeats."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from payweir.features.history import FUNCTIONS, MICROSECONDS
from payweir.features.named import DEFINITIONS
from payweir.features.signals import SIGNALS
from payweir.features.syntax import Form, Node, parse


@dataclass(frozen=True)
class Name:
    word: str


@dataclass(frozen=True)
class Text:
    word: str


@dataclass(frozen=True)
class Number:
    value: float
    is_seconds: bool = False


@dataclass(frozen=True)
class Op:
    """An operator or a function, with its operands."""

    word: str
    parts: tuple["Term", ...]


class Key(NamedTuple):
    """Earlier payments have this payment's `column` as their `role`. The two differ only after `as`."""

    column: str
    role: str


@dataclass(frozen=True)
class Look:
    """A look at earlier payments. It has no keys if it looks at all of them."""

    function: str
    keys: tuple[Key, ...]
    of: "Term"
    """For `distinct`, the column whose values it counts."""
    reach: str = "ever"
    """ever, window, ~ or last."""
    seconds: float = 0.0
    where: "Term | None" = None
    among: str | None = None


Term = Name | Text | Number | Op | Look
AMOUNT = Name("amount")


@lru_cache(maxsize=4096)
def term_of(expression: str, columns: frozenset[str] = frozenset()) -> Term:
    """A named feature gives way to its definition, unless it is among `columns`."""
    return _term(parse(expression), columns)


def _term(node: Node, columns: frozenset[str]) -> Term:
    match node.form:
        case Form.NAME if node.word in DEFINITIONS and node.word not in columns:
            return term_of(DEFINITIONS[node.word])
        case Form.NAME:
            return Name(node.word)
        case Form.TEXT:
            return Text(node.word)
        case Form.NUMBER:
            return Number(node.number)
        case Form.DURATION:
            return Number(node.number / MICROSECONDS, is_seconds=True)
        case Form.OPERATOR if node.word == "-" and [part.form for part in node.parts] == [Form.NUMBER]:
            return Number(-node.parts[0].number)
    is_look = node.form is Form.CALL and node.word in (*FUNCTIONS, "distinct")
    return (is_look and _look(node, columns)) or Op(
        node.word, tuple(_term(part, columns) for part in node.parts)
    )


def looks_in(term: Term) -> Iterator[Look]:
    """The outermost looks, from left to right."""
    if isinstance(term, Look):
        yield term
    elif isinstance(term, Op):
        for part in term.parts:
            yield from looks_in(part)


def signals_in(term: Term) -> Iterator[Op]:
    """The calls of signals that are outside any look."""
    if isinstance(term, Op):
        if term.word in SIGNALS:
            yield term
        for part in term.parts:
            yield from signals_in(part)


def is_money(term: Term) -> bool:
    """Whether its value depends on the currency's unit, as that of a ratio or a test does not."""
    match term:
        case Look(function, of=of):
            return function not in ("count", "distinct", "age", "since_last", "zscore", "rank") and is_money(
                of
            )
        case Op("/", (top, bottom)):
            return is_money(top) != is_money(bottom)
        case Op("if", (_, *parts)) | Op(
            "+" | "-" | "*" | "abs" | "log" | "exp" | "sqrt" | "floor" | "least" | "greatest" | "coalesce",
            [*parts],
        ):
            return any(map(is_money, parts))
        case Op(word):
            return word in ("ordinary", "usual")
    return term == AMOUNT


def _look(call: Node, columns: frozenset[str]) -> Look | None:
    """None if a key is calculated, or if the call is not well formed."""
    options = {part.word: _term(part.parts[0], columns) for part in call.parts if part.form is Form.OPTION}
    arguments = [_term(part, columns) for part in call.parts if part.form is not Form.OPTION]
    if call.word == "distinct" and len(arguments) > 1:
        options["of"] = arguments.pop(1)
    match arguments[1:]:
        case []:
            reach, seconds = "ever", 0.0
        case [Number(seconds)]:
            reach = "window"
        case [Op(reach, (Number(seconds),))]:
            pass
        case _:
            return None
    if not arguments or (keys := _keys(arguments[0])) is None:
        return None
    among = named.word if isinstance(named := options.get("among"), Name) else None
    return Look(call.word, keys, options.get("of", AMOUNT), reach, seconds, options.get("where"), among)


def _keys(term: Term) -> tuple[Key, ...] | None:
    sides = term.parts if isinstance(term, Op) and term.word == "as" else (term, term)
    columns, roles = ([part.word if isinstance(part, Name) else "" for part in _added(s)] for s in sides)
    if len(columns) != len(roles) or not all(columns + roles):
        return None
    return tuple(key for key in map(Key, columns, roles) if key.column != "all")


def _added(term: Term) -> list[Term]:
    if isinstance(term, Op) and term.word == "+":
        return [part for side in term.parts for part in _added(side)]
    return [term]
