"""What the quantized layers share: packed weights, saving, and reading a prepared float layer."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

import tinytensor
from tinytensor import nn
from tinytensor._tensor import Tensor
from tinytensor.devices.grid import Grid
from tinytensor.devices.windows import Window
from tinytensor.nn.utils.fusion import fuse_conv_bn_weights
from tinytensor.operators.quantized._quantized import Quantized, codes_and_grid
from tinytensor.operators.quantized.codes import _encode, covering_grid
from tinytensor.operators.quantized.conversion import make_grid, real_values
from tinytensor.operators.quantized.products import Filters

__all__: list[str] = []


class _Weights:
    """A layer's qint8 weight, kept only in the kernel's order, and its float bias.

    A transposed convolution's weight is kept as that of the plain convolution that it amounts to.
    """

    def __init__(
        self, weight: Any, bias: Tensor | None, groups: int = 1, transposed: bool = False
    ) -> None:
        if getattr(weight, "dtype", None) is not tinytensor.qint8:
            got = getattr(weight, "dtype", type(weight).__name__)
            raise RuntimeError(f"a quantized layer's weight must be qint8, got {got}")
        self.shape, self.grid, self.transposed = weight.shape, weight._grid, transposed
        codes = _turned(weight._codes, groups) if transposed else weight._codes
        if isinstance(self.grid, Grid):
            scales = codes.new_full((len(codes),), self.grid.scale, dtype=tinytensor.float32)
            zero_points = scales.new_full(scales.shape, self.grid.zero_point, dtype=int)
        elif self.grid.axis or transposed or self.grid.zero_points.is_floating_point():
            raise RuntimeError(
                "a quantized layer's weight needs one scale and integer zero point, or one for "
                "each output channel along axis 0"
            )
        else:
            scales, zero_points = self.grid.scales.float().contiguous(), self.grid.zero_points
        is_symmetric = codes.is_meta or not zero_points.any()
        self.filters = Filters(codes, groups, None if is_symmetric else zero_points)
        self.scales, self.bias = scales, _checked_bias(bias, len(codes))

    def unpack(self) -> tuple[Tensor, Tensor | None]:
        codes = self.filters.codes()
        codes = _turned(codes, self.filters.groups) if self.transposed else codes
        return Quantized._of(codes, self.grid), self.bias

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (*self.unpack(), self.filters.groups, self.transposed)

    def apply(
        self, codes: Tensor, source: Grid, target: Grid | None, window: Window | None = None
    ) -> Tensor:
        """The layer's result, with the channels last: as codes on `target`, or else in float32."""
        if codes.dtype is tinytensor.int32:
            raise RuntimeError("a quantized layer's input must be quint8 or qint8, got qint32")
        return self.filters.multiply(codes, source, window, self.scales, self.bias, target)

    def _check_features(self, input: Tensor) -> None:
        if input.shape[-1:] != self.shape[1:]:
            raise RuntimeError(
                f"linear: a weight of shape {tuple(self.shape)} cannot take an input of shape "
                f"{tuple(input.shape)}"
            )

    def linear(self, input: Tensor, scale: Any, zero_point: Any, rectified: bool = False) -> Tensor:
        codes, source = codes_and_grid("linear", input)
        self._check_features(codes)
        target = make_grid("linear", scale, zero_point, codes.dtype)
        codes = self.apply(codes, source, target._replace(rectified=rectified))
        return Quantized._of(codes, target)

    def dynamic_linear(self, input: Tensor) -> Tensor:
        """Quantizes the float input to fit its own range, and gives floats."""
        values = real_values("linear", input)
        self._check_features(values)
        reduce_range = tinytensor.backends.quantized.engine != "qnnpack"
        source = covering_grid("linear", values, tinytensor.uint8, reduce_range)
        return self.apply(_encode(values, source), source, None)


