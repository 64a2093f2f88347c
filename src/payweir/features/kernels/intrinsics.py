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
    """Makes `view(addresses, i)`: a pointer to `item`s, indexed like an array but with less work."""
    pointer = types.CPointer(item)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        addresses = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.load(builder.gep(addresses, [arguments[1]]))
        return builder.inttoptr(address, context.get_value_type(pointer))

    return _intrinsic(lambda _typing, addresses, _i: (pointer(addresses, types.int64), emit))


floats, integers, words, octets = map(_viewer, (types.float64, types.int64, types.uint64, types.uint8))


@_intrinsic
def prefetch(_typing: Any, pointer: Any, index: Any) -> Any:
    """Start loading `pointer[index]` into the cache. An index out of range is harmless."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        address = builder.bitcast(builder.gep(arguments[0], [arguments[1]]), cgutils.voidptr_t)
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        for_writing, keep_close, as_data = _I32(1), _I32(3), _I32(1)
        builder.call(function, [address, for_writing, keep_close, as_data])

    return types.none(pointer, types.int64), emit


@_intrinsic
def word_at(_typing: Any, text: Any, index: Any) -> Any:
    """The eight bytes from `text[index]` on, as one number."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        address = builder.gep(arguments[0], [arguments[1]])
        return builder.load(builder.bitcast(address, _I64.as_pointer()), align=1)

    return types.uint64(text, types.int64), emit


@_intrinsic
def wide_product(_typing: Any, left: Any, right: Any) -> Any:
    """The high and the low half of a 128-bit product."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.mul(*(builder.zext(factor, _I128) for factor in arguments))
        halves = [builder.trunc(half, _I64) for half in (builder.lshr(product, _I128(64)), product)]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(types.uint64, 2)(types.uint64, types.uint64), emit
