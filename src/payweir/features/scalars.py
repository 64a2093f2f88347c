"""The operators and functions that need nothing but the payment itself."""

from collections.abc import Callable

from payweir.features.kernels.arithmetic import Operator
from payweir.features.values import Value

_DAY = 86_400


def _applying(operator: Operator) -> Callable[..., Value]:
    return lambda value, *other: value.apply(operator, *other)


OPERATORS: dict[str, Callable[..., Value]] = {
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
SCALARS: dict[str, tuple[int, Callable[..., Value]]] = {
    **{
        name: (1, _applying(Operator[name.upper()]))
        for name in ("abs", "floor", "sqrt", "log", "exp", "sin", "cos", "roundness")
    },
    **{name: (2, _applying(Operator[name.upper()])) for name in ("least", "greatest", "coalesce")},
    "if": (3, lambda test, yes, no: yes.only_if(test).otherwise(no.only_if(test.equals(0)))),
}
CALENDAR: dict[str, Callable[[Value], Value]] = {
    "hour": lambda seconds: seconds.apply(Operator.MODULO, _DAY) / 3600,
    "weekday": lambda seconds: ((seconds / _DAY).apply(Operator.FLOOR) + 3).apply(Operator.MODULO, 7),
    "now": lambda seconds: seconds,
}
