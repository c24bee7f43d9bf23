"""Modules that observe a tensor and round it to the grid that suits it, in floating point."""

from __future__ import annotations

from typing import Any

import tinytensor
from tinytensor import nn, qint8, quint8
from tinytensor._tensor import Tensor
from tinytensor.ao.quantization import _ranges
from tinytensor.ao.quantization.observer import (
    FixedQParamsObserver,
    HistogramObserver,
    MovingAverageMinMaxObserver,
    MovingAveragePerChannelMinMaxObserver,
    _Chooser,
    default_fixed_qparams_range_0to1_observer,
    default_fixed_qparams_range_neg1to1_observer,
)

__all__ = [
    "FakeQuantize", "FakeQuantizeBase", "FixedQParamsFakeQuantize",
    "FusedMovingAvgObsFakeQuantize", "default_fake_quant",
    "default_fixed_qparams_range_0to1_fake_quant", "default_fixed_qparams_range_neg1to1_fake_quant",
    "default_fused_act_fake_quant", "default_fused_per_channel_wt_fake_quant",
    "default_fused_wt_fake_quant", "default_histogram_fake_quant",
    "default_per_channel_weight_fake_quant", "default_weight_fake_quant", "disable_fake_quant",
    "disable_observer", "enable_fake_quant", "enable_observer",
]  # fmt: skip

_SWITCHES = ("fake_quant_enabled", "observer_enabled")


class FakeQuantizeBase(_Chooser):
    """Has one switch for observing and one for rounding. Neither follows `train` and `eval`."""

    def __init__(self) -> None:
        super().__init__()
        for name in _SWITCHES:
            self.register_buffer(name, tinytensor.ones(1, dtype=tinytensor.uint8))

    def enable_fake_quant(self, enabled: bool = True) -> None:
        """Round each input."""
        self.fake_quant_enabled.fill_(int(enabled))

    def disable_fake_quant(self) -> None:
        """Pass each input on as it is."""
        self.enable_fake_quant(False)

    def enable_observer(self, enabled: bool = True) -> None:
        """Let the grid follow the inputs."""
        self.observer_enabled.fill_(int(enabled))

    def disable_observer(self) -> None:
        """Keep the grid as it is."""
        self.enable_observer(False)


class FakeQuantize(FakeQuantizeBase):
    """Rounds its input to the grid that `observer(**observer_kwargs)` chooses for it."""

    _resized = ("scale", "zero_point")
    _shown = (*_SWITCHES, "quant_min", "quant_max", "dtype", "qscheme", "ch_axis", *_resized)

    def __init__(
        self,
        observer: Any = MovingAverageMinMaxObserver,
        quant_min: int | None = None,
        quant_max: int | None = None,
        is_dynamic: bool = False,
        **observer_kwargs: Any,
    ) -> None:
        super().__init__()
        if quant_min is not None and quant_max is not None:
            observer_kwargs.update(quant_min=quant_min, quant_max=quant_max)
        if is_dynamic:
            observer_kwargs.update(is_dynamic=True)
        self.activation_post_process = watcher = observer(**observer_kwargs)
        self.quant_min, self.quant_max = watcher.quant_min, watcher.quant_max
        self.dtype, self.qscheme = watcher.dtype, watcher.qscheme
        self.ch_axis = getattr(watcher, "ch_axis", -1)
        self.is_per_channel = self.qscheme in _ranges.PER_CHANNEL
        low, high = _ranges.limits_of(self.dtype)
        if self.quant_min < low or self.quant_max > high:
            raise AssertionError(
                f"{type(self).__name__}: {self.dtype} has no codes from {quant_min} to {quant_max}"
            )
        is_real = self.qscheme is tinytensor.per_channel_affine_float_qparams
        self.register_buffer("scale", tinytensor.ones(1, dtype=tinytensor.float32))
        self.register_buffer("zero_point", self.scale * 0 if is_real else self.scale.int() * 0)

    def calculate_qparams(self) -> tuple[Tensor, Tensor]:
        return self.activation_post_process.calculate_qparams()

    def forward(self, X: Tensor) -> Tensor:
        watcher = self.activation_post_process
        if self.observer_enabled:
            watcher(X.detach())
            for name, found in zip(self._resized, self.calculate_qparams(), strict=True):
                getattr(self, name).resize_(found.shape).copy_(found)
        if not self.fake_quant_enabled:
            return X
        grid, limits = (X, self.scale, self.zero_point), (watcher.quant_min, watcher.quant_max)
        if self.is_per_channel:
            return tinytensor.fake_quantize_per_channel_affine(*grid, self.ch_axis, *limits)
        return tinytensor.fake_quantize_per_tensor_affine(*grid, *limits)

    def extra_repr(self) -> str:
        return self._settings(*self._shown)


