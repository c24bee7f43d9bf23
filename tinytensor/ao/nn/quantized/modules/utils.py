"""What the quantized layers share: saving their weights, and reading a prepared float layer."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

import tinytensor
from tinytensor import nn
from tinytensor._tensor import Tensor
from tinytensor.backends import quantized as backend
from tinytensor.devices.grid import Grid
from tinytensor.nn.utils.fusion import fuse_conv_bn_weights
from tinytensor.operators.quantized._quantized import Quantized, checked
from tinytensor.operators.quantized.layers import Weights, dynamic_linear

__all__: list[str] = []


def _blank_weight(shape: tuple[int, ...], dtype: Any, device: Any = None) -> Tensor:
    """Zeros, for a layer whose weight is yet to be set or loaded."""
    if dtype is tinytensor.float16:
        return tinytensor.zeros(shape, dtype=tinytensor.float32, device=device)
    if dtype is not tinytensor.qint8:
        raise RuntimeError(f"a quantized layer's dtype must be qint8 or float16, got {dtype}")
    codes = tinytensor.zeros(shape, dtype=tinytensor.int8, device=device)
    return Quantized._of(codes, Grid(1.0, 0, tinytensor.int8))


def _pack(weight: Tensor, bias: Tensor | None, shape: Any = None) -> Weights:
    """For a linear layer, whose weight must have `shape` if that is given."""
    _check_shape(weight, shape or weight.shape[:1] + weight.shape[-1:])
    return Weights(weight, bias)


def _reduces_range() -> bool:
    return backend.engine != "qnnpack"


def _dynamic_linear(input: Tensor, weights: Weights) -> Tensor:
    return dynamic_linear(input, weights, _reduces_range())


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


def _weight_observer(mod: nn.Module, usual: str = "") -> Any:
    """`usual` names the qconfig for a layer that has none, if it may have none."""
    if hasattr(mod, "weight_fake_quant"):
        return mod.weight_fake_quant
    if getattr(mod, "qconfig", None) is not None:
        return mod.qconfig.weight()
    if not (usual and hasattr(mod, "qconfig")):
        raise AssertionError(f"from_float: the {type(mod).__name__} has no qconfig")
    return getattr(tinytensor.ao.quantization, usual).weight()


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
    if getattr(observer, "quant_min", None) is not None:
        checked("convert", result)._codes.clamp_(observer.quant_min, observer.quant_max)
    return result


def _float_layer(mod: Any) -> Any:
    """The layer with the weights, which in a fused module comes first."""
    return mod[0] if isinstance(mod, nn.Sequential) and not hasattr(mod, "weight") else mod


def _converted_weights(mod: Any, precomputed: bool, usual: str = "") -> tuple[Tensor, Any]:
    """A linear or convolution layer's quantized weight and bias, with any `bn` folded in."""
    layer = _float_layer(mod)
    weight, bias = layer.weight, layer.bias
    if hasattr(layer, "bn"):
        bn = layer.bn
        statistics = (bn.running_mean, bn.running_var, bn.eps, bn.weight, bn.bias)
        weight, bias = fuse_conv_bn_weights(weight, bias, *statistics)
    observe = not (precomputed and hasattr(mod, "weight_fake_quant"))
    return _quantize_weight(weight, _weight_observer(mod, usual), observe), bias


def _requantized(values: Tensor, like: Tensor, scale: Any, zero_point: Any) -> Tensor:
    """Float results on a layer's own grid, in the dtype of its input."""
    return tinytensor.quantize_per_tensor(
        values, scale, zero_point, checked("quantize", like).dtype
    )
