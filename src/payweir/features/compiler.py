"""What expressions mean: from their trees to one plan, or to an error that points at the mistake."""

import difflib
from collections.abc import Callable, Iterable, Mapping, Sequence

from payweir.features import history
from payweir.features.kernels.arithmetic import Operator
from payweir.features.kernels.program import Code
from payweir.features.plan import APPROVED, BLOCKED, DECLINED, REPORT, Builder, Input, Kind, Plan, Register
from payweir.features.syntax import Form, Node, parse
from payweir.features.values import Value
from payweir.payments import OUTCOME_ROLES, ROLES

Schema = Mapping[str, Kind]

_AMOUNT = parse("amount")
_DAY = 86_400
_LONGEST_SPAN = 100 * 365 * _DAY * history.MICROSECONDS
_REACHES = {"~": Code.FADING, "last": Code.PERIOD}
_EVENTS = {"approved": APPROVED, "declined": DECLINED, "blocked": BLOCKED, "frauds": REPORT}


def _applying(operator: Operator) -> Callable[..., Value]:
    return lambda value, *other: value.apply(operator, *other)


_OPERATORS: dict[str, Callable[..., Value]] = {
    "+": _applying(Operator.ADD),
    "-": lambda left, right=None: 0 - left if right is None else left - right,
    "*": _applying(Operator.MULTIPLY),
    "/": _applying(Operator.DIVIDE),
    "%": _applying(Operator.MODULO),
    "<": _applying(Operator.LESS),
    "<=": _applying(Operator.AT_MOST),
    ">": lambda left, right: right.apply(Operator.LESS, left),
    ">=": lambda left, right: right.apply(Operator.AT_MOST, left),
    "and": _applying(Operator.AND),
    "or": _applying(Operator.OR),
    "not": lambda value: value.equals(0),
}
_SCALARS: dict[str, tuple[int, Callable[..., Value]]] = {
    **{
        name: (1, _applying(Operator[name.upper()]))
        for name in ("abs", "floor", "sqrt", "log", "exp", "sin", "cos", "roundness")
    },
    **{name: (2, _applying(Operator[name.upper()])) for name in ("least", "greatest", "coalesce")},
    "if": (3, lambda test, yes, no: yes.only_if(test).otherwise(no.only_if(test.equals(0)))),
}
_CALENDAR: dict[str, Callable[[Value], Value]] = {
    "hour": lambda seconds: seconds.apply(Operator.MODULO, _DAY) / 3600,
    "weekday": lambda seconds: ((seconds / _DAY).apply(Operator.FLOOR) + 3).apply(Operator.MODULO, 7),
    "now": lambda seconds: seconds,
}


def compile_features(
    expressions: Iterable[str], schema: Schema, categories: Mapping[str, Sequence[str]] | None = None
) -> Plan:
    """Plan features over the columns in `schema`.

    A text column in `categories` can stand as a number: its value's place in that list, from 1, or 0 if unknown.
    """
    compiler = _Compiler(schema, categories or {})
    return compiler.builder.finish({text: compiler.number(parse(text)).register for text in expressions})


def names_in(expression: str) -> set[str]:
    """The names in an expression, which include every column that it reads."""
    return {node.word for node in parse(expression).walk() if node.form is Form.NAME}


