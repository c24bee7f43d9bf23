import math

import numpy
import pytest
import scipy.ndimage
import scipy.spatial

import tinytensor as tt
from tests.compat.support import run
from tests.contrib.support import DEVICES, array, check_gradients, close, random
from tinytensor.contrib import vision
from tinytensor.contrib.vision import _regions
from tinytensor.nn import functional as F

# Inside, over each edge, far outside, tiny, and inside out.
ROIS = tt.tensor(
    [
        [0, 2.3, 1.1, 15.2, 11.9],
        [1, -5, -3, 9, 7],
        [1, 10.5, 6.2, 30, 25],
        [0, 60, 60, 70, 70],
        [1, 4.1, 4.2, 4.4, 4.9],
        [0, 9, 9, 3, 3],
    ],
    dtype=tt.float64,
)


def random_boxes(count, dtype=tt.float64):
    corner, size = random(2, count, 2).abs()
    return tt.cat([corner * 20, corner * 20 + size * 10 + 1], 1).to(dtype)


def iou(a, b):
    shared = math.prod(max(min(a[n + 2], b[n + 2]) - max(a[n], b[n]), 0) for n in (0, 1))
    return shared / (sum((x[2] - x[0]) * (x[3] - x[1]) for x in (a, b)) - shared)


def test_overlaps_match_a_loop_in_each_format():
    boxes = random_boxes(9)
    expected = numpy.array([[iou(a, b) for b in boxes.tolist()] for a in boxes[:4].tolist()])
    corner, size = boxes[:, :2], boxes[:, 2:] - boxes[:, :2]
    spellings = {"xywh": [corner, size], "cxcywh": [corner + size / 2, size], "xyxy": [boxes]}
    spellings |= {"xywhr": [corner, size, size[:, :1] * 0]}
    for fmt, parts in spellings.items():
        given = tt.cat(parts, 1)
        close(vision.box_iou(given[None, :4], given, fmt), expected[None])
    check_gradients(vision.box_iou, boxes[:4], boxes[4:])
    large = tt.tensor([[0, 0, 200, 200], [0, 0, 100, 200]], dtype=tt.uint8)
    assert vision.box_iou(large, large).tolist() == [[1, 0.5], [0.5, 1]]


def corners(x, y, width, height, degrees):
    turn = numpy.exp(-1j * math.radians(degrees)) / 2
    signs = [(-1, -1), (1, -1), (1, 1), (-1, 1)]
    points = [complex(x, y) + turn * complex(a * width, b * height) for a, b in signs]
    return [(point.real, point.imag) for point in points]


def test_rotated_overlaps_match_an_intersection_of_half_planes():
    boxes = random(6, 5) * tt.tensor([0.3, 0.3, 1, 1, 90]) + tt.tensor([0, 0, 6, 5, 0])
    outlines, expected = [corners(*box) for box in boxes.tolist()], numpy.eye(6)
    hulls = [scipy.spatial.ConvexHull(outline) for outline in outlines]
    for first, second in zip(*numpy.nonzero(1 - expected), strict=True):
        planes = numpy.vstack([hulls[first].equations, hulls[second].equations])
        points = scipy.spatial.HalfspaceIntersection(planes, numpy.zeros(2)).intersections
        shared = scipy.spatial.ConvexHull(points).volume
        expected[first, second] = shared / (hulls[first].volume + hulls[second].volume - shared)
    close(vision.box_iou(boxes, boxes, "cxcywhr"), expected)
    by_corners = tt.tensor(outlines, dtype=tt.float64).flatten(1)
    close(vision.box_iou(by_corners, by_corners, "xyxyxyxy"), expected)
    close(vision.box_iou(boxes, boxes + tt.tensor([50, 0, 0, 0, 0]), "cxcywhr"), expected * 0)
    check_gradients(lambda a, b: vision.box_iou(a, b, "cxcywhr"), boxes[:3], boxes[3:])


