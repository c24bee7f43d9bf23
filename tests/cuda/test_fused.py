"""The fused kernels at sizes that cross their warps, blocks and scratch memory."""

import math

import pytest
import torch

import tinytensor as tt
from tests.cuda.support import check_on_gpu, counting, emulator_only
from tests.harness import Index, Mask, T, Values, assert_same, from_torch
from tinytensor_cuda.fused import attention, convolution

WITH_HALF = (torch.float32, torch.bfloat16)
BOTH_FORMATS = (None, "channels_last")


def functional(name):
    return f"nn.functional.{name}"


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
@pytest.mark.parametrize("shape", [(11, 37), (2, 1100)])
def test_softmax(name, shape):
    check_on_gpu(name, T(*shape, low=-20, high=20), dim=-1, dtypes=WITH_HALF)


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_softmax_of_infinities_and_nan(name):
    inf = math.inf
    rows = [[-inf, 0, 1], [-inf, -inf, -inf], [1, inf, 0], [0, math.nan, 1], [1e30, -1e30, 1e30]]
    check_on_gpu(name, Values(rows), dim=1, grad=False)


@pytest.mark.parametrize("classes", [37, 1100])
def test_cross_entropy(classes):
    targets = Index(9, high=4)
    check_on_gpu(functional("cross_entropy"), T(9, classes), targets, ignore_index=2)


def test_a_class_out_of_range_raises_at_the_next_wait():
    logits, target = tt.zeros(2, 3, device="cuda"), tt.tensor([1, 3], device="cuda")
    with pytest.raises(IndexError, match="index 3 is out of bounds for size 3"):
        tt.nn.functional.cross_entropy(logits, target).item()


@pytest.mark.parametrize("shape", [(150, 37), (3, 1100)])
def test_layer_norm(shape):
    input, width = T(*shape, low=100, high=104), shape[-1]
    check_on_gpu(functional("layer_norm"), input, (width,), T(width), T(width), tolerance=30)
    check_on_gpu(functional("layer_norm"), T(*shape), (width,), dtypes=WITH_HALF)


@pytest.mark.parametrize("shape", [(3, 6, 5, 7), (2, 6, 47, 47), (5, 6)])
def test_group_norm(shape):
    check_on_gpu(functional("group_norm"), T(*shape), 2, T(6), T(6), dtypes=WITH_HALF)


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("shape", [(3, 35, 7, 8), (5, 2, 30, 30)])
def test_batch_norm(shape, training):
    def normalize(lib, x, mean, variance, weight, bias):
        return lib.nn.functional.batch_norm(
            x, mean.clone(), variance.clone(), weight, bias, training
        )

    given = [T(shape[1], low=1, high=2, grad=False)] * 2
    parameters = [T(shape[1])] * 2
    check_on_gpu(normalize, T(*shape), *given, *parameters, dtypes=WITH_HALF, layouts=BOTH_FORMATS)


def test_a_constant_normalises_to_exactly_zero():
    x = tt.full((3, 2, 50), 1000.1, device="cuda")
    assert not tt.nn.functional.batch_norm(x, None, None, training=True).any()
    assert not tt.nn.functional.layer_norm(x, (50,)).any()


CONVOLUTIONS = {
    "plain": ("conv2d", (3, 3, 9, 11), (4, 3, 3, 3), {"padding": 1}),
    "groups": ("conv2d", (3, 4, 9, 11), (6, 2, 2, 3), {"groups": 2, "stride": (2, 3)}),
    "dilated": ("conv1d", (3, 2, 70), (3, 2, 4), {"dilation": 3, "padding": 7}),
    "volume": ("conv3d", (3, 2, 4, 5, 6), (2, 2, 2, 3, 2), {"stride": 2, "padding": 1}),
    "transposed": ("conv_transpose2d", (3, 4, 5, 4), (4, 4, 3, 2), {"stride": 2, "padding": 1}),
    "depthwise": ("conv2d", (3, 5, 9, 11), (5, 1, 3, 2), {"groups": 5, "stride": 2, "padding": 1}),
    "long depthwise": ("conv1d", (2, 2, 4200), (2, 1, 2), {"groups": 2}),
}


