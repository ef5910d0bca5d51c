"""Four doubles worked on at once, as ``compiled/lanes.h`` has them, and raw pointers to load them from.

LLVM does not vectorise loops as short as a tree search's, so these spell out the vector instructions.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from fastcrime_ext.jit.options import CHECKED

_VECTOR = ir.VectorType(ir.DoubleType(), 4)
_INDEX = ir.IntType(32)
_ZEROS, _ONES = ir.Constant(_VECTOR, [0.0] * 4), ir.Constant(_VECTOR, [1.0] * 4)


class Lanes(types.Type):
    """The Numba type of four doubles in a register."""


LANES = Lanes("Lanes")
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _lanewise(emit: Callable[..., Any], result: Any = LANES) -> Any:
    def typed(_: Any, a: Any, b: Any) -> Any:
        return result(LANES, LANES), lambda _, builder, __, args: emit(builder, *args)

    return intrinsic(typed)


def _shuffle(builder: Any, a: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(a, _ZEROS, ir.Constant(ir.VectorType(_INDEX, 4), picks))


def _call(builder: Any, name: str, *args: Any) -> Any:
    signature = ir.FunctionType(_VECTOR, [_VECTOR] * len(args))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v4f64")
    return builder.call(function, args, fastmath=("nnan", "nsz"))


def _bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(4)), ir.IntType(64))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = args[0]
    if isinstance(signature.args[0], types.Integer):  # An address, and a number of bytes.
        return builder.inttoptr(builder.add(*args), _VECTOR.as_pointer())
    if isinstance(signature.args[0], types.Array):
        data = context.make_array(signature.args[0])(context, builder, data).data
    return builder.bitcast(builder.gep(data, [args[1]]), _VECTOR.as_pointer())


lanes_add = _lanewise(lambda builder, a, b: builder.fadd(a, b))
lanes_sub = _lanewise(lambda builder, a, b: builder.fsub(a, b))
lanes_mul = _lanewise(lambda builder, a, b: builder.fmul(a, b))
lanes_min = _lanewise(lambda builder, a, b: _call(builder, "minnum", a, b))
lanes_max = _lanewise(lambda builder, a, b: _call(builder, "maxnum", a, b))
lanes_below = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), _ONES, _ZEROS))
lanes_at_most = _lanewise(lambda builder, a, b: _bits(builder, builder.fcmp_ordered("<=", a, b)), types.int64)


@intrinsic
def lanes_abs(_: Any, a: Any) -> Any:
    return LANES(LANES), lambda _, builder, __, args: _call(builder, "fabs", *args)


@intrinsic
def lanes_shift(_: Any, a: Any) -> Any:
    return LANES(LANES), lambda _, builder, __, args: _shuffle(builder, args[0], [4, 0, 1, 2])


@intrinsic
def lanes_least(_: Any, a: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        pairs = _call(builder, "minnum", args[0], _shuffle(builder, args[0], [1, 0, 3, 2]))
        return _call(builder, "minnum", pairs, _shuffle(builder, pairs, [2, 3, 0, 1]))

    return LANES(LANES), emit


@intrinsic
def lanes_first(_: Any, a: Any) -> Any:
    return types.float64(LANES), lambda _, builder, __, args: builder.extract_element(args[0], _INDEX(0))


@intrinsic
def lanes_all(_: Any, x: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return _shuffle(builder, builder.insert_element(_ZEROS, args[0], _INDEX(0)), [0] * 4)

    return LANES(types.float64), emit


@intrinsic
def lanes_load(_: Any, source: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=8)

    return LANES(source, types.intp), emit


@intrinsic
def lanes_store(_: Any, target: Any, at: Any, a: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args), align=8)

    return types.void(target, types.intp, LANES), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(args[0], ir.IntType(1)(1))


def _chosen(comparison: str) -> Any:
    def typed(_: Any, a: Any, b: Any) -> Any:
        kind = types.float64 if types.float64 in (a, b) else types.int64

        def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
            compare = builder.fcmp_ordered if kind == types.float64 else builder.icmp_signed
            return builder.select(compare(comparison, *args), *args)

        return kind(kind, kind), emit

    return intrinsic(typed)


# `min` and `max` of two numbers. Numba compiles those anew for each pair of types, which adds up to half a second.
lesser, greater = _chosen("<"), _chosen(">")


@intrinsic
def prefetch(_: Any, source: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        hint = ir.FunctionType(ir.VoidType(), [address.type, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(builder.module, hint, "llvm.prefetch.p0")
        builder.call(function, [address, _INDEX(0), _INDEX(3), _INDEX(1)])  # Read, keep, data.

    return types.void(source, types.intp), emit


@intrinsic
def pointer(_: Any, array: Any) -> Any:
    """Index the C-contiguous `array` flat, with no test for negative indices and no reference counting.

    The caller keeps the array alive. With bounds checks on, this is a checked flat view instead.
    """
    if CHECKED:
        return array.copy(ndim=1)(array), lambda context, builder, signature, args: context.compile_internal(
            builder, lambda a: a.reshape(a.size), signature, args
        )
    return types.CPointer(array.dtype)(
        array
    ), lambda context, builder, _, args: context.make_array(array)(context, builder, args[0]).data


@intrinsic
def part(_: Any, source: Any, start: Any, size: Any) -> Any:
    """Point to `size` items of a `pointer`, from `start` on."""
    signature = source(source, types.intp, types.intp)
    if CHECKED:
        return signature, lambda context, builder, signature, args: context.compile_internal(
            builder, lambda a, start, size: a[start : start + size], signature, args
        )
    return signature, lambda _, builder, __, args: builder.gep(args[0], [args[1]])


@intrinsic
def as_integers(_: Any, source: Any) -> Any:
    """Point to the bits of a `pointer`'s doubles."""
    if CHECKED:
        return types.int64[::1](source), lambda context, builder, signature, args: context.compile_internal(
            builder, lambda a: a.view(np.int64), signature, args
        )
    integers = ir.IntType(64).as_pointer()
    return types.CPointer(types.int64)(source), lambda _, builder, __, args: builder.bitcast(
        args[0], integers
    )


def on_stack(dtype: type, size: int) -> Any:
    """Make a function that makes room for `size` items on the stack, where LLVM sees that nothing else writes."""
    item = from_dtype(np.dtype(dtype))

    def typed(_: Any) -> Any:
        if CHECKED:
            return item[::1](), lambda context, builder, signature, args: context.compile_internal(
                builder, lambda: np.empty(size, dtype), signature, args
            )
        return types.CPointer(item)(), lambda context, builder, _, __: cgutils.alloca_once(
            builder, context.get_value_type(item), size
        )

    return intrinsic(typed)


local_doubles, local_integers = on_stack(np.float64, 64), on_stack(np.int64, 64)
