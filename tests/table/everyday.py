"""Operators on lists of tensors, and small questions and chores."""

import torch

from tests.harness import FLOATS, Row, T, call
from tinytensor.operators.declare import FUNCTIONS

LIST = [T(2, 3, low=0.2, high=0.9), T(4, low=0.2, high=0.9)]
OPERANDS = [call(LIST, LIST), call(LIST, 0.5), call(LIST, [0.5, 3]), call(LIST, scalar=0.5)]
BY_TENSOR = call(LIST, T(low=1, high=2))
FOREACH = {
    **dict.fromkeys(["clamp_min", "clamp_max", "minimum", "maximum"], OPERANDS),
    **dict.fromkeys(["mul", "div"], (*OPERANDS, BY_TENSOR)),
    **dict.fromkeys(["add", "sub"], (*OPERANDS, call(LIST, LIST, alpha=2))),
    **dict.fromkeys(
        ["addcmul", "addcdiv"],
        (
            call(LIST, LIST, LIST, value=2),
            call(LIST, LIST, LIST, [2, 3]),
        ),
    ),
    **dict.fromkeys(["norm", "powsum"], (call(LIST), call(LIST, 3, torch.float64))),
    "pow": OPERANDS[:3],
    "lerp": [call(LIST, LIST, weight) for weight in (0.3, [0.1, 0.8], LIST)],
    "copy": [call(LIST, LIST)],
    "mm": [call([T(2, 3)], [T(3, 4)])],
}
THIN = {
    "dtypes": FLOATS[2:3],
    "grad": False,
    "skip": dict.fromkeys(
        ["layouts", "empty", "scalar", "out"], "each loop runs a method that has its own row"
    ),
}
EXACT = {"dtypes": FLOATS[2:], "grad": False}
CALLBACK = {
    **EXACT,
    "dynamic": True,
    "skip": {"layouts": "we refuse to write to an expanded tensor"},
}

ROWS = [
    *(
        Row(name, *FOREACH.get(name[9:].rstrip("_"), [call(LIST)]), **THIN)
        for name in sorted(FUNCTIONS.names())
        if name.startswith("_foreach_")
    ),
    Row(
        lambda lib, x: lib._foreach_addcmul(x, x, x, lib.tensor([2.0, 3.0], device="cpu")),
        call(LIST),
        name="foreach_values_in_a_tensor",
        **THIN,
    ),
    Row("_foreach_pow", call(2, LIST), name="foreach_power_of_a_number", **THIN),
    Row(
        "_foreach_add_",
        call(LIST, 1),
        bad=[call(LIST, [1]), call([], 1), call(LIST, T(3))],
        name="foreach_lengths",
        **THIN,
    ),
    *(
        Row(name, call(T(3)), grad=False)
        for name in ("is_inference", "is_signed", "is_distributed")
    ),
    Row("get_device", call(T(3)), grad=False),
    Row("is_same_size", call(T(3), T(3)), call(T(3), T(1, 3)), grad=False),
    Row(
        lambda lib, x: [x.is_set_to(y) for y in (x.detach(), x.t(), x.clone(), x[1:])],
        call(T(3, 3)),
        name="is_set_to",
        covers=["is_set_to"],
        skip=dict.fromkeys(["scalar", "empty"], "it needs a matrix"),
        **EXACT,
    ),
    Row(
        "dim_order",
        call(T(2, 3, 4, 5)),
        call(T(2, 1, 4, 5)),
        call(T(3, 1, 2)),
        call(T(3, 4, 2, layout="permuted")),
        call(T(2, 1, 4, 5, layout="channels_last")),
        skip=dict.fromkeys(["layouts", "empty"], "such dimensions have no place in memory"),
        bad=[call(T(1, 3), ambiguity_check=True)],
        **EXACT,
    ),
    Row("apply_", call(T(2, 3), lambda x: 2 * x), **CALLBACK),
    Row(
        "map_",
        call(T(2, 3), T(3), lambda x, y: x - y),
        bad=[call(T(3), T(3, dtype=torch.int32), max)],
        **CALLBACK,
    ),
    Row("map2_", call(T(2, 3), T(3), T(2, 1), lambda x, y, z: x - y * z), **CALLBACK),
]
