"""float8, uint16, uint32 and uint64 store and convert as PyTorch's do, and do no arithmetic."""

import copy
import io
import pickle

import numpy as np
import pytest
import torch

import tinytensor as tt
from tinytensor._cext.dtypes import BY_NAME, STORAGE_ONLY

NAMES = [dtype._name for dtype in STORAGE_ONLY]
FLOAT8 = [name for name in NAMES if "float8" in name]
DEVICES = ["cpu", "reference"]


def raw(tensor):
    """The bytes of a tensor of either library."""
    lib = torch if isinstance(tensor, torch.Tensor) else tt
    return tensor.detach().cpu().contiguous().view(-1).view(lib.uint8).numpy()


def all_codes(lib, name):
    return lib.arange(256).to(lib.uint8).view(getattr(lib, name))


def hard_values(name):
    """Every value of the format, every tie, their float32 neighbours, and random bits."""
    values = np.unique(np.abs(all_codes(torch, name).double().numpy()))
    values = values[np.isfinite(values)]
    values = np.append(values, 2 * values[-1] - values[-2 if "m0" not in name else -1] * 0.999)
    with np.errstate(over="ignore"):
        steps = np.diff(values)
        points = np.concatenate([values, values[:-1] + steps / 2, values[1:-1] + steps[:-1] / 2])
        points = np.append(points, [0, np.inf, 1.5 * 2.0**127]).astype(np.float32)
    near = np.concatenate([points.view(np.int32) + step for step in (-1, 0, 1)]).view(np.float32)
    noise = np.random.default_rng(0).integers(0, 2**32, 20_000, np.uint32).view(np.float32)
    return np.concatenate([near, -near, noise])


def check_every_code(name, device):
    ours, theirs = all_codes(tt, name).to(device).float().cpu(), all_codes(torch, name).float()
    np.testing.assert_array_equal(ours.numpy(), theirs.numpy())
    assert ours[~ours.isnan()].signbit().tolist() == theirs[~theirs.isnan()].signbit().tolist()


def check_rounding(name, device):
    values = hard_values(name)
    ours = tt.from_numpy(values).to(device).to(getattr(tt, name))
    np.testing.assert_array_equal(raw(ours), raw(torch.from_numpy(values).to(getattr(torch, name))))


@pytest.mark.kernel
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", FLOAT8)
def test_float8_has_pytorchs_values_and_rounds_to_the_same_bits(name, device):
    check_every_code(name, device)
    check_rounding(name, device)


@pytest.mark.kernel
@pytest.mark.filterwarnings("ignore:.*imaginary")
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", NAMES)
def test_casts_to_and_from_every_dtype_match_pytorch(name, device):
    values = np.random.default_rng(0).uniform(0, 90, (3, 1400))
    for other in BY_NAME:
        for first, second in ((name, other), (other, name)):
            ours = tt.tensor(values, device=device).to(BY_NAME[first])[:, ::2].to(BY_NAME[second])
            theirs = torch.tensor(values).to(getattr(torch, first))[:, ::2]
            assert (raw(ours) == raw(theirs.to(getattr(torch, second)))).all(), (first, second)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("bits", [16, 32, 64])
def test_unsigned_integers_keep_their_top_bit(bits, device):
    values, dtype = [0, 2 ** (bits - 1), 2**bits - 1], getattr(tt, f"uint{bits}")
    array = np.array(values, f"uint{bits}")
    tensor = tt.tensor(values, dtype=dtype, device=device)
    assert tensor.tolist() == tt.from_numpy(array).tolist() == values
    assert tensor.double().tolist() == array.astype(float).tolist()
    assert tensor[:2].double().to(dtype).tolist() == values[:2]
    assert tensor.long().tolist() == array.astype(np.int64).tolist()
    assert tt.full((1,), values[2], dtype=dtype, device=device).item() == values[2]
    assert (tensor == values[2]).tolist() == [False, False, True]
    assert np.shares_memory(tt.from_numpy(array).numpy(), array)
    with pytest.raises(RuntimeError, match="overflow"):
        tt.tensor([2**bits], dtype=dtype)


