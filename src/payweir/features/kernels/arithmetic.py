"""Row-by-row operators. NaN is null: it spreads as in SQL, and stands for any result that is not finite."""

import math
from enum import IntEnum, auto

import numpy as np

from payweir.features.kernels.arrays import Floats
from payweir.jit import inline, routine


class Operator(IntEnum):
    ADD = 0
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    MODULO = auto()
    LESS = auto()
    AT_MOST = auto()
    EQUAL = auto()
    LEAST = auto()
    GREATEST = auto()
    AND = auto()
    OR = auto()
    COALESCE = auto()
    ONLY_IF = auto()
    ABS = auto()
    FLOOR = auto()
    SQRT = auto()
    LOG = auto()
    EXP = auto()
    SIN = auto()
    COS = auto()
    ROUNDNESS = auto()


@inline
def _roundness(amount: float) -> float:
    """The zeros that end an amount in hundredths: 0 for 19.99, 2 for 7, 4 for 500."""
    hundredths = np.rint(abs(amount) * 100)
    if not 0 < hundredths < 2.0**62:
        return np.nan
    digits, zeros = int(hundredths), 0
    while digits % 10 == 0:
        digits, zeros = digits // 10, zeros + 1
    return float(zeros)


@inline
def _apply(operator: int, x: float, y: float) -> float:
    either_null = np.isnan(x) | np.isnan(y)
    if operator == Operator.ADD:
        return x + y
    if operator == Operator.SUBTRACT:
        return x - y
    if operator == Operator.MULTIPLY:
        return x * y
    if operator == Operator.DIVIDE:
        return x / y
    if operator == Operator.LESS:
        return np.nan if either_null else 1.0 * (x < y)
    if operator == Operator.AT_MOST:
        return np.nan if either_null else 1.0 * (x <= y)
    if operator == Operator.EQUAL:
        return np.nan if either_null else 1.0 * (x == y)
    if operator == Operator.LEAST:
        return np.nan if either_null else min(x, y)
    if operator == Operator.GREATEST:
        return np.nan if either_null else max(x, y)
    if operator == Operator.AND:
        return 0.0 if (x == 0) | (y == 0) else np.nan if either_null else 1.0
    if operator == Operator.OR:
        return 1.0 if (abs(x) > 0) | (abs(y) > 0) else np.nan if either_null else 0.0
    if operator == Operator.COALESCE:
        return y if np.isnan(x) else x
    if operator == Operator.ONLY_IF:
        return x if abs(y) > 0 else np.nan
    if operator == Operator.ABS:
        return abs(x)
    if operator == Operator.SQRT:
        return math.sqrt(x)
    return _apply_slowly(operator, x, y)


@routine
def _apply_slowly(operator: int, x: float, y: float) -> float:
    if operator == Operator.MODULO:
        return x - y * float(np.floor(x / y))
    if operator == Operator.FLOOR:
        return float(np.floor(x))
    if operator == Operator.LOG:
        return math.log(x)
    if operator == Operator.EXP:
        return math.exp(x)
    if operator == Operator.SIN:
        return math.sin(x)
    if operator == Operator.COS:
        return math.cos(x)
    return _roundness(x)


@inline
def _loop(operator: int, left: Floats, right: Floats, out: Floats, rows: int) -> None:
    for row in range(rows):
        value = _apply(operator, left[row], right[row])
        out[row] = value if abs(value) < np.inf else np.nan


@routine
def calculate(operator: int, left: Floats, right: Floats, out: Floats, rows: int) -> None:
    """Apply an operator to each row. One that takes a single operand ignores `right`."""
    # A loop whose operator is a constant compiles to vector instructions; these are the frequent ones.
    if operator == Operator.ADD:
        _loop(Operator.ADD.value, left, right, out, rows)
    elif operator == Operator.SUBTRACT:
        _loop(Operator.SUBTRACT.value, left, right, out, rows)
    elif operator == Operator.DIVIDE:
        _loop(Operator.DIVIDE.value, left, right, out, rows)
    elif operator == Operator.ONLY_IF:
        _loop(Operator.ONLY_IF.value, left, right, out, rows)
    else:
        _loop(operator, left, right, out, rows)
