"""The calls that `testing.backend` makes, alike on the device under test and on `reference`."""

from __future__ import annotations

import functools
import inspect
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

import tinytensor as tt
from tinytensor import Tensor
from tinytensor._cext.dtypes import DType
from tinytensor.devices import get_backend
from tinytensor.devices.reference.maps import MAPS

LAYOUTS = ("dense", "transposed", "sliced")
INTEGERS = (tt.uint8, tt.int8, tt.int16, tt.int32, tt.int64)
FLOATS = (tt.float16, tt.bfloat16, tt.float32, tt.float64)
COMPLEXES = (tt.complex64, tt.complex128)
REALS = INTEGERS + FLOATS
NUMBERS = REALS + COMPLEXES
ALL = (tt.bool, *NUMBERS)

# Relative to the largest magnitude in a result.
_TOLERANCES = {tt.float16: 4e-3, tt.bfloat16: 3e-2, tt.float32: 2e-5, tt.float64: 1e-10}

CASES: dict[str, Callable[[Bench], None]] = {}


class Bench:
    """Makes tensors on one device, and keeps all their memory so that stray writes show too."""

    def __init__(self, device: Any, layout: str) -> None:
        self.backend, self.layout = get_backend(device), layout
        self.numbers = np.random.default_rng(0)
        self.kept: list[Tensor] = []

    def place(self, values: Any, dtype: DType) -> Tensor:
        """These values in this bench's layout."""
        source = tt.as_tensor(values, device="cpu").to(dtype)
        order = list(range(source.ndim))[:: -1 if self.layout == "transposed" else 1]
        step = 2 if self.layout == "sliced" else 1
        whole = tt.ones([source.shape[dim] * step for dim in order], dtype=dtype, device="cpu")
        every = (slice(step - 1, None, step),) * source.ndim
        whole.permute(order)[every].copy_(source)
        self.kept.append(whole.to(self.backend.device))
        return self.kept[-1].permute(order)[every]

    def tensor(
        self, shape: Sequence[int], dtype: DType, low: float = -4, high: float = 4
    ) -> Tensor:
        values = self.numbers.uniform(low if dtype.is_signed else max(low, 0), high, (2, *shape))
        if dtype.is_complex:
            return self.place(values[0] + 1j * values[1], dtype)
        return self.place(values[0] if dtype.is_floating_point else np.floor(values[0]), dtype)

    def compare_with(self, oracle: Bench, title: str) -> None:
        for place, (ours, theirs) in enumerate(zip(self.kept, oracle.kept, strict=True)):
            where = f"{title}: tensor {place} of the case"
            assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), where
            tolerance = _TOLERANCES.get(ours.dtype.to_real(), 0)
            wide = tt.complex128 if tolerance else tt.int64
            actual, wanted = (tensor.cpu().to(wide).numpy() for tensor in (ours, theirs))
            scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
            np.testing.assert_allclose(actual, wanted, 0, tolerance * scale, err_msg=where)


def _for(*choices: Iterable[Any]) -> Callable[[Any], None]:
    """Register a case for each combination of its further arguments."""

    def register(case: Any) -> None:
        for combination in itertools.product(*choices):
            words = [str(item).removeprefix("torch.") for item in combination]
            CASES[" ".join([case.__name__.strip("_"), *words])] = functools.partial(
                lambda given, bench: case(bench, *given), combination
            )

    return register


@_for(ALL)
def _copy(bench: Bench, dtype: DType) -> None:
    for other in ALL:
        bench.backend.copy(bench.tensor((3, 5), other), bench.tensor((3, 5), dtype, 0, 9))
    for shape, source in [((2, 3, 4), (3, 1)), ((), ()), ((0, 3), (3,)), ((70, 130), (70, 130))]:
        bench.backend.copy(bench.tensor(shape, dtype), bench.tensor(source, dtype))
    bench.backend.copy(bench.tensor((3, 5), dtype), 3)


def _map(bench: Bench, name: str, dtype: DType) -> None:
    function: Any = MAPS[name]
    count = 1 if isinstance(function, np.vectorize) else 3 if name == "where" else 0
    count = count or getattr(function, "nin", 0) or len(inspect.signature(function).parameters)
    cases: list[Any] = [[(5, 67)] * 4, [(2, 3, 4), (3, 1), (4,), ()], [(0, 2)] * 4, [()] * 4]
    result = tt.bool if name in ("eq", "ne", "lt", "le", "gt", "ge") else dtype
    low, high = (1, 6) if dtype in INTEGERS else (1.1, 3) if name == "acosh" else (0.1, 0.9)
    for shapes in cases:
        operands = [bench.tensor(shape, dtype, low, high) for shape in shapes[:count]]
        if name == "where":
            operands[0] = bench.tensor(shapes[0], tt.bool, 0, 2)
        if name == "ldexp":
            operands[1] = bench.tensor(shapes[1], tt.int32)
        bench.backend.map(name, bench.tensor(shapes[0], result), tuple(operands), dtype)
    if result is dtype:  # in place, with numbers for the other operands
        target = bench.tensor((3, 5), dtype, low, high)
        bench.backend.map(name, target, (target, *[2] * (count - 1)), dtype)