class _HalfWeights:
    """A dynamic layer's weight, rounded to float16's precision and multiplied in float32."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        largest = tinytensor.finfo(tinytensor.float16).max
        self.weight = weight.detach().clamp(-largest, largest).half().float()
        self.shape, self.bias = weight.shape, _checked_bias(bias, len(weight))

    def unpack(self) -> tuple[Tensor, Tensor | None]:
        return self.weight.clone(), self.bias

    def dynamic_linear(self, input: Tensor) -> Tensor:
        return nn.functional.linear(real_values("linear", input), self.weight, self.bias)


def _turned(weight: Tensor, groups: int) -> Tensor:
    """Each group with its inputs and outputs swapped, and its taps reversed."""
    swapped = weight.unflatten(0, (groups, -1)).transpose(1, 2).flatten(0, 1)
    return swapped.flip(list(range(2, weight.ndim))).contiguous()


def _checked_bias(bias: Tensor | None, count: int) -> Tensor | None:
    if bias is not None and (bias.shape != (count,) or not bias.is_floating_point()):
        raise RuntimeError(
            f"a quantized layer's bias must be {count} floats, got {bias.dtype} of shape "
            f"{tuple(bias.shape)}"
        )
    return bias if bias is None else bias.detach().float().contiguous().clone()


def _blank_weight(shape: tuple[int, ...], dtype: Any, device: Any = None) -> Tensor:
    """Zeros, for a layer whose weight is yet to be set or loaded."""
    if dtype is tinytensor.float16:
        return tinytensor.zeros(shape, dtype=tinytensor.float32, device=device)
    if dtype is not tinytensor.qint8:
        raise RuntimeError(f"a quantized layer's dtype must be qint8 or float16, got {dtype}")
    codes = tinytensor.zeros(shape, dtype=tinytensor.int8, device=device)
    return Quantized._of(codes, Grid(1.0, 0, tinytensor.int8))


def _pack(weight: Tensor, bias: Tensor | None, shape: Any = None) -> _Weights | _HalfWeights:
    """For a linear layer, whose weight must have `shape` if that is given."""
    _check_shape(weight, shape or weight.shape[:1] + weight.shape[-1:])
    return _Weights(weight, bias) if weight.is_quantized else _HalfWeights(weight, bias)


def _check_shape(weight: Any, shape: Any) -> None:
    if not isinstance(weight, Tensor) or weight.shape != tuple(shape):
        got = tuple(weight.shape) if isinstance(weight, Tensor) else type(weight).__name__
        raise RuntimeError(f"size mismatch, the weight must have shape {tuple(shape)}, got {got}")


class _Saving(nn.Module):
    """A layer whose state dict has entries that are neither parameters nor buffers."""

    _keys: ClassVar[tuple[str, ...]] = ()
    # PyTorch leaves these attributes out of a state dict. Here they go with its metadata.
    _unlisted: ClassVar[tuple[str, ...]] = ()

    def _entries(self) -> tuple[Any, ...]:
        """The value for each of `_keys`."""
        return ()

    def _restore(self, *entries: Any) -> None:
        """Take back what `_entries` gave, or raise and change nothing."""

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        destination.update(zip([prefix + key for key in self._keys], self._entries(), strict=True))
        facts = getattr(destination, "_metadata", {}).get(prefix[:-1], {})
        facts.update({name: getattr(self, name) for name in self._unlisted})

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        keys = [prefix + key for key in self._keys]
        others = {key: value for key, value in state_dict.items() if key not in keys}
        super()._load_from_state_dict(
            others, prefix, local_metadata, strict, missing_keys, unexpected_keys, error_msgs
        )
        missing = [key for key in keys if key not in state_dict]
        missing_keys += missing
        if len(missing) < len(keys):
            own = self._entries() if missing else keys
            try:
                self._restore(*map(state_dict.get, keys, own))
            except (RuntimeError, TypeError, ValueError) as error:
                error_msgs.append(f"{', '.join(keys)}: {error}")
        for name in self._unlisted:
            setattr(self, name, local_metadata.get(name, getattr(self, name)))

    def _move(self, move: Callable[[Any], Any]) -> None:
        """Pack the weights anew from what `move` makes of each tensor."""

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Any:
        """Packed weights follow the layer to another device, and keep their dtype."""

        def move(tensor: Any) -> Any:
            if tensor is None:
                return None
            probe = tinytensor.empty(0, dtype=tinytensor.int8, device=tensor.device)
            return tensor.to(fn(probe).device)

        self._move(move)
        return super()._apply(fn, recurse)

    def _get_name(self) -> str:
        name, module = type(self).__name__, type(self).__module__
        if not module.startswith("tinytensor.") or name.startswith(("Q", "Packed", "LinearPacked")):
            return name
        return f"{'Dynamic' * ('.dynamic' in module)}Quantized{name}"


class _Scaled(_Saving):
    """A layer whose result has a `scale` and a `zero_point`, which are plain numbers."""

    _keys: ClassVar[tuple[str, ...]] = ("scale", "zero_point")
    scale: float = 1.0
    zero_point: int = 0

    def _entries(self) -> tuple[Any, ...]:
        # In float32, which is what observers find.
        scale = tinytensor.tensor(float(self.scale), dtype=tinytensor.float32)
        return scale, tinytensor.tensor(int(self.zero_point))

    def _restore(self, *entries: Any) -> None:
        self.scale, self.zero_point = float(entries[0]), int(entries[1])


def _observed_grid(mod: nn.Module) -> tuple[float, int]:
    """The scale and zero point that suit what a prepared layer has put out."""
    if not hasattr(getattr(mod, "activation_post_process", None), "calculate_qparams"):
        raise AssertionError(
            f"convert: {type(mod).__name__} has no observer; give it a qconfig and call prepare"
        )
    scale, zero_point = mod.activation_post_process.calculate_qparams()
    return float(scale), int(zero_point)


def _weight_observer(mod: nn.Module) -> Any:
    if hasattr(mod, "weight_fake_quant"):
        return mod.weight_fake_quant
    if getattr(mod, "qconfig", None) is None:
        raise AssertionError(f"from_float: the {type(mod).__name__} has no qconfig")
    return mod.qconfig.weight()


def _quantize_weight(weight: Tensor, observer: Any, observe: bool = True) -> Tensor:
    """On the grid that the observer chooses, or as it is if the observer is for float16."""
    weight = weight.detach().float()
    if observer.dtype is tinytensor.float16:
        return weight
    if observe:
        observer.to(weight.device)(weight)
    scale, zero_point = observer.calculate_qparams()
    if "channel" in str(observer.qscheme):
        axis = observer.ch_axis
        result = tinytensor.quantize_per_channel(weight, scale, zero_point, axis, observer.dtype)
    else:
        result = tinytensor.quantize_per_tensor(weight, scale, zero_point, observer.dtype)
    result._codes.clamp_(observer.quant_min, observer.quant_max)
    return result


def _float_layer(mod: Any) -> Any:
    """The layer with the weights, which in a fused module comes first."""
    return mod[0] if isinstance(mod, nn.Sequential) and not hasattr(mod, "weight") else mod


def _converted_weights(mod: Any, precomputed: bool) -> tuple[Tensor, Tensor | None]:
    """A linear or convolution layer's quantized weight and bias, with any `bn` folded in."""
    layer = _float_layer(mod)
    weight, bias = layer.weight, layer.bias
    if hasattr(layer, "bn"):
        bn = layer.bn
        statistics = (bn.running_mean, bn.running_var, bn.eps, bn.weight, bn.bias)
        weight, bias = fuse_conv_bn_weights(weight, bias, *statistics)
    observe = not (precomputed and hasattr(mod, "weight_fake_quant"))
    return _quantize_weight(weight, _weight_observer(mod), observe), bias


def _requantized(values: Tensor, like: Tensor, scale: Any, zero_point: Any) -> Tensor:
    """Float results on a layer's own grid, in the dtype of its input."""
    grid = make_grid("quantize", scale, zero_point, codes_and_grid("quantize", like)[1].dtype)
    return Quantized._of(_encode(values.detach(), grid), grid)
