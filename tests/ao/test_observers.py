"""Observers and fake quantizers choose the grids that PyTorch's choose."""

import copy
import pickle

import pytest
import torch

import tinytensor as tt
from tests.ao.both import assert_agree, carried, quiet, random
from tests.harness import assert_same
from tinytensor.ao import quantization

pytestmark = quiet

OBSERVERS = [
    "MinMaxObserver()",
    "MinMaxObserver(qint8, per_tensor_symmetric)",
    "MinMaxObserver(quint8, per_tensor_symmetric)",
    "MinMaxObserver(qint8, reduce_range=True)",
    "MinMaxObserver(qscheme=per_tensor_symmetric, quant_min=0, quant_max=15)",
    "MovingAverageMinMaxObserver(0.3, eps=0.1)",
    "PerChannelMinMaxObserver(1)",
    "MovingAveragePerChannelMinMaxObserver(0.2, 0, qint8, per_channel_symmetric)",
    "default_float_qparams_observer()",
    "default_fixed_qparams_range_neg1to1_observer()",
]
FAKES = [
    "FakeQuantize()",
    "FakeQuantize(MinMaxObserver, 0, 15)",
    "default_per_channel_weight_fake_quant()",
    "default_fixed_qparams_range_0to1_fake_quant()",
    "default_fused_act_fake_quant(averaging_constant=0.5)",
    "default_fused_wt_fake_quant()",
    "default_fused_per_channel_wt_fake_quant()",
    *(f"get_default_qat_qconfig('{name}', {n})[0]()" for name in ("x86", "onednn") for n in (0, 1)),
]


def make(lib, code):
    names = ("qint8", "quint8", "per_tensor_symmetric", "per_channel_symmetric")
    return eval(code, {**vars(lib.ao.quantization), **{name: getattr(lib, name) for name in names}})


def batches(lib):
    offsets = lib.tensor([0.0, 9, -9, 0]).view(4, 1, 1)
    return [
        (random(lib, 4, 3, 5, seed=n) * (n + 1) + offsets) * (offsets[[1, 1, 1, 0]] / 9)
        for n in range(3)
    ]


@pytest.mark.parametrize("code", OBSERVERS + FAKES)
def test_results_gradients_and_state_are_pytorchs(code):
    def run(lib):
        module, found = make(lib, code), []
        for batch in batches(lib):
            found.append(module(batch.requires_grad_()))
            found += lib.autograd.grad(found[-1].sum(), batch)
        return module, [*found, *module.calculate_qparams(), *module.state_dict().values()]

    (ours, results), (theirs, expected) = run(tt), run(torch)
    assert_same(results, expected, 5)
    assert list(ours.state_dict()) == list(theirs.state_dict())
    blank = make(torch, code)
    assert repr(make(tt, code)) == repr(blank)
    blank.load_state_dict(carried(ours.state_dict(), tt, torch))
    loaded = make(tt, code)
    loaded.load_state_dict(carried(blank.state_dict(), torch, tt))
    for twin in (loaded, copy.deepcopy(ours), pickle.loads(pickle.dumps(ours))):
        assert_same(twin.calculate_qparams(), theirs.calculate_qparams(), 5)


@pytest.mark.parametrize("code", [FAKES[0], FAKES[4]])
def test_the_two_switches_work_apart(code):
    def run(lib):
        module, found = make(lib, code), []
        switches = ("disable_fake_quant", "enable_fake_quant", "disable_observer")
        for switch, batch in zip(switches, batches(lib), strict=True):
            module.apply(getattr(lib.ao.quantization, switch))
            found += [module(batch), module.scale.clone()]
        return found

    assert_agree(run)


@pytest.mark.parametrize("shape", [lambda x: x, lambda x: x.relu(), lambda x: x.abs() ** 1.5 - 1])
@pytest.mark.parametrize("count", [1, 3])
def test_a_histogram_trims_the_tails_as_pytorchs_does(shape, count):
    def run(lib):
        observer = lib.ao.quantization.HistogramObserver(reduce_range=True)
        for n in range(count):
            observer(shape(random(lib, 30000, seed=n) * (1 + n / 4)))
        assert observer.histogram.sum().item() == pytest.approx(30000 * count, rel=1e-4)
        return [each.item() for each in observer.calculate_qparams()], list(observer.state_dict())

    (ours, keys), (theirs, their_keys) = run(tt), run(torch)
    assert ours == pytest.approx(theirs, rel=1e-5 if count == 1 else 0.02) and keys == their_keys


def test_a_histogram_survives_constants_and_infinities():
    observer = quantization.HistogramObserver()
    for values in ([2.0, 2.0], [], [2.0], [-1.0, tt.inf, tt.nan]):
        observer(tt.tensor(values))
    scale, zero_point = observer.calculate_qparams()
    assert observer.histogram.sum() == 4 and zero_point == 85
    assert scale.item() == pytest.approx(3 / 255, rel=0.01)


def test_an_observer_without_data_warns_and_one_with_nan_raises():
    observer = quantization.MinMaxObserver()
    with pytest.warns(UserWarning, match="no data"):
        assert observer.calculate_qparams() == (1, 0)
    observer(tt.tensor([tt.nan]))
    with pytest.raises(AssertionError, match="nan"):
        observer.calculate_qparams()


@pytest.mark.parametrize(
    "code",
    [
        "MinMaxObserver(quant_min=1, quant_max=5)",
        "MinMaxObserver(qscheme=per_channel_symmetric)",
        "MinMaxObserver(qscheme=per_tensor_symmetric, reduce_range=True)",
        "FakeQuantize(quant_min=0, quant_max=300, dtype=quint8)",
        "QConfig(MinMaxObserver(), MinMaxObserver)",
        "get_default_qconfig('fast')",
    ],
)
def test_bad_settings_raise_as_in_pytorch(code):
    with pytest.raises(Exception) as theirs:
        make(torch, code)
    with pytest.raises(theirs.type):
        make(tt, code)


@pytest.mark.parametrize("rows", ["", "_per_channel"])
@pytest.mark.parametrize("training", ["", "_qat"])
def test_the_symmetric_qconfigs_choose_pytorchs_grids(rows, training):
    def grids(lib):
        name = f"default{rows}_symmetric_qnnpack{training}_qconfig"
        observers = [make() for make in getattr(lib.ao.quantization.qconfig, name)]
        for observer in observers:
            observer(random(lib, 3, 50))
        return [observer.calculate_qparams() for observer in observers]

    assert_agree(grids)
