"""Convolution layers and their transposes, in one, two and three dimensions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from tinytensor._tensor import Tensor
from tinytensor.nn import functional as F
from tinytensor.nn.modules.module import Module
from tinytensor.nn.modules.utils import _new_parameter, _ntuple, _reset_weighted_sum, _Size

__all__ = ["Conv1d", "Conv2d", "Conv3d", "ConvTranspose1d", "ConvTranspose2d", "ConvTranspose3d"]

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


class _ConvNd(Module):
    _rank: ClassVar[int]
    _function: ClassVar[str]  # its name in `nn.functional`
    transposed = False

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
        super().__init__()
        each = _ntuple(self._rank)
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride, self.dilation = map(each, (kernel_size, stride, dilation))
        self.padding: Any = padding if isinstance(padding, str) else each(padding)
        self.output_padding, self.padding_mode = each(0), padding_mode
        self._check_settings()
        first, second = (in_channels, out_channels)[:: 1 if self.transposed else -1]
        self.weight = _new_parameter((first, second // groups, *self.kernel_size), device, dtype)
        self.register_parameter("bias", _new_parameter((out_channels,), device, dtype, bias))
        self.reset_parameters()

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

    def _spans(self) -> list[int]:
        """How far the last tap of the window lies from its first, in each dimension."""
        return [gap * (size - 1) for gap, size in zip(self.dilation, self.kernel_size, strict=True)]

    def _margins(self) -> list[int]:
        """The padding as `pad` takes it: before and after, from the last dimension to the first."""
        if self.padding == "same":
            totals = self._spans()
        else:
            totals = [] if self.padding == "valid" else [2 * size for size in self.padding]
        return [side for total in totals[::-1] for side in (total // 2, total - total // 2)]

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padding = self.padding
        if self.padding_mode != "zeros" and padding != "valid":
            input, padding = F.pad(input, self._margins(), self.padding_mode), 0
        convolve = getattr(F, self._function)
        return convolve(input, weight, bias, self.stride, padding, self.dilation, self.groups)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        zeros, ones = (0,) * self._rank, (1,) * self._rank
        parts = [
            f"{self.in_channels}, {self.out_channels}",
            self._settings("kernel_size", "stride"),
            self._settings(padding=zeros, dilation=ones, output_padding=zeros, groups=1),
            "bias=False" if self.bias is None else "",
            self._settings(padding_mode="zeros"),
        ]
        return ", ".join(filter(None, parts))


class Conv1d(_ConvNd):
    """Slides learned filters along input of shape ([batch,] channels, length)."""

    _rank, _function = 1, "conv1d"


class Conv2d(_ConvNd):
    """Slides learned filters over input of shape ([batch,] channels, height, width)."""

    _rank, _function = 2, "conv2d"


class Conv3d(_ConvNd):
    """Slides learned filters through input of shape ([batch,] channels, depth, height, width)."""

    _rank, _function = 3, "conv3d"


class _ConvTransposeNd(_ConvNd):
    transposed = True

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
        window = (kernel_size, stride, padding, dilation)
        super().__init__(
            in_channels, out_channels, *window, groups, bias, padding_mode, device, dtype
        )
        self.output_padding = _ntuple(self._rank)(output_padding)

    def _padding_to_reach(self, input: Tensor, output_size: Sequence[int]) -> tuple[int, ...]:
        """A strided convolution maps several sizes to one. This picks among them."""
        name, rank = self._get_name(), self._rank
        if len(output_size) not in (rank, input.dim()):
            raise ValueError(
                f"{name}: output_size must hold {rank} or {input.dim()} sizes, got {output_size}"
            )
        extras = []
        settings = (self.stride, self.padding, self._spans())
        for wanted, size, stride, padding, span in zip(
            output_size[-rank:], input.shape[-rank:], *settings, strict=True
        ):
            least = (size - 1) * stride - 2 * padding + span + 1
            if not least <= wanted < least + stride:
                raise ValueError(
                    f"{name}: an input size of {size} gives {least} to {least + stride - 1}, "
                    f"not {wanted}"
                )
            extras.append(wanted - least)
        return tuple(extras)

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        extra = self.output_padding
        if output_size is not None:
            extra = self._padding_to_reach(input, output_size)
        settings = (self.stride, self.padding, extra, self.groups, self.dilation)
        return getattr(F, self._function)(input, self.weight, self.bias, *settings)


class ConvTranspose1d(_ConvTransposeNd):
    """The transpose of Conv1d: each input element adds a scaled filter to the output."""

    _rank, _function = 1, "conv_transpose1d"


class ConvTranspose2d(_ConvTransposeNd):
    """The transpose of Conv2d: each input pixel adds a scaled filter to the output."""

    _rank, _function = 2, "conv_transpose2d"


class ConvTranspose3d(_ConvTransposeNd):
    """The transpose of Conv3d: each input voxel adds a scaled filter to the output."""

    _rank, _function = 3, "conv_transpose3d"