def greedy(boxes, scores, threshold, kinds):
    kept = []
    for n in sorted(range(len(boxes)), key=lambda n: -scores[n]):
        if all(kinds[k] != kinds[n] or iou(boxes[k], boxes[n]) <= threshold for k in kept):
            kept.append(n)
    return kept


@pytest.mark.kernel
@pytest.mark.parametrize(("count", "threshold"), [(0, 0.5), (70, 0.5), (600, 0.25), (9, -1)])
def test_suppression_is_greedy(count, threshold):
    boxes, scores = random_boxes(count).round(), random(count).round(decimals=1)
    kinds = tt.arange(count) % 3 * 7
    together = greedy(boxes.tolist(), scores.tolist(), threshold, [0] * count)
    apart = greedy(boxes.tolist(), scores.tolist(), threshold, kinds.tolist())
    for device, dtype in [("cpu", tt.float32), ("cpu", tt.float64), ("reference", tt.float64)]:
        given = boxes.to(device, dtype), scores.to(device, dtype)
        assert vision.nms(*given, threshold).tolist() == together
        assert vision.batched_nms(*given, kinds.to(device), threshold).tolist() == apart


def test_a_removed_box_removes_no_other():
    chain = tt.arange(40.0)[:, None] * tt.tensor([1, 0, 1, 0]) + tt.tensor([0, 0, 4, 1])
    for boxes in (chain, chain.double()):
        assert vision.nms(boxes, -boxes[:, 0], 0.5).tolist() == list(range(0, 40, 2))


def aligned_bin(plane, box, bin, bins, ratio, aligned):
    axes = []
    for axis in (0, 1):
        start, length = box[1 - axis] - aligned / 2, box[3 - axis] - box[1 - axis]
        step = (length if aligned else max(length, 1)) / bins[axis]
        count = ratio if ratio > 0 else math.ceil(step)
        axes.append([start + step * (bin[axis] + (n + 0.5) / count) for n in range(count)])
    height, width = plane.shape
    points = [(y, x) for y in axes[0] for x in axes[1] if -1 <= y <= height and -1 <= x <= width]
    if not points:
        return 0
    values = scipy.ndimage.map_coordinates(plane, numpy.transpose(points), order=1, mode="nearest")
    return values.sum() / len(axes[0]) / len(axes[1])


def whole_bin(plane, box, bin, bins, takes_maximum):
    box, cuts = [int(x + math.copysign(0.5, x)) for x in box], []
    for axis in (0, 1):
        step = max(box[3 - axis] - box[1 - axis] + takes_maximum, 1) / bins[axis]
        edges = math.floor(bin[axis] * step), math.ceil((bin[axis] + 1) * step)
        limit = plane.shape[axis] - (not takes_maximum)
        cuts.append(slice(*(min(max(edge + box[1 - axis], 0), limit) for edge in edges)))
    pixels = plane[tuple(cuts)]
    return 0 if pixels.size == 0 else pixels.max() if takes_maximum else pixels.mean()


POOLINGS = [
    *[("roi_align", (r, a), aligned_bin, (r, a)) for r in (-1, 2) for a in (False, True)],
    *[("ps_roi_align", (ratio,), aligned_bin, (ratio, True)) for ratio in (-1, 3)],
    ("roi_pool", (), whole_bin, (True,)),
    ("ps_roi_pool", (), whole_bin, (False,)),
]


