"""Block-wise codes against plain loops, and low-bit layers against their own expanded weights."""

import copy
import io
import itertools
import pickle

import numpy as np
import pytest
import torch

import tinytensor as tt
from tests.harness import assert_same, from_torch, threads
from tinytensor import nn
from tinytensor.contrib import lowbit
from tinytensor.testing import assert_close

BLOCKS = [(4, 6), (1, 6), (4, 1), (2, 3), (1, 1)]


def spread(values, block):
    return values.repeat_interleave(block[0], 0).repeat_interleave(block[1], 1)


@pytest.fixture(autouse=True)
def seeded():
    tt.manual_seed(0)
    torch.manual_seed(0)


@pytest.mark.parametrize("device", ["cpu", "reference"])
@pytest.mark.parametrize("block", BLOCKS)
def test_integer_codes_follow_the_formula(block, device):
    x, scales = torch.randn(4, 6) * 3, torch.rand(4 // block[0], 6 // block[1]) + 0.1
    zeros = torch.randint(-3, 3, scales.shape)
    expected = ((x / spread(scales, block)).round() + spread(zeros, block)).clamp(-8, 7)
    ours = [from_torch(t, device) for t in (scales, zeros.squeeze())]
    codes = lowbit.quantize_affine(from_torch(x, device), block, *ours, tt.int8, -8, 7)
    assert_same(codes, expected.to(torch.int8))
    values = (expected - spread(zeros, block)) * spread(scales, block)
    assert_same(lowbit.dequantize_affine(codes, block, *ours), values)


def test_codes_round_to_even_and_stop_at_the_dtypes_limits():
    x, one = tt.tensor([0.5, 1.5, -2.5, 1e12, -tt.inf]), tt.tensor(1.0)
    assert lowbit.quantize_affine(x, [-1], one, one, tt.int8).tolist() == [1, 3, -1, 127, -128]
    assert lowbit.quantize_affine(x, [5], one, None, tt.int32)[3:].tolist() == [2**31 - 1, -(2**31)]
    codes = tt.tensor([0, 255], dtype=tt.uint8)
    assert lowbit.dequantize_affine(codes, [2], one, codes[1]).tolist() == [-255, 0]


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz"])
@pytest.mark.parametrize("block", BLOCKS)
def test_float8_codes_follow_the_formula(block, name):
    x, dtype = torch.randn(4, 6) * 3, getattr(torch, name)
    top = torch.finfo(dtype).max
    scales = torch.nn.functional.max_pool2d(x.abs()[None], block)[0].clamp(0.5, 4) / top
    codes = (x / spread(scales, block)).clamp(-top, top).to(dtype)
    our_scales = lowbit.choose_scale_float8(from_torch(x), block, getattr(tt, name), 0.5, 4)
    our_codes = lowbit.quantize_affine_float8(from_torch(x), our_scales, getattr(tt, name))
    assert_same(our_scales, scales)
    assert (our_codes.dtype, our_codes.tolist()) == (getattr(tt, name), codes.tolist())
    values = (codes.float() * spread(scales, block)).half()
    assert_same(lowbit.dequantize_affine_float8(our_codes, our_scales, tt.half), values)


def test_a_block_of_zeros_comes_back_as_zeros():
    x, dtype = tt.tensor([[0.0, 0.0], [1.0, -2.0]]), tt.float8_e4m3fn
    for block in ([1, 2], []):
        scale = lowbit.choose_scale_float8(x, block, dtype)
        codes = lowbit.quantize_affine_float8(x, scale, dtype)
        assert_close(lowbit.dequantize_affine_float8(codes, scale, tt.float32), x)
    assert scale.shape == ()


def test_dequantizing_gives_the_scales_a_gradient():
    codes, scales = tt.arange(6, dtype=tt.int8).view(2, 3), tt.ones(2, requires_grad=True)
    lowbit.dequantize_affine(codes, (1, 3), scales).sum().backward()
    assert scales.grad.tolist() == [3, 12]


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda x: lowbit.quantize_affine(x, (1, 4), x[:, 0], None, tt.int8), ValueError),
        (lambda x: lowbit.quantize_affine(x, (6,), x[:, 0], None, tt.int8), ValueError),
        (lambda x: lowbit.quantize_affine(x, (1, 3), x[:2, :4], None, tt.int8), ValueError),
        (lambda x: lowbit.quantize_affine(x, (1, 1), x, None, tt.int8, 0, 255), ValueError),
        (lambda x: lowbit.quantize_affine(x, (1, 1), x, None, tt.float32), TypeError),
        (lambda x: lowbit.quantize_affine(x.int(), (1, 1), x, None, tt.int8), TypeError),
        (lambda x: lowbit.choose_scale_float8(x, (1, 6), tt.float16), TypeError),
        (lambda x: lowbit.choose_scale_float8(x, (1, 6), tt.float8_e5m2, 2, 1), ValueError),
        (lambda x: lowbit.quantize_affine_float8(x, x[:3], tt.float8_e5m2), ValueError),
        (lambda x: lowbit.quantize_weights(x), TypeError),
        (lambda x: lowbit.quantize_weights(nn.Linear(2, 2), 3), ValueError),
        (lambda x: lowbit.quantize_weights(nn.Linear(2, 2), 4, 3), ValueError),
        (lambda x: lowbit.quantize_weights(nn.Linear(2, 2), 8, 0), ValueError),
        (lambda x: lowbit.quantize_weights(nn.Linear(5, 2))(x), RuntimeError),
        (lambda x: lowbit.quantize_weights(nn.Linear(6, 2))(x.long()), RuntimeError),
    ],
)
def test_bad_arguments_are_refused(call, error):
    with pytest.raises(error, match=r"^(quantize|choose|linear)"):
        call(tt.ones(4, 6))


