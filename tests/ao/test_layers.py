"""The integer kernels are exact, and the layers on them are within a step of PyTorch's."""

import copy
import pickle

import numpy as np
import pytest
import torch
import torch.ao.nn.intrinsic.quantized

import tinytensor as tt
from tests.ao.both import assert_agree, assert_alike, carried, quantized, quiet, random, twins
from tests.harness import from_torch, threads, to_torch
from tinytensor._cext.simd import gemm_bytes
from tinytensor.ao.nn import quantized as layers
from tinytensor.operators.quantized.products import Filters

pytestmark = quiet


@pytest.mark.kernel
@pytest.mark.parametrize("portable", [False, True])
@pytest.mark.parametrize("shape", [(1, 4, 1), (7, 12, 33), (13, 64, 48), (200, 260, 131)])
def test_products_of_bytes_are_exact(shape, portable):
    rows, depth, columns = shape
    a, b = np.random.randint(0, 256, (rows, depth)), np.random.randint(-128, 128, (columns, depth))
    a[0], b[0], b[-1] = 255, -128, 127  # pairs of these pass 16 bits
    filters, out = Filters(tt.tensor(b, dtype=tt.int8)), tt.empty(rows, columns, dtype=tt.int32)
    for count in (1, 3):
        with threads(count):
            operands = tt.tensor(a, dtype=tt.uint8), 7, 1.0, filters.packed, filters.totals
            gemm_bytes.multiply(out.zero_(), *operands, None, None, False, None, portable)
        assert out.tolist() == ((a - 7) @ b.T).tolist()
    with pytest.raises(ValueError, match="do not fit"):
        gemm_bytes.multiply(out.repeat(2, 1), *operands, None, None, False, None)


def weight_for(lib, shape, scheme):
    values, count = random(lib, *shape, seed=1) * 0.3, shape[0]
    zero_points = lib.arange(count) % 5 * ("shifted" in scheme)
    if "channel" not in scheme:
        return lib.quantize_per_tensor(values, 0.008, 3 * ("shifted" in scheme), lib.qint8)
    return lib.quantize_per_channel(
        values, 0.008 + lib.arange(count) / 2**14, zero_points, 0, lib.qint8
    )


def layer_for(lib, name, args, scheme):
    package = lib.ao.nn.intrinsic.quantized if "ReLU" in name else lib.ao.nn.quantized
    layer = getattr(package, name)(*args)
    layer.set_weight_bias(weight_for(lib, layer.weight().shape, scheme), random(lib, args[1]))
    layer.scale, layer.zero_point = 0.05, 100
    return layer


LAYERS = [
    ("Linear", (19, 70), (2, 5, 19)),
    ("LinearReLU", (64, 9), (1, 64)),
    ("Conv1d", (6, 20, 3, 2, 1), (2, 6, 11)),
    ("Conv2d", (3, 17, 7, 2, 3), (2, 3, 21, 20)),
    ("Conv2d", (8, 64, 1), (1, 8, 5, 5)),
    ("Conv2d", (8, 8, 1, 2), (1, 8, 6, 6)),
    ("ConvReLU2d", (8, 40, (3, 2), 1, (2, 0), 2), (2, 8, 7, 9)),
    ("Conv2d", (6, 9, 3, 1, 1, 1, 3), (2, 6, 5, 5)),
    ("Conv2d", (4, 8, 3, 1, 1, 1, 4), (1, 4, 5, 5)),
    ("Conv2d", (70, 70, 3, 2, 1, 1, 70), (2, 70, 9, 9)),
    ("Conv2d", (16, 16, 3, 1, 0, 1, 16), (1, 16, 5, 5)),
    ("Conv2d", (4, 4, 3, 1, 1, 1, 1, True, "reflect"), (1, 4, 5, 5)),
    ("Conv3d", (4, 5, 2, 1, 1), (1, 4, 3, 4, 5)),
    ("ConvTranspose2d", (4, 6, 3, 2, 1, 1, 2), (2, 4, 5, 4)),
    ("ConvTranspose1d", (5, 3, 2, 3, 2), (1, 5, 6)),
]