def test_unsigned_integers_promote_to_floats_only():
    pixels = tt.tensor([0, 65535], dtype=tt.uint16)
    assert (pixels / 65535).tolist() == (pixels * 1.0 / 65535).tolist() == [0, 1]
    assert tt.cat([pixels, tt.ones(1)]).dtype is tt.float32
    for first, second in ((tt.uint16, tt.int64), (tt.float8_e5m2, tt.float32)):
        with pytest.raises(RuntimeError, match="no common dtype"):
            tt.promote_types(first, second)


def written(tensor, index, value):
    tensor = tensor.clone()
    tensor[index] = value
    return tensor


MOVES = [
    lambda lib, x: x.t().reshape(-1),
    lambda lib, x: x[[1, 0], 1:],
    lambda lib, x: x[x.float() > 1],
    lambda lib, x: written(x, [1], x[:1]),
    lambda lib, x: written(x, 0, 8),
    lambda lib, x: lib.stack([lib.cat([x, x.flip(0)], 1)] * 2).roll(1, 2).repeat(1, 2, 1),
    lambda lib, x: x.gather(1, x.new_ones(2, 1, dtype=lib.int64)).index_select(0, x[0, :1].long()),
    lambda lib, x: lib.where(x.float() > 2, x, x.flip(1)).masked_fill(x.float() > 8, 2),
    lambda lib, x: lib.nn.functional.embedding(x[0, :1].long(), x),
    lambda lib, x: lib.nn.functional.pad(x, (1, 2), value=4),
    lambda lib, x: lib.cat([lib.ones_like(x), x.new_full((1, 3), 4), x.new_tensor([[1, 2, 4]])]),
    lambda lib, x: lib.empty_like(x).copy_(x[0].double()),
    lambda lib, x: lib.cat([x == x.flip(0), x != 2, x.isnan()]),
    lambda lib, x: copy.deepcopy(pickle.loads(pickle.dumps(x))),
]


def check_moves(name, device):
    exact = tt.tensor([[1.0, 2, 4], [8, 2, 32]], device=device)
    for move in MOVES:
        got, expected = move(tt, exact.to(BY_NAME[name])), move(tt, exact)
        assert got.dtype is (tt.bool if expected.dtype is tt.bool else BY_NAME[name])
        assert got.tolist() == expected.tolist()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", NAMES)
def test_elements_move_as_they_do_in_float32(name, device):
    check_moves(name, device)


@pytest.mark.parametrize("device", DEVICES)
def test_moving_keeps_the_bits_of_every_nan(device):
    codes = all_codes(tt, "float8_e5m2").to(device)
    order = tt.arange(256, device=device)
    for moved in (codes.clone(), codes[order], written(codes, order, codes), tt.cat([codes])):
        assert raw(moved).tolist() == list(range(256))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", ["uint16", "uint32", "uint64", "float8_e4m3fn", "float8_e5m2"])
def test_the_little_arithmetic_that_pytorch_has_gives_its_results(name, device):
    def program(lib, **place):
        x = lib.tensor([[3, -1, 0], [-7, 200, 5]], **place).to(getattr(lib, name))
        results = [x * x, x.clone().mul_(x), x.any(), x.all(1)]
        if name.startswith("uint"):
            results += [x * 3, x & x[0], x | 6, x ^ x[1], x.isfinite()]
            results += [x.sum(), x[1, 0].sum(dtype=lib.double), x.prod(0), x.cumsum(1)]
        else:
            results += [x.abs(), *([x.isinf(), x.isfinite()] if name.endswith("m2") else [])]
        return [(str(result.dtype), result.tolist()) for result in results]

    assert program(tt, device=device) == program(torch)