def expanded(layer):
    """The weight in float64, read from the state dict as the docs describe it."""
    state = {name: value.cpu().numpy() for name, value in layer.state_dict().items()}
    columns = np.arange(layer.weight.size(1))
    groups, codes = columns // layer.group_size, state["codes"].astype(int)
    if layer.bits == 4:
        codes = (codes[:, columns // 2] >> 4 * (columns % 2) & 15) - state["zero_points"][:, groups]
    return tt.tensor(codes * state["scales"][:, groups].astype(float))


FORMATS = [(8, None), (8, 7), (8, 32), (4, None), (4, 6), (4, 1000)]


@pytest.mark.kernel
@pytest.mark.parametrize(("bits", "group_size"), FORMATS)
@pytest.mark.parametrize(("inputs", "outputs"), [(1, 1), (19, 5), (96, 35), (531, 301)])
def test_a_layer_multiplies_by_the_values_of_its_codes(inputs, outputs, bits, group_size):
    layer = nn.Linear(inputs, outputs, bias=inputs != 96)
    original = layer.weight.detach().double()
    weight = expanded(lowbit.quantize_weights(layer, bits, group_size))
    steps = layer.scales[:, tt.arange(inputs) // layer.group_size]
    assert ((weight - original).abs() <= 0.501 * steps).all()
    assert steps.max() <= 2.001 * original.abs().max() / (2**bits - 2)
    for count, rows in itertools.product((1, 2), [(), (2,), (1, 7), (0,), (3, 11)]):
        x, grad = tt.randn(*rows, 2 * inputs)[..., ::2].requires_grad_(), tt.randn(*rows, outputs)
        with threads(count):
            result = layer(x)
        expected = x.double() @ weight.T + (0 if layer.bias is None else layer.bias)
        assert_close(result, expected.float(), atol=2e-5, rtol=1e-5)
        assert_close(tt.autograd.grad(result, x, grad)[0], (grad.double() @ weight).float())


def check_device(device, bits, group_size):
    on_cpu, x = nn.Linear(19, 5), tt.randn(3, 19)
    elsewhere = copy.deepcopy(on_cpu).to(device)
    expected = lowbit.quantize_weights(on_cpu, bits, group_size)(x)
    assert_close(lowbit.quantize_weights(elsewhere, bits, group_size)(x.to(device)).cpu(), expected)


@pytest.mark.parametrize(("bits", "group_size"), FORMATS)
def test_the_composite_agrees_with_the_kernel(bits, group_size, monkeypatch):
    monkeypatch.setattr(lowbit._weights, "_EXPANDED_AT_ONCE", 40)
    check_device("reference", bits, group_size)


def test_the_input_and_the_bias_have_second_gradients(monkeypatch):
    monkeypatch.setattr(lowbit._weights, "_EXPANDED_AT_ONCE", 10)
    layer = lowbit.quantize_weights(nn.Linear(5, 3).double(), 4, 2)
    inputs = tt.randn(2, 5, dtype=tt.float64, requires_grad=True), layer.bias
    assert tt.autograd.gradcheck(lambda x, _: layer(x).sin(), inputs)
    assert tt.autograd.gradgradcheck(lambda x, _: layer(x).sin(), inputs)


@pytest.mark.parametrize("dtype", [tt.float16, tt.bfloat16])
def test_a_half_precision_model_stays_one(dtype):
    layer, x = nn.Linear(40, 8).to(dtype), tt.randn(3, 40).to(dtype)
    before = layer(x)
    assert_close(lowbit.quantize_weights(layer)(x), before, atol=0.03, rtol=0.03)
    assert layer.weight.dtype is dtype


class Conv1D(nn.Module):
    __module__ = "transformers.pytorch_utils"

    def __init__(self, outputs, inputs):
        super().__init__()
        self.weight = nn.Parameter(tt.randn(inputs, outputs) / 4)
        self.bias = nn.Parameter(tt.randn(outputs))

    def forward(self, x):
        return x @ self.weight + self.bias


def language_model():
    block = nn.TransformerEncoderLayer(16, 2, 48, dropout=0.0, batch_first=True)
    model = nn.Sequential(nn.Embedding(30, 16), Conv1D(16, 16), block, nn.Linear(16, 30, False))
    model[3].weight = model[0].weight
    return model.eval()


@pytest.mark.parametrize(("bits", "error"), [(8, 0.02), (4, 0.2)])
def test_a_whole_model_stays_close_and_its_tied_weight_stays_tied(bits, error):
    model, ids, calls = language_model(), tt.randint(30, (2, 5)), []
    model[1].register_forward_hook(lambda *call: calls.append(call))
    before, transposed = model(ids), model[1].weight.detach()
    assert lowbit.quantize_weights(model, bits) is model
    for grad_mode in (tt.enable_grad, tt.no_grad):
        with grad_mode():
            assert 0 < (model(ids) - before).norm() < error * before.norm()
    assert type(model[0]) is lowbit.LowBitEmbedding and model[0].codes is model[3].codes
    assert (model[1].bits, model[2].self_attn.out_proj.bits, model[3].bits) == (bits, bits, 8)
    assert (model[1].weight - transposed).norm() < error * transposed.norm()
    assert len(calls) == 3
    with pytest.raises(IndexError):
        model(tt.tensor([[30]]))
    with pytest.raises(RuntimeError, match="cannot be written"):
        model[1].weight.data.zero_()
    with pytest.raises(RuntimeError, match="read-only"):
        model[1].weight[0].zero_()


def test_a_converted_model_takes_nested_batches():
    model, rows = lowbit.quantize_weights(language_model()), [[1, 2, 3], [4]]
    outputs = model(tt.nested.nested_tensor(rows, layout=tt.jagged))
    assert_close(outputs.unbind(), [model(tt.tensor(row)) for row in rows], atol=1e-4, rtol=1e-4)


def test_layers_with_behaviour_of_their_own_are_left_alone():
    class Doubled(nn.Linear):
        def forward(self, x):
            return 2 * super().forward(x)

    normed = nn.utils.parametrizations.weight_norm(nn.Linear(2, 2))
    model = nn.Sequential(nn.Embedding(3, 2), Doubled(2, 2), normed, nn.LazyLinear(2))
    kinds = list(map(type, model))
    assert list(map(type, lowbit.quantize_weights(model))) == kinds


def test_a_weight_that_is_not_finite_changes_nothing():
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
    model[1].weight.data[0, 0] = tt.nan
    with pytest.raises(RuntimeError, match="not finite"):
        lowbit.quantize_weights(model)
    assert type(model[0]) is nn.Linear


@pytest.mark.parametrize("bits", [8, 4])
def test_a_state_dict_fills_a_model_that_never_had_floats(bits):
    model, ids = lowbit.quantize_weights(language_model(), bits, 10), tt.randint(30, (2, 5))
    file = io.BytesIO()
    tt.save(model.state_dict(), file)
    with tt.device("meta"):
        blank = lowbit.quantize_weights(language_model(), bits, 10)
    blank.load_state_dict(tt.load(io.BytesIO(file.getvalue())), assign=True)
    assert tt.equal(blank(ids), model(ids))
    assert tt.equal(pickle.loads(pickle.dumps(model))(ids), model(ids))


def test_a_state_dict_brings_its_group_size_or_is_refused():
    saved, alike, other = (lowbit.quantize_weights(nn.Linear(16, 2), 4, n) for n in (10, 8, 4))
    alike.load_state_dict(saved.state_dict())
    assert tt.equal(alike.weight, saved.weight)
    with pytest.raises(RuntimeError, match="scales"):
        other.load_state_dict(saved.state_dict())
