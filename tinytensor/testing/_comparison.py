"""Assertions that two results agree to within rounding."""

from __future__ import annotations

import cmath
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import tinytensor
from tinytensor._cext.dtypes import STORAGE_ONLY, DType
from tinytensor._tensor import Tensor
from tinytensor._types import SPARSE_LAYOUTS

# (rtol, atol). Other dtypes must match exactly.
_TOLERANCES = {
    tinytensor.float16: (1e-3, 1e-5),
    tinytensor.bfloat16: (1.6e-2, 1e-5),
    tinytensor.float32: (1.3e-6, 1e-5),
    tinytensor.complex64: (1.3e-6, 1e-5),
    tinytensor.float64: (1e-7, 1e-7),
    tinytensor.complex128: (1e-7, 1e-7),
}


def _pairs(actual: Any, expected: Any, path: str = "") -> Iterator[tuple[Any, Any, str]]:
    """The items at each place in two nests of sequences and mappings."""
    both, places = (actual, expected), None
    if all(isinstance(x, Sequence) and not isinstance(x, str) for x in both):
        places = [range(len(x)) for x in both]
    elif all(isinstance(x, Mapping) for x in both):
        places = [x.keys() for x in both]
    if places is None:
        yield actual, expected, path
    elif places[0] != places[1]:
        one, other = (len(p) if isinstance(p, range) else list(p) for p in places)
        raise AssertionError(f"The lengths or keys do not match: {one} != {other}.{_at(path)}")
    else:
        for key in places[0]:
            yield from _pairs(actual[key], expected[key], f"{path}[{key!r}]")


def _at(path: str) -> str:
    return f"\n\nThe failure occurred for item {path}" if path else ""


def _kind(value: Any) -> str:
    if isinstance(value, (bool, np.bool_)):
        return "Booleans"
    if isinstance(value, (int, float, complex, np.number)):
        return "Scalars"
    if isinstance(value, (Tensor, np.ndarray)):
        return "arrays" if isinstance(value, np.ndarray) else "tensors"
    return "None" if value is None else "other"


def _up_to(tolerance: float, exact: bool) -> str:
    return "" if exact else f" (up to {tolerance} allowed)"


