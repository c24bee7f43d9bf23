"""Quantized tensors, seen through their codes and values; tests/ao has the tensors themselves."""

import torch

from tests.harness import FLOATS, Row, T, Values, call

SCALES = Values([0.1, 0.02, 0.3], dtype=torch.float32, grad=False)
ZERO_POINTS = Values([1, 0, 5], dtype=torch.int32)
SINGLE = (torch.float32,)
STEPPED = {"grad": False, "dtypes": SINGLE}


def per_tensor(lib, x):
    q = lib.quantize_per_tensor(x, 0.05, 3, lib.qint8)
    return q.int_repr(), q.dequantize(), q.q_scale(), q.q_zero_point(), str(q.qscheme())


def per_channel(lib, x, scales, zero_points):
    q = lib.quantize_per_channel(x, scales, zero_points, 1, lib.quint8)
    grid = q.q_per_channel_scales(), q.q_per_channel_zero_points(), q.q_per_channel_axis()
    return q.int_repr(), q.dequantize(), *grid


def observed(lib, x):
    on, state = x.new_ones(1).long(), [x.new_full((1,), n) for n in (-1.0, 1.0, 1.0)]
    state.append(on.int())
    return lib.fused_moving_avg_obs_fake_quant(x, on, on, *state, 0.5, 0, 255, -1), *state


ROWS = [
    Row(
        per_tensor,
        call(T(3, 37)),
        name="quantize_per_tensor",
        covers=[
            "quantize_per_tensor",
            "int_repr",
            "dequantize",
            "q_scale",
            "q_zero_point",
            "qscheme",
        ],
        kernel=True,
        **STEPPED,
    ),
    Row(
        per_channel,
        call(T(2, 3, 4), SCALES, ZERO_POINTS),
        name="quantize_per_channel",
        covers=[
            "quantize_per_channel",
            "q_per_channel_scales",
            "q_per_channel_zero_points",
            "q_per_channel_axis",
        ],
        **STEPPED,
    ),
    Row(
        lambda lib, x: lib.quantize_per_tensor_dynamic(x, lib.quint8, True).dequantize(),
        call(T(3, 4)),
        name="quantize_per_tensor_dynamic",
        covers=["quantize_per_tensor_dynamic"],
        dynamic=True,
        skip={"empty": "it gets the grid of zeros, where PyTorch raises"},
        **STEPPED,
    ),
    Row(
        "fake_quantize_per_tensor_affine",
        call(T(3, 41), 0.1, 3, 0, 15),
        bad=[call(T(3), 0.1, 16, 0, 15), call(T(3), 0.1, 0, 1, -1)],
        dtypes=FLOATS,
        kernel=True,
    ),
    Row(
        "fake_quantize_per_channel_affine",
        call(T(2, 3, 4), SCALES, ZERO_POINTS, 1, -8, 7),
        bad=[call(T(2, 4), SCALES, ZERO_POINTS, 1, -8, 7)],
        dtypes=FLOATS,
        kernel=True,
    ),
    Row(
        observed,
        call(T(3, 4)),
        name="fused_moving_avg_obs_fake_quant",
        covers=["fused_moving_avg_obs_fake_quant"],
        dynamic=True,
        skip={"empty": "an empty batch leaves the range alone"},
        **STEPPED,
    ),
    Row(
        "_int_mm",
        call(T(5, 7, dtype=torch.int8), T(7, 3, dtype=torch.int8)),
        call(T(5, 8, dtype=torch.uint8), T(8, 17, dtype=torch.int8)),
        bad=[call(T(2, 3, dtype=torch.int8), T(2, 3, dtype=torch.int8))],
        grad=False,
        skip={"layouts": "PyTorch reads past an expanded matrix", "scalar": "it is a RuntimeError"},
        kernel=True,
    ),
]
