"""The operators of detection models, with the arguments and results of `torchvision.ops`."""

from tinytensor.contrib.vision._boxes import batched_nms, box_iou, nms
from tinytensor.contrib.vision._deformable import deform_conv2d
from tinytensor.contrib.vision._regions import ps_roi_align, ps_roi_pool, roi_align, roi_pool

__all__ = [
    "batched_nms",
    "box_iou",
    "deform_conv2d",
    "nms",
    "ps_roi_align",
    "ps_roi_pool",
    "roi_align",
    "roi_pool",
]
