"""Keeps arithmetic away from the dtypes that only store: float8, uint16, uint32 and uint64.

The call path comes here when a primitive meets one. So a back end sees them only in `copy`,
`gather`, an assigning `scatter`, and as operands or results of a `map` that converts them.
"""

from __future__ import annotations

from typing import Any

from tinytensor._cext.dtypes import STORAGE_ONLY, DType

# Besides the views, these primitives move, convert or compare elements and do nothing else.
_ALLOWED = frozenset(
    """
    _to_copy _pin_memory _reshape_copy _view_dtype clone copy_ data detach item tolist resize_
    resize_as_ tensor new_tensor scalar_tensor from_numpy frombuffer from_file
    empty empty_like empty_permuted empty_strided new_empty new_empty_strided eye randint
    zeros zeros_like new_zeros zero_ ones ones_like new_ones full full_like new_full fill_
    cat stack unsafe_split_with_sizes constant_pad_nd _flip _block_diag diag_embed
    _index _index_put_ index_select index_copy_ index_fill_ gather scatter_ _embedding
    where masked_fill eq ne isnan _wrap _values_of
    """.split()  # noqa: SIM905
)

# The key of the next tables says whether the dtype is floating-point.
# A map computes these in the wider dtype, and converts back. Only the low bits of an int64 matter.
_MAPS = {False: {"mul", "bitwise_and", "bitwise_or", "bitwise_xor"}, True: {"mul", "abs"}}
# The results of these have another dtype anyway, so they can take a wider copy of their input.
_FACTS = {"any", "all", "isinf", "isfinite"}
_WIDENED = {False: {*_FACTS, "sum", "prod", "cumsum"}, True: _FACTS}


def refuse_arithmetic(operator: str, dtype: DType, always: bool = False) -> None:
    """Raise if `dtype` only stores, and either `always` or `operator` computes."""
    if dtype not in STORAGE_ONLY:
        return
    if always or not (operator in _ALLOWED or operator in _MAPS[dtype.is_floating_point]):
        raise NotImplementedError(
            f"{operator.lstrip('_')}: {dtype._name} is for storage and casts, not for arithmetic; "
            f"convert with .to({STORAGE_ONLY[dtype]}) first"
        )


def admitted(operator: str, args: tuple[Any, ...]) -> tuple[Any, ...]:
    """The arguments with which a primitive can run, if it can."""
    first = getattr(args[0], "dtype", None)
    if type(first) is DType and operator in _WIDENED[first.is_floating_point]:
        asked = [value for value in args if type(value) is DType]  # as in sum(dtype=float64)
        args = (args[0].to(asked[0] if asked else STORAGE_ONLY[first]), *args[1:])
    for value in args:
        if type(dtype := getattr(value, "dtype", value)) is DType:
            refuse_arithmetic(operator, dtype)
    return args
