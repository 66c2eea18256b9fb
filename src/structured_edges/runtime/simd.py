"""Blocks of values that kernels keep in vector registers, written in portable LLVM vector types.

A *patch* is 256 float32 values, and supports ``+``, ``-`` and ``*``. A *tally* is 256 int16 values, and supports ``+``.
A *bitmask* is 256 bits, and supports ``&``, ``|`` and ``~``. It is stored as 16 uint16 words, in which bit x of word y
stands for pixel (y, x). A *strand* is 64 consecutive float32 values, and supports the same as a patch. Unlike that,
it fits into the registers of processors without AVX-512, so it suits sums that need not be 16×16.

The functions here can be called only from kernels. They treat every array as flat, so it must be contiguous, and
offsets and strides count its elements. The first parameter of each is numba's typing context, which callers leave out.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

SIDE = 16
AREA = SIDE * SIDE
STRAND_LENGTH = 64
LINE_BYTES = 64
"""The size of a cache line."""

_INT = ir.IntType(32)
_WORD = ir.IntType(16)
_ROW = ir.VectorType(ir.FloatType(), SIDE)
_ROW_OF_BITS = ir.VectorType(ir.IntType(1), SIDE)
_BITMASK = ir.VectorType(_WORD, SIDE)
_PATCH = ir.ArrayType(_ROW, SIDE)
_STRAND = ir.VectorType(ir.FloatType(), STRAND_LENGTH)
_TALLY = ir.VectorType(_WORD, AREA)


class VectorType(types.Type):
    """The numba type of a patch, a tally, a bitmask or a strand."""


PATCH = VectorType("patch")
TALLY = VectorType("tally")
BITMASK = VectorType("bitmask")
STRAND = VectorType("strand")


@register_model(VectorType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, {PATCH: _PATCH, TALLY: _TALLY, BITMASK: _BITMASK, STRAND: _STRAND}[kind])


def _rows(builder: Any, patch: Any) -> list[Any]:
    return [builder.extract_value(patch, y) for y in range(SIDE)]


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT, len(order)), order))


def repeat_value(builder: Any, value: Any, length: int = SIDE) -> Any:
    """Emit the code that makes a vector of one value. This is for writing intrinsics."""
    vector = builder.insert_element(ir.VectorType(value.type, length)(None), value, _INT(0))
    return _shuffle(builder, vector, vector, [0] * length)


def point_at_vector(context: Any, builder: Any, kind: Any, array: Any, offset: Any, length: int = SIDE) -> Any:
    """Emit a pointer to `length` elements of an array, honouring NUMBA_BOUNDSCHECK. This is for writing intrinsics."""
    array = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for end in (offset, builder.add(offset, offset.type(length - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    vector = ir.VectorType(context.get_data_type(kind.dtype), length)
    return builder.bitcast(builder.gep(array.data, [offset]), vector.as_pointer())


def _row_pointers(context: Any, builder: Any, kind: Any, array: Any, offset: Any, stride: Any) -> list[Any]:
    starts = (builder.add(offset, builder.mul(stride, stride.type(y))) for y in range(SIDE))
    return [point_at_vector(context, builder, kind, array, start) for start in starts]


@intrinsic
def load_patch(_: Any, array: Any, offset: Any, stride: Any) -> Any:
    """Read a patch from float32, uint8 or int8, with rows `stride` apart."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = [builder.load(pointer, align=1) for pointer in _row_pointers(context, builder, array, *arguments)]
        if array.dtype != types.float32:
            rows = [(builder.sitofp if array.dtype.signed else builder.uitofp)(row, _ROW) for row in rows]
        return cgutils.pack_array(builder, rows)

    return PATCH(array, types.intp, types.intp), build


@intrinsic
def store_patch(_: Any, array: Any, offset: Any, stride: Any, patch: Any) -> Any:
    """Write a patch to float32, with rows `stride` apart."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointers = _row_pointers(context, builder, array, *arguments[:3])
        for row, pointer in zip(_rows(builder, arguments[3]), pointers, strict=True):
            builder.store(row, pointer, align=1)

    return types.void(array, types.intp, types.intp, PATCH), build


@intrinsic
def load_strand(_: Any, array: Any, offset: Any) -> Any:
    """Read a strand from float32."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(
            point_at_vector(context, builder, array, arguments[0], arguments[1], STRAND_LENGTH), align=1
        )

    return STRAND(array, types.intp), build


