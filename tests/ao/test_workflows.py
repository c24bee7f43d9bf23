"""Whole models go through fusion, calibration or training, and conversion."""

import copy
import importlib
import io
from pathlib import Path

import pytest
import torch

import tinytensor as tt
from tests.ao.both import assert_alike, carried, quiet, random, twins
from tests.harness import assert_same, to_torch
from tinytensor import nn
from tinytensor.ao import quantization

pytestmark = quiet
FUSED = [["stem.0", "stem.1", "stem.2"], ["body.0", "body.1"], ["head.2", "head.3"]]


def network(lib):
    nn, tools = lib.nn, lib.ao.quantization

    class Network(nn.Module):
        def __init__(self):
            super().__init__()
            self.quant, self.dequant = tools.QuantStub(), tools.DeQuantStub()
            self.stem = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(inplace=True))
            self.body = nn.Sequential(nn.Conv2d(8, 8, 3, 1, 1, 1, 8, False), nn.BatchNorm2d(8))
            self.skip = nn.quantized.FloatFunctional()
            self.head = nn.Sequential(
                nn.MaxPool2d(2), nn.Flatten(), nn.Linear(72, 16), nn.ReLU(), nn.Dropout(0.0),
                nn.Linear(16, 5), nn.Sigmoid(),
            )  # fmt: skip

        def forward(self, x):
            x = self.stem(self.quant(x))
            return self.dequant(self.head(self.skip.add_relu(x, self.body(x))))

    return Network()


def calibrated(lib, model, config="default_per_channel_qconfig"):
    tools = lib.ao.quantization
    model = tools.fuse_modules(model.eval(), FUSED)
    model.qconfig = eval(config, vars(tools))
    model = tools.prepare(model)
    model(random(lib, 16, 3, 8, 8))
    return model


def classes(model):
    return [(name, type(layer).__name__) for name, layer in model.named_modules()]


def assert_interchangeable(ours, theirs, steps):
    assert classes(ours) == classes(theirs)
    assert list(ours.state_dict()) == list(theirs.state_dict())
    x, y = (random(lib, 4, 3, 8, 8, seed=5) for lib in (tt, torch))
    assert (to_torch(ours(x)) - theirs(y)).abs().max() <= steps / 256
    state = carried(ours.state_dict(), tt, torch)
    ours.load_state_dict(carried(theirs.state_dict(), torch, tt))
    assert (to_torch(ours(x)) - theirs(y)).abs().max() <= 1 / 256
    theirs.load_state_dict(state)


@pytest.mark.parametrize("config", ["default_qconfig", "get_default_qconfig('fbgemm')"])
def test_calibration_gives_pytorchs_model(config):
    ours, theirs = map(calibrated, (tt, torch), twins(network), [config] * 2)
    assert classes(ours) == classes(theirs)
    assert list(ours.state_dict()) == list(theirs.state_dict())
    assert_interchangeable(quantization.convert(ours), torch.ao.quantization.convert(theirs), 2)


@pytest.mark.parametrize("version", [0, 1])
def test_training_with_fake_quantization_gives_pytorchs_model(version):
    def trained(lib, model):
        tools = lib.ao.quantization
        model = tools.fuse_modules_qat(model, FUSED)
        model.qconfig = tools.get_default_qat_qconfig("x86", version)
        model = tools.prepare_qat(model)
        optimizer, grads = lib.optim.SGD(model.parameters(), 0.1), []
        for step in range(3):
            optimizer.zero_grad()
            model(random(lib, 16, 3, 8, 8, seed=step)).square().mean().backward()
            optimizer.step()
            grads.append(model.stem[0].weight.grad.clone())
            model.apply(lib.nn.intrinsic.qat.freeze_bn_stats if step else lambda layer: None)
        assert model.train().stem[0].bn.num_batches_tracked == 2 and not model.stem[0].bn.training
        return model.apply(tools.disable_observer).eval(), grads[0]

    (ours, grad), (theirs, expected) = map(trained, (tt, torch), twins(network))
    assert (to_torch(grad) - expected).norm() < 0.02 * expected.norm()
    assert_interchangeable(ours, theirs, 3)
    assert_interchangeable(quantization.convert(ours), torch.ao.quantization.convert(theirs), 3)


