"""Arithmetic, rounding, logic and complex numbers, and the symbols that stand for them."""

import operator
from math import inf, nan

import torch

from tests.harness import FLOATS, INTEGERS, REALS, Index, Mask, Row, T, Values, call

SPECIAL = Values([0.0, -0.0, 0.5, -0.5, 1.5, 2.5, -2.5, inf, -inf, nan], grad=False)
PAIR, MISMATCH = call(T(3, 4), T(4)), call(T(3), T(4))
WHOLE = T(3, dtype=torch.int64)
DIVISOR = T(4, nonzero=True)
BY_ZERO = call(WHOLE, Values([1, 0, 1], dtype=torch.int64))
SIGNS = call(Values([7.0, -7.0, 7.0, -7.0, 0.0]), Values([2.0, 2.0, -2.0, -2.0, -3.0]))


def symbol(name, *samples, **flags):
    """Rows for a symbol with tensors on both sides, with a number on either, and in place."""
    plain, in_place = getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")
    return [
        Row(lambda lib, a, b: plain(a, b), *samples, name=f"__{name}__", **flags),
        Row(lambda lib, a, b: in_place(a.clone(), b), samples[0], name=f"__i{name}__", **flags),
    ]


ROWS = [
    Row(
        "add",
        PAIR,
        call(T(2, 3, 4, 5), 2, alpha=3),
        call(T(3, 1), T(1, 4), alpha=-0.5),
        call(T(3), T(dtype=torch.float64, grad=False)),
        call(T(3), WHOLE),
        bad=[MISMATCH, call(WHOLE, WHOLE, alpha=1.0), call(T(3), 1, alpha=1j), call(T(3), "1")],
    ),
    Row("sub", PAIR, call(T(3), 2, alpha=3), call(T(3), 0.5), bad=[MISMATCH, call(T(3), True)]),
    Row("rsub", PAIR, call(T(3), T(3), alpha=2), call(T(3), 2)),
    Row("mul", PAIR, call(T(2, 3, 4, 5), 2.5), call(T(3), Mask(3)), bad=[MISMATCH]),
    Row("true_divide", call(T(3, 4), DIVISOR), call(T(3), 2)),
    Row(
        "div",
        call(T(3, 4), DIVISOR),
        call(T(3), 2),
        bad=[call(T(3), 2, rounding_mode="nearest")],
    ),
    *(
        Row(
            "div",
            call(*SIGNS.args, rounding_mode=mode),
            call(T(5), 2, rounding_mode=mode),
            bad=[call(*BY_ZERO.args, rounding_mode=mode)],
            name=f"div_{mode}",
        )
        for mode in ("floor", "trunc")
    ),
    Row("floor_divide", SIGNS, call(T(3, 4), 2), bad=[BY_ZERO], grad=False),
    Row("remainder", SIGNS, call(T(3, 4), 2), call(5, DIVISOR), bad=[BY_ZERO, call(5, 2)]),
    Row("fmod", SIGNS, call(T(3, 4), 2), bad=[BY_ZERO]),
    Row("reciprocal", call(T(3, 4, nonzero=True))),
    Row("addcmul", call(T(3, 4), T(4), T(3, 1)), call(T(3), T(3), T(3), value=2)),
    Row("addcdiv", call(T(3, 4), T(3, 1), DIVISOR), call(T(4), T(4), DIVISOR, value=-0.5)),
    Row(
        "lerp",
        call(T(3, 4), T(4), T(3, 1)),
        call(T(3), T(3), 0.25),
        call(T(3), T(3), 0.75),
        bad=[call(T(3), T(3, dtype=torch.float64), 0.5)],
    ),
    *(Row(name, call(T(3, 4))) for name in ("neg", "positive", "abs", "sign", "sgn", "frac")),
    *(Row(name, call(T(3, 4))) for name in ("floor", "ceil", "trunc", "round")),
    *(
        Row(name, call(SPECIAL), dtypes=FLOATS, tolerance=0, grad=False, name=f"{name}_special")
        for name in ("abs", "sign", "frac", "floor", "ceil", "trunc", "round")
    ),
    Row(
        "round",
        call(T(3, 4), decimals=2),
        call(Values([149.0, 250.0, -351.0]), decimals=-2),
        name="round_decimals",
    ),
    Row("copysign", PAIR, call(T(3), -0.0)),
    Row("result_type", PAIR, call(T(3), 0.5), call(T(3), T(dtype=torch.float64)), grad=False),
    # PyTorch lets gradients through a logical operator that writes over floats; here they stop.
    *(
        Row(f"logical_{name}", PAIR, call(T(3), Mask(3)), grad=False)
        for name in ("and", "or", "xor")
    ),
    Row("logical_not", call(Values([0.0, 2.0, 1.0])), grad=False),
    *(
        Row(f"bitwise_{name}", PAIR, call(T(3), 6), call(6, T(3)), bad=[call(6, 3)], grad=False)
        for name in ("and", "or", "xor")
    ),
    Row("bitwise_not", call(T(3, 4)), grad=False),
    *(
        Row(
            f"bitwise_{side}_shift",
            call(T(3, 4), T(4, low=0, high=5)),
            call(T(8), Values([0, 1, 7, 31, 63, 64, 200, -1], dtype=torch.int64)),
            call(T(3), 2),
            dtypes=INTEGERS,
            grad=False,
            bad=[call(T(3, dtype=torch.float32), 1), call(1, 2)],
        )
        for side in ("left", "right")
    ),
    Row("conj", call(T(3, 4)), dtypes=REALS),
    Row(lambda lib, x: x.conj().resolve_conj(), call(T(3, 4)), name="complex_conj", kernel=True),
    *(Row(name, call(T(3, 4))) for name in ("conj_physical", "resolve_conj", "resolve_neg")),
    Row("is_conj", call(T(3)), grad=False),
    Row("angle", call(T(3, 4, nonzero=True))),
    *(
        Row(
            name,
            call(T(3, 4, low=0.5), T(4)),
            dtypes=FLOATS[2:],
            kernel=True,
            bad=[call(T(3), T(3, dtype=torch.float64))],
        )
        for name in ("complex", "polar")
    ),
    *(
        row
        for name in ("add", "sub", "mul", "truediv", "mod")
        for row in symbol(name, call(T(3, 4), DIVISOR), call(T(3), 2), call(3, DIVISOR))
    ),
    *symbol("floordiv", SIGNS, call(T(3), 2), call(7, DIVISOR), grad=False),
    *symbol("pow", call(T(4, low=1), T(4, low=1, high=3)), call(T(3), 2), call(2, T(3, low=0))),
    *(
        row
        for name in ("and", "or", "xor", "lshift", "rshift")
        for row in symbol(
            name,
            call(T(4), Index(4, high=4)),
            call(T(3), 2),
            call(5, T(3, low=0)),
            dtypes=INTEGERS,
            grad=False,
        )
    ),
    Row(lambda lib, x: (-x, +x, abs(x)), call(T(3, 4)), name="unary_symbols"),
    Row(lambda lib, x: ~x, call(T(3, 4)), covers=["__invert__"], grad=False),
]