def in_float64(layer, name, args, q):
    """The layer's result from a float layer with the same weights."""
    plain = getattr(torch.nn, name.replace("ReLU", ""))(*args).double()
    plain.weight.data = to_torch(layer.weight().dequantize()).double()
    plain.bias.data = to_torch(layer.bias()).double()
    values = plain(to_torch(q.dequantize()).double()).detach()
    return (values.relu() if "ReLU" in name else values) / layer.scale + layer.zero_point


@pytest.mark.kernel
@pytest.mark.parametrize(("name", "args", "shape"), LAYERS)
@pytest.mark.parametrize("scheme", ["tensor", "tensor shifted", "channel shifted", "channel"])
def test_a_layer_gives_the_nearest_code(name, args, shape, scheme):
    scheme = scheme.replace("channel", "tensor") if "Transpose" in name else scheme
    layer = layer_for(tt, name, args, scheme)
    assert layer.weight().equal(weight_for(tt, layer.weight().shape, scheme))
    for dtype, device in (("quint8", "cpu"), ("qint8", "cpu"), ("quint8", "reference")):
        q = quantized(tt, *shape, dtype=dtype)
        result = copy.deepcopy(layer).to(device)(q.to(device))
        limits = tt.iinfo(q.dtype).min, tt.iinfo(q.dtype).max
        exact = in_float64(layer, name, args, q).clamp(*limits)
        assert (to_torch(result.int_repr()) - exact).abs().max() < 0.501


@pytest.mark.parametrize(("name", "args", "shape"), LAYERS[:-2])
def test_a_layer_agrees_with_pytorchs_and_shares_its_state(name, args, shape):
    ours, theirs = (layer_for(lib, name, args, "channel") for lib in (tt, torch))
    # Seven bits, since PyTorch's own sums may saturate.
    x, y = (
        lib.quantize_per_tensor(random(lib, *shape).clamp(-2, 2), 1 / 32, 63, lib.quint8)
        for lib in (tt, torch)
    )
    assert repr(ours) == repr(theirs)
    assert_alike(result := ours(x), theirs(y), steps=1)
    assert "Linear" in name or result.movedim(1, -1).is_contiguous()
    blank, their_blank = type(ours)(*args), type(theirs)(*args)
    blank.load_state_dict(carried(theirs.state_dict(), torch, tt))
    their_blank.load_state_dict(carried(ours.state_dict(), tt, torch))
    assert_alike(blank(x), their_blank(y), steps=1)
    assert pickle.loads(pickle.dumps(ours))(x).equal(result)


def test_empty_batches_and_lone_samples():
    conv, linear = layer_for(tt, *LAYERS[3][:2], "tensor"), layer_for(tt, *LAYERS[0][:2], "tensor")
    image, rows = quantized(tt, 2, 3, 8, 8), quantized(tt, 19, 4).t()
    assert conv(image[0]).equal(conv(image)[0]) and linear(rows[1]).equal(linear(rows)[1])
    assert conv(image[:0]).shape == (0, 17, 4, 4) and linear(rows[:0]).shape == (0, 70)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: layers.Linear(3, 2)(tt.ones(1, 3)), "QuantStub"),
        (lambda: layers.Linear(3, 2)(quantized(tt, 1, 4)), "cannot take"),
        (lambda: layers.Linear(3, 2)(quantized(tt, 3, dtype="qint32")), "quint8 or qint8"),
        (lambda: layers.Conv1d(3, 2, 1)(quantized(tt, 1, 4, 5)), "3 input channels"),
        (lambda: layers.Linear(3, 2).set_weight_bias(quantized(tt, 2, 3), None), "qint8"),
        (lambda: layers.Linear(3, 2).load_state_dict(layers.Linear(3, 3).state_dict()), "mismatch"),
        (lambda: layers.Conv1d(1, 1, 1).load_state_dict({}), "missing keys: 'weight'"),
        (lambda: layers.dynamic.Linear(2, 2)(tt.tensor([1, tt.nan])), "cannot quantize"),
        (lambda: layers.dynamic.Linear(2, 2)(tt.ones(2).double()), "float32"),
        (lambda: layers.FloatFunctional()(tt.ones(1)), "such as add"),
        (lambda: setattr(tt.backends.quantized, "engine", "fast"), "one of"),
    ],
)
def test_misuse_is_explained(use, message):
    with pytest.raises(RuntimeError, match=message):
        use()


