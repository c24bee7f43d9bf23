"""Special functions, and the rarer pointwise operators."""

from math import inf, nan

import torch

from tests.harness import FLOATS, INTEGERS, REALS, Row, T, Values, call

ANY, POSITIVE = T(3, 4), T(3, 4, low=0.5, high=14)
NEGATIVE = Values([-0.3, -1.5, -7.8, -30.25])
EDGES = Values([0.0, -0.0, 1.0, -1.0, 1e-30, -1e-40, 3e38, inf, -inf, nan], grad=False)
WHOLE = T(3, 4, low=-40, high=40)
DEGREES = Values([-1.0, 0.0, 1.0, 2.5], grad=False)
BESSEL = ["bessel_j0", "bessel_j1", "bessel_y0", "bessel_y1", "airy_ai", "spherical_bessel_j0"]
BESSEL += [f"modified_bessel_{kind}" for kind in ("i0", "i1", "k0", "k1")]
BESSEL += ["scaled_modified_bessel_k0", "scaled_modified_bessel_k1"]
POLYNOMIALS = [f"{shift}chebyshev_polynomial_{x}" for shift in ("", "shifted_") for x in "tuvw"]
POLYNOMIALS += ["hermite_polynomial_h", "hermite_polynomial_he"]
POLYNOMIALS += ["laguerre_polynomial_l", "legendre_polynomial_p"]
WIDE = {"dtypes": FLOATS[2:], "tolerance": 20}
FIXED = T(4, low=1.5, high=6, grad=False)

ROWS = [
    *(Row(name, call(ANY)) for name in ("sinc", "isreal")),
    Row(
        "sinc",
        call(Values([1e-3, -0.03, 0.04])),
        dtypes=FLOATS[3:],
        tolerance=1e4,
        name="sinc_small",
    ),
    *(Row(name, call(ANY), dtypes=REALS) for name in ("deg2rad", "rad2deg", "i0")),
    Row(
        "heaviside",
        call(Values([[-2.0], [0.0], [3.0]]), T(4)),
        bad=[call(ANY, T(4, dtype=torch.int16))],
        dtypes=REALS,
        grad=False,
    ),
    Row("float_power", call(POSITIVE, T(4)), call(ANY, 2), call(2, ANY), covers=["float_power_"]),
    Row("logaddexp2", call(ANY, T(4)), dtypes=FLOATS),
    Row(
        lambda lib, x: lib.logaddexp2(x[:, None], x),
        call(EDGES),
        name="logaddexp2_edges",
        grad=False,
        **WIDE,
    ),
    *(Row(name, call(FIXED, POSITIVE), **WIDE) for name in ("igamma", "igammac")),
    Row("special.zeta", call(FIXED, POSITIVE), call(2, POSITIVE), **WIDE),
    *(
        Row(f"special.{name}", call(ANY), **WIDE)
        for name in ("i0e", "i1", "i1e", "ndtr", "log_ndtr", "erfcx")
    ),
    *(
        Row(f"special.{name}", call(T(3, 4, low=0.01, high=0.99)), **WIDE)
        for name in ("ndtri", "entr")
    ),
    *(
        Row(f"special.{name}", call(EDGES), name=f"{name}_edges", grad=False, **WIDE)
        for name in ("entr", "ndtr", "ndtri", "i1e", "spherical_bessel_j0")
    ),
    Row("special.xlog1py", call(ANY, POSITIVE), call(2, POSITIVE), call(ANY, 0.5), dtypes=REALS),
    Row(
        lambda lib, x: lib.special.xlog1py(x[:, None], x),
        call(EDGES),
        name="xlog1py_edges",
        grad=False,
        **WIDE,
    ),
    # PyTorch's float64 values of these have about seven digits.
    *(
        Row(f"special.{name}", call(POSITIVE), dtypes=FLOATS[2:3], tolerance=20, grad=False)
        for name in BESSEL
    ),
    *(
        Row(
            f"special.{name}",
            call(ANY, DEGREES),
            call(T(3, 4, low=0, high=1), 21),
            call(Values([-1.0, 0.0, 1.0]), 19),
            dtypes=FLOATS[3:],
            tolerance=1e3,
            grad=False,
        )
        for name in POLYNOMIALS
    ),
    *(Row(name, call(POSITIVE), call(NEGATIVE), dtypes=REALS) for name in ("lgamma", "digamma")),
    *(
        Row(name, call(EDGES), dtypes=FLOATS[2:], grad=False, name=f"{name}_edges")
        for name in ("lgamma", "digamma", "frexp")
    ),
    Row(
        "polygamma",
        *(call(n, POSITIVE) for n in range(4)),
        bad=[call(-1, ANY)],
        dtypes=FLOATS,
        tolerance=100,
        skip=dict.fromkeys(("method", "in_place"), "the method takes `n` last"),
    ),
    Row("Tensor.polygamma", call(POSITIVE, 1), call(NEGATIVE, 2), dtypes=FLOATS[2:], tolerance=100),
    Row(
        "mvlgamma",
        call(T(3, 4, low=2, high=9), 3),
        bad=[call(POSITIVE, 0)],
        dtypes=FLOATS,
        tolerance=4,
    ),
    *(
        Row(
            name,
            call(WHOLE, WHOLE),
            bad=[call(WHOLE, T(4, dtype=torch.float32))],
            dtypes=INTEGERS,
            grad=False,
        )
        for name in ("gcd", "lcm")
    ),
    Row("ldexp", call(ANY, T(4)), call(ANY, T(4, low=0, high=5, dtype=torch.int32)), dtypes=FLOATS),
    Row("frexp", call(T(3, 4, low=-90, high=90)), dtypes=FLOATS),
    Row("nextafter", call(ANY, T(4)), dtypes=FLOATS, tolerance=0),
    Row(
        lambda lib, x: lib.nextafter(x[:, None], x),
        call(EDGES),
        name="nextafter_edges",
        dtypes=FLOATS,
        tolerance=0,
        grad=False,
    ),
]