_ON_INTEGERS = {"and", "or", "xor", "left_shift", "right_shift", "gcd", "trunc_divide"}
_ON_REALS = {"maximum", "minimum", "clamp", "lt", "le", "gt", "ge", "abs", "sign"}
_ON_REALS |= {"floor_divide", "remainder", "fmod"}
_ON_NUMBERS = {"add", "sub", "mul", "neg", "pow", "eq", "ne", "where", "add_scaled", "add_product"}
_ON_COMPLEXES = {"div", "exp", "log", "sqrt", "sin", "cos", "tanh", "sigmoid"}
_for(sorted(_ON_INTEGERS), INTEGERS)(_map)
_for(sorted(_ON_REALS | _ON_NUMBERS), INTEGERS)(_map)
_for(sorted(MAPS.keys() - _ON_INTEGERS - {"complex", "conj"}), FLOATS)(_map)
_for(sorted(_ON_NUMBERS | _ON_COMPLEXES | {"complex", "conj"}), COMPLEXES)(_map)


def _reduce(bench: Bench, name: str, dtype: DType) -> None:
    low, high = (0.9, 1.1) if name == "prod" and dtype not in INTEGERS else (0, 3)
    if name == "prod" and dtype in COMPLEXES:  # a modulus near 1, or a long product overflows
        low, high = 0.65, 0.77
    pairs = [((4, 5, 6), (1, 5, 1)), ((3, 700), (3, 1)), ((300, 7), (1, 7)), ((9, 7), (1, 1))]
    pairs += [((), ()), ((0, 3), (0, 1)), *[((0, 3), (1, 3))] * (name in ("sum", "prod"))]
    for shape, kept in pairs:
        bench.backend.reduce(name, bench.tensor(kept, dtype), bench.tensor(shape, dtype, low, high))
    if dtype in FLOATS:
        bench.backend.reduce(name, bench.tensor((1,), dtype), bench.place([1, math.nan, 2], dtype))


_for(("sum", "prod"), (tt.int64, *FLOATS, *COMPLEXES))(_reduce)
_for(("max", "min"), (tt.bool, *REALS))(_reduce)


def _with_ties(bench: Bench, shape: Sequence[int], dtype: DType) -> Tensor:
    values = bench.numbers.integers(0, 40, shape).astype(float)
    if dtype in FLOATS:
        values.flat[::97] = math.nan
    return bench.place(values, dtype)


@_for(("max", "min"), REALS)
def _arg_reduce(bench: Bench, name: str, dtype: DType) -> None:
    for shape, dim in [((4, 5, 6), 1), ((3, 700), 1), ((70, 7), 0)]:
        out = bench.tensor([1 if at == dim else size for at, size in enumerate(shape)], tt.int64)
        bench.backend.arg_reduce(name, out, _with_ties(bench, shape, dtype), dim)


@_for(("sum", "prod"), (tt.int64, *FLOATS, *COMPLEXES))
def _scan(bench: Bench, name: str, dtype: DType) -> None:
    for shape, dim in [((4, 5, 6), 1), ((2, 9 if name == "prod" else 1100), 1), ((0, 3), 1)]:
        bench.backend.scan(name, bench.tensor(shape, dtype), bench.tensor(shape, dtype, 0, 2), dim)


@_for(("ascending", "descending"), REALS)
def _sort(bench: Bench, order: str, dtype: DType) -> None:
    for shape, dim in [((4, 5, 6), 1), ((2, 1100), 1), ((0, 3), 1)]:
        outs = bench.tensor(shape, dtype), bench.tensor(shape, tt.int64)
        bench.backend.sort(*outs, _with_ties(bench, shape, dtype), dim, order == "descending")


@_for(ALL)
def _gather(bench: Bench, dtype: DType) -> None:
    source = bench.tensor((5, 6), dtype)
    rows = bench.tensor((9, 1), tt.int64, 0, 5).expand(9, 6)
    bench.backend.gather(bench.tensor((9, 6), dtype), source, 0, rows)
    columns = bench.tensor((5, 3), tt.int64, -6, 6)
    bench.backend.gather(bench.tensor((5, 3), dtype), source, 1, columns, wraps=True)


def _scatter(bench: Bench, combine: str, dtype: DType) -> None:
    for index, dim in [
        (bench.tensor((7, 6), tt.int64, -5, 5), 0),
        (bench.tensor((5, 9), tt.int64), 1),
    ]:
        out, source = bench.tensor((5, 6), dtype, 0, 2), bench.tensor(index.shape, dtype, 0, 3)
        bench.backend.scatter(out, dim, index, source, combine, wraps=True)


_for(("assign",), ALL)(_scatter)
_for(("sum", "prod"), NUMBERS)(_scatter)
_for(("max", "min"), REALS)(_scatter)