@pytest.mark.kernel
@pytest.mark.parametrize(
    "code",
    [
        *("f.add(a, b)", "f.add_relu(a, b)", "f.mul(a, b)", "f.cat([a, b], 1)"),
        *("f.add(a, b.contiguous(memory_format=lib.channels_last))", "f.mul(a, b[:, :, :1, :1])"),
        *(f"f.{name}_scalar(a, {n})" for name in ("add", "mul") for n in (0.0, 0.5, 9.0, -7.0)),
        *("F.hardswish(a, 0.1, 9)", "F.elu(a, 0.1, 9)", "F.celu(a, 0.1, 9)", "F.clamp(a, 0, 1)"),
        "F.conv2d(c, w, None, padding=1, scale=0.1, zero_point=90)",
        "F.linear(c[0, 0, :, :3], w[0, 0])",
    ],
)
def test_functional_forms_agree_with_pytorchs(code):
    def result(lib):
        f = lib.ao.nn.quantized.QFunctional()
        f.scale, f.zero_point = 0.04, 90
        a, b = quantized(lib, 2, 3, 5, 5), quantized(lib, 2, 3, 5, 5, scale=0.02, seed=1)
        names = {"f": f, "a": a, "b": b, "c": a.clamp(max=0), "lib": lib}
        names.update(F=lib.ao.nn.quantized.functional, w=weight_for(lib, (4, 3, 3, 3), "tensor"))
        return eval(code, names)

    assert_agree(result, steps=1)


DYNAMIC = {
    "Linear(10, 7)": (3, 2, 10),
    "Linear(10, 7, False)": (1, 10),
    "LSTM(10, 6, 2, bidirectional=True)": (4, 3, 10),
    "GRU(10, 6, 2, batch_first=True)": (3, 4, 10),
    "LSTMCell(10, 6)": (3, 10),
    "GRUCell(10, 6)": (3, 10),
    "RNNCell(10, 6, nonlinearity='relu')": (3, 10),
}


def dynamic_twins(code, config):
    models = twins(lambda lib: lib.nn.Sequential(eval(code, vars(lib.nn))))
    return [
        lib.ao.quantization.quantize_dynamic(model, {"0": getattr(lib.ao.quantization, config)})
        for lib, model in zip((tt, torch), models, strict=True)
    ]


def assert_near(ours, theirs):
    """Closer than the float layer is, although a rounding may fall the other way."""
    if isinstance(theirs, torch.Tensor):
        assert ours.shape == theirs.shape and (to_torch(ours) - theirs).abs().mean() < 2e-4
    else:
        for pair in zip(ours, theirs, strict=True):
            assert_near(*pair)


@pytest.mark.parametrize("code", DYNAMIC)
@pytest.mark.parametrize("config", ["default", "per_channel", "float16"])
def test_dynamic_layers_agree_with_pytorchs_and_share_their_state(code, config):
    if config == "float16" and "Cell" in code:
        config = "default"  # PyTorch's cells lack it
    ours, theirs = dynamic_twins(code, f"{config}_dynamic_qconfig")
    x = random(torch, *DYNAMIC[code])
    assert repr(ours) == repr(theirs) and list(ours.state_dict()) == list(theirs.state_dict())
    assert_near(result := ours(from_torch(x)), expected := theirs(x))
    for state in (carried(ours.state_dict(), tt, tt), carried(theirs.state_dict(), torch, tt)):
        blank = tt.ao.quantization.quantize_dynamic(tt.nn.Sequential(eval(code, vars(tt.nn))))
        blank.load_state_dict(state)
        assert_near(carried(blank, tt, tt, weights_only=False)(from_torch(x)), expected)
    theirs.load_state_dict(carried(ours.state_dict(), tt, torch, weights_only=False))
    assert_near(result, theirs(x))