class _Compiler:
    def __init__(self, schema: Schema, categories: Mapping[str, Sequence[str]]) -> None:
        self.builder = Builder()
        self._schema, self._categories = schema, categories

    def number(self, node: Node) -> Value:
        match node.form:
            case Form.NUMBER:
                return self._constant(node.number)
            case Form.DURATION:
                return self._constant(node.number / history.MICROSECONDS)
            case Form.NAME:
                return self._named(node)
            case Form.CALL:
                return self._call(node)
            case Form.OPERATOR if node.word in ("==", "!="):
                equal = self._equal(*node.parts)
                return equal if node.word == "==" else equal.equals(0)
            case Form.OPERATOR if node.word in _OPERATORS:
                return _OPERATORS[node.word](*map(self.number, node.parts))
            case Form.OPERATOR:
                raise node.error(f"{node.word!r} belongs in a call, as in sum(payer as payee, ~1h).")
        raise node.error("Expected a number here.")

    def _constant(self, number: float) -> Value:
        return Value(self.builder, self.builder.constant(number))

    def _named(self, node: Node) -> Value:
        name = node.word
        if name in _CALENDAR and name not in self._schema:
            return _CALENDAR[name](Value(self.builder, self.builder.clock) / history.MICROSECONDS)
        kind = self._kind(node)
        if kind is Kind.TEXT and name not in self._categories:
            raise node.error(
                f'{name!r} is text. Use it as a key, as in count({name}), or compare it: {name} == "x".'
            )
        choices = tuple(self._categories[name]) if kind is Kind.TEXT else None
        value = Value(self.builder, self.builder.column(Input(name, kind, choices)), money=name == "amount")
        return value / history.MICROSECONDS if kind is Kind.TIME else value

    def _kind(self, node: Node) -> Kind:
        name = node.word
        if name == "id":
            raise node.error("An id says nothing about a payment, and cannot be part of a feature.")
        if name in OUTCOME_ROLES:
            raise node.error(
                f"A payment's own {name} is not known when it is scored. For earlier payments, "
                "write count(payer, among=frauds) or count(payer, among=declined)."
            )
        if name not in self._schema:
            remedy = (
                f"Choose one with --col {name}=NAME." if name in ROLES else "If it is in the file, add --use."
            )
            hint = _nearest(name, [*self._schema, *ROLES, *_CALENDAR]) if name not in ROLES else ""
            raise node.error(f"The payments have no column {name!r}. {hint or remedy}")
        return self._schema[name]

    def _is_text(self, node: Node) -> bool:
        return (
            node.form is Form.NAME
            and node.word not in OUTCOME_ROLES
            and self._schema.get(node.word) is Kind.TEXT
        )

    def _equal(self, left: Node, right: Node) -> Value:
        if left.form is Form.TEXT:
            left, right = right, left
        if right.form is Form.TEXT:
            if left.form is not Form.NAME or self._kind(left) is not Kind.TEXT:
                raise left.error("Only a column of text can be compared with text.")
            return Value(self.builder, self.builder.column(Input(left.word, Kind.TEXT, (right.word,))))
        if self._is_text(left) and self._is_text(right):
            return Value(self.builder, self.builder.step(Code.SAME, *self._key(left), *self._key(right))[0])
        return self.number(left).equals(self.number(right))

    def _call(self, node: Node) -> Value:
        if node.word in history.FUNCTIONS or node.word == "distinct":
            return self._aggregate(node)
        if node.word not in _SCALARS:
            known = [*history.FUNCTIONS, "distinct", *_SCALARS]
            hint = _nearest(node.word, known) or f"The functions are {', '.join(known)}."
            raise node.error(f"There is no function {node.word!r}. {hint}")
        arity, compute = _SCALARS[node.word]
        if len(node.parts) != arity:
            raise node.error(f"{node.word} takes {arity} argument{'s' * (arity > 1)}, not {len(node.parts)}.")
        return compute(*map(self.number, node.parts))

    def _aggregate(self, node: Node) -> Value:
        function = history.FUNCTIONS.get(node.word)
        keys = 1 if function else 2
        arguments = [part for part in node.parts if part.form is not Form.OPTION]
        if not keys <= len(arguments) <= keys + 1:
            example = f"{node.word}(payer, 7d)" if function else "distinct(payer, payee, 7d)"
            culprit = arguments[keys + 1] if len(arguments) > keys else node
            raise culprit.error(f"Write it like {example}; the window may be left out.")
        options = _options(
            node, ("of", "where", "among") if function and function.takes_of else ("where", "among")
        )
        reach, span = _span(arguments[keys]) if len(arguments) > keys else (Code.EVER, 0.0)
        if reach is Code.FADING and function and not function.fades:
            raise arguments[keys].error(f"{node.word} cannot fade. Leave out the '~' for a plain window.")

        condition = self._among(options.get("among"), velocity=history.measures_velocity(node.word, reach))
        if "where" in options:
            condition = self.number(options["where"]).only_if(condition)
        currency = self.builder.column(Input("currency", Kind.TEXT)) if "currency" in self._schema else None
        past = history.Past(self.builder, *self._keys(arguments[0]), reach, span, condition, currency)
        of = self.number(options.get("of", _AMOUNT))
        return function.compute(past, of) if function else history.distinct(past, self._key(arguments[1]), of)

    def _among(self, node: Node | None, *, velocity: bool) -> Value | None:
        """The condition that picks a kind of row; None where the table has no other kind."""
        among = ("attempts" if velocity else "approved") if node is None else node.word
        event, reported = Value(self.builder, self.builder.event), "label_time" in self._schema
        if node is not None and (node.form is not Form.NAME or among not in (*_EVENTS, "attempts")):
            raise node.error(f"Choose among=attempts, {', '.join(_EVENTS)}.")
        if node is not None and among == "frauds":
            if not reported:
                raise node.error(
                    "Known fraud needs to know when it was reported: a label_time, or --label-delay."
                )
            self.builder.reads_reports = True
        if among == "attempts":
            return event.apply(Operator.LESS, REPORT) if reported else None
        if among == "approved" and not reported and "status" not in self._schema:
            return None
        return event.equals(_EVENTS[among])

    def _keys(self, node: Node) -> tuple[history.Key, history.Key]:
        """The key that is looked up, and the key that earlier payments are filed under."""
        asked, own = node.parts if node.is_operator("as") else (node, node)
        if [self._is_text(term) for term in _terms(asked)] != [self._is_text(term) for term in _terms(own)]:
            raise node.error("The two sides of 'as' must match, as in payer+payee as payee+payer.")
        return self._key(asked), self._key(own)

    def _key(self, node: Node) -> history.Key:
        return tuple(map(self._fingerprint, _terms(node)))

    def _fingerprint(self, node: Node) -> Register:
        if self._is_text(node):
            return self.builder.column(Input(node.word, Kind.TEXT))
        if node.form in (Form.NUMBER, Form.DURATION, Form.TEXT) or _is_reach(node):
            raise node.error("Expected a key here: a column such as payer, or several joined with '+'.")
        everyone = node.form is Form.NAME and node.word == "all" and "all" not in self._schema
        value = self._constant(0) if everyone else self.number(node)
        key = self.builder.step(Code.NUMBER, value.register)[0]
        if value.money and "currency" in self._schema:
            return self.builder.step(Code.JOIN, key, self.builder.column(Input("currency", Kind.TEXT)))[0]
        return key


def _terms(key: Node) -> list[Node]:
    return [term for part in key.parts for term in _terms(part)] if key.is_operator("+") else [key]


def _is_reach(node: Node) -> bool:
    return node.form is Form.OPERATOR and node.word in _REACHES


def _span(node: Node) -> tuple[Code, float]:
    reach, length = (_REACHES[node.word], node.parts[0]) if _is_reach(node) else (Code.WINDOW, node)
    if length.form is not Form.DURATION or not 0 < length.number <= _LONGEST_SPAN:
        raise node.error(
            "Expected a window above 0 and within 100 years, such as 10m, 7d, ~1h (fading) or last 30d."
        )
    return reach, length.number


def _options(call: Node, allowed: Sequence[str]) -> dict[str, Node]:
    options: dict[str, Node] = {}
    for option in (part for part in call.parts if part.form is Form.OPTION):
        if option.word not in allowed or option.word in options:
            raise option.error(f"{call.word} takes these options, once each: {', '.join(allowed)}.")
        options[option.word] = option.parts[0]
    return options


def _nearest(word: str, known: Sequence[str]) -> str:
    matches = difflib.get_close_matches(word.lower(), known, n=1)
    return f"Did you mean {matches[0]!r}?" if matches else ""
