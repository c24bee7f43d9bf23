"""Observers pass tensors through, and note enough about them to choose a scale and zero point."""

from __future__ import annotations

import functools
import math
import warnings
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, ClassVar

import tinytensor
from tinytensor import nn, per_channel_affine, per_tensor_affine, qint8, quint8
from tinytensor._tensor import Tensor
from tinytensor.ao.quantization import _ranges
from tinytensor.operators.quantized.fake import extremes

__all__ = [
    "FixedQParamsObserver", "HistogramObserver", "MinMaxObserver", "MovingAverageMinMaxObserver",
    "MovingAveragePerChannelMinMaxObserver", "NoopObserver", "ObserverBase",
    "PerChannelMinMaxObserver", "PlaceholderObserver", "RecordingObserver",
    "UniformQuantizationObserverBase", "default_debug_observer", "default_dynamic_quant_observer",
    "default_fixed_qparams_range_0to1_observer", "default_fixed_qparams_range_neg1to1_observer",
    "default_float_qparams_observer", "default_histogram_observer", "default_observer",
    "default_per_channel_weight_observer", "default_placeholder_observer",
    "default_weight_observer", "get_observer_state_dict", "load_observer_state_dict",
]  # fmt: skip

_EPS = 2.0**-23


class _PartialWrapper:
    """Makes a new observer on each call, so that every layer gets one of its own."""

    def __init__(self, p: functools.partial[Any]) -> None:
        self.p = p
        self.callable_args: dict[str, Callable[[], Any]] = {}

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        late = {name: find() for name, find in self.callable_args.items() if name not in keywords}
        return self.p(*args, **late, **keywords)

    def __repr__(self) -> str:
        return f"{self.p!r}{self.callable_args}"

    def with_args(self, **kwargs: Any) -> _PartialWrapper:
        """The same with further arguments."""
        more = _PartialWrapper(functools.partial(self.p, **kwargs))
        more.callable_args = {k: v for k, v in self.callable_args.items() if k not in kwargs}
        return more

    def with_callable_args(self, **kwargs: Callable[[], Any]) -> _PartialWrapper:
        """The same with further arguments, each found anew by calling a function."""
        more = self.with_args()
        more.callable_args.update(kwargs)
        return more


class _Chooser(ABC, nn.Module):
    """What observers and fake quantizers share."""

    _resized: ClassVar[tuple[str, ...]] = ()  # buffers whose shape depends on what was seen

    @abstractmethod
    def calculate_qparams(self) -> tuple[Tensor, Tensor]:
        """The scales and the zero points."""

    @classmethod
    def with_args(cls, **kwargs: Any) -> _PartialWrapper:
        """A maker of these with the given arguments, as a `QConfig` takes."""
        return _PartialWrapper(functools.partial(cls, **kwargs))

    @classmethod
    def with_callable_args(cls, **kwargs: Callable[[], Any]) -> _PartialWrapper:
        """`with_args`, with a function that finds each argument."""
        return cls.with_args().with_callable_args(**kwargs)

    def _load_tensor(self, name: str, own: Tensor, loaded: Any, assign: bool) -> str | None:
        if name in self._resized and isinstance(loaded, Tensor):
            own.resize_(loaded.shape)
        return super()._load_tensor(name, own, loaded, assign)


class ObserverBase(_Chooser):
    """An observer returns its input from `forward`, and implements `calculate_qparams`."""

    def __init__(self, dtype: Any, is_dynamic: bool = False) -> None:
        super().__init__()
        self.dtype, self.is_dynamic = dtype, is_dynamic

    @abstractmethod
    def forward(self, x: Tensor) -> Tensor: ...