@pytest.mark.kernel
@pytest.mark.parametrize("code", ["LSTM(5, 37)", "GRU(5, 18)", "RNNCell(5, 3)"])
def test_the_recurrent_kernel_agrees_with_its_composite(code):
    tt.manual_seed(0)
    model = tt.ao.quantization.quantize_dynamic(tt.nn.Sequential(eval(code, vars(tt.nn))))
    x = random(tt, 3, 5) if "Cell" in code else random(tt, 4, 3, 5)
    result = model(x)[0]
    assert_near(model.to("reference")(x.to("reference"))[0], to_torch(result))


def test_a_dynamic_lstm_takes_packed_sequences_and_a_state():
    def run(lib, model):
        sequences = [random(lib, length, 10, seed=length) for length in (2, 4, 3)]
        packed = lib.nn.utils.rnn.pack_sequence(sequences, enforce_sorted=False)
        output, state = model[0](packed, (random(lib, 2, 3, 6), random(lib, 2, 3, 6, seed=1)))
        return output.data, state

    ours, theirs = dynamic_twins("LSTM(10, 6, bidirectional=True)", "default_dynamic_qconfig")
    assert_near(run(tt, ours), run(torch, theirs))
    assert_alike([*ours[0].get_weight().values()], [*theirs[0].get_weight().values()])
    assert list(ours[0].get_bias()) == list(theirs[0].get_bias())


@pytest.mark.parametrize("code", ["Embedding(9, 8)", "EmbeddingBag(9, 8, mode='sum')"])
def test_embeddings_agree_with_pytorchs(code):
    ours, theirs = dynamic_twins(code, "float_qparams_weight_only_qconfig")
    inputs = [torch.tensor([3, 0, 8, 3]), *[torch.tensor([0, 1]), torch.rand(4)] * ("Bag" in code)]
    assert repr(ours) == repr(theirs)
    assert_near(ours[0](*map(from_torch, inputs)), theirs[0](*inputs))
    ours.load_state_dict(carried(theirs.state_dict(), torch, tt))
    theirs.load_state_dict(carried(ours.state_dict(), tt, torch))
    assert_near(ours[0](*map(from_torch, inputs)), theirs[0](*inputs))
    with pytest.raises((IndexError, RuntimeError)):
        ours[0](tt.tensor([[9]]))


@pytest.mark.parametrize("mode", ["mean", "max"])
def test_a_bag_keeps_its_mode_padding_and_norm(mode):
    model = tt.nn.Sequential(tt.nn.EmbeddingBag(9, 8, 1.5, mode=mode, padding_idx=3))
    small, ids = tt.ao.quantization.quantize_dynamic(model, dtype=tt.quint8), tt.tensor([[3, 0, 8]])
    assert (small(ids) - model(ids)).abs().max() < 0.02


@pytest.mark.parametrize("zero_point", [0, -128])
def test_sums_beyond_int32_are_exact(zero_point):
    count = 70_001
    codes = tt.full((2, count), 127, dtype=tt.int8)
    codes[1] = from_torch(torch.randint(-128, 128, (count,), dtype=torch.int8))
    weight = tt._make_per_tensor_quantized_tensor(codes, 1.0, zero_point)
    exact = (codes.double() - zero_point).sum(1)
    dynamic = layers.dynamic.Linear(count, 2)
    dynamic.set_weight_bias(weight, None)
    assert pickle.loads(pickle.dumps(dynamic)).weight().equal(weight)
    assert dynamic(tt.ones(1, count)).double().allclose(exact, rtol=1e-5)
    static = layers.Conv1d(2 * count, 2, 1, padding=1, groups=2)
    static.set_weight_bias(weight[..., None], None)
    static.scale, static.zero_point = 255 * exact[0].item() / 100, 50
    found = static(tt.quantize_per_tensor(tt.full((1, 2 * count, 1), 255.0), 1.0, 0, tt.quint8))
    steps = (100 * exact / exact[0]).round().tolist()
    assert found.int_repr()[0].tolist() == [[50, 50 + step, 50] for step in steps]


