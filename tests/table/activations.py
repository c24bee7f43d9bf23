"""The activation functions."""

from math import nan

from tests.harness import FLOATS, Row, T, Values, call

WIDE = T(3, 8, low=-8, high=8)
CORNERS = Values([-6.0, -3.0, -1.0, 0.0, 1.0, 3.0, 6.0, -30.0, 30.0])
# The further arguments to try, for each function that has an `inplace` argument and each other one.
WRITING = {
    **dict.fromkeys(("relu", "relu6", "selu", "silu", "mish", "hardsigmoid", "hardswish"), ((),)),
    **dict.fromkeys(("leaky_relu", "elu", "celu"), ((), (0.25,), (-2,))),
    "hardtanh": ((), (0, 2.5)),
    "threshold": ((1, 5), (0.5, -0.25)),
}
PURE = {
    **dict.fromkeys(("gelu", "logsigmoid", "softsign", "tanhshrink"), ((),)),
    "softplus": ((), (2, 5), (-0.5,)),
}
TOLERANCES = {"hardsigmoid": 1000}  # PyTorch's slope is 1/6 rounded to float32, even in float64
BAD = {
    "celu": [call(T(3), 0)],
    "hardtanh": [call(T(3), 1, -1)],
    "gelu": [call(T(3), approximate="sigmoid")],
}


def in_place(name, more):
    """Through `inplace=True`. Both the result and the written tensor are compared."""

    def function(lib, x):
        written = x.clone()
        return getattr(lib.nn.functional, name)(written, *more, inplace=True), written

    return Row(
        function,
        call(WIDE),
        name=f"{name}_inplace",
        dtypes=FLOATS[2:],
        tolerance=TOLERANCES.get(name, 1),
    )


ROWS = [
    *(
        Row(
            f"nn.functional.{name}",
            *(call(x, *more) for more in options for x in (WIDE, CORNERS)),
            bad=BAD.get(name, ()),
            tolerance=TOLERANCES.get(name, 1),
            grad=1 if name == "hardsigmoid" else 2,  # PyTorch stops at the first
            kernel=True,
        )
        for name, options in (WRITING | PURE).items()
    ),
    *(
        Row(
            f"nn.functional.{name}",
            call(Values([nan, 1.0]), *options[0]),
            name=f"{name}_of_nan",
            dtypes=FLOATS[2:],
            grad=False,
        )
        for name, options in (WRITING | PURE).items()
    ),
    *(in_place(name, options[0]) for name, options in WRITING.items()),
    *(
        Row(
            lambda lib, x, name=name: getattr(lib.nn.functional, f"{name}_")(x.clone()),
            call(WIDE),
            covers=[f"nn.functional.{name}_"],
            dtypes=FLOATS[2:],
        )
        for name in ("relu", "hardtanh", "leaky_relu", "elu", "selu", "celu")
    ),
    *(Row(name, call(WIDE)) for name in ("relu", "selu", "celu", "sigmoid", "tanh")),
    Row("threshold", call(WIDE, 1, 5)),
    Row("nn.functional.gelu", call(WIDE, approximate="tanh"), name="gelu_tanh"),
    Row(
        "nn.functional.glu",
        call(T(3, 4)),
        call(T(2, 6, 3), 1),
        bad=[call(T(3, 3)), call(T()), call(T(2, 2), 2)],
    ),
]
