"""The nested tensor: a dense tensor of values, and a form that says which belong together.

Two operators, `values_of` and `wrap`, lead from one to the other, and each is the other's gradient.
Every other operator is a *rule* that works on the values between those two, so it needs no gradient
of its own. Where the values as a whole will not do, a rule works on each component: see `each`.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import tinytensor as tt
from tinytensor._cext.dispatch import InPlace, Operator, Pointwise
from tinytensor._cext.tensor import alias, edge_of
from tinytensor._hollow import Hollow
from tinytensor._tensor import Tensor
from tinytensor._types import Size, jagged, layout
from tinytensor.autograd import tape
from tinytensor.nested._forms import Form, Ragged, RaggedShape
from tinytensor.operators.declare import primitive, view

Rule = Callable[..., Any]
RULES: dict[str, Rule] = {}

# The tape cannot follow a write from a dense view to a nested base, and says so in these words.
_SHARED = "shares the memory of a nested tensor"


# These promise a view, which the packed values cannot always give: see `as_view`.
_VIEWS = """
    view view_as select narrow unbind chunk split split_with_sizes tensor_split permute transpose
    swapaxes mT movedim squeeze unsqueeze unflatten expand expand_as real imag
""".split()  # noqa: SIM905


def rule(names: str, *, binds: bool = True) -> Callable[[Rule], Rule]:
    """Declare `function(operator, **arguments)`, or if not `binds` one that takes them as given."""

    def declare(function: Rule) -> Rule:
        def bound(operator: Operator, *args: Any, **kwargs: Any) -> Any:
            return function(operator, **operator.bind(*args, **kwargs))

        RULES.update(dict.fromkeys(names.split(), bound if binds else function))
        return function

    return declare


class Gaps(NamedTuple):
    """For values that hold more than the components, as those of a padded batch do."""

    starts: tuple[int, ...]
    offsets: Tensor
    lengths: Tensor | None

    def places(self, form: Form, values: Tensor) -> tuple[int, Tensor]:
        """The ragged dimension, and the places along it that belong to components."""
        assert form.dim is not None
        return form.dim, form.ragged.places(self.starts, values.device)


class NestedTensor(Hollow):
    """A batch of tensors of one rank. To the tape it has the shape that padding would give it."""

    _kind = "nested"
    is_nested = True
    _values: Tensor  # type: ignore[assignment]  # without history
    _form: Form
    _gaps: Gaps | None

    def _handle(self, operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        name = operator.name
        if operator is _values_of or operator is _view_of_values:
            return operator.run_plainly(*args, **kwargs)
        if kwargs.pop("out", None) is not None:
            raise NotImplementedError(f"{name}: takes no 'out' with nested tensors")
        inner = operator.inner if isinstance(operator, InPlace) else operator
        is_alike = isinstance(inner, Pointwise) or RULES.get(inner.name) is RULES["pointwise"]
        if not is_alike and name not in RULES:
            raise NotImplementedError(
                f"{name}: does not take nested tensors; use unbind(), values() or "
                "to_padded_tensor() first"
            )
        result = RULES["pointwise" if is_alike else name](operator, *args, **kwargs)
        is_view = name in _VIEWS or (name in ("reshape", "flatten") and self.is_contiguous())
        return as_view(result, self) if is_view else result

    @property
    def layout(self) -> layout:  # type: ignore[override]
        return self._form.layout

    @property
    def shape(self) -> Size:  # type: ignore[override]
        """A ragged dimension has a symbol for its size."""
        return RaggedShape((self._form.batch, *self._form.sizes))

    def size(self, dim: int | None = None) -> Any:
        if dim is None:
            return self.shape
        longest, size = super().size(dim), self.shape[dim]
        if self.layout is jagged or not isinstance(size, Ragged):
            return size
        if min(size.lengths, default=0) != longest:
            raise RuntimeError(f"size: dimension {dim} is irregular, so it has no one size")
        return longest

    def numel(self) -> int:
        return self._form.numel()

    nelement = numel

    def is_contiguous(self, *, memory_format: Any = None) -> bool:
        return self._gaps is None and self._values.is_contiguous(memory_format=memory_format)

    def data_ptr(self) -> int:
        return self._values.data_ptr()

    def untyped_storage(self) -> Any:
        return self._values.untyped_storage()

    def storage_offset(self) -> int:
        return self._values.storage_offset()

    def share_memory_(self) -> Tensor:
        self._values.share_memory_()
        return self

    def is_pinned(self, device: Any = None) -> bool:
        return self._values.is_pinned(device)

    def values(self) -> Tensor:
        """Jagged components joined along the ragged dimension; strided ones flat, end to end."""
        if self.layout is not jagged:
            return as_view(flat_values(self), self)
        if self._gaps is not None and self.requires_grad and tt.is_grad_enabled():
            places = self._gaps.places(self._form, self)
            return as_view(self._values.index_copy(*places, values_of(self)), self)
        return raw_values(self)

    def offsets(self) -> Tensor:
        """Where each component starts along the ragged dimension, and where the last one ends."""
        if self._form.dim is None:
            raise RuntimeError(f"offsets: needs exactly one ragged dimension, got {self._form}")
        return self._form.ragged.offsets(self.device) if self._gaps is None else self._gaps.offsets

    def lengths(self) -> Tensor | None:
        """The lengths that the tensor was made with, if its components have gaps between them."""
        return None if self._gaps is None else self._gaps.lengths

    # PyTorch has no public names for these facts, so programs use its private ones.

    _offsets = property(offsets)

    @property
    def _ragged_idx(self) -> int:
        return self._form.ragged_dims()[0] + 1

    def _get_min_seqlen(self) -> int:
        return min(self._form.lengths(self._ragged_idx - 1), default=0)

    def _get_max_seqlen(self) -> int:
        return max(self._form.lengths(self._ragged_idx - 1), default=0)

    def _nested_tensor_size(self) -> Tensor:
        return tt.tensor(self._form.shapes(), dtype=tt.int64, device="cpu")

    def __repr__(self) -> str:  # type: ignore[override]
        note = ", requires_grad=True" * self.requires_grad
        if self.layout is jagged and self._form.dim is not None:
            note = f", grad_fn={self.grad_fn}" if self.grad_fn else note
            facts = f"size={self._form}, offsets={self.offsets()}{note}"
            return f"NestedTensor({facts}, contiguous={self.is_contiguous()})"
        with tt.inference_mode(self._values.is_inference()):
            parts = [x.detach().requires_grad_(bool(note)) for x in self.detach().unbind()]
        lines = ",\n".join("  " + repr(part).replace("\n", "\n  ") for part in parts)
        note = f", grad_fn=<{self.grad_fn.name()}>" if self.grad_fn else note
        return f"nested_tensor([\n{lines}\n]{note})"

    def _own_attributes(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("_values", "_form", "_gaps")}

    def __reduce__(self) -> tuple[Any, ...]:
        from tinytensor.nested._saving import recipe

        return recipe(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Tensor:
        if not self.is_leaf:
            raise RuntimeError("deepcopy: the tensor has a history on the tape; detach() it first")
        twin = memo[id(self)] = self.detach().clone().requires_grad_(self.requires_grad)
        twin.grad = copy.deepcopy(self.grad, memo)
        vars(twin).update(copy.deepcopy(self._own_attributes(), memo))
        return twin


def _assemble(values: Tensor, form: Form, gaps: Gaps | None) -> NestedTensor:
    nested = NestedTensor._blank(form.padded_shape(), values.dtype, values._backend)
    nested._values, nested._form, nested._gaps = alias(values), form, gaps
    return nested


def _wrap_gradient(grad: Tensor, form: Form, gaps: Gaps | None, values_shape: Size) -> Tensor:
    grad = values_as("backward", grad, form)
    if gaps is None:
        return grad
    return grad.new_zeros(values_shape).index_copy(*gaps.places(form, grad), grad)


@primitive()
def _wrap(values: Tensor, form: Form, gaps: Gaps | None) -> NestedTensor:
    return _assemble(values, form, gaps)


@view()
def _wrap_view(values: Tensor, form: Form, gaps: Gaps | None) -> NestedTensor:
    return _assemble(values, form, gaps)


@primitive()
def _values_of(input: Any, form: Form) -> Tensor:
    if input._gaps is None:
        return alias(input._values)
    return input._values.index_select(*input._gaps.places(form, input))


@view()
def _view_of_values(input: Any, form: Form) -> Tensor:
    return alias(input._values)


_wrap.gradient(_wrap_gradient)
_wrap_view.gradient(_wrap_gradient)
_values_of.gradient(lambda grad, form: _wrap(grad, form, None))
_view_of_values.gradient(lambda grad, form: _wrap(grad, form, None))


def _limited(shared: Any) -> Any:
    shared._view_limit = shared._view_limit or _SHARED
    return shared


def wrap(values: Tensor, form: Form, gaps: Gaps | None = None, *, shares: bool = False) -> Any:
    """The nested tensor over `values`. `shares` says that the program can reach them too."""
    if shares or values._view_limit is not None:
        return _limited(_wrap_view(values, form, gaps))
    return _wrap(values, form, gaps)


def raw_values(input: NestedTensor) -> Tensor:
    return _limited(_view_of_values(input, input._form))


def values_of(input: NestedTensor) -> Tensor:
    """A view of the values, or a copy without the gaps if there are any."""
    return raw_values(input) if input._gaps is None else _values_of(input, input._form)


def as_view(result: Any, input: Tensor) -> Any:
    """What should be a view of `input`. If it had to be a copy, that is made read-only.

    A write to it would otherwise seem to work, and never reach `input`.
    """
    for item in result if isinstance(result, tuple) else [result]:
        if item.untyped_storage() is not input.untyped_storage():
            item.untyped_storage()._freeze()
    return result


def values_as(name: str, input: Tensor, form: Form) -> Tensor:
    """The values as `form` would hold them. Sizes that happen to agree allow several forms."""
    if isinstance(input, NestedTensor):
        if input._form == form:
            return values_of(input)
        if input._form.shapes() == form.shapes():
            return _join(components(input), form)
    raise RuntimeError(f"{name}: expected a nested tensor of shape {form}, got {(*input.shape,)}")


def write(name: str, target: NestedTensor, change: Callable[[Tensor], Any], grad: bool) -> Tensor:
    """`change(values)` in place. `grad` says whether an operand requires grad."""
    base, form = target._base, target._form
    if target.untyped_storage()._read_only:
        raise RuntimeError(
            f"{name}: the nested tensor is read-only, as a view is that had to be a copy; clone "
            "it first, or write to the components of the original"
        )
    recording = tt.is_grad_enabled() and (grad or (base is not None and base.requires_grad))
    is_leaf = target.is_leaf and target.requires_grad
    if recording and target._view_limit is _SHARED and target._gaps is None and not is_leaf:
        assert base is not None
        tape.check_write(name, base)  # the write goes through the base, so that it is told
        whole = _values_of(base, base._form) if isinstance(base, NestedTensor) else base
        values = whole.as_strided(*target._values._geometry[:3])
        change(values)
        if isinstance(base, NestedTensor):
            _take_history(base, whole)
    else:
        if recording:
            tape.check_write(name, target)
        change(values := _values_of(target, form))
        if target._gaps is not None:
            target._values.index_copy_(*target._gaps.places(form, values), values)
    if recording:
        _take_history(target, values)
    target._count_write()
    return target


def _take_history(target: NestedTensor, values: Tensor) -> None:
    if (edge := edge_of(_wrap(values, target._form, None))) is not None:
        tape.replace_history(target, edge)


def spans(input: NestedTensor) -> tuple[Tensor, Sequence[int]]:
    """The values, and where each component starts in them. A gradient needs them without gaps."""
    if input._gaps is None or (input.requires_grad and tt.is_grad_enabled()):
        return values_of(input), input._form.ragged.starts
    return raw_values(input), input._gaps.starts


def components(input: NestedTensor) -> Sequence[Tensor]:
    """Views, with one node on the tape for them all."""
    form = input._form
    if form.dim is None:
        shapes = form.shapes()
        parts = values_of(input).split_with_sizes([math.prod(shape) for shape in shapes])
        return [part.view(shape) for part, shape in zip(parts, shapes, strict=True)]
    (values, starts), lengths = spans(input), form.ragged.lengths
    if starts is form.ragged.starts:
        return values.split_with_sizes(lengths, form.dim)
    return [values.narrow(form.dim, *span) for span in zip(starts, lengths, strict=True)]


def _flat(parts: Sequence[Tensor]) -> Tensor:
    return tt.cat([part.reshape(-1) for part in parts])


def flat_values(input: NestedTensor) -> Tensor:
    """The components flattened, end to end."""
    is_in_order = input._form.dim in (0, None) or len(input) == 0
    return values_of(input).reshape(-1) if is_in_order else _flat(components(input))


def _join(parts: Sequence[Tensor], form: Form) -> Tensor:
    return _flat(parts) if form.dim is None else tt.cat(parts, form.dim)


def pack(parts: Sequence[Tensor], kind: layout, ragged: Collection[int] = ()) -> NestedTensor:
    """A copy of the components. `ragged` is as for `Form.of`."""
    form = Form.of(kind, [part.shape for part in parts], ragged)
    return wrap(_join(parts, form), form)


def repack(input: NestedTensor, parts: Sequence[Tensor], ragged: Collection[int]) -> Any:
    """`gathered`, for the components of `input` in new shapes. It is a view wherever it can be."""
    form = Form.of(input.layout, [part.shape for part in parts], ragged)
    stays_nested = bool(ragged) or input.layout is not jagged
    if not (stays_nested and {form.dim, input._form.dim} <= {0, None}):
        return gathered(parts, input.layout, ragged)
    shape = (-1,) if form.dim is None else (form.ragged.total, *form.sizes[1:])
    return wrap(values_of(input).reshape(shape), form)


def each(name: str, function: Callable[..., Any], *operands: Any) -> list[Any]:
    """The results of `function` for each component of the first nested operand.

    A dense operand of the same rank gives one slice to each call. Anything else goes to all.
    """
    first = next(item for item in operands if isinstance(item, NestedTensor))
    batch, columns = len(first), []
    if batch == 0:
        raise RuntimeError(f"{name}: needs a nested tensor that has components")
    for item in operands:
        if not isinstance(item, Tensor) or (item.ndim < first.ndim and not item.is_nested):
            columns.append([item] * batch)
        elif item.ndim == first.ndim and len(item) == 1 and not item.is_nested:
            columns.append([item[0]] * batch)
        elif item.ndim == first.ndim and len(item) == batch:
            columns.append(list(item.unbind()))
        else:
            raise RuntimeError(f"{name}: shapes {first._form} and {(*item.shape,)} do not align")
    return [function(*row) for row in zip(*columns, strict=True)]


def gathered(results: Sequence[Any], kind: layout, ragged: Collection[int]) -> Any:
    """What `each` gave as one result. A jagged one that has lost its ragged dimension is dense."""
    if isinstance(results[0], tuple):
        columns = [gathered(column, kind, ragged) for column in zip(*results, strict=True)]
        return type(results[0])(columns)
    return tt.stack(results) if kind is jagged and not ragged else pack(results, kind, ragged)


def rewrapped(result: Any, form: Form, dim: int) -> Any:
    """The tensors that an operator made of packed values, whose ragged dimension is now `dim`."""
    if isinstance(result, tuple):
        return type(result)([rewrapped(item, form, dim) for item in result])
    return wrap(result, form.around(result, dim))


def only_nested(name: str, input: Any, *others: Any) -> NestedTensor:
    """`input`, if it is the one nested argument."""
    if not isinstance(input, NestedTensor) or any(isinstance(x, NestedTensor) for x in others):
        raise NotImplementedError(f"{name}: only its input may be a nested tensor")
    return input