def test_a_layer_with_no_outputs_is_not_split_into_pieces():
    assert layers.Conv2d(2**32, 0, 5).weight().shape == (0, 2**32, 5, 5)
    input = tt.quantize_per_tensor(tt.ones(2, 40_000), 1.0, 0, tt.quint8)
    assert layers.Linear(40_000, 0)(input).shape == (2, 0)


def test_a_kernel_too_long_to_sum_exactly_is_refused():
    with pytest.raises(NotImplementedError, match="33025 elements"):
        layers.Conv1d(1, 1, 40_000)


@pytest.mark.kernel
@pytest.mark.parametrize("shape", [(4,), (3, 20), (2, 3, 7), (2, 40_000)])
def test_a_dynamic_layer_rounds_its_input_to_its_range_and_refuses_nan(shape):
    layer, values = layers.dynamic.Linear(shape[-1], 3), random(tt, *shape)
    symmetric = tt.quantize_per_tensor(random(tt, 3, shape[-1], seed=1), 0.03, 0, tt.qint8)
    layer.set_weight_bias(symmetric, None)
    rounded = tt.quantize_per_tensor_dynamic(values, tt.quint8, True).dequantize()
    assert layer(values).allclose(rounded @ symmetric.dequantize().T, rtol=1e-4, atol=1e-3)
    for bad in (float("nan"), float("inf"), -float("inf")):
        values.view(-1)[1] = bad
        with pytest.raises(RuntimeError, match="infinite or NaN"):
            layer(values)


@pytest.mark.parametrize("name", ["Linear", "LSTM", "GRUCell", "EmbeddingBag"])
def test_a_qconfig_of_none_means_the_usual_one_in_from_float(name):
    def convert(lib):
        layer, package = getattr(lib.nn, name)(4, 4), lib.ao.nn.quantized
        layer.qconfig = None
        return repr(getattr(package if "Bag" in name else package.dynamic, name).from_float(layer))

    assert convert(tt) == convert(torch)


def test_a_layer_keeps_scales_of_its_own():
    given = tt.quantize_per_channel(tt.ones(2, 4), tt.ones(2), tt.zeros(2).long(), 0, tt.qint8)
    layer = layers.Linear(4, 2)
    layer.set_weight_bias(given, None)
    given.q_per_channel_scales().mul_(2), layer.weight().q_per_channel_scales().mul_(2)
    assert layer.weight().q_per_channel_scales().tolist() == [1, 1]


@pytest.mark.parametrize("key", ["dtype", "_packed_params"])
def test_a_damaged_state_is_refused_and_changes_nothing(key):
    layer = layers.Linear(4, 2)
    state, other = layer.state_dict(), quantized(tt, 2, 4, dtype="qint8")
    state["_packed_params._packed_params"] = other, None
    state[f"_packed_params.{key}"] = other, "bias"
    with pytest.raises(RuntimeError, match="_packed_params"):
        layer.load_state_dict(state)
    assert not layer.weight().int_repr().any()


def test_an_instance_norm_warns_that_it_leaves_out_running_statistics():
    layer = tt.nn.InstanceNorm1d(2, track_running_stats=True)
    layer.activation_post_process = tt.ao.quantization.FixedQParamsObserver(0.1, 0)
    with pytest.warns(UserWarning, match="running statistics"):
        layers.InstanceNorm1d.from_float(layer)