ARITHMETIC = [
    lambda x: x + x,
    lambda x: x.clone().sub_(2),
    lambda x: x < x,
    lambda x: x.signbit(),
    lambda x: x.sum(dtype=x.dtype),
    lambda x: x.amax(0),
    lambda x: x.sort(),
    lambda x: x.cummax(0),
    lambda x: x @ x,
    lambda x: x.clone().random_(),
    lambda x: x.clone().bernoulli_(),
    lambda x: x.float().sum(dtype=x.dtype),
    lambda x: tt.arange(3, dtype=x.dtype, device=x.device),
    lambda x: tt.nn.functional.linear(x, x),
    lambda x: x.clone().index_put_((x[0].long(),), x, accumulate=True),
    lambda x: x.clone().scatter_(0, x.long(), x, reduce="add"),
]


def check_refusals(name, device):
    for compute in ARITHMETIC:
        with pytest.raises(NotImplementedError, match=f"{name} is for storage and casts"):
            compute(tt.ones(2, 2, dtype=BY_NAME[name], device=device))


@pytest.mark.filterwarnings("ignore:.*reduce")
@pytest.mark.parametrize("device", [*DEVICES, "meta"])
@pytest.mark.parametrize("name", NAMES)
def test_arithmetic_is_refused(name, device):
    check_refusals(name, device)


@pytest.mark.parametrize("name", NAMES)
def test_printing_and_limits_match_pytorch(name):
    def facts(lib):
        x = lib.tensor([1.1, 200, 0.01]).to(getattr(lib, name))
        limits = (lib.finfo if name in FLOAT8 else lib.iinfo)(x.dtype)
        return repr(x), repr(x[0]), x.type(), limits.min, limits.max, limits.bits

    assert facts(tt) == facts(torch)


def test_eps_is_the_step_after_one():
    for name in FLOAT8:  # PyTorch gives half of this for e5m2fnuz
        one = tt.ones(1, dtype=BY_NAME[name])
        assert (one.view(tt.uint8) + 1).view(one.dtype).item() == 1 + tt.finfo(one.dtype).eps


@pytest.mark.parametrize("name", NAMES)
def test_assert_close_reports_a_difference(name):
    with pytest.raises(AssertionError, match="absolute difference: 3"):
        tt.testing.assert_close(*[tt.tensor([2, n], dtype=BY_NAME[name]) for n in (1, 4)])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("bits", [16, 32, 64])
def test_random_tokens_are_pytorchs(bits, device):
    def draw(lib, **options):
        lib.manual_seed(0)
        dtype, high = getattr(lib, f"uint{bits}"), 2 ** min(bits, 62)
        return lib.randint(high, (9,), dtype=dtype, **options).tolist()

    assert draw(tt, device=device) == draw(torch)


def test_float8_cannot_be_the_default_or_an_array():
    with pytest.raises(TypeError, match="16 bits"):
        tt.set_default_dtype(tt.float8_e4m3fn)
    with pytest.raises(TypeError, match="NumPy has no float8_e5m2"):
        tt.ones(1, dtype=tt.float8_e5m2).numpy()


def test_a_module_stores_float8_and_gets_float8_gradients():
    grads = []
    for lib in (tt, torch):
        layer = lib.nn.BatchNorm1d(2).to(lib.float8_e4m3fn)
        layer.load_state_dict(lib.nn.BatchNorm1d(2).state_dict())
        assert layer.weight.dtype is layer.running_var.dtype is lib.float8_e4m3fn
        (layer.weight.view(1, 2).float() * lib.tensor([0.3, 70.0])).sum().backward()
        grads.append(raw(layer.weight.grad).tolist())
    assert grads[0] == grads[1]


@pytest.mark.parametrize(("writer", "reader"), [(tt, tt), (tt, torch), (torch, tt)])
def test_checkpoints_go_both_ways(writer, reader):
    saved = {name: all_codes(writer, name)[1:].view(-1, 1).t() for name in NAMES}
    saved["parameter"] = writer.nn.Parameter(all_codes(writer, FLOAT8[0]))
    file = io.BytesIO()
    writer.save(saved, file)
    for name, loaded in reader.load(io.BytesIO(file.getvalue())).items():
        assert str(loaded.dtype) == str(saved[name].dtype)
        assert loaded.requires_grad == (name == "parameter")
        np.testing.assert_array_equal(raw(loaded), raw(saved[name]))