@pytest.mark.parametrize("case", CONVOLUTIONS)
@pytest.mark.parametrize("scratch", [1 << 28, 1], ids=["at once", "in parts"])
def test_convolution(case, scratch, monkeypatch):
    monkeypatch.setattr(convolution, "SCRATCH_BYTES", scratch)
    name, input, weight, options = CONVOLUTIONS[case]
    layouts = BOTH_FORMATS if case in ("plain", "depthwise") else (None,)
    dtypes = WITH_HALF if case == "plain" and scratch > 1 else WITH_HALF[:1]
    tensors = T(*input), T(*weight), T(weight[0])
    check_on_gpu(functional(name), *tensors, dtypes=dtypes, layouts=layouts, **options)


@pytest.mark.parametrize("name", ["max_pool2d", "avg_pool2d"])
def test_pooling(name):
    image = T(2, 3, 13, 18, distinct=True)
    check_on_gpu(functional(name), image, 3, 2, 1, ceil_mode=True, layouts=BOTH_FORMATS)


def test_max_pooling_finds_pytorch_s_indices():
    volume = T(2, 5, 6, 7, distinct=True)
    check_on_gpu(functional("max_pool3d"), volume, 2, 1, 1, (1, 2, 2), return_indices=True)
    line = Values([[-math.inf, -math.inf, 1, math.nan, 2, 2]])
    check_on_gpu(functional("max_pool1d"), line, 2, return_indices=True, grad=False)


ATTENTIONS = {
    "causal": {"is_causal": True},
    "bool mask": {"attn_mask": Mask(2, 1, 9, 41)},
    "added mask": {"attn_mask": T(9, 41, grad=False)},
    "blind queries": {"attn_mask": Mask(9, 1)},
}


@pytest.mark.parametrize("case", ATTENTIONS)
@pytest.mark.parametrize("scratch", [1 << 28, 6000], ids=["at once", "in parts"])
def test_attention(case, scratch, monkeypatch):
    def attend(lib, *tensors, **options):
        return lib.nn.functional.scaled_dot_product_attention(*tensors, **options).contiguous()

    monkeypatch.setattr(attention, "SCRATCH_BYTES", scratch)
    tensors = T(2, 3, 9, 8), T(2, 3, 41, 8), T(2, 3, 41, 5)
    check_on_gpu(attend, *tensors, dtypes=WITH_HALF, **ATTENTIONS[case])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SGD", {}),
        ("SGD", {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1, "maximize": True}),
        ("SGD", {"momentum": 0.5, "dampening": 0.3}),
        ("Adam", {"weight_decay": 0.1, "amsgrad": True, "betas": (0.8, 0.5)}),
        ("AdamW", {"weight_decay": 0.1, "maximize": True}),
    ],
)
def test_optimizer_steps(name, options, dtype):
    start, *grads = torch.randn(4, 300, dtype=dtype, generator=torch.Generator().manual_seed(0))

    def train(lib, convert):
        parameter = convert(start.clone()).requires_grad_()
        optimizer = getattr(lib.optim, name)([parameter], lr=0.1, **options)
        for grad in grads:
            parameter.grad = convert(grad.clone())
            optimizer.step()
        return parameter.detach().cpu()

    assert_same(train(tt, lambda x: from_torch(x).cuda()), train(torch, lambda x: x), 4)


@emulator_only
@pytest.mark.parametrize(
    ("call", "launches", "products"),
    [
        (lambda F, x: x.softmax(-1), 1, 0),
        (lambda F, x: F.layer_norm(x, (4,)), 1, 0),
        (lambda F, x: F.group_norm(x, 2), 1, 0),
        (lambda F, x: F.batch_norm(x, None, None, training=True), 3, 0),
        (lambda F, x: F.max_pool2d(x, 2), 1, 0),
        (lambda F, x: F.conv2d(x, x), 2, 1),
        (lambda F, x: F.scaled_dot_product_attention(x, x, x, is_causal=True), 1, 2),
        (lambda F, x: F.dropout(x), 2, 0),
    ],
)
def test_the_kernels_are_reached(call, launches, products):
    x = tt.ones(4, 4, 4, 4, device="cuda")
    with counting() as calls:
        call(tt.nn.functional, x)
    assert (calls["launch"], calls["gemm"], calls["wait"]) == (launches, products, 0)
