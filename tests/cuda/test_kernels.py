"""The primitives at sizes that cross packs, warps, blocks and parts. The table's rows are small."""

import math

import pytest
import torch

import tinytensor as tt
from tests.cuda.support import check_on_gpu, counting, emulator_only
from tests.harness import ALL, COMPLEXES, FLOATS, INTEGERS, REALS, Index, Mask, T, Values
from tests.harness.bridge import from_torch, name_of, to_torch
from tinytensor._cext.layout import allocate
from tinytensor.devices import get_backend
from tinytensor.devices.reference.maps import MAPS
from tinytensor_cuda import compiler, layouts, maps, reductions

LAYOUTS = (None, "permuted", "sliced")
EDGES = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.3,
    -2.5,
    3.0,
    90.0,
    -200.0,
    1e-30,
    1e30,
    math.inf,
    -math.inf,
    math.nan,
]
FOR_INTEGERS = {"and", "or", "xor", "left_shift", "right_shift", "trunc_divide", "gcd"}


def check(function, *args, **options):
    check_on_gpu(function, *args, grad=False, **options)


def test_every_map_of_the_reference_has_a_formula():
    """test_table.py launches those that an operator uses."""
    names = ", ".join(f"{name}_" for name in MAPS)
    source, headers = compiler.read_source("map.cu")
    source += f"template <class...> struct All; using Known = All<{names}>;"
    options = (*compiler.OPTIONS, "--gpu-architecture=sm_75")
    expression = "transpose<u8, Layout<u32, 4, 2>>"
    assert compiler.runtime.compile_source(source, headers, [expression], options)[0]


@pytest.mark.parametrize("name", sorted(MAPS.keys() - FOR_INTEGERS - {"complex"}))
def test_a_map_treats_edge_values_as_the_reference_does(name):
    function = MAPS[name]
    count = getattr(function, "nin", None) or getattr(
        getattr(function, "__code__", 0), "co_argcount", 0
    )
    count = 3 if name == "where" else count or 1
    columns = (
        torch.cartesian_prod(*[torch.tensor(EDGES)] * 2).T if count > 1 else torch.tensor([EDGES])
    )
    if name == "ldexp":
        columns[1] = columns[1].trunc().nan_to_num(0)
    dtype = tt.bool if name in ("eq", "ne", "lt", "le", "gt", "ge") else tt.float32
    results = []
    for device in ("cuda", "reference"):
        operands = (*(from_torch(column, device) for column in columns), 0.75, 2.0)[:count]
        results.append(allocate(get_backend(device), operands[0].shape, dtype))
        get_backend(device).map(name, results[-1], operands, tt.float32)
    torch.testing.assert_close(*map(to_torch, results), rtol=2e-5, atol=1e-6, equal_nan=True)


@pytest.mark.parametrize("shapes", [[(5003,), (5003,)], [(70, 64), (64,)], [(9, 33, 16), (33, 1)]])
def test_maps_over_whole_blocks(shapes):
    dtypes = (torch.uint8, torch.bfloat16, torch.float32, torch.complex128)
    check("mul", *(T(*shape) for shape in shapes), dtypes=dtypes, layouts=(*LAYOUTS, "mixed"))


def test_misaligned_starts_fall_back_to_single_loads():
    check(lambda lib, x, y: x[1:].add_(y[:-1]) * y[1:] + x[:-1], T(4100), T(4100))


def test_many_dimensions_and_wide_indices(monkeypatch):
    def program(lib, x):
        y = x.permute(5, 3, 1, 6, 4, 2, 0)
        return y.contiguous() + y, y.sum((0, 2, 4)), y.sort(2).values, y.cumsum(1)

    check(program, T(2, 3, 2, 3, 2, 3, 5))
    monkeypatch.setattr(layouts, "_NARROW_LIMIT", 0)
    try:
        check(program, T(3, 2, 3, 2, 3, 2, 5))
    finally:
        for plans in (layouts.layout_of, maps._plan, reductions._plan):
            plans.cache_clear()


def test_transposes_go_through_shared_memory():
    dtypes = (torch.bool, torch.float32, torch.complex128)
    check(lambda lib, x: x.permute(2, 1, 0).contiguous(), T(45, 3, 70), dtypes=dtypes)


@pytest.mark.parametrize("source", ALL, ids=name_of)
def test_casts(source, request):
    targets = ALL if request.config.option.all else (torch.int8, torch.bfloat16, torch.float32)
    for target in targets:
        check("Tensor.to", T(7, low=0, high=100), target, dtypes=[source], tolerance=0)
    check("Tensor.to", T(7, low=0, high=100, dtype=torch.float32), source, tolerance=0)
    check(lambda lib, x: x.fill_(3), T(5), dtypes=[source], tolerance=0)


def test_floats_out_of_range_saturate():
    x = tt.tensor([1e30, -1e30, math.nan, -1.5], device="cuda")
    assert x.int().tolist() == [2**31 - 1, -(2**31), 0, -1]
    assert x.long().tolist() == [2**63 - 1, -(2**63), 0, -1]
    assert (x[3:] * 1e300).tolist() == [-math.inf]


