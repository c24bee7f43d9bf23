"""`ops.quantized` gives what PyTorch's gives, to within a step."""

import pytest
import torch

import tinytensor as tt
from tests.ao.both import assert_agree, quantized, quiet, random

pytestmark = quiet


def weight(lib, *shape):
    return lib.quantize_per_tensor(random(lib, *shape, seed=3), 0.05, 0, lib.qint8)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *(
            (name, ("other", 0.05, 100))
            for name in ("add", "add_relu", "mul", "mul_relu", "matmul")
        ),
        *((name, (0.6,)) for name in ("add", "add_scalar", "mul", "mul_scalar", "mul_scalar_relu")),
        *((name, (0.02, 60)) for name in ("hardswish", "sigmoid")),
        ("elu", (0.02, 60, 0.5)),
        ("celu", (0.02, 60, 0.5)),
        ("leaky_relu", (0.1, False, 0.02, 60)),
        ("softmax", (1, 1 / 256, 0)),
        ("layer_norm", ([4], None, None, 1e-5, 0.02, 128)),
        ("group_norm", (2, None, None, 1e-5, 0.02, 128)),
        ("relu6", ()),
    ],
)
def test_an_operator_without_weights_agrees(name, arguments):
    def run(lib):
        other = quantized(lib, 2, 4, 4, seed=1)
        given = [other if each == "other" else each for each in arguments]
        return getattr(lib.ops.quantized, name)(quantized(lib, 2, 4, 4), *given)

    assert_agree(run, steps=1)


@pytest.mark.parametrize("grid", [(None, None), (0.1, 30)])
def test_cat_takes_a_grid_or_the_first_tensors(grid):
    def run(lib):
        parts = [quantized(lib, 2, 3), quantized(lib, 2, 3, scale=0.05)]
        return lib.ops.quantized.cat(parts, 1, *grid), lib.ops.quantized.cat_relu(parts, 0, *grid)

    assert_agree(run, steps=1)


def test_packed_weights_multiply_convolve_and_unpack():
    def run(lib):
        ops, bias = lib.ops.quantized, random(lib, 4)
        packed = ops.linear_prepack(weight(lib, 4, 8), bias)
        filters = ops.conv2d_prepack(weight(lib, 4, 3, 2, 3), bias, [2, 1], [1, 0], [1, 2], 1)
        rows, image = quantized(lib, 3, 8), quantized(lib, 1, 3, 6, 7)
        return (
            ops.linear(rows, packed, 0.1, 90),
            ops.linear_relu(rows, packed, 0.1, 90),
            ops.linear_dynamic(random(lib, 3, 8), packed, True),
            ops.linear_dynamic_fp16(random(lib, 3, 8), ops.linear_prepack_fp16(random(lib, 4, 8))),
            ops.linear_unpack(packed),
            ops.conv2d_relu(image, filters, 0.1, 90),
            ops.conv2d_unpack(filters),
        )

    assert_agree(run, steps=1)


def test_a_layers_packed_weights_serve_the_operators():
    layer, rows = tt.nn.quantized.Linear(8, 4), quantized(tt, 3, 8)
    layer.set_weight_bias(weight(tt, 4, 8), None)
    packed = layer._packed_params._packed_params
    assert tt.ops.quantized.linear(rows, packed, 1.0, 0).equal(layer(rows))


@pytest.mark.parametrize("lib", [tt, torch])
def test_a_sum_of_two_tensors_needs_a_grid(lib):
    with pytest.raises(RuntimeError):
        lib.ops.quantized.add(quantized(lib, 3), quantized(lib, 3))


def test_a_weight_that_is_not_packed_is_refused():
    with pytest.raises(TypeError, match="linear_prepack"):
        tt.ops.quantized.linear_dynamic(random(tt, 3, 8), weight(tt, 4, 8))
    with pytest.raises(TypeError, match="conv_prepack"):
        tt.ops.quantized.conv2d_unpack(tt.ops.quantized.linear_prepack(weight(tt, 4, 8)))


def test_the_results_grid_may_be_given_by_name():
    given = {"weight": None, "bias": None, "eps": 0.1, "output_scale": 0.1, "output_zero_point": 90}
    assert_agree(lambda lib: lib.ops.quantized.layer_norm(quantized(lib, 2, 4), [4], **given), 1)
