"""The class of sparse tensors, and how operators reach their sparse versions.

A sparse tensor is a `Pattern` and a plain tensor of values. `values_of` takes the values out and
`pack` puts them in, both on the tape. Everything between is dense operators, which bring their own
gradients, so a sparse tensor's gradient covers its stored elements alone: it is *masked*.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

from tinytensor import _types
from tinytensor._cext.dispatch import InPlace, Operator, View
from tinytensor._cext.dtypes import can_cast
from tinytensor._cext.state import thread_state
from tinytensor._cext.tensor import alias, describe, edge_of
from tinytensor._hollow import Hollow
from tinytensor._lazy import first_use
from tinytensor._tensor import Tensor
from tinytensor._types import sparse_coo, sparse_csr
from tinytensor.autograd import tape
from tinytensor.operators.declare import primitive, view
from tinytensor.operators.sparse._pattern import Pattern

_Function = TypeVar("_Function", bound=Callable[..., Any])
Map = Callable[[Any], Any]

# By name, what a dense operator does when an argument is sparse. It gets the operator, and then
# all the arguments in normal form, by position.
VERSIONS: dict[str, Callable[..., Any]] = {}

# The composites whose parts all have sparse versions.
_COMPOSITES = frozenset(
    """
    H T __iter__ _linear adjoint as_tensor bfloat16 bool byte cdouble cfloat char conj conj_physical
    cpu detach_ double float half int is_complex is_conj is_floating_point is_neg is_nonzero
    is_same_size is_signed linear lobpcg long mH mT numel pca_lowrank positive resolve_conj
    result_type rsub short svd_lowrank to type_as
    """.split()  # noqa: SIM905
)


def version_of(names: str) -> Callable[[_Function], _Function]:
    def register(function: _Function) -> _Function:
        VERSIONS.update(dict.fromkeys(names.split(), function))
        return function

    return register


def named(operator: Operator, *arguments: Any) -> dict[str, Any]:
    """The arguments that a version got, under their names."""
    return dict(zip(operator.__wrapped__.__code__.co_varnames, arguments, strict=False))


def refuse(name: str, case: str = "sparse tensors") -> NoReturn:
    raise NotImplementedError(f"{name}: does not take {case}; use to_dense() if there is room")


@dataclass
class Contents:
    """What the aliases of a sparse tensor share, so that each sees a write through another."""

    pattern: Pattern
    values: Tensor


class SparseTensor(Hollow):
    """A tensor that stores some of its elements; the rest are zero."""

    _kind = "sparse"
    _contents: Contents
    _is_packed = False  # whether its history leads only to `pack`, which masks any gradient

    @property
    def _pattern(self) -> Pattern:
        return self._contents.pattern

    @property
    def layout(self) -> _types.layout:  # type: ignore[override]
        return self._contents.pattern.layout

    @property
    def is_sparse(self) -> bool:  # type: ignore[override]
        return self.layout is sparse_coo

    @property
    def is_sparse_csr(self) -> bool:  # type: ignore[override]
        return self.layout is sparse_csr

    def sparse_dim(self) -> int:
        return self._pattern.indexed_dims if self.is_sparse else 2

    def dense_dim(self) -> int:  # type: ignore[override]
        return len(self._pattern.dense_shape)

    def _filled_in(self, is_masked: bool) -> Tensor:
        return first_use(f"{__package__}.conversion")._to_dense(self, is_masked)

    def _parts(self) -> tuple[Tensor, ...]:
        return (*self._pattern.indices, self._contents.values)

    def _take_attributes(self, other: Any) -> None:
        self._contents = other._contents

    def _handle(self, operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if kwargs and (out := kwargs.pop("out", None)) is not None:
            return _store_out(operator.name, out, operator(*args, **kwargs))
        version = VERSIONS.get(operator.name)
        if version is not None:
            result = version(operator, *operator.bind(*args, **kwargs).values())
        elif operator.__module__.startswith(__package__):
            return operator.run_plainly(*args, **kwargs)
        elif operator.name in _COMPOSITES or operator.name.startswith("_foreach_"):
            return operator.decompose(*args, **kwargs)
        elif isinstance(operator, InPlace) and _is_supported(operator.inner.name):
            return run_in_place(operator, operator.bind(*args, **kwargs))
        else:
            refuse(operator.name)
        if type(result) is SparseTensor and result.grad_fn and result is not self:
            result.grad_fn.operator = operator.name  # for messages and printing
        return result

    # What a dense tensor answers from its storage.

    def is_contiguous(self, *, memory_format: Any = None) -> bool:
        return False

    def storage_offset(self) -> int:
        return 0

    stride = Tensor.stride  # all zeros

    @property
    def nbytes(self) -> int:
        return self._refuse("nbytes") if self.is_sparse else super().nbytes

    def numpy(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("numpy: NumPy has no sparse arrays; call to_dense() first")

    __array__ = numpy

    def is_pinned(self, device: Any = None) -> bool:
        return all(part.is_pinned() for part in self._parts())

    def pin_memory(self, device: Any = None) -> Tensor:
        pattern = self._pattern.with_indices(lambda index: index.pin_memory(device))
        return pack(values_of(self).pin_memory(device), pattern)

    def is_shared(self) -> bool:
        return all(part.is_shared() for part in self._parts())

    def share_memory_(self) -> Tensor:
        for part in self._parts():
            part.share_memory_()
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Tensor:
        if not self.is_leaf:
            raise RuntimeError("deepcopy: the tensor has a history on the tape; detach() it first")
        twin = memo[id(self)] = as_sparse("deepcopy", self.detach().clone())
        twin.__setstate__(copy.deepcopy(self.__getstate__(), memo))
        twin.grad = copy.deepcopy(self.grad, memo)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """`requires_grad`, and what Python code has stored on the tensor."""
        state = {name: item for name, item in vars(self).items() if name not in _OWN}
        return state | {"requires_grad": True} if self.requires_grad else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: item for name, item in state.items() if name not in _OWN})
        if state.get("requires_grad"):
            self.requires_grad = True

    # The rest needs the layers above this one.

    def __reduce__(self) -> Any:
        return first_use("tinytensor.sparse._saving").reduce(self)

    def __repr__(self, *, tensor_contents: str | None = None) -> str:
        return first_use("tinytensor.sparse._printing").describe(self)

    def type(self, dtype: Any = None, non_blocking: bool = False) -> Any:
        return first_use("tinytensor.sparse._legacy").convert(self, dtype, non_blocking)

    def new(self, *args: Any, device: Any = None) -> Tensor:
        legacy = first_use("tinytensor.sparse._legacy")
        return legacy.construct(args, self.dtype, device or self.device)


_OWN = ("_contents", "_is_packed", "requires_grad")


def _is_supported(name: str) -> bool:
    return name in VERSIONS or name in _COMPOSITES


def is_recorded(tensor: Tensor) -> bool:
    return tensor.requires_grad and thread_state().grad_enabled


def needs_whole_gradient(tensor: Any) -> bool:
    """Whether a gradient for the elements that `tensor` does not store would reach anything."""
    return is_recorded(tensor) and (tensor.is_leaf or not getattr(tensor, "_is_packed", False))


@primitive()
def _pack(values: Tensor, pattern: Pattern) -> SparseTensor:
    result = SparseTensor._blank(pattern.shape, values.dtype, values._backend)
    result._contents, result._is_packed = Contents(pattern, alias(values)), True
    return result


@view()
def _unpack(input: Any, pattern: Pattern) -> Tensor:
    return alias(input._contents.values)


pack = _pack  # `_entries.py` has the gradients of both


def values_of(input: SparseTensor) -> Tensor:
    """The values. If they repeat an element, the caller must use only their sum."""
    return _unpack(input, input._pattern) if input.requires_grad else input._contents.values


@primitive()
def _linear_map(inputs: Sequence[Tensor], forward: Any, adjoints: Any) -> Tensor:
    return forward(*inputs)


@_linear_map.joint_gradient("inputs")
def _(grad: Tensor, adjoints: Sequence[Map], *, needs: Sequence[bool]) -> list[Tensor | None]:
    return [adjoint(grad) if need else None for adjoint, need in zip(adjoints, needs, strict=True)]


def linear_map(inputs: Sequence[Tensor], forward: Callable[..., Any], *adjoints: Map) -> Any:
    """`forward(*inputs)`, a new tensor, with gradients that are not masked.

    Each input's gradient is its adjoint of the result's, in whichever layout that comes.
    """
    if not any(map(is_recorded, inputs)):
        return forward(*inputs)
    result = _linear_map(inputs, forward, adjoints)
    if isinstance(result, SparseTensor):
        result._is_packed = not any(map(needs_whole_gradient, inputs))
    return result


def _writes_through(name: str, contents: Contents) -> bool:
    """Whether the values are overwritten. If not, the tensor that they came from is left alone."""
    if contents.pattern.layout is sparse_coo and name in ("add_", "copy_", "mul_", "sub_"):
        return False  # as in PyTorch
    return 0 not in contents.values.stride()  # expanded values have no room for different results


def replace_contents(name: str, target: SparseTensor, source: SparseTensor) -> Tensor:
    """Make `target` hold what `source` holds, with its history."""
    if target.is_inference() and not thread_state().inference:
        raise RuntimeError(f"{name}: a tensor made under inference_mode can change only under it")
    edge = edge_of(source) if is_recorded(source) else None
    if edge is not None or is_recorded(target):
        tape.check_write(name, target)
    old, new = target._contents, source._contents
    if (target.shape, target.layout) != (source.shape, source.layout):
        target._become(source)
    elif edge is None and _writes_through(name, old) and old.pattern.matches(new.pattern):
        old.values.copy_(new.values)  # so that a tensor from `values()` sees the write
    else:
        old.pattern, old.values = new.pattern, new.values
    target._count_write()
    if edge is not None:
        target._is_packed = source._is_packed
        tape.replace_history(target, edge)
    return target


def run_in_place(operator: InPlace, arguments: dict[str, Any]) -> Tensor:
    name, target = operator.name, arguments["input"]
    if not isinstance(target, Tensor):
        raise TypeError(f"{name}: can only write to a tensor")
    # Backward may need what a dense target holds now.
    before = target if isinstance(target, SparseTensor) else target.clone()
    result = operator.inner(**arguments | {"input": before})
    if result is target:
        return target
    if result.shape != target.shape and not isinstance(operator.inner, View):
        raise RuntimeError(f"{name}: {describe(result)} cannot be written to {describe(target)}")
    return _store(name, target, result if isinstance(target, SparseTensor) else result.to_dense())


def _store_out(name: str, out: Any, result: Tensor) -> Tensor:
    if not (isinstance(out, Tensor) and isinstance(result, Tensor)):
        raise TypeError(f"{name}: 'out' must be a tensor, and the result too")
    if is_recorded(result) or is_recorded(out):
        raise RuntimeError(f"{name}: 'out' is not recorded for backward, but needs a gradient")
    if out.layout is not result.layout:
        raise RuntimeError(f"{name}: the result is {result.layout}, and 'out' is {out.layout}")
    return _store(name, out, result)


def _store(name: str, target: Tensor, result: Tensor) -> Tensor:
    if result.device != target.device or not can_cast(result.dtype, target.dtype):
        raise RuntimeError(f"{name}: {describe(result)} cannot be written to {describe(target)}")
    if not isinstance(target, SparseTensor):
        if target.shape != result.shape:
            target.resize_(result.shape)
        return target.copy_(result)
    if not isinstance(result, SparseTensor):
        raise RuntimeError(f"{name}: the result is dense, and cannot be stored in a sparse tensor")
    return replace_contents(name, target, as_sparse(name, result.to(target.dtype)))


def as_sparse(name: str, input: Tensor, layouts: Sequence[_types.layout] = ()) -> SparseTensor:
    """`input`, which must be sparse, and in one of `layouts` if any are given."""
    if not isinstance(input, SparseTensor) or (layouts and input.layout not in layouts):
        wanted = " or ".join(map(str, layouts)) or "sparse"
        raise RuntimeError(f"{name}: expected a {wanted} tensor, got a {input.layout} one")
    return input
