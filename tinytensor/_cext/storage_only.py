"""Keeps arithmetic away from the dtypes that only store: float8, uint16, uint32 and uint64.

The call path comes here when a primitive meets one. So a back end sees them only in `copy`,
`gather`, an assigning `scatter`, and as operands or results of a `map` that converts them.
"""

from __future__ import annotations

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


def refuse_arithmetic(operator: str, dtype: DType, always: bool = False) -> None:
    """Raise if `dtype` only stores, and either `always` or `operator` computes."""
    if dtype in STORAGE_ONLY and (always or operator not in _ALLOWED):
        raise NotImplementedError(
            f"{operator.lstrip('_')}: {dtype._name} is for storage and casts, not for arithmetic; "
            f"convert with .to({STORAGE_ONLY[dtype]}) first"
        )
