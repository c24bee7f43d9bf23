"""Attention layers give PyTorch's numbers from the same seed, with dropout too."""

import importlib

import pytest

import tinytensor
from tests.harness.programs import check_program, check_refused

pytestmark = pytest.mark.filterwarnings("ignore:.*(nested.tensor|mask)")


def trained(lib, layer, *inputs, **options):
    """What two steps of training and then one in eval mode compute."""
    seen = [repr(layer)]
    for training in (True, True, False):
        layer.train(training).zero_grad()
        results = layer(*inputs, **options)
        results = results if isinstance(results, tuple) else (results,)
        sum((y * lib.rand(y.shape)).sum() for y in results if y is not None).backward()
        seen += [results, [p.grad for p in layer.parameters()]]
        for p in layer.parameters():
            p.data -= 0.02 * p.grad
    return seen, layer.state_dict()


def padding(lib, *lengths):
    return lib.arange(max(lengths)) >= lib.tensor(lengths)[:, None]


@pytest.mark.parametrize("need_weights", [True, False])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"dropout": 0.3, "batch_first": True},
        {"bias": False, "add_bias_kv": True, "add_zero_attn": True},
        {"kdim": 3, "vdim": 5, "dropout": 0.2},
    ],
    ids=str,
)
def test_multihead_attention(settings, need_weights):
    def program(lib):
        layer, seen = lib.nn.MultiheadAttention(8, 2, **settings), []
        query, key = lib.rand(4, 3, 8), lib.rand(6, 3, layer.kdim)
        value = key if layer.kdim == 8 else lib.rand(6, 3, layer.vdim)
        alone = [x[:, 0] for x in (query, key, value)]
        inputs = [x.transpose(0, 1) if layer.batch_first else x for x in (query, key, value)]
        for batch, options in (
            (inputs, {"key_padding_mask": padding(lib, 6, 2, 4)}),
            (inputs, {"attn_mask": lib.rand(6, 4, 6), "average_attn_weights": False}),
            (alone, {"attn_mask": lib.eye(4, 6) > 0, "key_padding_mask": lib.arange(6) > 4}),
        ):
            seen.append(trained(lib, layer, *batch, need_weights=need_weights, **options))
        return seen

    check_program(program, tolerance=10)


@pytest.mark.parametrize(
    "settings",
    [{}, {"batch_first": True, "activation": "gelu"}, {"norm_first": True, "bias": False}],
    ids=str,
)
def test_transformer_trains_with_dropout_and_masks(settings):
    def program(lib):
        model = lib.nn.Transformer(8, 2, 2, 1, 16, **settings)
        source, target = lib.rand(3, 6, 8), lib.rand(3, 5, 8)
        if not model.batch_first:
            source, target = source.transpose(0, 1), target.transpose(0, 1)
        masks = {
            "tgt_mask": model.generate_square_subsequent_mask(5),
            "src_key_padding_mask": padding(lib, 6, 2, 4),
            "memory_key_padding_mask": padding(lib, 6, 2, 4),
        }
        return trained(lib, model, source, target, **masks)

    check_program(program, tolerance=50)


@pytest.mark.parametrize("nested", [True, False])
@pytest.mark.parametrize("at_ends", [True, False])
def test_inference_zeroes_the_padding_when_pytorch_does(nested, at_ends):
    def program(lib):
        layer = lib.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        model = lib.nn.TransformerEncoder(layer, 2, enable_nested_tensor=nested).eval()
        x, mask = lib.rand(3, 6, 8), padding(lib, 6, 2, 4)
        with lib.no_grad():
            attended = model.layers[0].self_attn(x, x, x)[0]
            return model(x, None, mask if at_ends else mask.flip(1)), attended.view(-1)

    check_program(program, tolerance=10)


def test_a_transformer_runs_on_meta():
    model = tinytensor.nn.Transformer(8, 2, 1, 1, 16, device="meta")
    x = tinytensor.empty(5, 3, 8, device="meta")
    assert model(x, x[:4]).shape == (4, 3, 8)


@pytest.mark.parametrize(
    "misuse",
    [
        "nn.MultiheadAttention(8, 3)",
        "nn.MultiheadAttention(0, 1)",
        "nn.TransformerEncoderLayer(8, 2, activation='tanh')",
        "nn.Transformer(8, 2, 1, 1, 8)(x, x[:, :2])",
        "layer(x, x, x, is_causal=True)",
        "layer(x, x[0], x[0])",
        "layer(x, x, x[:2])",
        "layer(x[..., :4], x, x)",
        "layer(x, x, x, attn_mask=lib.ones(4, 5))",
        "layer(x, x, x, attn_mask=lib.ones(4, 4).long())",
        "layer(x, x, x, key_padding_mask=lib.ones(4, 3))",
    ],
)
def test_misuse_raises_pytorchs_error(misuse):
    def program(lib):
        layer = lib.nn.MultiheadAttention(8, 2)
        eval(misuse, {"lib": lib, "nn": lib.nn, "layer": layer, "x": lib.ones(4, 3, 8)})

    check_refused(program)


@pytest.mark.parametrize("variant", ["causal_upper_left", "causal_lower_right"])
def test_attention_takes_a_described_causal_mask(variant):
    def program(lib):
        attention = importlib.import_module(f"{lib.__name__}.nn.attention")
        mask = getattr(importlib.import_module(f"{attention.__name__}.bias"), variant)(3, 5)
        query, key = lib.rand(1, 2, 3, 4), lib.rand(1, 2, 5, 4)
        with attention.sdpa_kernel(attention.SDPBackend.MATH):
            return lib.nn.functional.scaled_dot_product_attention(query, key, key, mask)

    check_program(program)
