"""Each layer starts with PyTorch's weights, prints as it does, and trains as it does."""

import importlib
import pickle

import pytest
import torch

import tinytensor
from tests.harness.bridge import tensors_in
from tests.harness.programs import check_program, check_refused

# A constructor call, and the shape of an input.
LAYERS = {
    "Linear(5, 3)": (2, 4, 5),
    "Linear(5, 3, bias=False)": (5,),
    "Identity(1, unused=2)": (3,),
    "Flatten()": (2, 3, 4),
    "Unflatten(1, (2, -1))": (3, 6),
    "Dropout(0.3)": (4, 9),
    "Dropout2d(0.3, True)": (2, 5, 2, 2),
    "Dropout3d()": (5, 2, 2, 2),
    "Softmax2d()": (2, 3, 2, 2),
    "Conv1d(4, 6, 3, stride=2, padding=1, groups=2)": (2, 4, 9),
    "Conv1d(2, 3, 4, padding='same', padding_mode='circular')": (2, 2, 9),
    "Conv2d(2, 3, (3, 2), padding=(2, 1), padding_mode='reflect', bias=False)": (2, 2, 5, 6),
    "Conv2d(2, 3, 3, padding='same', dilation=2)": (2, 5, 6),
    "Conv2d(2, 3, 3, padding='valid', padding_mode='replicate')": (1, 2, 5, 6),
    "Conv3d(2, 2, 2, padding=1, padding_mode='replicate')": (1, 2, 3, 4, 3),
    "ConvTranspose1d(4, 2, 3, 2, 1, 1, groups=2)": (2, 4, 5),
    "ConvTranspose2d(2, 3, 3, stride=2, dilation=2)": (2, 2, 3, 4),
    "ConvTranspose3d(2, 3, 2, bias=False)": (1, 2, 2, 3, 2),
    "BatchNorm1d(3, momentum=None)": (6, 3),
    "BatchNorm1d(3, track_running_stats=False, bias=False)": (4, 3, 2),
    "BatchNorm2d(3)": (2, 3, 4, 4),
    "BatchNorm3d(2, affine=False)": (2, 2, 2, 3, 2),
    "LayerNorm(5)": (3, 5),
    "LayerNorm([2, 5], bias=False)": (3, 2, 5),
    "GroupNorm(2, 4)": (2, 4, 5),
    "RMSNorm(5)": (3, 5),
    "RMSNorm(5, 0.1, elementwise_affine=False)": (3, 5),
    "MaxPool1d(3, 2, 1, ceil_mode=True)": (2, 2, 8),
    "MaxPool2d(2, return_indices=True)": (2, 2, 5, 4),
    "MaxPool3d(2, dilation=2)": (1, 2, 4, 4, 5),
    "AvgPool1d(3, padding=1, count_include_pad=False)": (2, 2, 8),
    "AvgPool2d(2, 1, divisor_override=3)": (2, 2, 4, 4),
    "AvgPool3d(2, ceil_mode=True)": (1, 2, 3, 4, 5),
    "AdaptiveAvgPool1d(3)": (2, 2, 7),
    "AdaptiveAvgPool2d((None, 2))": (2, 2, 3, 5),
    "AdaptiveAvgPool3d(1)": (1, 2, 3, 2, 2),
    "RNN(3, 4, 2, 'relu', False)": (5, 2, 3),
    "RNN(3, 4, batch_first=True)": (5, 3),
    "GRU(3, 4, 2, bidirectional=True, batch_first=True)": (2, 5, 3),
    "LSTM(3, 4, 2, dropout=0.5)": (5, 2, 3),
    "LSTM(3, 4, 2, bidirectional=True, proj_size=2)": (5, 3),
    "RNNCell(3, 4, False, 'relu')": (2, 3),
    "GRUCell(3, 4)": (3,),
    "LSTMCell(3, 4)": (2, 3),
    "LSTMCell(3, 4, bias=False)": (3,),
}
ACTIVATIONS = """
    ReLU() ReLU(True) ReLU6() ReLU6(True) LeakyReLU(0.2,True) Hardtanh(-0.5,2) Threshold(0.1,-2)
    ELU(0.5) CELU(0.5,True) SELU() SiLU(True) Mish() Hardsigmoid(True) Hardswish() GELU()
    GELU('tanh') Softplus(2,1) Sigmoid() LogSigmoid() Tanh() Tanhshrink() Softsign() GLU(0)
    Softmax(0) LogSoftmax(-1) Softmin(1) PReLU() PReLU(5,0.1) RReLU(0.1,0.4,True) Hardshrink(0.7)
    Softshrink() AlphaDropout(0.2) FeatureAlphaDropout(0.3,True) Dropout1d(0.4)
"""
LAYERS |= dict.fromkeys(ACTIVATIONS.split(), (4, 5))


def build(lib, recipe):
    return eval(recipe, {**vars(lib.nn), "lib": lib})


@pytest.mark.parametrize("recipe", LAYERS)
def test_layer_trains_and_evaluates_like_pytorch(recipe):
    def program(lib):
        layer = build(lib, recipe)
        seen = [repr(layer), type(layer).__module__.partition(".")[2]]
        for training in (True, True, False):
            x = (4 * lib.rand(LAYERS[recipe]) - 2).requires_grad_()
            results = tensors_in(layer.train(training)(x.clone()))
            layer.zero_grad()
            sum((y * lib.rand(y.shape)).sum() for y in results).backward()
            seen += [results, x.grad, [p.grad for p in layer.parameters()]]
            for p in layer.parameters():
                p.data -= 0.05 * p.grad
        return seen, layer.state_dict()

    check_program(program, tolerance=5)


