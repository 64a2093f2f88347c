"""Eight floats that compiled code treats as one number, in the widest registers that the processor has.

Numba vectorises only long loops. With `+ - * /`, a plain float on either side stands for eight of itself.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

LANES = 8
_VECTOR, _I32 = ir.VectorType(ir.DoubleType(), LANES), ir.IntType(32)


class _Lanes(types.Type):  # type: ignore[misc]
    pass


_LANES = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def lane_table(rows: int) -> NDArray[np.float64]:
    """Room for `rows` sets of lanes, each within one cache line."""
    room = np.empty((rows + 1) * LANES)
    return room[-room.ctypes.data // room.itemsize % LANES :][: rows * LANES].reshape(rows, LANES)


def _intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(function))


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(None), value, _I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_I32, LANES)(None))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    table = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(builder.bitcast(table.data, _VECTOR.as_pointer()), [arguments[1]])


@_intrinsic
def load(_typing: Any, table: Any, _row: Any) -> Any:
    """`table[row]`, of a contiguous table with a column for each lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _LANES(table, types.int64), emit


@_intrinsic
def store(_typing: Any, table: Any, _row: Any, value: Any) -> Any:
    """`table[row] = value`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(_spread(builder, arguments[2]), address, align=8)

    return types.none(table, types.int64, value), emit


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    @_intrinsic
    def apply(_typing: Any, left: Any, right: Any) -> Any:
        def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*(_spread(builder, side) for side in arguments))

        return _LANES(left, right), emit

    def choose(left: Any, right: Any) -> Any:
        if {left, right} - {types.float64} == {_LANES}:
            return lambda left, right: apply(left, right)
        return None

    overload(symbol, strict=False, jit_options={"forceinline": True})(choose)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
