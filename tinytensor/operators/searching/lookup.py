"""Finding values in sorted sequences and in sets."""

from __future__ import annotations

from tinytensor._cext.dtypes import bool_, int32, int64
from tinytensor._cext.pointwise import common_dtype
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Number, Operand
from tinytensor.operators._operands import is_inexact
from tinytensor.operators._shapes import one_spelling
from tinytensor.operators.declare import FUNCTION, StrictBool, composite, fused

_FEW = 16  # up to here, comparing with every test element costs less than searching them


@fused()
def _bisect(sequences: Tensor, values: Tensor, right: bool) -> Tensor:
    """For two matrices of one dtype: how many of a sequence come before each value in its row."""
    found, left = values.new_zeros(values.shape, dtype=int64), sequences.size(1)
    while left:  # the answer is from `found` to `found + left`
        half = max(left // 2, 1)
        probes = sequences.gather(1, found + (half - 1))
        found = found.add(probes <= values if right else probes < values, alpha=half)
        left -= half
    return found.masked_fill(values != values, sequences.size(1))


def _search(name: str, sequences: Tensor, values: Operand, right: bool, out_int32: bool) -> Tensor:
    shape = tuple(values.shape) if isinstance(values, Tensor) else ()
    rows_match = shape and sequences.ndim and sequences.shape[:-1] == shape[:-1]
    if sequences.ndim != 1 and not rows_match:
        raise RuntimeError(
            f"{name}: the sorted tensor must be a vector, or match the values in all but the last "
            f"dimension; got shapes {tuple(sequences.shape)} and {shape}"
        )
    dtype = common_dtype((sequences, values))
    if not shape and not is_inexact(dtype) and dtype is not bool_:
        dtype = int64  # so that a single value does not wrap
    if not isinstance(values, Tensor):
        values = sequences.new_empty((), dtype=dtype).copy_(values)
    if values.device != sequences.device:
        raise RuntimeError(f"{name}: got tensors on {sequences.device} and on {values.device}")
    if dtype is bool_ or dtype.is_complex:
        raise NotImplementedError(f"{name}: is not defined for {dtype._name} tensors")
    rows = sequences.shape[:-1].numel()
    found = _bisect(
        sequences.detach().to(dtype).reshape(rows, sequences.size(-1)),
        values.detach().to(dtype).reshape(rows, values.numel() // max(rows, 1)),
        right,
    )
    return found.view(shape).to(int32 if out_int32 else int64)


@composite(FUNCTION)
def searchsorted(
    sorted_sequence: Tensor,
    input: Operand | None = None,
    *,
    out_int32: StrictBool = False,
    right: StrictBool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
    self: Number | None = None,
) -> Tensor:
    """Where each value would go in the rising last dimension of `sorted_sequence`.

    That is before any equal entries, or after them if `right` or if `side` is "right". `sorter`
    has the indices that sort a sequence which is not yet in order. A number may be named `self`.
    """
    name = "searchsorted"
    if side not in (None, "left", "right") or (side == "left" and right):
        raise RuntimeError(f"{name}: side must be 'left' or 'right' and suit 'right', got {side!r}")
    if sorter is not None:
        if sorter.dtype is not int64 or sorter.shape != sorted_sequence.shape:
            raise RuntimeError(
                f"{name}: the sorter must be int64 of shape {tuple(sorted_sequence.shape)}, got "
                f"{sorter.dtype._name} of shape {tuple(sorter.shape)}"
            )
        sorted_sequence = sorted_sequence.detach().gather(-1, sorter)
    values = one_spelling(name, input=input, self=self)
    return _search(name, sorted_sequence, values, right or side == "right", out_int32)


@composite(FUNCTION)
def bucketize(
    input: Operand | None = None,
    boundaries: Tensor | None = None,
    *,
    out_int32: StrictBool = False,
    right: StrictBool = False,
    self: Number | None = None,
) -> Tensor:
    """How many of the rising `boundaries` are below each value, or with `right` not above it."""
    name = "bucketize"
    if boundaries is None:
        raise TypeError(f"{name}: needs the argument 'boundaries'")
    if boundaries.ndim != 1:
        raise RuntimeError(f"{name}: boundaries must be a vector, got {tuple(boundaries.shape)}")
    return _search(name, boundaries, one_spelling(name, input=input, self=self), right, out_int32)


@composite(FUNCTION)
def isin(
    elements: Operand | None = None,
    test_elements: Operand | None = None,
    *,
    assume_unique: StrictBool = False,
    invert: StrictBool = False,
    element: Number | None = None,
    test_element: Number | None = None,
) -> Tensor:
    """Whether each element equals some test element, or with `invert` none. One may be a number.

    `assume_unique` is a promise that this method has no use for.
    """
    items = one_spelling("isin", elements=elements, element=element)
    tests = one_spelling("isin", test_elements=test_elements, test_element=test_element)
    if not isinstance(items, Tensor) and not isinstance(tests, Tensor):
        raise TypeError("isin: at least one operand must be a tensor, got two numbers")
    for operand in (items, tests):
        if (dtype := common_dtype((operand,))) is bool_ or dtype.is_complex:
            raise RuntimeError(f"isin: is not defined for {dtype._name} values")
    if not isinstance(items, Tensor):
        found = (tests == items).any()
    elif not isinstance(tests, Tensor):
        found = (items == tests).contiguous()
    else:
        dtype = common_dtype((items, tests))
        found = _is_among(items.detach().to(dtype).flatten(), tests.detach().to(dtype).flatten())
        found = found.view(items.shape)
    return ~found if invert else found


def _is_among(items: Tensor, tests: Tensor) -> Tensor:
    if len(tests) <= _FEW:
        return (tests.unsqueeze(1) == items).any(0)
    tests = tests.sort().values
    places = _bisect(tests[None, :-1], items[None], False)[0]  # never past the last one
    return tests.gather(0, places) == items