@pytest.mark.parametrize(
    "code",
    """Hardswish(); LeakyReLU(0.2); ELU(0.5); PReLU(4); ReLU6(); LayerNorm(5); GroupNorm(2, 4)
    InstanceNorm2d(4, affine=True); BatchNorm2d(4); ConvTranspose2d(4, 2, 2, 2); Dropout()
    Sequential(BatchNorm2d(4), ReLU())""".replace("\n   ", ";").split("; "),
)
def test_each_other_layer_converts_and_is_saved_whole(code):
    def converted(lib, model, seed=0):
        tools = lib.ao.quantization
        if "Sequential" in code:
            model = tools.fuse_modules(model.eval(), ["1.0", "1.1"])
        model.qconfig = tools.default_qconfig
        return tools.quantize(model, lambda net: net(random(lib, 3, 4, 5, 5, seed=seed)), [])

    def build(lib):
        return lib.nn.Sequential(lib.ao.quantization.QuantStub(), eval(code, vars(lib.nn)))

    ours, theirs = map(converted, (tt, torch), floats := twins(build))
    x, y = (random(lib, 3, 4, 5, 5).clamp(max=2) for lib in (tt, torch))
    assert (ours(x).dequantize() - floats[0].eval()(x)).abs().max() < 0.1
    if not code.startswith(("PReLU", "ConvTranspose")):  # PyTorch's are far from the float layers
        assert_alike(ours(x), theirs(y), steps=1)
    theirs.load_state_dict(carried(ours.state_dict(), tt, torch))
    other = converted(tt, build(tt), seed=1)
    other.load_state_dict(carried(theirs.state_dict(), torch, tt))
    other.load_state_dict(carried(ours.state_dict(), tt, tt))
    assert other(x).equal(ours(x))


@pytest.mark.parametrize("name", ["ConvBn1d", "ConvBnReLU2d", "ConvReLU2d", "LinearBn1d"])
@pytest.mark.parametrize("bias", [False, True])
def test_a_seed_gives_a_layer_for_training_pytorchs_values(name, bias):
    def drawn(lib):
        lib.manual_seed(0)
        sizes = (3, 4) if name.startswith("Linear") else (3, 4, 2)
        config = lib.ao.quantization.get_default_qat_qconfig()
        layer = getattr(lib.ao.nn.intrinsic.qat, name)(*sizes, bias=bias, qconfig=config)
        return {**dict(layer.named_parameters()), "next": lib.rand(1)}

    found, expected = drawn(tt), drawn(torch)
    assert list(found) == list(expected)
    if name == "LinearBn1d" and bias:  # PyTorch leaves whatever the memory held
        expected["bias"] = torch.zeros(4)
    for key in found:
        torch.testing.assert_close(to_torch(found[key]), expected[key])


def test_fusion_changes_no_result_and_keeps_hooks():
    model, seen = twins(network)[0].eval(), []
    model.stem[0].register_forward_pre_hook(lambda layer, args: seen.append("before"))
    model.stem[2].register_forward_hook(lambda layer, args, result: seen.append("after"))
    x = random(tt, 2, 3, 8, 8)
    assert_same(quantization.fuse_modules(model, FUSED)(x), to_torch(model(x)), 5)
    converted = quantization.convert(calibrated(tt, model))
    seen.clear()
    assert (converted(x) - model(x)).abs().max() < 0.02 and seen == ["before", "after"] * 2
    with pytest.raises(AssertionError, match="eval mode"):
        quantization.fuse_modules(model.train(), FUSED)
    with pytest.raises(AssertionError, match="cannot fuse ReLU, Conv2d"):
        quantization.fuse_modules(model, ["stem.2", "body.0"])


def test_a_layer_without_a_qconfig_stays_float_and_a_shared_one_stays_shared():
    shared, plain = nn.Linear(4, 4), nn.Linear(4, 4)
    model = nn.Sequential(quantization.QuantWrapper(nn.Sequential(shared, shared)), plain)
    model.qconfig, plain.qconfig = quantization.default_qconfig, None
    x = random(tt, 9, 4)
    small = quantization.quantize(model, quantization.default_eval_fn, [[(x, None)]])
    assert type(small[1]) is nn.Linear and small[0].module[0] is small[0].module[1]
    assert (small(x) - model(x)).abs().max() < 0.05 and type(model[0].module[0]) is nn.Linear