@pytest.mark.parametrize(("name", "options", "one_bin", "rules"), POOLINGS)
def test_poolings_match_a_loop_and_have_gradients(name, options, one_bin, rules, monkeypatch):
    def pool(input, boxes=ROIS):
        return getattr(vision, name)(input, boxes, (2, 3), 0.5, *options)

    input, is_sensitive = random(2, 12, 8, 10), name.startswith("ps")
    expected = numpy.zeros((len(ROIS), 2 if is_sensitive else 12, 2, 3))
    for box, channel, row, column in numpy.ndindex(expected.shape):
        source = channel * 6 + row * 3 + column if is_sensitive else channel
        plane, edges = array(input)[int(ROIS[box, 0]), source], array(ROIS)[box, 1:] * 0.5
        expected[box, channel, row, column] = one_bin(plane, edges, (row, column), (2, 3), *rules)
    for device in DEVICES:
        close(pool(input.to(device), ROIS.to(device)), expected)
    result = pool(input.float().contiguous(memory_format=tt.channels_last), ROIS.float())
    close(result, expected, 1e-5)
    assert result.is_contiguous() and pool(input.half(), ROIS.float()).dtype is tt.float16
    close(pool(input, [ROIS[:1, 1:], ROIS[1:3, 1:]]), expected[:3])
    check_gradients(pool, input)
    pool(input.requires_grad_(), ROIS[:0]).sum().backward()
    assert not input.grad.any()
    monkeypatch.setattr(_regions, "_MOST_PIXELS", 50)
    close(pool(input), expected)


def test_a_huge_box_costs_only_what_lies_inside():
    box = tt.tensor([[0, -1e9, -1e9, 1e9, 1e9]], dtype=tt.float64)
    pooled = vision.roi_align(tt.ones(1, 1, 5, 5, dtype=tt.float64), box, 1)
    close(pooled * 4e18, [[[[36]]]])  # the samples from -0.5 to 4.5 on each axis


@pytest.mark.parametrize("device", DEVICES)
def test_deformable_convolution_matches_a_loop(device):
    input, weight, bias = random(2, 6, 5, 6), random(4, 3, 2, 3), random(4)
    offset, mask = random(2, 36, 3, 6) * 2, random(2, 18, 3, 6)
    expected = numpy.zeros((2, 4, 3, 6)) + array(bias)[:, None, None]
    rows, columns = numpy.mgrid[:3, :6]
    for image, channel, down, across in numpy.ndindex(2, 6, 2, 3):
        tap, outputs = channel // 2 * 6 + down * 3 + across, slice(channel // 3 * 2, None)
        homes = numpy.array([rows * 2 - 1 + down, columns - 2 + across * 2])
        points = homes + array(offset)[image, 2 * tap : 2 * tap + 2]
        read = scipy.ndimage.map_coordinates(
            array(input)[image, channel], points, order=1, mode="grid-constant"
        )
        factors = array(weight)[outputs, channel % 3, down, across][:2, None, None]
        expected[image, outputs][:2] += factors * read * array(mask)[image, tap]

    def convolve(input, offset, weight, bias, mask):
        return vision.deform_conv2d(input, offset, weight, bias, (2, 1), (1, 2), (1, 2), mask)

    tensors = [x.to(device) for x in (input, offset, weight, bias, mask)]
    close(convolve(*tensors), expected)
    close(convolve(*(x.float() for x in tensors)), expected, 1e-4)
    check_gradients(convolve, *tensors)
    assert convolve(*(x.to("meta") for x in tensors)).shape == expected.shape
    assert convolve(input[:0], offset[:0], weight, bias, mask[:0]).shape == (0, 4, 3, 6)


def test_taps_that_stay_convolve_and_taps_that_leave_read_zero():
    input, weight, offset = random(1, 2, 5, 5), random(3, 2, 3, 3), tt.zeros(1, 18, 5, 5).double()
    close(
        vision.deform_conv2d(input, offset, weight, padding=1), F.conv2d(input, weight, padding=1)
    )
    assert not vision.deform_conv2d(input, offset + math.inf, weight, padding=1).any()
    assert vision.deform_conv2d(input, offset + math.nan, weight, padding=1).isnan().all()


MAP, BOX, FILTER = tt.ones(1, 4, 5, 5), tt.tensor([[0.0, 1, 1, 3, 3]]), tt.ones(2, 4, 3, 3)
OFFSET = tt.zeros(1, 18, 3, 3)


