"""`ops.torchvision`: what torchvision's C++ library would register, by way of `contrib.vision`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tinytensor import Tensor
from tinytensor.compat.registry import refuse
from tinytensor.contrib import vision


def _pooling(function: Callable[..., Tensor]) -> Callable[..., Any]:
    """These also return an index for torchvision's own backward operators, which we do without."""

    def call(input: Tensor, rois: Tensor, scale: float, height: int, width: int, *rest: Any) -> Any:
        return function(input, rois, (height, width), scale, *rest), None

    return call


def _deform_conv2d(
    input: Tensor, weight: Tensor, offset: Tensor, mask: Tensor, bias: Tensor, *numbers: Any
) -> Tensor:
    """The numbers are three pairs, two counts that the shapes imply, and whether a mask counts."""
    pairs = numbers[0:2], numbers[2:4], numbers[4:6]
    return vision.deform_conv2d(input, offset, weight, bias, *pairs, mask if numbers[8] else None)


def _quantized(*args: Any) -> None:
    refuse("ops.torchvision", "these operators for quantized tensors; dequantize them first")


def _backward(*args: Any) -> None:
    refuse("ops.torchvision", "separate backward operators; use autograd")


OPERATORS: dict[str, Callable[..., Any]] = {
    "_cuda_version": lambda: -1,
    "box_iou_rotated": lambda boxes1, boxes2: vision.box_iou(boxes1, boxes2, "cxcywhr"),
    "deform_conv2d": _deform_conv2d,
    "nms": vision.nms,
    "ps_roi_align": _pooling(vision.ps_roi_align),
    "ps_roi_pool": _pooling(vision.ps_roi_pool),
    "roi_align": lambda *args: _pooling(vision.roi_align)(*args)[0],
    "roi_pool": _pooling(vision.roi_pool),
    "qnms": _quantized,
    "qroi_align": _quantized,
}
# torchvision describes these at import. Only its own gradient formulas would call them.
for _name in ("deform_conv2d", "ps_roi_align", "ps_roi_pool", "roi_align", "roi_pool"):
    OPERATORS[f"_{_name}_backward"] = _backward