@pytest.mark.parametrize("recipe", LAYERS)
def test_same_seed_gives_the_same_bits_and_survives_a_pickle(recipe):
    def program(lib):
        return pickle.loads(pickle.dumps(build(lib, recipe))).state_dict()

    check_program(program, tolerance=0.02)


def test_every_layer_is_in_the_module_where_pytorch_has_it():
    names = [name for name in vars(tinytensor.nn.modules) if name[0].isupper()]
    for name in names:
        path = getattr(torch.nn, name).__module__.replace("torch", "tinytensor")
        assert getattr(importlib.import_module(path), name) is getattr(tinytensor.nn, name)


@pytest.mark.parametrize(
    "recipe",
    [
        "Embedding(7, 3)",
        "Embedding(7, 3, padding_idx=-2, scale_grad_by_freq=True)",
        "Embedding(7, 3, max_norm=1.0, norm_type=1.0)",
        "Embedding.from_pretrained(lib.rand(7, 3), freeze=False, padding_idx=1)",
    ],
)
def test_embedding(recipe):
    def program(lib):
        layer = build(lib, recipe)
        result = layer(lib.tensor([[1, 5, 1], [0, 6, 5]]))
        result.square().sum().backward()
        return repr(layer), result, layer.weight, layer.weight.grad

    check_program(program)


@pytest.mark.filterwarnings("ignore:.*size_average")
@pytest.mark.parametrize(
    "recipe",
    [
        "L1Loss(size_average=False)",
        "MSELoss(reduction='none')",
        "SmoothL1Loss(beta=0.2)",
        "HuberLoss('sum', 0.2)",
        "KLDivLoss(reduction='batchmean', log_target=True)",
        "BCELoss(lib.rand(4))",
        "BCEWithLogitsLoss(lib.rand(4), pos_weight=lib.rand(4))",
        "NLLLoss(lib.rand(4), ignore_index=2)",
        "CrossEntropyLoss(lib.rand(4), ignore_index=2, reduction='sum', label_smoothing=0.1)",
    ],
)
def test_loss_layer_passes_on_its_settings(recipe):
    def program(lib):
        loss = build(lib, recipe)
        target = lib.tensor([3, 2, 0]) if hasattr(loss, "ignore_index") else lib.rand(3, 4)
        return repr(loss), loss(lib.rand(3, 4), target), loss.state_dict()

    check_program(program)


def test_recurrent_layers_go_on_from_a_given_state():
    def program(lib):
        lstm, cell, x = lib.nn.LSTM(3, 4, 2), lib.nn.GRUCell(3, 4), lib.rand(5, 2, 3)
        return lstm(x, lstm(x)[1]), lstm(x[:, 0], lstm(x[:, 0])[1]), cell(x[1], cell(x[0]))

    check_program(program)


def test_transposed_convolution_reaches_a_requested_size():
    def program(lib):
        layer, x = lib.nn.ConvTranspose2d(2, 1, 3, stride=3, padding=1), lib.rand(1, 2, 3, 3)
        return layer(x, output_size=(7, 9)), layer(x, output_size=(1, 1, 8, 7))

    check_program(program)


def test_a_refused_batch_is_not_counted():
    layer = tinytensor.nn.BatchNorm1d(3)
    with pytest.raises(ValueError):
        layer(tinytensor.ones(1, 3))
    assert layer.num_batches_tracked.item() == 0


@pytest.mark.parametrize(
    "recipe",
    [
        "Conv2d(3, 4, 3, groups=2)",
        "Conv2d(2, 2, 3, groups=0)",
        "Conv2d(2, 2, 3, padding='full')",
        "Conv2d(2, 2, 3, stride=2, padding='same')",
        "Conv1d(2, 2, 3, padding_mode='wrap')",
        "ConvTranspose1d(2, 2, 3, padding_mode='reflect')",
        "ConvTranspose1d(1, 1, 3, 2)(lib.ones(1, 1, 3), output_size=[9])",
        "BatchNorm2d(3)(lib.ones(2, 3, 4))",
        "GroupNorm(3, 4)",
        "Dropout(1.5)",
        "Hardtanh(1, 0)",
        "Unflatten(0, (2.0, 3))",
        "Embedding(3, 2, padding_idx=3)",
        "Embedding.from_pretrained(lib.ones(3))",
        "Linear(-1, 2)",
        "RNN(2, 3, nonlinearity='gelu')",
        "GRU(2, 3, proj_size=1)",
        "LSTM(2, 3, proj_size=3)",
        "LSTM(2, 0)",
        "LSTM(2, 3.0)",
        "LSTM(2, 3, 2, dropout=2)",
        "LSTM(2, 3)(lib.ones(2))",
        "LSTM(2, 3)(lib.ones(4, 1, 5))",
        "LSTM(2, 3)(lib.ones(4, 1, 2).double())",
        "GRU(2, 3)(lib.ones(4, 1, 2), lib.ones(1, 2, 3))",
        "GRUCell(2, 3)(lib.ones(4, 2), lib.ones(5, 3))",
    ],
)
def test_bad_settings_and_inputs_raise_pytorchs_error(recipe):
    check_refused(lambda lib: build(lib, recipe))
