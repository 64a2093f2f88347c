"""The few machine instructions that Numba does not offer by name."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _numba_intrinsic

_I32, _I64, _I128 = (ir.IntType(bits) for bits in (32, 64, 128))


def _intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], _numba_intrinsic(function))


def _viewer(item: Any) -> Callable[..., Any]:
    """Makes `view(table, row)`: the array of `item`s whose address and length are in that row of the table."""
    array = types.Array(item, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        entry = builder.gep(table, [builder.mul(arguments[1], _I64(2))])
        address, length = builder.load(entry), builder.load(builder.gep(entry, [_I64(1)]))
        view, size = context.make_array(array)(context, builder), _I64(item.bitwidth // 8)
        data = builder.inttoptr(address, view.data.type)
        context.populate_array(view, data=data, shape=[length], strides=[size], itemsize=size, meminfo=None)
        return view._getvalue()

    return _intrinsic(lambda _typing, table, _row: (array(table, types.int64), emit))


floats, integers, words, octets = map(_viewer, (types.float64, types.int64, types.uint64, types.uint8))


@_intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the cache. An index out of range is harmless."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        for_writing, keep_close, as_data = _I32(1), _I32(3), _I32(1)
        builder.call(function, [address, for_writing, keep_close, as_data])

    return types.none(array, types.int64), emit


@_intrinsic
def word_at(_typing: Any, text: Any, index: Any) -> Any:
    """The eight bytes from `text[index]` on, as one number."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        data = context.make_array(text)(context, builder, arguments[0]).data
        return builder.load(builder.bitcast(builder.gep(data, [arguments[1]]), _I64.as_pointer()), align=1)

    return types.uint64(text, types.int64), emit


@_intrinsic
def wide_product(_typing: Any, left: Any, right: Any) -> Any:
    """The high and the low half of a 128-bit product."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.mul(*(builder.zext(factor, _I128) for factor in arguments))
        halves = [builder.trunc(half, _I64) for half in (builder.lshr(product, _I128(64)), product)]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(types.uint64, 2)(types.uint64, types.uint64), emit