@pytest.mark.parametrize(
    ("name", "arguments", "error", "message"),
    [
        ("box_iou", (BOX, BOX), RuntimeError, "count, 4"),
        ("box_iou", (BOX, BOX, "yxyx"), ValueError, "fmt"),
        ("nms", (BOX[:, 1:], tt.ones(2), 0.5), RuntimeError, "scores"),
        ("roi_align", (MAP, BOX + 1, 2), IndexError, "image of a box"),
        ("roi_pool", (MAP, [BOX[:, 1:]] * 2, 2), IndexError, "image of a box"),
        ("roi_align", (MAP, BOX, 2, math.nan), RuntimeError, "NaN"),
        ("roi_align", (MAP, BOX[:, 1:], 2), RuntimeError, "count, 5"),
        ("roi_align", (MAP, None, 2), TypeError, "tensors"),
        ("roi_align", (MAP[0], BOX, 2), RuntimeError, "batch, channels"),
        ("roi_pool", (MAP, BOX, 0), RuntimeError, "output_size"),
        ("ps_roi_pool", (MAP, BOX, 3), RuntimeError, "multiple of 9"),
        ("deform_conv2d", (MAP, OFFSET[:, :9], FILTER), RuntimeError, "18 channels"),
        ("deform_conv2d", (MAP, OFFSET[:, :, :2], FILTER), RuntimeError, "offset must be"),
        ("deform_conv2d", (MAP, OFFSET, FILTER[:, :3]), RuntimeError, "groups"),
        ("deform_conv2d", (MAP, OFFSET, FILTER, None, 1, 0, 1, OFFSET), RuntimeError, "mask"),
        ("deform_conv2d", (MAP, OFFSET, FILTER, None, 1, 0, 3), RuntimeError, "larger"),
        ("deform_conv2d", (MAP, OFFSET.double(), FILTER), RuntimeError, "float64"),
    ],
)
def test_bad_arguments_are_named(name, arguments, error, message):
    with pytest.raises(error, match=f"^{name}: .*{message}"):
        getattr(vision, name)(*arguments)


def test_loading_torchvisions_library_gives_our_operators(tmp_path):
    """The calls are those that torchvision makes, from its import on."""
    run(
        tmp_path,
        """
        import torch
        from tinytensor.contrib import vision

        ops = torch.ops.torchvision
        assert not hasattr(ops, "nms")
        torch.ops.load_library("site-packages/torchvision/_C.so")
        assert ops._cuda_version() == -1
        torch.library.Library("torchvision", "IMPL", "Meta").impl(ops._roi_pool_backward, id)
        torch.library.register_autograd("torchvision::roi_align", id, setup_context=id)
        torch.library.Library("torchvision", "IMPL").impl("nms", id, "AutocastCPU")

        x, rois = torch.randn(1, 6, 8, 8, requires_grad=True), torch.tensor([[0.0, 1, 2, 9, 7]] * 2)
        assert ops.nms(rois[:, 1:], torch.tensor([1.0, 2]), 0.5).tolist() == [1]
        pooled = ops.roi_align(x, rois, 0.5, 2, 3, -1, True)
        assert pooled.equal(vision.roi_align(x, rois, (2, 3), 0.5, aligned=True))
        pooled.sum().backward()
        assert abs(x.grad.sum() - pooled.numel()) < 1e-3
        for name, rest in (("roi_pool", ()), ("ps_roi_pool", ()), ("ps_roi_align", (2,))):
            pooled, _ = getattr(ops, name)(x, rois, 0.5, 2, 3, *rest)
            assert pooled.equal(getattr(vision, name)(x, rois, (2, 3), 0.5, *rest))
        weight, offset, bias = torch.randn(2, 6, 1, 1), torch.randn(1, 2, 4, 10), torch.randn(2)
        numbers = 2, 1, 0, 1, 1, 1, 1, 1, False
        found = ops.deform_conv2d(x, weight, offset, torch.ones(1, 1), bias, *numbers)
        assert found.equal(vision.deform_conv2d(x, offset, weight, bias, (2, 1), (0, 1)))
        """,
    )
