"""Vectors of eight int32 or float32 for compiled code: AVX2 on a PC, NEON on a Jetson.

A cell's rows are too short for the compiler's own vectoriser. Arithmetic works as in NumPy, and a scalar takes the type
of the vector beside it. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import extending, types
from numba.core import cgutils
from numba.core.datamodel import models

LANES = 8
_ELEMENTS = {
    types.float32: ir.FloatType(),
    types.int32: ir.IntType(32),
    types.uint8: ir.IntType(8),
    types.boolean: ir.IntType(1),
}
_INSTRUCTIONS = {  # for int32, then for float32
    operator.add: ("add", "fadd"),
    operator.sub: ("sub", "fsub"),
    operator.mul: ("mul", "fmul"),
    operator.truediv: (None, "fdiv"),
    operator.and_: ("and_", None),
    operator.rshift: ("lshr", None),
    operator.lt: ("icmp_signed", "fcmp_ordered"),
}
intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic


class _Vector(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"Vector({element})")

    @property
    def llvm(self) -> Any:
        return ir.VectorType(_ELEMENTS[self.element], LANES)


@extending.register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.llvm)  # type: ignore[no-untyped-call]


def _spread(context: Any, builder: Any, value: Any, kind: Any, vector: _Vector) -> Any:
    if isinstance(kind, _Vector):
        return value
    first = builder.insert_element(
        vector.llvm(None), context.cast(builder, value, kind, vector.element), cgutils.int32_t(0)
    )
    return builder.shuffle_vector(first, first, _Vector(types.int32).llvm(None))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [index]), _Vector(signature.args[0].dtype).llvm.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The elements of a C-ordered array from a flat index on. Bytes become int32."""
    if array.dtype != types.uint8:
        return _Vector(array.dtype)(array, index), lambda *call: call[1].load(_address(*call), align=4)
    wide = _Vector(types.int32)
    return wide(array, index), lambda *call: call[1].zext(call[1].load(_address(*call), align=1), wide.llvm)


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        value = _spread(context, builder, arguments[2], vector, _Vector(array.dtype))
        builder.store(value, _address(context, builder, signature, arguments), align=4)

    return types.void(array, index, vector), generate


@intrinsic
def spread(_: Any, scalar: Any) -> Any:
    vector = _Vector(types.float32 if isinstance(scalar, types.Float) else types.int32)
    return vector(scalar), lambda context, builder, _, values: _spread(context, builder, values[0], scalar, vector)


@intrinsic
def as_floats(_: Any, integers: Any) -> Any:
    floats = _Vector(types.float32)
    return floats(integers), lambda _, builder, __, values: builder.sitofp(values[0], floats.llvm)


@intrinsic
def where(_: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.select(values[0], _spread(context, builder, values[1], chosen, otherwise), values[2])

    return otherwise(condition, chosen, otherwise), generate


@intrinsic
def count_ones(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, values: builder.ctpop(values[0])


def _define(operation: Any, for_integers: str | None, for_floats: str | None) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        vector = left if isinstance(left, _Vector) else right
        compares = operation is operator.lt

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = [_spread(context, builder, *pair, vector) for pair in zip(values, signature.args, strict=True)]
            instruction = getattr(builder, str(for_floats if vector.element == types.float32 else for_integers))
            return instruction("<", *operands) if compares else instruction(*operands)

        return (_Vector(types.boolean) if compares else vector)(left, right), generate

    @extending.overload(operation, strict=False)
    def _(left: Any, right: Any) -> Any:
        if isinstance(left, _Vector) or isinstance(right, _Vector):
            return lambda left, right: apply(left, right)
        return None


for _operation, _names in _INSTRUCTIONS.items():
    _define(_operation, *_names)
