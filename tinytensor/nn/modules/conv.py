"""Convolution layers and their transposes, in one, two and three dimensions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from tinytensor._tensor import Tensor
from tinytensor.nn import functional as F
from tinytensor.nn.common_types import _size_1_t, _size_2_t, _size_3_t  # noqa: F401
from tinytensor.nn.modules.lazy import LazyModuleMixin
from tinytensor.nn.modules.module import Module
from tinytensor.nn.modules.utils import (  # noqa: F401 (programs import some of these from here)
    _new_parameter,
    _ntuple,
    _pair,
    _reset_weighted_sum,
    _reverse_repeat_tuple,
    _single,
    _Size,
    _triple,
)
from tinytensor.nn.parameter import UninitializedParameter, is_lazy

__all__ = [
    "Conv1d", "Conv2d", "Conv3d", "ConvTranspose1d", "ConvTranspose2d", "ConvTranspose3d",
    "LazyConv1d", "LazyConv2d", "LazyConv3d",
    "LazyConvTranspose1d", "LazyConvTranspose2d", "LazyConvTranspose3d",
]  # fmt: skip

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


class _ConvNd(Module):
    """The weights and settings, given one size for each dimension. Libraries subclass this."""

    _rank: ClassVar[int]
    _function: ClassVar[str]  # its name in `nn.functional`

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: tuple[int, ...],
        stride: tuple[int, ...],
        padding: tuple[int, ...] | str,
        dilation: tuple[int, ...],
        transposed: bool,
        output_padding: tuple[int, ...],
        groups: int,
        bias: bool,
        padding_mode: str,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride, self.dilation = kernel_size, stride, dilation
        self.padding: Any = padding
        self.transposed, self.output_padding = transposed, output_padding
        self.padding_mode = padding_mode
        self._check_settings()
        self._reversed_padding_repeated_twice = self._margins()
        self.weight = _new_parameter(self._weight_shape(), device, dtype)
        self.register_parameter("bias", _new_parameter((out_channels,), device, dtype, bias))
        self.reset_parameters()

    def _weight_shape(self) -> tuple[int, ...]:
        first, second = (self.in_channels, self.out_channels)[:: 1 if self.transposed else -1]
        return (first, second // self.groups, *self.kernel_size)

    def _check_settings(self) -> None:
        name, groups = self._get_name(), self.groups
        if groups <= 0 or self.in_channels % groups or self.out_channels % groups:
            raise ValueError(
                f"{name}: groups must be positive and divide the {self.in_channels} input and "
                f"{self.out_channels} output channels, got {groups}"
            )
        words = () if self.transposed else ("same", "valid")
        if isinstance(self.padding, str) and self.padding not in words:
            wanted = " or ".join(["sizes", *map(repr, words)])
            raise ValueError(f"{name}: padding must be {wanted}, got {self.padding!r}")
        if self.padding == "same" and set(self.stride) != {1}:
            raise ValueError(f"{name}: padding='same' needs a stride of 1, got {self.stride}")
        modes = ("zeros",) if self.transposed else _PADDING_MODES
        if self.padding_mode not in modes:
            wanted = " or ".join(map(repr, modes))
            raise ValueError(f"{name}: padding_mode must be {wanted}, got {self.padding_mode!r}")

    def reset_parameters(self) -> None:
        _reset_weighted_sum(self.weight, self.bias)

    def _margins(self) -> Sequence[int]:
        """The padding as `pad` takes it: before and after, from the last dimension to the first."""
        if not isinstance(self.padding, str):
            return _reverse_repeat_tuple(self.padding, 2)
        sizes = zip(self.dilation, self.kernel_size, strict=True)
        totals = [gap * (size - 1) if self.padding == "same" else 0 for gap, size in sizes]
        return [side for total in totals[::-1] for side in (total // 2, total - total // 2)]

    def extra_repr(self) -> str:
        zeros, ones = (0,) * len(self.kernel_size), (1,) * len(self.kernel_size)
        parts = [
            f"{self.in_channels}, {self.out_channels}",
            self._settings("kernel_size", "stride"),
            self._settings(padding=zeros, dilation=ones, output_padding=zeros, groups=1),
            "bias=False" if self.bias is None else "",
            self._settings(padding_mode="zeros"),
        ]
        return ", ".join(filter(None, parts))


class _ConvLayer(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: _Size,
        stride: _Size = 1,
        padding: _Size | str = 0,
        dilation: _Size = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        each = _ntuple(self._rank)
        super().__init__(
            in_channels, out_channels, each(kernel_size), each(stride),
            padding if isinstance(padding, str) else each(padding), each(dilation), False, each(0),
            groups, bias, padding_mode, device, dtype,
        )  # fmt: skip

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padding = self.padding
        if self.padding_mode != "zeros":
            input = F.pad(input, self._reversed_padding_repeated_twice, self.padding_mode)
            padding = 0
        convolve = getattr(F, self._function)
        return convolve(input, weight, bias, self.stride, padding, self.dilation, self.groups)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)


class Conv1d(_ConvLayer):
    """Slides learned filters along input of shape ([batch,] channels, length)."""

    _rank, _function = 1, "conv1d"


class Conv2d(_ConvLayer):
    """Slides learned filters over input of shape ([batch,] channels, height, width)."""

    _rank, _function = 2, "conv2d"


class Conv3d(_ConvLayer):
    """Slides learned filters through input of shape ([batch,] channels, depth, height, width)."""

    _rank, _function = 3, "conv3d"


class _ConvTransposeNd(_ConvNd):
    def _output_padding(
        self,
        input: Tensor,
        output_size: Sequence[int] | None,
        stride: Sequence[int],
        padding: Sequence[int],
        kernel_size: Sequence[int],
        num_spatial_dims: int,
        dilation: Sequence[int] | None = None,
    ) -> Sequence[int]:
        """A strided convolution maps several sizes to one. This picks among them."""
        name, rank = self._get_name(), num_spatial_dims
        if output_size is None:
            return self.output_padding
        if len(output_size) not in (rank, input.dim()):
            raise ValueError(
                f"{name}: output_size must hold {rank} or {input.dim()} sizes, got {output_size}"
            )
        extras = []
        for dim in range(-rank, 0):
            size, wanted, step = input.size(dim), output_size[dim], stride[dim]
            span = (kernel_size[dim] - 1) * (dilation[dim] if dilation else 1)
            least = (size - 1) * step - 2 * padding[dim] + span + 1
            if not least <= wanted < least + step:
                raise ValueError(
                    f"{name}: an input size of {size} gives {least} to {least + step - 1}, "
                    f"not {wanted}"
                )
            extras.append(wanted - least)
        return extras


class _ConvTransposeLayer(_ConvTransposeNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: _Size,
        stride: _Size = 1,
        padding: _Size = 0,
        output_padding: _Size = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: _Size = 1,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        each = _ntuple(self._rank)
        super().__init__(
            in_channels, out_channels, each(kernel_size), each(stride),
            padding if isinstance(padding, str) else each(padding), each(dilation), True,
            each(output_padding), groups, bias, padding_mode, device, dtype,
        )  # fmt: skip

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        window = (self.stride, self.padding, self.kernel_size, self._rank, self.dilation)
        extra = self._output_padding(input, output_size, *window)
        settings = (self.stride, self.padding, extra, self.groups, self.dilation)
        return getattr(F, self._function)(input, self.weight, self.bias, *settings)


class ConvTranspose1d(_ConvTransposeLayer):
    """The transpose of Conv1d: each input element adds a scaled filter to the output."""

    _rank, _function = 1, "conv_transpose1d"


class ConvTranspose2d(_ConvTransposeLayer):
    """The transpose of Conv2d: each input pixel adds a scaled filter to the output."""

    _rank, _function = 2, "conv_transpose2d"


class ConvTranspose3d(_ConvTransposeLayer):
    """The transpose of Conv3d: each input voxel adds a scaled filter to the output."""

    _rank, _function = 3, "conv_transpose3d"


class _LazyConvXdMixin(LazyModuleMixin, _ConvNd):
    """Takes the arguments of the layer that it becomes, apart from `in_channels`."""

    def __init__(self, out_channels: int, *args: Any, **kwargs: Any) -> None:
        super().__init__(0, out_channels, *args, **kwargs)
        for name, empty in list(self.named_parameters()):
            setattr(self, name, UninitializedParameter(device=empty.device, dtype=empty.dtype))

    def reset_parameters(self) -> None:
        if self.in_channels and not self.has_uninitialized_params():
            super().reset_parameters()

    def initialize_parameters(self, input: Tensor, *args: Any, **kwargs: Any) -> None:
        if input.dim() - self._rank not in (1, 2):
            raise RuntimeError(
                f"{self._get_name()}: the input must have {self._rank + 1} or {self._rank + 2} "
                f"dimensions, got shape {tuple(input.shape)}"
            )
        self.in_channels = input.size(-self._rank - 1)
        self._check_settings()
        if self.has_uninitialized_params():
            for tensor, shape in (
                (self.weight, self._weight_shape()),
                (self.bias, (self.out_channels,)),
            ):
                if is_lazy(tensor):
                    tensor.materialize(shape)
            self.reset_parameters()


class LazyConv1d(_LazyConvXdMixin, Conv1d):
    """A Conv1d that takes `in_channels` from its first input."""

    cls_to_become = Conv1d


class LazyConv2d(_LazyConvXdMixin, Conv2d):
    """A Conv2d that takes `in_channels` from its first input."""

    cls_to_become = Conv2d


class LazyConv3d(_LazyConvXdMixin, Conv3d):
    """A Conv3d that takes `in_channels` from its first input."""

    cls_to_become = Conv3d


class LazyConvTranspose1d(_LazyConvXdMixin, ConvTranspose1d):
    """A ConvTranspose1d that takes `in_channels` from its first input."""

    cls_to_become = ConvTranspose1d


class LazyConvTranspose2d(_LazyConvXdMixin, ConvTranspose2d):
    """A ConvTranspose2d that takes `in_channels` from its first input."""

    cls_to_become = ConvTranspose2d


class LazyConvTranspose3d(_LazyConvXdMixin, ConvTranspose3d):
    """A ConvTranspose3d that takes `in_channels` from its first input."""

    cls_to_become = ConvTranspose3d