@dataclass
class _Comparison:
    """Each method says how its two arguments differ, or returns None."""

    rtol: float | None
    atol: float | None
    equal_nan: bool
    checked: Sequence[str]

    def _tolerances(self, *dtypes: DType) -> tuple[float, float]:
        if self.rtol is not None and self.atol is not None:
            return self.rtol, self.atol
        rtols, atols = zip(*(_TOLERANCES.get(dtype, (0, 0)) for dtype in dtypes), strict=True)
        return max(rtols), max(atols)

    def scalars(self, actual: Any, expected: Any) -> str | None:
        actual, expected = (
            x.item() if isinstance(x, np.generic) else x for x in (actual, expected)
        )
        if "dtype" in self.checked and type(actual) is not type(expected):
            return f"The types do not match: {type(actual)} != {type(expected)}."
        whole = isinstance(actual, int) and isinstance(expected, int)
        rtol, atol = self._tolerances(tinytensor.int64 if whole else tinytensor.float64)
        if actual == expected or (self.equal_nan and actual != actual and expected != expected):
            return None
        gap, exact = abs(actual - expected), rtol == atol == 0
        if cmath.isfinite(gap) and gap <= atol + rtol * abs(expected):
            return None
        share = gap / abs(expected) if expected else cmath.inf
        return (
            f"Scalars are not {'equal' if exact else 'close'}!\n\n"
            f"Expected {expected} but got {actual}.\n"
            f"Absolute difference: {gap}{_up_to(atol, exact)}\n"
            f"Relative difference: {share}{_up_to(rtol, exact)}"
        )

    def tensors(self, actual: Tensor, expected: Tensor) -> str | None:
        for name in ("shape", *self.checked):
            one, other = (
                x.stride() if name == "stride()" else getattr(x, name) for x in (actual, expected)
            )
            if one != other:
                return f"The values for attribute {name!r} do not match: {one} != {other}."
        if actual.is_meta or expected.is_meta:
            return None
        if actual.layout in SPARSE_LAYOUTS or expected.layout in SPARSE_LAYOUTS:
            return self.sparse_tensors(actual, expected)
        if actual.is_nested or expected.is_nested:
            return self.nested_tensors(actual, expected)
        if actual.is_quantized != expected.is_quantized:
            return "One tensor is quantized, and the other is not."
        if actual.is_quantized and actual.qscheme() is not expected.qscheme():
            return f"The schemes differ: {actual.qscheme()} and {expected.qscheme()}."
        if actual.is_quantized:
            actual, expected = actual.dequantize(), expected.dequantize()
        rtol, atol = self._tolerances(actual.dtype, expected.dtype)
        kinds = [STORAGE_ONLY.get(x.dtype, x.dtype) for x in (actual, expected)]
        dtype = tinytensor.promote_types(*kinds)
        device = actual.device if actual.device == expected.device else "cpu"
        actual, expected = (x.detach().to(device, dtype) for x in (actual, expected))
        exact, inexact = rtol == atol == 0, dtype in _TOLERANCES
        close = (
            actual == expected
            if exact and not inexact
            else actual.isclose(expected, rtol, atol, self.equal_nan)
        )
        if close.all():
            return None
        if actual.dim() == 0:
            strictest = _Comparison(rtol, atol, self.equal_nan, ())
            if found := strictest.scalars(actual.item(), expected.item()):
                return found
        wrong = int((~close).sum())
        lines = [f"Tensor-likes are not {'equal' if exact else 'close'}!", ""]
        lines += [f"Mismatched elements: {wrong} / {close.numel()} ({wrong / close.numel():.1%})"]
        gaps = (actual - expected if inexact else actual.long() - expected.long()).abs()
        for name, sizes, allowed in (
            ("absolute", gaps, atol),
            ("relative", gaps / (expected * 1).abs(), rtol),
        ):
            worst, place = sizes.masked_fill(close, 0).flatten().max(0)
            index = tuple(map(int, np.unravel_index(int(place), actual.shape)))
            limit = _up_to(allowed, exact)
            lines += [f"Greatest {name} difference: {worst.item()} at index {index}{limit}"]
        return "\n".join(lines)

    def nested_tensors(self, actual: Tensor, expected: Tensor) -> str | None:
        for place, pair in enumerate(zip(actual.unbind(), expected.unbind(), strict=True)):
            if problem := self.tensors(*pair):
                return f"The nested tensors differ in component {place}. {problem}"
        return None

    def sparse_tensors(self, actual: Tensor, expected: Tensor) -> str | None:
        """In one layout, they must store the same elements."""
        dense = _Comparison(self.rtol, self.atol, self.equal_nan, ())
        if actual.layout is not expected.layout:
            return dense.tensors(actual.to_dense(), expected.to_dense())
        one, other = (x.detach().to_sparse().coalesce() for x in (actual, expected))
        for part in (Tensor.indices, Tensor.values):
            exact = _Comparison(0, 0, False, ()) if part is Tensor.indices else dense
            if problem := exact.tensors(part(one), part(other)):
                return f"The sparse tensors differ in their {part.__name__}. {problem}"
        return None

    def items(self, actual: Any, expected: Any, allow_subclasses: bool) -> str | None:
        kind, other = _kind(actual), _kind(expected)
        alike = (
            allow_subclasses or kind not in ("tensors", "arrays") or type(actual) is type(expected)
        )
        if "None" in (kind, other):
            return None if kind == other else f"Only one is None: {actual} != {expected}."
        if kind != other or kind == "other" or not alike:
            raise TypeError(f"assert_close: cannot compare {type(actual)} with {type(expected)}")
        if kind == "Booleans":
            return None if actual == expected else f"Booleans differ: {actual} != {expected}."
        if kind == "Scalars":
            return self.scalars(actual, expected)
        return self.tensors(
            *(
                tinytensor.as_tensor(x, device="cpu") if kind == "arrays" else x
                for x in (actual, expected)
            )
        )


def assert_close(
    actual: Any,
    expected: Any,
    *,
    allow_subclasses: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """Raise AssertionError unless `abs(actual - expected) <= atol + rtol * abs(expected)`.

    Takes tensors, NumPy arrays, numbers, and sequences or mappings of those. The default tolerances
    follow the dtype. `msg` replaces the error's text, or is a function that rewrites it.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    if (rtol is None) != (atol is None):
        raise ValueError("assert_close: give both rtol and atol, or neither")
    wanted = {
        "layout": check_layout,
        "stride()": check_stride,
        "device": check_device,
        "dtype": check_dtype,
    }
    comparison = _Comparison(rtol, atol, equal_nan, [name for name in wanted if wanted[name]])
    for one, other, path in _pairs(actual, expected):
        if (problem := comparison.items(one, other, allow_subclasses)) is not None:
            problem += _at(path)
            raise AssertionError(msg(problem) if callable(msg) else msg or problem)


def assert_allclose(
    actual: Any,
    expected: Any,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = True,
    msg: str = "",
) -> None:
    """The older and looser form of `assert_close`."""
    warnings.warn("assert_allclose: is deprecated; use assert_close", FutureWarning, stacklevel=2)
    actual = tinytensor.as_tensor(actual)
    expected = expected if isinstance(expected, Tensor) else actual.new_tensor(expected)
    if rtol is None and atol is None:
        usual = {
            tinytensor.float16: (1e-3, 1e-3),
            tinytensor.float32: (1e-4, 1e-5),
            tinytensor.float64: (1e-5, 1e-8),
        }
        rtol, atol = max(usual.get(x.dtype, (0.0, 0.0)) for x in (actual, expected))
    assert_close(
        actual, expected, rtol=rtol, atol=atol, equal_nan=equal_nan, check_dtype=False, msg=msg
    )