def test_a_failed_conversion_leaves_the_model_as_it_was():
    model = nn.Sequential(nn.Linear(2, 2), nn.Embedding(3, 2))
    model.qconfig = quantization.default_qconfig
    before = classes(quantization.prepare(model, inplace=True))
    with pytest.raises(AssertionError, match="float_qparams_weight_only_qconfig"):
        quantization.convert(model, inplace=True)
    assert classes(model) == before and model[0]._forward_hooks


def test_a_transformer_quantizes_dynamically():
    model = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).eval()
    small, x = quantization.quantize_dynamic(model, {nn.Linear}), random(tt, 2, 5, 16)
    assert type(small.linear1) is nn.quantized.dynamic.Linear
    assert (small(x) - model(x)).abs().max() < 0.05


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_trace_follows_new_inputs_and_can_be_saved(dynamic):
    model = network(tt).eval()
    model = quantization.quantize_dynamic(model) if dynamic else calibrated(tt, model)
    model = model if dynamic else quantization.convert(model)
    traced, x = tt.jit.trace(model, random(tt, 2, 3, 8, 8)), 2 * random(tt, 3, 3, 8, 8, seed=1)
    tt.jit.save(traced, file := io.BytesIO())
    for twin in (traced, tt.jit.load(io.BytesIO(file.getvalue()))):
        assert twin(x).equal(model(x))


def check_device(device):
    """Calibration, conversion and the integer layers all run on `device`."""
    model, x = network(tt).eval(), random(tt, 4, 3, 8, 8)
    results = []
    for place in ("cpu", device):
        fused = quantization.fuse_modules(copy.deepcopy(model).to(place), FUSED)
        fused.qconfig = quantization.get_default_qconfig()
        results.append(quantization.quantize(fused, nn.Module.__call__, [x.to(place)])(x.to(place)))
    assert results[1].device.type == device
    assert (results[0] - results[1].cpu()).abs().max() <= 2 / 256


def test_the_composites_serve_another_device():
    check_device("reference")


@pytest.mark.parametrize(
    "path",
    """quantization.prepare quantization.observer.MinMaxObserver quantization.quantize.convert
    nn.quantized.dynamic.LSTM nn.quantized.functional.linear nn.intrinsic.qat.ConvBn2d
    nn.intrinsic.quantized.ConvReLU2d nn.qat.Linear nn.quantized.modules.linear.Linear""".split(),  # noqa: SIM905
)
def test_the_older_spellings_give_the_same_objects(path):
    module, _, name = path.rpartition(".")
    old, new = (importlib.import_module(f"tinytensor.{start}{module}") for start in ("", "ao."))
    assert getattr(old, name) is getattr(new, name) and callable(tt.quantization.quantize)


def test_released_models_open_and_compute_the_same():
    saved = tt.load(Path(__file__).parents[1] / "serialization/released/quantized.pt")
    model = quantization.convert(calibrated(tt, network(tt)))
    model.load_state_dict(saved["static"])
    assert (model(saved["images"]) - saved["scores"]).abs().max() <= 1 / 256
    lstm = nn.quantized.dynamic.LSTM(8, 4)
    lstm.load_state_dict(saved["dynamic"])
    whole = Path(__file__).parents[1] / "serialization/released/quantized_modules.pt"
    for layer in (lstm, tt.load(whole, weights_only=False)["lstm"]):
        assert (layer(saved["images"][0])[0] - saved["states"]).abs().max() < 0.01
    whole = tt.load(whole, weights_only=False)
    assert (
        whole["converted"](saved["images"]) - whole["prepared"](saved["images"])
    ).abs().max() < 0.1


def test_convert_warns_of_a_layer_whose_dtype_no_stub_gives():
    model = nn.Sequential(quantization.QuantStub(), nn.Linear(2, 2))
    model.qconfig = quantization.default_qconfig
    model[1].qconfig = quantization.default_symmetric_qnnpack_qconfig
    with pytest.warns(UserWarning, match="observed as torch.qint8"):
        quantization.convert(quantization.prepare(model))