def test_integer_arithmetic_at_its_limits():
    def program(lib, x, y):
        return x // y, x % y, x.fmod(y), x << y, x >> y, x**y

    x, y = Values([-128, 127, -7, 7, 1, -1] * 2), Values([3, -3, 2, -2, 9, 7, 1, -1, 8, 5, -4, -5])
    check(program, x, y, dtypes=[torch.int8, torch.int64])
    lowest = tt.tensor([-(2**63)], device="cuda")
    assert (lowest // -1).tolist() == [-(2**63)] and (lowest % -1).tolist() == [0]


@pytest.mark.parametrize(
    "name",
    ["sqrt", "log1p", "expm1", "tan", "tanh", "asin", "acos", "atan", "asinh", "acosh", "atanh"],
)
def test_complex_functions(name):
    cuts = [
        complex(real, imag) for real in (-2, -0.3, 1e-9, 0.3, 2) for imag in (0.0, -0.0, 0.4, -3)
    ]
    check(name, Values(cuts), dtypes=[torch.complex128])


@pytest.mark.parametrize(
    ("shape", "dim"),
    [
        ((40003,), 0),
        ((3, 9000), 1),
        ((70, 260), 1),
        ((600, 5), 1),
        ((5000, 3), 0),
        ((300, 70), 0),
        ((3, 700), 0),
        ((20, 6, 64), (0, 2)),
    ],
)
def test_reductions_and_scans_of_each_kind_of_line(shape, dim):
    check("sum", T(*shape), dim, layouts=LAYOUTS, tolerance=40)
    check("sum", T(*shape), dim, dtypes=[torch.int16])
    if isinstance(dim, int):
        check("max", T(*shape), dim, dtypes=[torch.float32, torch.int8])  # int8 has ties
        check("cumsum", T(*shape), dim, dtypes=[torch.int64], layouts=LAYOUTS)


@pytest.mark.parametrize("dtype", ALL, ids=name_of)
def test_reductions_in_every_dtype(dtype):
    check(lambda lib, x: (x.sum(0), x.cumprod(0), x.any(1)), T(3, 40), dtypes=[dtype])
    if dtype in REALS:
        check("min", T(3, 40), 1, dtypes=[dtype])


def test_the_first_nan_wins_in_any_part():
    x = tt.zeros(40000)
    x[[30001, 17000]] = math.nan
    x = x.cuda()
    assert x.argmax().item() == x.argmin().item() == 17000 and x.amax().isnan().item()
    assert x.sort().indices[-2:].tolist() == [17000, 30001]


@pytest.mark.parametrize("shape", [(700, 3), (5, 300), (2, 2049), (9000,)])
@pytest.mark.parametrize("descending", [False, True])
def test_sorts_are_stable(shape, descending):
    options = {"dim": -1, "descending": descending, "stable": True}
    check("sort", T(*shape), dtypes=[torch.int8, torch.float64], **options)


@pytest.mark.parametrize("dtype", REALS, ids=name_of)
def test_sorts_in_every_dtype(dtype):
    check("sort", T(33, 2), dim=0, stable=True, dtypes=[dtype])


@pytest.mark.parametrize("width", [1, 6, 64])
def test_rows_are_gathered_in_wide_pieces(width):
    dtypes = (torch.uint8, torch.float16, torch.float32, torch.complex128)
    rows = T(11, width), 0, Index(90, high=11)
    check("index_select", *rows, dtypes=dtypes, layouts=LAYOUTS)


def test_the_last_assignment_stays():
    check("scatter", T(3, 7), 1, Index(3, 400, high=7), T(3, 400), tolerance=0)
    check("index_copy", T(7, 3), 0, Index(400, high=7), T(400, 3), tolerance=0)


@pytest.mark.parametrize("dtype", (*INTEGERS, *FLOATS, *COMPLEXES), ids=name_of)
def test_scatters_combine_in_every_dtype(dtype):
    for combine in ("sum", "prod") if dtype in COMPLEXES else ("sum", "amax"):
        check("scatter_reduce", T(5), 0, Index(12, high=5), T(12), combine, dtypes=[dtype])


def test_deterministic_sums_keep_the_order_of_the_cpu():
    tt.use_deterministic_algorithms(True)
    try:
        check("index_add", T(3, 5), 0, Index(900, high=3), T(900, 5), tolerance=0)
    finally:
        tt.use_deterministic_algorithms(False)


def test_nonzero_over_several_parts():
    check("nonzero", Mask(30, 20, 25), layouts=LAYOUTS)


@pytest.mark.parametrize("dtype", [*FLOATS, *COMPLEXES, torch.int8, torch.int64], ids=name_of)
def test_products_in_every_layout(dtype):
    for first, second in [((2, 3, 19, 21), (2, 3, 21, 17)), ((1, 5), (5, 1)), ((4, 1), (3, 1, 6))]:
        options = {"dtypes": [dtype], "layouts": (*LAYOUTS, "mixed", "expanded")}
        check("matmul", T(*first), T(*second), **options)


@emulator_only
def test_transposed_factors_reach_cublas_without_a_copy():
    x = tt.ones(3, 4, 4, device="cuda")
    with counting() as calls:
        x.mT.bmm(x), x[:, :2].bmm(x.mT), x[0].expand(3, 4, 4).bmm(x)
    assert calls["gemm"] == 3 and not calls["launch"]