class UniformQuantizationObserverBase(ObserverBase):
    """Spreads the codes from `quant_min` to `quant_max` over a range; half of them if reduced."""

    _version = 3
    _schemes: ClassVar[tuple[Any, ...]] = _ranges.PER_TENSOR + _ranges.PER_CHANNEL
    min_val: Tensor
    max_val: Tensor

    def __init__(
        self,
        dtype: Any = quint8,
        qscheme: Any = per_tensor_affine,
        reduce_range: bool = False,
        quant_min: int | None = None,
        quant_max: int | None = None,
        factory_kwargs: Any = None,
        eps: float = _EPS,
        is_dynamic: bool = False,
    ) -> None:
        super().__init__(dtype, is_dynamic)
        name, (low, high) = type(self).__name__, _ranges.limits_of(dtype)
        if qscheme not in self._schemes:
            raise NotImplementedError(f"{name}: qscheme must be in {self._schemes}, got {qscheme}")
        if reduce_range and low == 0 and qscheme in _ranges.SYMMETRIC:
            raise NotImplementedError(f"{name}: cannot reduce a symmetric range of {dtype}")
        self.has_customized_qrange = quant_min is not None and quant_max is not None
        if quant_min is not None and quant_max is not None:
            low, high = quant_min, quant_max
        if not low <= 0 <= high or low == high:
            raise AssertionError(f"{name}: the codes must include 0, got {low} to {high}")
        self.quant_min, self.quant_max = (low // 2, high // 2) if reduce_range else (low, high)
        self.qscheme, self.reduce_range = qscheme, reduce_range
        self.register_buffer("eps", tinytensor.tensor([eps], **nn.factory_kwargs(factory_kwargs)))

    def _calculate_qparams(self, min_val: Tensor, max_val: Tensor) -> tuple[Tensor, Tensor]:
        name = type(self).__name__
        if min_val.numel() == 0 or (min_val == math.inf).all():
            warnings.warn(f"{name}: has seen no data, so its scale is 1; calibrate", stacklevel=3)
            return self.eps.new_ones(1), self.eps.new_zeros(1, dtype=tinytensor.int64)
        if not (min_val <= max_val).all():
            raise AssertionError(f"{name}: cannot quantize values from {min_val} to {max_val}")
        return _ranges.grid_for(self, min_val, max_val)


class _RangeObserver(UniformQuantizationObserverBase):
    _schemes = _ranges.PER_TENSOR
    _resized = ("min_val", "max_val")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.reset_min_max_vals()

    __init__.__wrapped__ = UniformQuantizationObserverBase.__init__  # type: ignore[attr-defined]

    def reset_min_max_vals(self) -> None:
        """Forget what has been seen."""
        shape = () if self.qscheme in _ranges.PER_TENSOR else (0,)
        self.register_buffer("min_val", self.eps.new_full(shape, math.inf))
        self.register_buffer("max_val", self.eps.new_full(shape, -math.inf))

    def _merged(self, least: Tensor, most: Tensor) -> tuple[Tensor, Tensor]:
        return least.minimum(self.min_val), most.maximum(self.max_val)

    def forward(self, x_orig: Tensor) -> Tensor:
        if x_orig.numel():
            values = x_orig.detach().to(self.min_val.dtype)
            found = extremes(values, getattr(self, "ch_axis", None))
            found = self._merged(*found) if self.min_val.numel() else found
            for buffer, value in zip((self.min_val, self.max_val), found, strict=True):
                buffer.resize_(value.shape).copy_(value)
        return x_orig

    def calculate_qparams(self) -> tuple[Tensor, Tensor]:
        return self._calculate_qparams(self.min_val, self.max_val)

    def extra_repr(self) -> str:
        return self._settings("min_val", "max_val")


class MinMaxObserver(_RangeObserver):
    """Spans the least and the greatest value that it has seen."""


class PerChannelMinMaxObserver(_RangeObserver):
    """A `MinMaxObserver` for each index along `ch_axis`."""

    _schemes = _ranges.PER_CHANNEL

    def __init__(
        self,
        ch_axis: int = 0,
        dtype: Any = quint8,
        qscheme: Any = per_channel_affine,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(dtype, qscheme, *args, **kwargs)
        self.ch_axis = ch_axis


class _MovingAverage(_RangeObserver):
    def __init__(self, averaging_constant: float = 0.01, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.averaging_constant = averaging_constant

    def _merged(self, least: Tensor, most: Tensor) -> Any:
        return [
            now.where(old.isinf(), old + self.averaging_constant * (now - old))
            for now, old in ((least, self.min_val), (most, self.max_val))
        ]


class MovingAverageMinMaxObserver(_MovingAverage, MinMaxObserver):
    """Moves its range a fraction, `averaging_constant`, of the way to that of each input."""


class MovingAveragePerChannelMinMaxObserver(_MovingAverage, PerChannelMinMaxObserver):
    """A `MovingAverageMinMaxObserver` for each index along `ch_axis`."""


class HistogramObserver(_RangeObserver):
    """Keeps a histogram, and leaves out the outliers whose loss lowers the squared error."""

    def __init__(self, bins: int = 2048, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        low, high = _ranges.limits_of(self.dtype)
        self.bins, self.dst_nbins = bins, high - low + 1
        ends = {name: self._buffers.pop(name) for name in self._resized}
        self._buffers.update(histogram=self.eps.new_zeros(bins), **ends)

    def reset_min_max_vals(self) -> None:
        super().reset_min_max_vals()
        if hasattr(self, "histogram"):
            self.histogram.zero_()

    def forward(self, x_orig: Tensor) -> Tensor:
        values = x_orig.detach().to(self.min_val.dtype)
        if values.numel() and not all(map(math.isfinite, values.aminmax())):
            warnings.warn("HistogramObserver: leaves out values that are not finite", stacklevel=2)
            values = values[values.isfinite()]
        if values.numel():
            old = self.min_val.item(), self.max_val.item()
            super().forward(values)
            new = self.min_val.item(), self.max_val.item()
            if old != new and old[0] <= old[1]:
                self.histogram.copy_(_ranges.rebinned(self.histogram, old, new))
            self.histogram.add_(values.histc(self.bins, *new))
        return x_orig

    def calculate_qparams(self) -> tuple[Tensor, Tensor]:
        if not self.min_val < self.max_val:
            return super().calculate_qparams()
        first, last = _ranges.best_bins(self.histogram, self.dst_nbins)
        width = (self.max_val - self.min_val) / self.bins
        least, most = (self.min_val + width * edge for edge in (first, last + 1))
        return self._calculate_qparams(least, most)


class FixedQParamsObserver(ObserverBase):
    """Always answers with the given scale and zero point, as suits a sigmoid."""

    def __init__(
        self,
        scale: float,
        zero_point: int,
        dtype: Any = quint8,
        qscheme: Any = per_tensor_affine,
        quant_min: int = 0,
        quant_max: int = 255,
        is_dynamic: bool = False,
    ) -> None:
        super().__init__(dtype, is_dynamic)
        self.qscheme, self.quant_min, self.quant_max = qscheme, quant_min, quant_max
        self.register_buffer("scale", tinytensor.tensor([scale], dtype=tinytensor.float32))
        self.register_buffer("zero_point", tinytensor.tensor([zero_point], dtype=tinytensor.int32))

    def forward(self, X: Tensor) -> Tensor:
        return X

    def calculate_qparams(self) -> tuple[Tensor, Tensor]:
        return self.scale, self.zero_point


class _Passive(ObserverBase):
    def forward(self, x: Tensor) -> Tensor:
        return x

    def calculate_qparams(self) -> tuple[Tensor, Tensor]:
        raise RuntimeError(f"{type(self).__name__}: observes no range, and so has no scale")


class PlaceholderObserver(_Passive):
    """Only carries its settings, as for dynamic or float16 quantization."""

    def __init__(
        self,
        dtype: Any = tinytensor.float32,
        custom_op_name: str = "",
        compute_dtype: Any = None,
        quant_min: int | None = None,
        quant_max: int | None = None,
        qscheme: Any = None,
        eps: float | None = None,
        is_dynamic: bool = False,
    ) -> None:
        super().__init__(dtype, is_dynamic or compute_dtype is not None)
        self.quant_min, self.quant_max, self.custom_op = quant_min, quant_max, custom_op_name
        self.qscheme, self.eps = qscheme or per_tensor_affine, _EPS if eps is None else eps

    def extra_repr(self) -> str:
        return self._settings("dtype", "is_dynamic")


class NoopObserver(_Passive):
    """Only carries a dtype."""

    def __init__(self, dtype: Any = tinytensor.float16, custom_op_name: str = "") -> None:
        super().__init__(dtype)
        self.custom_op = custom_op_name


class RecordingObserver(_Passive):
    """Keeps a copy of every input, for debugging."""

    def __init__(self, dtype: Any = quint8) -> None:
        super().__init__(dtype)
        self.tensor_val: list[Tensor] = []

    def forward(self, x: Tensor) -> Tensor:
        self.tensor_val.append(x.clone())
        return x

    def get_tensor_value(self) -> list[Tensor]:
        """The copies, in order."""
        return self.tensor_val


def get_observer_state_dict(mod: nn.Module) -> dict[str, Any]:
    """The part of a prepared model's state dict that belongs to observers of activations."""
    state: Any = mod.state_dict()
    part: Any = OrderedDict((k, v) for k, v in state.items() if "activation_post_process" in k)
    part._metadata = state._metadata
    return part


def load_observer_state_dict(mod: nn.Module, obs_dict: dict[str, Any]) -> None:
    """Take back what `get_observer_state_dict` gave."""
    if unfit := get_observer_state_dict(mod).keys() ^ obs_dict.keys():
        raise RuntimeError(f"load_observer_state_dict: missing or unexpected: {sorted(unfit)}")
    mod.load_state_dict(obs_dict, strict=False)


default_observer: Any = MinMaxObserver.with_args(quant_min=0, quant_max=127)
default_histogram_observer: Any = HistogramObserver.with_args(quant_min=0, quant_max=127)
default_placeholder_observer: Any = PlaceholderObserver
default_debug_observer: Any = RecordingObserver
default_weight_observer: Any = MinMaxObserver.with_args(
    dtype=qint8, qscheme=tinytensor.per_tensor_symmetric
)
default_per_channel_weight_observer: Any = PerChannelMinMaxObserver.with_args(
    dtype=qint8, qscheme=tinytensor.per_channel_symmetric
)
default_float_qparams_observer: Any = PerChannelMinMaxObserver.with_args(
    dtype=quint8, qscheme=tinytensor.per_channel_affine_float_qparams, ch_axis=0
)
default_dynamic_quant_observer: Any = PlaceholderObserver.with_args(
    dtype=quint8, quant_min=0, quant_max=255, is_dynamic=True
)
default_fixed_qparams_range_0to1_observer: Any = FixedQParamsObserver.with_args(
    scale=1 / 256, zero_point=0
)
default_fixed_qparams_range_neg1to1_observer: Any = FixedQParamsObserver.with_args(
    scale=2 / 256, zero_point=128
)