class FixedQParamsFakeQuantize(FakeQuantize):
    """Rounds to the one grid of a `FixedQParamsObserver`."""

    _shown: Any = (*_SWITCHES, "scale", "zero_point", "dtype", "quant_min", "quant_max", "qscheme")

    def __init__(self, observer: Any) -> None:
        super().__init__(observer)
        if not isinstance(self.activation_post_process, FixedQParamsObserver):
            raise AssertionError("FixedQParamsFakeQuantize: needs a FixedQParamsObserver")
        self.scale, self.zero_point = (each.clone() for each in self.calculate_qparams())


class FusedMovingAvgObsFakeQuantize(FakeQuantize):
    """A `FakeQuantize` with a moving average, run by `fused_moving_avg_obs_fake_quant`."""

    _shown: Any = (*FixedQParamsFakeQuantize._shown, "reduce_range")

    def __init__(
        self,
        observer: Any = MovingAverageMinMaxObserver,
        quant_min: int = 0,
        quant_max: int = 255,
        **observer_kwargs: Any,
    ) -> None:
        super().__init__(observer, quant_min, quant_max, **observer_kwargs)
        if not hasattr(self.activation_post_process, "averaging_constant"):
            raise AssertionError(f"{type(self).__name__}: needs a moving-average observer")
        self.is_symmetric_quant = self.qscheme in _ranges.SYMMETRIC
        self.reduce_range = self.activation_post_process.reduce_range
        for name in _SWITCHES:
            setattr(self, name, getattr(self, name).long())

    def forward(self, X: Tensor) -> Tensor:
        watcher = self.activation_post_process
        return tinytensor.fused_moving_avg_obs_fake_quant(
            X, self.observer_enabled, self.fake_quant_enabled, watcher.min_val, watcher.max_val,
            self.scale, self.zero_point, watcher.averaging_constant, watcher.quant_min,
            watcher.quant_max, self.ch_axis, self.is_per_channel, self.is_symmetric_quant,
        )  # fmt: skip


def _switch(name: str) -> Any:
    def switch(mod: nn.Module) -> None:
        if isinstance(mod, FakeQuantizeBase):
            getattr(mod, name)()

    switch.__name__ = switch.__qualname__ = name
    switch.__doc__ = f"For `model.apply`: calls `{name}` on each fake quantizer."
    return switch


enable_fake_quant, disable_fake_quant = _switch("enable_fake_quant"), _switch("disable_fake_quant")
enable_observer, disable_observer = _switch("enable_observer"), _switch("disable_observer")

_ACTIVATIONS = {"quant_min": 0, "quant_max": 255, "dtype": quint8}
_WEIGHTS = {"quant_min": -128, "quant_max": 127, "dtype": qint8}
_WHOLE = {**_WEIGHTS, "qscheme": tinytensor.per_tensor_symmetric}
_BY_ROW = {**_WEIGHTS, "qscheme": tinytensor.per_channel_symmetric}
_BY_ROW["observer"] = MovingAveragePerChannelMinMaxObserver

default_fake_quant: Any = FakeQuantize.with_args(**_ACTIVATIONS, reduce_range=True)
default_histogram_fake_quant: Any = default_fake_quant.with_args(observer=HistogramObserver)
default_weight_fake_quant: Any = FakeQuantize.with_args(**_WHOLE)
default_per_channel_weight_fake_quant: Any = FakeQuantize.with_args(**_BY_ROW)
default_fused_act_fake_quant: Any = FusedMovingAvgObsFakeQuantize.with_args(**_ACTIVATIONS)
default_fused_wt_fake_quant: Any = FusedMovingAvgObsFakeQuantize.with_args(**_WHOLE)
default_fused_per_channel_wt_fake_quant: Any = FusedMovingAvgObsFakeQuantize.with_args(**_BY_ROW)
default_fixed_qparams_range_0to1_fake_quant: Any = FixedQParamsFakeQuantize.with_args(
    observer=default_fixed_qparams_range_0to1_observer
)
default_fixed_qparams_range_neg1to1_fake_quant: Any = FixedQParamsFakeQuantize.with_args(
    observer=default_fixed_qparams_range_neg1to1_observer
)
