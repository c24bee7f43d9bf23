"""The quantized tensor: an ordinary tensor of integer codes, and what they stand for."""

from __future__ import annotations

import copy
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from tinytensor import _types
from tinytensor._cext.dispatch import Operator
from tinytensor._cext.layout import likely_format
from tinytensor._hollow import Hollow
from tinytensor._lazy import first_use
from tinytensor._tensor import Tensor
from tinytensor.devices.grid import Grid
from tinytensor.operators.quantized.codes import Channels, _decode, _encode

Rule = Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]

DTYPES = {dtype._codes: dtype for dtype in _types.QUANTIZED_DTYPES}
RULES: dict[str, Rule] = {}  # by the name of the operator; `rules.py` fills it
_OWN_ATTRIBUTES = ("_codes", "_cell", "_is_param")


class Quantized(Hollow):
    """Never requires grad, since its codes are integers."""

    _kind = "quantized"
    is_quantized = True
    _codes: Tensor
    _cell: list[Grid | Channels]  # holds the grid; views share it, since `copy_` may change that

    @classmethod
    def _of(cls, codes: Tensor, grid: Grid | Channels) -> Quantized:
        tensor = cls._blank(codes.shape, codes.dtype, codes._backend)
        tensor._codes, tensor._cell = codes, [grid]
        return tensor

    @property
    def _grid(self) -> Grid | Channels:
        return self._cell[0]

    def _derived(self, codes: Tensor, grid: Grid | Channels) -> Quantized:
        """A view or a copy of this tensor."""
        tensor = self._of(codes, grid)
        if grid is self._grid and codes.untyped_storage() is self._codes.untyped_storage():
            tensor._cell = self._cell
        return tensor

    @property
    def dtype(self) -> Any:
        return DTYPES[self._codes.dtype]

    def _values(self) -> Tensor:
        """In float32, and laid out like the codes."""
        if isinstance(self._grid, Channels):
            return self._grid.decode(self._codes)
        return _decode(self._codes, self._grid)

    def _codes_for(self, values: Tensor) -> Tensor:
        if isinstance(self._grid, Channels):
            return self._grid.encode(values.expand(self.shape), self._codes.dtype)
        return _encode(values, self._grid)

    def _handle(self, operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if operator.name not in RULES or kwargs.get("out") is not None:
            raise NotImplementedError(
                f"{operator.name}: does not take quantized tensors"
                f"{' with out=' if operator.name in RULES else ''}; dequantize() them, or use "
                "nn.quantized.FloatFunctional for sums and products"
            )
        if not args and "input" in kwargs:
            args, kwargs = (kwargs["input"],), {k: v for k, v in kwargs.items() if k != "input"}
        return RULES[operator.name](operator, args, kwargs)

    def type(self, dtype: Any = None, non_blocking: bool = False) -> Any:
        """The name of the tensor's type, such as "torch.quantized.QInt8Tensor"."""
        return f"torch.quantized.{self.dtype._word}Tensor" if dtype is None else self.to(dtype)

    def numpy(self, *, force: bool = False) -> Any:
        raise TypeError("numpy: has no quantized dtypes; take int_repr() or dequantize() first")

    def storage(self) -> Any:
        typed = first_use("tinytensor.storage").TypedStorage  # a layer above this one
        return typed(wrap_storage=self.untyped_storage(), dtype=self.dtype)

    _typed_storage = storage

    def share_memory_(self) -> Quantized:
        self._codes.share_memory_()
        return self

    def _parameters(self) -> tuple[Any, ...]:
        """The scheme, the scale, the zero point and any axis."""
        return self.qscheme(), *self._grid[: 3 if isinstance(self._grid, Channels) else 2]

    def __repr__(self, *, tensor_contents: str | None = None) -> str:
        names = ("quantization_scheme", "scale", "zero_point", "axis")
        facts = [f"{name}={fact}" for name, fact in zip(names, self._parameters(), strict=False)]
        remarks = [f"size={tuple(self.shape)}", f"dtype={self.dtype}", *facts]
        place = [] if self.is_cpu else [f"device='{self.device}'"]
        printing, opening = first_use("tinytensor._printing"), "tensor("
        if tensor_contents is None and self.numel() and not self.is_meta:
            tensor_contents = printing.lay_out_values(self._values(), len(opening))
        text = opening + (tensor_contents or ("..." if self.is_meta else "[]"))
        return printing.with_remarks(text, [*place, *remarks], len(opening))

    def __format__(self, format_spec: str) -> str:
        is_number = self.ndim == 0 and not self.is_meta
        return format(self.item(), format_spec) if is_number else super().__format__(format_spec)

    def __reduce__(self) -> tuple[Any, ...]:
        rebuilders = first_use("tinytensor._utils")
        state = {k: v for k, v in vars(self).items() if k not in _OWN_ATTRIBUTES} or None
        if "_is_param" in vars(self):
            return rebuilders._rebuild_parameter, (self.detach(), False, OrderedDict()), state
        geometry = self.storage_offset(), tuple(self.shape), self.stride()
        fields: Any = self.storage(), *geometry, self._parameters(), False, OrderedDict()
        return rebuilders._rebuild_qtensor, fields, state

    def __deepcopy__(self, memo: dict[int, Any]) -> Quantized:
        twin = memo[id(self)] = self._of(self._codes, self._grid)
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin


def _asking_codes(name: str) -> Any:
    return lambda self, *args, **kwargs: getattr(self._codes, name)(*args, **kwargs)


for _name in "data_ptr dim_order is_contiguous storage_offset stride untyped_storage".split():  # noqa: SIM905
    setattr(Quantized, _name, _asking_codes(_name))


def in_usual_order(tensor: Tensor) -> Tensor:
    """Row-major, or with the channels last if that is how they lie."""
    return tensor.contiguous(memory_format=likely_format(tensor))


def checked(name: str, tensor: Any) -> Quantized:
    if not isinstance(tensor, Quantized):
        got = tensor.dtype if isinstance(tensor, Tensor) else type(tensor).__name__
        raise NotImplementedError(
            f"{name}: needs a quantized tensor, got {got}; quantize it, as a QuantStub does"
        )
    return tensor


def codes_and_grid(name: str, tensor: Any) -> tuple[Tensor, Grid]:
    """The parts of a tensor that is quantized per tensor."""
    grid = checked(name, tensor)._grid
    if isinstance(grid, Channels):
        raise RuntimeError(f"{name}: needs one scale for the whole tensor, got one per channel")
    return tensor._codes, grid
