"""Layers whose weights are codes, and the conversion of a model to them."""

from __future__ import annotations

from typing import TypeVar

import tinytensor as tt
from tinytensor import Tensor, nn
from tinytensor.contrib.lowbit._weights import CodedWeight, Codes, _lowbit_embedding, encode, linear

_Model = TypeVar("_Model", bound=nn.Module)
_INT4_GROUP = 32


class _Coded(nn.Module):
    codes: Tensor
    scales: Tensor
    zero_points: Tensor | None
    group_size: int
    _columns: int
    _transposed: bool

    def __init__(self) -> None:
        raise TypeError(f"{type(self).__name__}: make one with quantize_weights")

    @classmethod
    def _take_over(cls, layer: nn.Module, weight: Codes, transposed: bool) -> None:
        """Change the class of `layer`, so that its hooks and all references to it stay good."""
        del layer.weight
        layer.__class__ = cls
        for name in ("codes", "scales", "zero_points"):
            layer.register_buffer(name, getattr(weight, name))
        vars(layer).update(
            group_size=weight.group_size, _columns=weight.columns, _transposed=transposed
        )

    def _weight(self) -> Codes:
        return Codes(self.codes, self.scales, self.zero_points, self.group_size, self._columns)

    @property
    def bits(self) -> int:
        """8 or 4."""
        return 8 if self.zero_points is None else 4

    @property
    def weight(self) -> Tensor:
        """The values that the codes stand for, read-only. They are expanded only when used."""
        return CodedWeight.of(self._weight(), self._transposed)

    def get_extra_state(self) -> Tensor:
        """The group size, since two sizes can give scales of one shape."""
        return tt.tensor(self.group_size, device="cpu")

    def set_extra_state(self, state: Tensor) -> None:
        size = int(state)
        if size > 0 and -(-self._columns // size) == self.scales.size(1):  # or the scales misfit
            self.group_size = size

    def extra_repr(self) -> str:
        sizes = (self._columns, len(self.codes))[:: 1 if isinstance(self, LowBitLinear) else -1]
        return f"{sizes[0]}, {sizes[1]}, bits={self.bits}, group_size={self.group_size}"


class LowBitLinear(_Coded):
    """What `quantize_weights` makes of a linear layer."""

    __module__ = "tinytensor.contrib.lowbit"
    bias: Tensor | None

    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self._weight(), self.bias)


class LowBitEmbedding(_Coded):
    """What `quantize_weights` makes of an embedding that shares its weight with a linear layer."""

    __module__ = "tinytensor.contrib.lowbit"

    def forward(self, input: Tensor) -> Tensor:
        return _lowbit_embedding(input, *self._weight())


def _is_plain(layer: nn.Module, base: type) -> bool:
    """Whether `layer` is a `base` with a weight of its own, and would lose nothing as ours."""
    weight, classes = layer._parameters.get("weight"), type(layer).__mro__
    if base not in classes or weight is None or nn.parameter.is_lazy(weight):
        return False
    added = {name for kind in classes[: classes.index(base)] for name in vars(kind)}
    behaves_alike = "forward" not in vars(layer) and all(
        name in ("reset_parameters", "extra_repr") or (name[:2] == "__" and name != "__call__")
        for name in added
    )
    return behaves_alike and weight.is_floating_point() and weight.ndim == 2 and weight.numel() > 0


def _is_conv1d(layer: nn.Module) -> bool:
    """transformers' linear layer with a transposed weight."""
    kind = type(layer)
    is_named = kind.__name__ == "Conv1D" and kind.__module__.startswith("transformers.")
    return is_named and _is_plain(layer, kind)


def quantize_weights(model: _Model, bits: int = 8, group_size: int | None = None) -> _Model:
    """Keep the weights of the model's linear layers as 8-bit or 4-bit codes. Works in place.

    `group_size` inputs share a scale: by default a whole row for 8 bits, and 32 for 4 bits. A
    weight that an embedding shares stays shared, and always gets 8 bits.
    """
    if not isinstance(model, nn.Module):
        raise TypeError(f"quantize_weights: expected a module, got {type(model).__name__}")
    if type(bits) is not int or bits not in (4, 8):
        raise ValueError(f"quantize_weights: bits must be 8 or 4, got {bits!r}")
    if group_size is not None and (
        type(group_size) is not int or group_size < 1 or (bits == 4 and group_size % 2)
    ):
        raise ValueError(
            f"quantize_weights: group_size must be a positive int, and even for 4 bits; got "
            f"{group_size!r}"
        )
    group_size = group_size or (_INT4_GROUP if bits == 4 else None)

    modules = list(model.modules())
    tables = [m for m in modules if _is_plain(m, nn.Embedding) and m.max_norm is None]
    looked_up = {id(table.weight) for table in tables}
    weights: dict[tuple[int, bool], Codes] = {}
    changes: list[tuple[type[_Coded], nn.Module, tuple[int, bool]]] = []
    for layer in modules:
        transposed = _is_conv1d(layer)
        if transposed or _is_plain(layer, nn.Linear):
            key = id(layer.weight), transposed
            if key not in weights:
                matrix = layer.weight.t() if transposed else layer.weight
                own_bits = 8 if key[0] in looked_up else bits
                weights[key] = encode(matrix, own_bits, group_size or matrix.size(1))
            changes.append((LowBitLinear, layer, key))
    for table in tables:
        if (key := (id(table.weight), False)) in weights:
            changes.append((LowBitEmbedding, table, key))
    for kind, layer, key in changes:  # only now, so that an error leaves the model as it was
        kind._take_over(layer, weights[key], key[1])
    return model
