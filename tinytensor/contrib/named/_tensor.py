"""`NamedTensor`, and the passage of operators through it."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy

from tinytensor._cext.dispatch import Infix, Operator
from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor.contrib.named._names import (
    Names,
    around_ellipsis,
    checked,
    filled_in,
    position,
    unified,
)
from tinytensor.contrib.named._rules import rule_for
from tinytensor.operators.declare import METHODS

# What a tensor knows or does that has nothing to do with names.
_PASSED_ON = """
    device dim dtype element_size grad_fn is_complex is_contiguous is_cuda is_floating_point is_leaf
    item ndim ndimension nelement numel numpy requires_grad retain_grad shape tolist data_ptr
""".split()  # noqa: SIM905
_DIMS = ("dim", "axis", "source", "destination")  # how the parameters that take names begin
_UNARY = {"neg": "neg", "pos": "positive", "abs": "abs", "invert": "bitwise_not"}


class NamedTensor:
    """A plain `tensor` with `names` for its dimensions, of which any may be None.

    Operators take a name wherever they take a dimension, check the names of their operands, and
    name their results. One that has no rule for names raises; give it `.tensor`.
    """

    __slots__ = ("_names", "_tensor")
    __array_ufunc__ = None  # so that a NumPy scalar leaves `scalar * named` to us

    def __init__(self, tensor: Tensor, names: Sequence[str | None] | None) -> None:
        if not isinstance(tensor, Tensor):
            raise TypeError(f"NamedTensor: needs a plain tensor, got {type(tensor).__name__}")
        names = (None,) * tensor.ndim if names is None else names
        names = (names,) if isinstance(names, str) and tensor.ndim == 1 else names
        self._tensor, self._names = tensor, checked("NamedTensor", names, tensor.ndim)

    @property
    def tensor(self) -> Tensor:
        """The plain tensor, which has the memory and the history."""
        return self._tensor

    @property
    def names(self) -> Names:
        """The name of each dimension."""
        return self._names

    @property
    def grad(self) -> NamedTensor | None:
        """The tensor's gradient, with the same names."""
        return None if self.tensor.grad is None else NamedTensor(self.tensor.grad, self.names)

    @property
    def data(self) -> NamedTensor:
        """The tensor's `data`, with the same names."""
        return NamedTensor(self.tensor.data, self.names)

    @property
    def T(self) -> NamedTensor:
        """With the dimensions in reverse order."""
        return self.permute(tuple(reversed(range(self.ndim))))

    @property
    def mT(self) -> NamedTensor:
        """With the last two dimensions swapped."""
        return self.transpose(-2, -1)

    def cuda(self, *args: Any, **kwargs: Any) -> NamedTensor:
        """The tensor's `cuda`, with the same names."""
        return NamedTensor(self.tensor.cuda(*args, **kwargs), self.names)

    def requires_grad_(self, requires_grad: bool = True) -> NamedTensor:
        """Set the tensor's `requires_grad`."""
        self.tensor.requires_grad_(requires_grad)
        return self

    def backward(self, gradient: Any = None, *args: Any, **kwargs: Any) -> None:
        """The tensor's `backward`. A named `gradient` is aligned first."""
        gradient = gradient.align_as(self).tensor if isinstance(gradient, NamedTensor) else gradient
        self.tensor.backward(gradient, *args, **kwargs)

    def size(self, dim: int | str | None = None) -> Any:
        """The shape, or the size of one dimension."""
        return self.shape if dim is None else self.tensor.size(position("size", self.names, dim))

    def rename(self, /, *names: Any, **changes: str | None) -> NamedTensor:
        """With these `names`, where `...` keeps some; or with `old="new"`. None drops them all."""
        if names and changes:
            raise RuntimeError("rename: takes either all names or old='new' pairs, not both")
        if changes:
            position("rename", self.names, list(changes))
            return NamedTensor(self.tensor, [n and changes.get(n, n) for n in self.names])
        new = None if names == (None,) else filled_in("rename", names, self.names)
        return NamedTensor(self.tensor, new)

    def refine_names(self, *names: Any) -> NamedTensor:
        """`rename`, which may only give names to dimensions that have none."""
        refined = filled_in("refine_names", names, self.names)
        if any(old not in (None, new) for old, new in zip(self.names, refined, strict=True)):
            raise RuntimeError(f"refine_names: {refined} changes a name of {self.names}")
        return NamedTensor(self.tensor, refined)

    def align_to(self, *names: Any) -> NamedTensor:
        """A view with the dimensions in this order, and a size of 1 for each new name.

        `...` stands for those that are not mentioned, with or without names, in their order.
        """
        before, after = around_ellipsis("align_to", names)
        mentioned = (*before, *(after or ()))
        checked("align_to", mentioned, len(mentioned))
        rest = [dim for dim, name in enumerate(self.names) if name not in mentioned]
        if None in mentioned or (rest and after is None):
            raise RuntimeError(
                f"align_to: every dimension of {self.names} needs a name among {names}, or '...'"
            )
        added = [name for name in mentioned if name not in self.names]
        widened, known = self.tensor[(..., *[None] * len(added))], (*self.names, *added)
        order = [*map(known.index, before), *rest, *map(known.index, after or ())]
        return NamedTensor(widened.permute(order), [known[dim] for dim in order])

    def align_as(self, other: NamedTensor) -> NamedTensor:
        """`align_to(*other.names)`, which makes it broadcast with `other`."""
        if not isinstance(other, NamedTensor):
            raise TypeError(f"align_as: needs a NamedTensor, got {type(other).__name__}")
        return self if self.names == other.names else self.align_to(*other.names)

    def flatten(self, dims: Sequence[int | str], out_dim: str | None) -> NamedTensor:
        """Merge `dims`, which must be neighbours in order, into one that is named `out_dim`."""
        if not isinstance(dims, (tuple, list)):
            raise TypeError(f"flatten: 'dims' must be a list of names or numbers, got {dims!r}")
        places = [self._place("flatten", dim) for dim in dims]
        if not places or places != list(range(places[0], places[-1] + 1)):
            raise RuntimeError(f"flatten: {tuple(dims)} must follow each other in {self.names}")
        names = (*self.names[: places[0]], out_dim, *self.names[places[-1] + 1 :])
        return NamedTensor(self.tensor.flatten(places[0], places[-1]), names)

    def unflatten(self, dim: int | str, sizes: Sequence[tuple[str | None, int]]) -> NamedTensor:
        """Split `dim` into dimensions, each of which is given as (name, size)."""
        place, (new, counts) = self._place("unflatten", dim), zip(*sizes, strict=True)
        names = (*self.names[:place], *new, *self.names[place + 1 :])
        return NamedTensor(self.tensor.unflatten(place, counts), names)

    def _place(self, operator: str, dim: int | str) -> int:
        return wrap_dim(position(operator, self.names, dim), self.ndim, operator)

    def __getitem__(self, key: Any) -> NamedTensor:
        """Takes integers, slices, None and `...`, or a dict from names to integers and slices."""
        if isinstance(key, dict):
            position("index", self.names, list(key))
            key = tuple(key.get(name, slice(None)) for name in self.names)
        key = key if isinstance(key, tuple) else (key,)
        key = tuple(int(item) if isinstance(item, numpy.integer) else item for item in key)
        if not all(x is None or x is ... or type(x) in (int, slice) for x in key):
            raise TypeError("index: a NamedTensor takes integers, slices and '...'; use .tensor")
        result, remaining, names = self.tensor[key], list(self.names), []
        for item in key:
            if item is ...:
                used = sum(part not in (None, ...) for part in key)
                names += [remaining.pop(0) for _ in range(self.ndim - used)]
            elif item is None:
                names.append(None)
            elif isinstance(item, slice):
                names.append(remaining.pop(0))
            else:
                remaining.pop(0)
        return NamedTensor(result, names + remaining)

    def __setitem__(self, key: Any, value: Any) -> None:
        self[key].copy_(value)

    def __getattr__(self, name: str) -> Any:
        if name in _PASSED_ON:
            return getattr(self.tensor, name)
        if name.startswith("_") or not METHODS.offers(name):
            raise AttributeError(f"a NamedTensor has no attribute {name!r}; try its .tensor")
        return lambda *args, **kwargs: _call(METHODS[name], (self, *args), kwargs)

    @classmethod
    def __torch_function__(
        cls, func: Any, types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        return _call(func, args, kwargs or {})

    def __iter__(self) -> Iterator[NamedTensor]:
        return iter(self.unbind(0))

    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        return self.tensor.__array__(*args, **kwargs)

    def __len__(self) -> int:
        return len(self.tensor)

    def __bool__(self) -> bool:
        return bool(self.tensor)

    def __float__(self) -> float:
        return float(self.tensor)

    def __int__(self) -> int:
        return int(self.tensor)

    def __format__(self, spec: str) -> str:
        return format(self.tensor, spec) if spec else repr(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return NamedTensor, (self.tensor, self.names)

    def __repr__(self) -> str:
        return f"NamedTensor({self.tensor!r}, names={self.names})"


def _leaves(values: Any) -> Iterator[Any]:
    for value in values:
        yield from value if isinstance(value, (tuple, list)) else [value]


def _plain(value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(map(_plain, value))
    return value.tensor if isinstance(value, NamedTensor) else value


def _with_names(result: Any, names: Names) -> Any:
    if isinstance(result, tuple):
        return tuple.__new__(type(result), [_with_names(item, names) for item in result])
    if not isinstance(result, Tensor):
        return result
    return NamedTensor(result, names if result.ndim else ())  # a loss may be reduced


@functools.cache
def _parameters(operator: Operator) -> list[str]:
    return list(inspect.signature(operator).parameters)


def _call(operator: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Run an operator on the plain tensors, and name its results."""
    name, rule = operator.__name__, rule_for(operator)
    if rule is None or kwargs.get("out") is not None:
        given = _leaves((*args, *kwargs.values()))
        has_names = any(isinstance(value, NamedTensor) and any(value.names) for value in given)
        if has_names or name.endswith("_"):
            raise NotImplementedError(
                f"{name}: has no rule for names{' with out=' if rule else ''}; give it .tensor"
            )
        return operator(*map(_plain, args), **{key: _plain(x) for key, x in kwargs.items()})

    roles = _parameters(operator)  # further arguments are the last one's items: permute(1, 0)
    pairs = [(roles[min(place, len(roles) - 1)], value) for place, value in enumerate(args)]
    pairs += kwargs.items()
    ordered = sorted(pairs, key=lambda pair: [*roles, pair[0]].index(pair[0]))
    operands = [x for x in _leaves(x for _, x in ordered) if isinstance(x, (Tensor, NamedTensor))]
    names = [x.names if isinstance(x, NamedTensor) else (None,) * x.ndim for x in operands]
    known = unified(name, *names) if name == "cat" else names[0]
    values = [position(name, known, x) if role.startswith(_DIMS) else x for role, x in pairs]
    values = list(map(_plain, values))
    plain = values[: len(args)], dict(zip(kwargs, values[len(args) :], strict=True))
    plain[1].pop("out", None)
    bound = operator.bind(*plain[0], **plain[1])
    result_names, result = rule(name, bound, names), operator(*plain[0], **plain[1])
    if isinstance(operands[0], NamedTensor) and (name.endswith("_") or bound.get("inplace")):
        operands[0]._names = result_names[len(result_names) - len(names[0]) :]
        return operands[0]
    return _with_names(result, result_names)


def _behind_symbol(infix: Infix) -> Callable[[NamedTensor, Any], Any]:
    """`Infix` offers its operator's call to `__torch_function__`, whatever the first operand is."""

    def method(self: NamedTensor, other: Any) -> Any:
        return infix(self, other)

    return method


for _symbol, _member in vars(Tensor).items():
    if isinstance(_member, Infix):
        setattr(NamedTensor, _symbol, _behind_symbol(_member))
for _symbol, _method in _UNARY.items():
    setattr(NamedTensor, f"__{_symbol}__", lambda self, method=_method: getattr(self, method)())