@intrinsic
def store_strand(_: Any, array: Any, offset: Any, strand: Any) -> Any:
    """Write a strand to float32."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(
            arguments[2], point_at_vector(context, builder, array, arguments[0], arguments[1], STRAND_LENGTH), align=1
        )

    return types.void(array, types.intp, STRAND), build


@intrinsic
def fill_strand(_: Any, value: Any) -> Any:
    """Make a strand of one value."""
    return STRAND(types.float32), lambda _, builder, __, arguments: repeat_value(builder, arguments[0], STRAND_LENGTH)


@intrinsic
def mask_strand(_: Any, strand: Any, bitmasks: Any, index: Any, start: Any) -> Any:
    """Return a strand with 0 wherever a row of (n, 16) uint16 `bitmasks` is clear, counting bits from `start`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, array, row, first_bit = arguments
        offset = builder.add(builder.mul(row, row.type(SIDE)), builder.udiv(first_bit, row.type(SIDE)))
        words = builder.load(point_at_vector(context, builder, bitmasks, array, offset, STRAND_LENGTH // SIDE), align=1)
        return builder.select(
            builder.bitcast(words, ir.VectorType(ir.IntType(1), STRAND_LENGTH)), values, _STRAND(None)
        )

    return STRAND(STRAND, bitmasks, types.intp, types.intp), build


def _add_lanes(builder: Any, vector: Any) -> Any:
    """Emit the sum of a vector, half onto half."""
    while (length := vector.type.count) > 1:
        halves = (list(range(start, start + length // 2)) for start in (0, length // 2))
        vector = builder.fadd(*(_shuffle(builder, vector, vector, half) for half in halves))
    return builder.extract_element(vector, _INT(0))


@intrinsic
def sum_strand(_: Any, strand: Any) -> Any:
    """Add up a strand's values."""
    return types.float32(STRAND), lambda _, builder, __, arguments: _add_lanes(builder, arguments[0])


@intrinsic
def load_tally(_: Any, array: Any, offset: Any) -> Any:
    """Read a tally from 256 consecutive int8 or int16."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = builder.load(point_at_vector(context, builder, array, arguments[0], arguments[1], AREA), align=1)
        return builder.sext(values, _TALLY) if array.dtype == types.int8 else values

    return TALLY(array, types.intp), build


@intrinsic
def store_tally(_: Any, array: Any, offset: Any, tally: Any) -> Any:
    """Write a tally to 256 consecutive int16."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], point_at_vector(context, builder, array, arguments[0], arguments[1], AREA), align=1)

    return types.void(array, types.intp, TALLY), build


@intrinsic
def add_row(_: Any, array: Any, offset: Any, words: Any, start: Any) -> Any:
    """Add the 16 int16 at ``words[start]`` to the 16 float32 at ``array[offset]``."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target = point_at_vector(context, builder, array, *arguments[:2])
        row = builder.load(point_at_vector(context, builder, words, *arguments[2:]), align=1)
        builder.store(builder.fadd(builder.load(target, align=1), builder.sitofp(row, _ROW)), target, align=1)

    return types.void(array, types.intp, words, types.intp), build


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start to fetch the cache line at an offset. An offset outside the array is harmless."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        byte = ir.IntType(8).as_pointer()
        start = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        kind = ir.FunctionType(ir.VoidType(), [byte, _INT, _INT, _INT])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        # The three constants mean: for reading, into the second-level cache, as data.
        builder.call(fetch, [builder.bitcast(start, byte), _INT(0), _INT(2), _INT(1)])

    return types.void(array, types.intp), build


@intrinsic
def fill_patch(_: Any, value: Any) -> Any:
    """Make a patch of one value."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.pack_array(builder, [repeat_value(builder, arguments[0])] * SIDE)

    return PATCH(types.float32), build


@intrinsic
def add_where(_: Any, patch: Any, bitmask: Any, addend: Any) -> Any:
    """Return `patch`, plus `addend` on the pixels that the bitmask sets."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = []
        for y, (row, more) in enumerate(zip(_rows(builder, arguments[0]), _rows(builder, arguments[2]), strict=True)):
            bits = builder.bitcast(builder.extract_element(arguments[1], _INT(y)), _ROW_OF_BITS)
            rows.append(builder.select(bits, builder.fadd(row, more), row))
        return cgutils.pack_array(builder, rows)

    return PATCH(PATCH, BITMASK, PATCH), build


@intrinsic
def sum_where(_: Any, patch: Any, bitmask: Any) -> Any:
    """Sum a patch over the pixels that the bitmask sets."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = [_ROW(None)] * 4  # Four independent sums let the additions overlap.
        for y, row in enumerate(_rows(builder, arguments[0])):
            bits = builder.bitcast(builder.extract_element(arguments[1], _INT(y)), _ROW_OF_BITS)
            sums[y % 4] = builder.select(bits, builder.fadd(sums[y % 4], row), sums[y % 4])
        return _add_lanes(builder, builder.fadd(builder.fadd(*sums[:2]), builder.fadd(*sums[2:])))

    return types.float32(PATCH, BITMASK), build


@intrinsic
def mask_positive(_: Any, patch: Any) -> Any:
    """Make the bitmask of a patch's pixels above 0."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bitmask = _BITMASK(None)
        for y, row in enumerate(_rows(builder, arguments[0])):
            word = builder.bitcast(builder.fcmp_ordered(">", row, _ROW(None)), _WORD)
            bitmask = builder.insert_element(bitmask, word, _INT(y))
        return bitmask

    return BITMASK(PATCH), build


@intrinsic
def load_bitmask(_: Any, bitmasks: Any, index: Any) -> Any:
    """Read a row of an (n, 16) uint16 array."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        offset = builder.mul(arguments[1], arguments[1].type(SIDE))
        return builder.load(point_at_vector(context, builder, bitmasks, arguments[0], offset), align=1)

    return BITMASK(bitmasks, types.intp), build


@intrinsic
def store_bitmask(_: Any, bitmasks: Any, index: Any, bitmask: Any) -> Any:
    """Write a row of an (n, 16) uint16 array."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        offset = builder.mul(arguments[1], arguments[1].type(SIDE))
        builder.store(arguments[2], point_at_vector(context, builder, bitmasks, arguments[0], offset), align=1)

    return types.void(bitmasks, types.intp, BITMASK), build


@intrinsic
def empty_bitmask(_: Any) -> Any:
    """Make a bitmask with no pixel set."""
    return BITMASK(), lambda *_: _BITMASK(None)


@intrinsic
def dilate(_: Any, bitmask: Any) -> Any:
    """Add the 4-neighbours of the pixels that a bitmask sets."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (bitmask,) = arguments
        one = _BITMASK([1] * SIDE)
        grown = builder.or_(bitmask, builder.or_(builder.shl(bitmask, one), builder.lshr(bitmask, one)))
        # Move the rows up and down by one. Index SIDE takes a word of zeros from the second vector.
        for order in ([*range(1, SIDE + 1)], [SIDE, *range(SIDE - 1)]):
            grown = builder.or_(grown, _shuffle(builder, bitmask, _BITMASK(None), order))
        return grown

    return BITMASK(BITMASK), build


@intrinsic
def count_bits(_: Any, bitmask: Any) -> Any:
    """Count the pixels that a bitmask sets."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.trunc(builder.ctpop(builder.bitcast(arguments[0], ir.IntType(AREA))), ir.IntType(64))

    return types.int64(BITMASK), build


def _define_operator(symbol: Any, kind: VectorType, operands: int, build: Callable[..., Any]) -> None:
    """Teach numba a unary or binary operator for one of the vector types."""

    def one(first: Any) -> Any:
        return kind if first == kind else None

    def two(first: Any, second: Any) -> Any:
        return kind if first == second == kind else None

    type_callable(symbol)(lambda _: one if operands == 1 else two)
    lower_builtin(symbol, *[kind] * operands)(lambda _, builder, __, arguments: build(builder, *arguments))


def _by_rows(instruction: Callable[..., Any]) -> Callable[..., Any]:
    """Extend an instruction on two rows to two patches."""

    def build(builder: Any, first: Any, second: Any) -> Any:
        pairs = zip(_rows(builder, first), _rows(builder, second), strict=True)
        return cgutils.pack_array(builder, [instruction(builder, *pair) for pair in pairs])

    return build


_define_operator(operator.add, PATCH, 2, _by_rows(ir.IRBuilder.fadd))
_define_operator(operator.sub, PATCH, 2, _by_rows(ir.IRBuilder.fsub))
_define_operator(operator.mul, PATCH, 2, _by_rows(ir.IRBuilder.fmul))
_define_operator(operator.add, STRAND, 2, ir.IRBuilder.fadd)
_define_operator(operator.sub, STRAND, 2, ir.IRBuilder.fsub)
_define_operator(operator.mul, STRAND, 2, ir.IRBuilder.fmul)
_define_operator(operator.add, TALLY, 2, ir.IRBuilder.add)
_define_operator(operator.and_, BITMASK, 2, ir.IRBuilder.and_)
_define_operator(operator.or_, BITMASK, 2, ir.IRBuilder.or_)
_define_operator(operator.invert, BITMASK, 1, lambda builder, bitmask: builder.xor(bitmask, _BITMASK([-1] * SIDE)))