@_for(("check", "gather", "scatter"))
def _bad_index(bench: Bench, method: str) -> None:
    """The error may wait until `synchronize`."""
    data, out = (tt.ones(3, device=bench.backend.device) for _ in range(2))
    for wrong in (3, -1, 2**40):
        index = bench.place([0, wrong, 1], tt.int64)
        try:
            if method == "check":
                bench.backend.check_indices(index, 0, 3)
            elif method == "gather":
                bench.backend.gather(out, data, 0, index)
            else:
                bench.backend.scatter(out, 0, index, data, "assign")
            bench.backend.synchronize()
        except IndexError:
            continue
        raise AssertionError(f"{method} took the index {wrong} into 3 items")


@_for(ALL)
def _nonzero(bench: Bench, dtype: DType) -> None:
    for shape in [(4, 5, 6), (2100,), (0, 3), ()]:
        bench.kept.append(
            bench.backend.nonzero(bench.place(bench.numbers.random(shape) < 0.4, dtype))
        )


@_for(REALS)
def _arange(bench: Bench, dtype: DType) -> None:
    steps = (3, 2) if dtype in INTEGERS else (-1.5, 0.25)
    bench.backend.arange(bench.tensor((50,), dtype), *steps)


@_for(NUMBERS)
def _matmul(bench: Bench, dtype: DType) -> None:
    for *batch, m, k, n in [(3, 4, 5), (2, 3, 17, 9, 33), (1, 70, 1), (3, 0, 2), (0, 2, 2)]:
        first, second = (bench.tensor((*batch, *size), dtype, 0, 2) for size in [(m, k), (k, n)])
        bench.backend.matmul(bench.tensor((*batch, m, n), dtype), first, second)
    shared = bench.tensor((1, 4, 5), dtype).expand(3, 4, 5)
    bench.backend.matmul(bench.tensor((3, 2, 5), dtype), bench.tensor((3, 2, 4), dtype), shared)


_COUNT = 4000
# A device has a stream of its own, so these are compared with their mean and variance.
_DRAWS: dict[str, tuple[Callable[[Tensor], Tensor], float, float]] = {
    "uniform": (lambda ones: ones.uniform_(1, 4), 2.5, 0.75),
    "normal": (lambda ones: ones.normal_(1, 2), 1, 4),
    "integers": (lambda ones: ones.long().random_(2, 12), 6.5, 8.25),
    "bernoulli": (lambda ones: ones.bernoulli_(0.2), 0.2, 0.16),
    "exponential": (lambda ones: ones.exponential_(2), 0.5, 0.25),
    "shuffle": (
        lambda ones: tt.randperm(2 * _COUNT, device=ones.device)[:_COUNT] / _COUNT,
        1,
        1 / 3,
    ),
    "categorical": (lambda ones: ones[:3].cumsum(0).multinomial(_COUNT, True), 4 / 3, 5 / 9),
    "gamma": (lambda ones: tt.distributions.Gamma(3 * ones, ones).sample(), 3, 3),
    "poisson": (lambda ones: tt.poisson(20 * ones), 20, 20),
    "binomial": (lambda ones: tt.binomial(50 * ones, 0.4 * ones), 20, 12),
}


@_for(_DRAWS)
def _random(bench: Bench, name: str) -> None:
    draw, mean, variance = _DRAWS[name]
    samples = []
    for seed in (1, 1, 2):
        tt.manual_seed(seed)
        samples.append(draw(tt.ones(_COUNT, device=bench.backend.device)).cpu().double().numpy())
    assert (samples[0] == samples[1]).all(), "one seed gave two results"
    assert (samples[0] != samples[2]).any(), "two seeds gave one result"
    assert abs(samples[0].mean() - mean) < 5 * math.sqrt(variance / _COUNT), "the mean is off"
    assert abs(samples[0].var() / variance - 1) < 0.2, "the variance is off"


@_for()
def _layers(bench: Bench) -> None:
    """Reaches the fused kernels, where the back end offers them."""
    tt.manual_seed(0)
    nn, device = tt.nn, bench.backend.device
    images = [nn.Conv2d(2, 4, 3, padding=1, bias=False), nn.BatchNorm2d(4), nn.ReLU()]
    images += [nn.MaxPool2d(2), nn.AvgPool2d(2), nn.Flatten(), nn.Linear(16, 8), nn.LayerNorm(8)]
    model = nn.ModuleList([nn.Sequential(*images), nn.Embedding(5, 8)]).to(device)
    labels = bench.tensor((6,), tt.int64, 0, 5)
    features = (model[0](bench.tensor((6, 2, 8, 8), tt.float32)) + model[1](labels))[None, None]
    attended = nn.functional.scaled_dot_product_attention(
        features, features, features, is_causal=True
    )
    nn.functional.cross_entropy(attended[0, 0].softmax(1), labels).backward()
    for optimizer in (tt.optim.SGD, functools.partial(tt.optim.AdamW, eps=1e-3)):
        optimizer(model.parameters(), 0.01).step()
    for parameter in model.parameters():
        assert parameter.grad is not None
        bench.kept += [parameter.detach(), parameter.grad]
