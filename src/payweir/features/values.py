"""Numbers under construction: Python's operators on a `Value` add steps to a plan."""

from dataclasses import dataclass, replace

from payweir.features.kernels.arithmetic import Operator
from payweir.features.kernels.program import Code
from payweir.features.plan import Builder, Register


@dataclass(frozen=True)
class Value:
    """`money` is the power of currency in its unit: 1 for an amount, 0 for a ratio of amounts."""

    builder: Builder
    register: Register
    money: float = 0

    def apply(self, operator: Operator, other: "Value | float | None" = None) -> "Value":
        other = self if other is None else self._lifted(other)
        register = self.builder.calculate(operator, self.register, other.register)
        return Value(self.builder, register, _money(operator, self.money, other.money))

    def __add__(self, other: "Value | float") -> "Value":
        return self.apply(Operator.ADD, other)

    def __sub__(self, other: "Value | float") -> "Value":
        return self.apply(Operator.SUBTRACT, other)

    def __rsub__(self, other: float) -> "Value":
        return self._lifted(other) - self

    def __mul__(self, other: "Value | float") -> "Value":
        return self.apply(Operator.MULTIPLY, other)

    def __truediv__(self, other: "Value | float") -> "Value":
        return self.apply(Operator.DIVIDE, other)

    def equals(self, other: "Value | float") -> "Value":
        return self.apply(Operator.EQUAL, other)

    def only_if(self, condition: "Value | None") -> "Value":
        """Null where the condition is false or null."""
        return self if condition is None else self.apply(Operator.ONLY_IF, condition)

    def otherwise(self, other: "Value | float") -> "Value":
        """`other` where this is null."""
        return self.apply(Operator.COALESCE, other)

    def fingerprint(self) -> Register:
        """This number as part of a key."""
        return self.builder.step(Code.NUMBER, self.register)[0]

    def at(self, register: Register) -> "Value":
        """Another register in the same unit."""
        return replace(self, register=register)

    def _lifted(self, other: "Value | float") -> "Value":
        return other if isinstance(other, Value) else Value(self.builder, self.builder.constant(other))


def _money(operator: Operator, left: float, right: float) -> float:
    match operator:
        case Operator.MULTIPLY:
            return left + right
        case Operator.DIVIDE:
            return left - right
        case Operator.SQRT:
            return left / 2
        case Operator.ONLY_IF:
            return left
        case (
            Operator.LESS
            | Operator.AT_MOST
            | Operator.EQUAL
            | Operator.AND
            | Operator.OR
            | Operator.ROUNDNESS
        ):
            return 0
    return left or right
