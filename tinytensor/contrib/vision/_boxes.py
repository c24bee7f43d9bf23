"""How much boxes overlap, and the removal of those that overlap a better one."""

from __future__ import annotations

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.contrib.vision._rotated import rotated_iou
from tinytensor.operators._operands import is_inexact
from tinytensor.operators._precision import check_floating, widen
from tinytensor.operators.declare import HIDDEN, composite, fused

_COORDINATES = {"xyxy": 4, "xywh": 4, "cxcywh": 4, "xywhr": 5, "cxcywhr": 5, "xyxyxyxy": 8}
_BLOCK = 512  # boxes whose overlaps with the later ones are in memory at once


def _corners(boxes: Tensor, fmt: str) -> tuple[Tensor, ...]:
    """Left, top, right and bottom."""
    x, y, width, height = boxes.unbind(-1)
    if fmt == "xyxy":
        return x, y, width, height
    if fmt == "xywh":
        return x, y, x + width, y + height
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def _upright_iou(boxes1: Tensor, boxes2: Tensor, fmt: str = "xyxy") -> Tensor:
    left1, top1, right1, bottom1 = _corners(boxes1.unsqueeze(-2), fmt)
    left2, top2, right2, bottom2 = (x.contiguous() for x in _corners(boxes2.unsqueeze(-3), fmt))
    width = (right1.minimum(right2) - left1.maximum(left2)).clamp(min=0)
    shared = width * (bottom1.minimum(bottom2) - top1.maximum(top2)).clamp(min=0)
    areas = (right1 - left1) * (bottom1 - top1) + (right2 - left2) * (bottom2 - top2)
    return shared / (areas - shared)


@composite(HIDDEN)
def box_iou(boxes1: Tensor, boxes2: Tensor, fmt: str = "xyxy") -> Tensor:
    """Shared area over joint area, (..., n, m), for each pair out of n and m boxes.

    `fmt` spells a box's coordinates: "xyxy", "xywh" or "cxcywh"; for a rotated box "xywhr" or
    "cxcywhr", with an anticlockwise angle in degrees, or its four corners, "xyxyxyxy".
    """
    if fmt not in _COORDINATES:
        raise ValueError(f"box_iou: fmt must be one of {', '.join(_COORDINATES)}; got {fmt!r}")
    for boxes in (boxes1, boxes2):
        if boxes.ndim < 2 or boxes.size(-1) != _COORDINATES[fmt] or boxes.is_complex():
            raise RuntimeError(
                f"box_iou: {fmt!r} boxes are real, with shape (..., count, {_COORDINATES[fmt]}); "
                f"got {boxes.dtype._name} of shape {tuple(boxes.shape)}"
            )
    boxes1, boxes2 = (widen(x) if x.is_floating_point() else x.long() for x in (boxes1, boxes2))
    return (_upright_iou if _COORDINATES[fmt] == 4 else rotated_iou)(boxes1, boxes2, fmt)


@fused()
def _surviving_boxes(boxes: Tensor, threshold: float) -> Tensor:
    """Whether each box, the best first, is clear of all survivors before it."""
    survives = boxes.new_ones(len(boxes), dtype=tinytensor.bool)
    for start in range(0, len(boxes), _BLOCK):
        block, stop = boxes[start : start + _BLOCK], start + _BLOCK
        covers = (_upright_iou(block, boxes[start:]).double() > threshold).triu_(1)
        candidates = guess = survives[start:stop]
        # Each round settles at least one more box, and in practice a few settle them all.
        while True:
            previous, guess = guess, candidates & ~(covers[:, :_BLOCK] & guess[:, None]).any(0)
            if guess.equal(previous):
                break
        survives[start:] &= ~(covers & guess[:, None]).any(0)
    return survives


def _scored(name: str, boxes: Tensor, **columns: Tensor) -> Tensor:
    """The boxes as float32 or float64, if each has one entry in the `columns`."""
    boxes = boxes if is_inexact(boxes.dtype) else boxes.double()
    check_floating(name, boxes)
    for role, column in columns.items():
        if boxes.ndim != 2 or boxes.size(1) != 4 or column.shape != boxes.shape[:1]:
            raise RuntimeError(
                f"{name}: needs boxes (count, 4) and {role} (count,), got {tuple(boxes.shape)} "
                f"and {tuple(column.shape)}"
            )
    return widen(boxes.detach())


@composite(HIDDEN)
def nms(boxes: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    """The indices of the "xyxy" boxes that stay, by falling score. Of equal ones the first wins.

    A box goes if its `box_iou` with a better box that stays is above `iou_threshold`.
    """
    boxes = _scored("nms", boxes, scores=scores)
    order = scores.detach().argsort(descending=True, stable=True)
    return order[_surviving_boxes(boxes.index_select(0, order), iou_threshold)]


@composite(HIDDEN)
def batched_nms(boxes: Tensor, scores: Tensor, idxs: Tensor, iou_threshold: float) -> Tensor:
    """`nms`, in which a box can remove only boxes that have the same entry in `idxs`."""
    boxes = _scored("batched_nms", boxes, scores=scores, idxs=idxs)
    order = scores.detach().argsort(descending=True, stable=True)
    if len(order) == 0:
        return order
    categories, grouping = idxs[order].sort(stable=True)
    sizes = categories.unique_consecutive(return_counts=True)[1].tolist()
    groups = boxes.index_select(0, order[grouping]).split(sizes)
    survives = tinytensor.cat([_surviving_boxes(group, iou_threshold) for group in groups])
    return order[grouping[survives].sort().values]
