"""Quantized tensors round, print, move and save as PyTorch's do."""

import copy
import pickle
from pathlib import Path

import pytest
import torch

import tinytensor as tt
from tests.ao.both import assert_agree, assert_alike, carried, quantized, quiet, random
from tests.harness import assert_same, from_torch

pytestmark = quiet
DTYPES = ["quint8", "qint8", "qint32"]
RELEASED = Path(__file__).parents[1] / "serialization" / "released"


def by_channel(lib, zero_points=(1, 2, 3), dtype="qint8"):
    scales = lib.tensor([0.01, 0.02, 0.03])
    values = random(lib, 2, 3, 4, 4)
    return lib.quantize_per_channel(values, scales, lib.tensor(zero_points), 1, getattr(lib, dtype))


def run(code, lib, q):
    return eval(code, {"lib": lib, "F": lib.nn.functional, "q": q, "x": random(lib, *q.shape)})


@pytest.mark.kernel
@pytest.mark.parametrize("device", ["cpu", "reference"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_rounding_is_pytorchs_even_at_halves(dtype, device):
    halves = (torch.arange(-140, 140) + 0.5) * 0.0371
    values = torch.cat([halves, torch.randn(20003) * 3, torch.tensor([1e20, -torch.inf, 0.0])])
    grid = torch.tensor([0.0371], dtype=torch.float64), torch.tensor([101])
    for make in (
        lambda lib, x, s, z: lib.quantize_per_tensor(x, 0.0371, 101, getattr(lib, dtype)),
        lambda lib, x, s, z: lib.quantize_per_channel(x[None, :-3], s, z, 0, getattr(lib, dtype)),
    ):
        ours = make(tt, *(from_torch(each, device) for each in (values, *grid)))
        theirs = make(torch, values, *grid)
        assert_alike(ours, theirs)
        assert_same(ours.dequantize()[..., :-3], theirs.dequantize()[..., :-3], 0)


@pytest.mark.parametrize("reduce_range", [False, True])
@pytest.mark.parametrize("dtype", DTYPES[:2])
def test_a_dynamic_grid_spans_the_values(dtype, reduce_range):
    for values in ([0.0, 0.0], [1e-6, 2e-6], [-1e-3, 2e-3], [-1.0, 3.0], [-2.0, -1.0], [-1.0, 1.0]):
        assert_agree(
            lambda lib, values=values: lib.quantize_per_tensor_dynamic(
                lib.tensor(values), getattr(lib, dtype), reduce_range
            )
        )


EXACT = """q.view(-1); q.reshape(6, 16); q.flatten(1); q.transpose(0, 1); q.permute(0, 2, 3, 1)
    q[0]; q[:, 1:, None]; q[lib.tensor([1, 0])]; q[x > 0]; q.expand(2, 2, 3, 4, 4); q.clone()
    q.contiguous(memory_format=lib.channels_last); q.detach(); q.data; q.cpu(); q.to(q.dtype)
    q.chunk(2); q.unbind(1); list(q); q.flip(0); q.repeat(1, 1, 1, 2); q[0, 0].t(); q[0, 0].T
    q.index_select(0, lib.tensor([1])); q.masked_fill(x > 0, 1.0); q.fill_(1.0); q.copy_(x)
    q.copy_(lib.quantize_per_tensor(x, 0.5, 1, q.dtype)); (q.__setitem__(0, 1.0), q)
    (q.__setitem__((0, 1), x[1, 0]), q); lib.cat([q, q], 1); lib.stack([q, q]); q.relu()
    (q.relu_(), q); (F.relu(q, inplace=True), q); F.relu6(q); F.hardtanh(q); q.clamp(0, 1)
    (F.hardtanh(q, inplace=True), q); q.clamp(min=0.5); F.max_pool2d(q, 3, 2, 1)
    F.max_pool1d(q[0], 2); F.max_pool2d(q, 3, 2, ceil_mode=True); F.interpolate(q, scale_factor=2)
    F.pad(q, (1, 2)); F.pad(q, (1, 1, 1, 1), "reflect"); q.max()
    F.pixel_shuffle(q[0].transpose(0, 1), 2)
    F.pixel_unshuffle(q, 2); F.dropout(q, 0.5, False); q.min(1)[0]; q.sort()[0]; q.topk(2)[0]
    q == q; q > 0; q <= x; q.equal(q.clone()); q.equal(q.relu()); q[0, 0, 0, 0].item(); q.type()
    q.unsqueeze_(0); q.element_size(); q.is_floating_point(); q.stride(); q.is_quantized
    lib.dequantize([q, q]); q.transpose(0, 1).dequantize().stride(); str(q.storage().dtype)
    lib.empty_like(q).q_scale(); lib.nn.Parameter(q, requires_grad=False); lib.numel(q)
    q.view_as(x[:, :, :, :, None]); isinstance(q.dtype, lib.dtype); lib.relu(input=q)
    bool(q[0, 0, 0, 0]); q.resize_(3, 2); q.index_put_((lib.tensor([1]),), x[:1]); lib.typename(q)
    lib.testing.assert_close(q, q.clone()); lib.testing.assert_close(q, q.relu(), atol=9, rtol=0)"""
ROUNDED = """F.avg_pool2d(q, 2); F.avg_pool2d(q, 3, 1, 1); F.adaptive_avg_pool2d(q, 1)
    F.adaptive_avg_pool2d(q, 3); F.avg_pool3d(q[None], 2); q.mean(); q.mean((2, 3), True); q.std()
    F.interpolate(q, (7, 5), mode="bilinear"); F.leaky_relu(q, 0.1); F.gelu(q); q.sigmoid()
    q.tanh(); F.hardsigmoid(q); F.threshold(q, 0.1, 0.5); (F.leaky_relu(q, 0.1, True), q)
    lib.cat([q, lib.quantize_per_tensor(x, 0.05, 3, q.dtype)])"""
BY_CHANNEL = """q[0]; q[:, 1]; q[:, 1:]; q[:, 1:2]; q[None]; q[:1].squeeze(0); q.flatten(2)
    q.narrow(2, 1, 2); q.unbind(); q.chunk(2, 1); q.clone(); q.fill_(1.0); q.copy_(x); q == q
    (q.__setitem__(0, x[1]), q); q.contiguous(memory_format=lib.channels_last); q.equal(q)"""


def cases(text):
    return [case.strip() for line in text.splitlines() for case in line.split(";")]


@pytest.mark.parametrize("code", cases(EXACT) + cases(ROUNDED))
def test_operators_keep_or_choose_the_grid_as_in_pytorch(code):
    for dtype in DTYPES[:2]:
        ours, theirs = (
            run(code, lib, quantized(lib, 2, 3, 4, 4, dtype=dtype)) for lib in (tt, torch)
        )
        assert_alike(ours, theirs, steps=int(code in cases(ROUNDED)))


@pytest.mark.parametrize("code", cases(BY_CHANNEL))
def test_views_take_their_channels_scales_along(code):
    assert_agree(lambda lib: run(code, lib, by_channel(lib)))


@pytest.mark.parametrize("code", ["q.transpose(0, 1)", "q[:, ::2]", "q.permute(3, 2, 0, 1)[1]"])
def test_further_views_of_channels_keep_their_values(code):
    q = by_channel(tt)
    assert run(code, tt, q).dequantize().equal(run(code, tt, q.dequantize()))


def test_a_view_shares_its_codes_and_int_repr_does_not():
    q = quantized(tt, 2, 3)
    q[0].fill_(0.3), q.int_repr().zero_()
    q[1].copy_(tt.quantize_per_tensor(tt.full((3,), 0.6), 0.1, 0, tt.quint8))
    assert q.int_repr().tolist() == [[130] * 3, [140] * 3] and q.q_scale() == 0.03


def test_qint32_keeps_all_its_bits_through_pooling():
    codes = tt.tensor([[[2**30 + 1, 2**30 + 3]]], dtype=tt.int32)
    q = tt._make_per_tensor_quantized_tensor(codes, 0.5, 1)
    assert tt.nn.functional.avg_pool1d(q, 2).int_repr().item() == 2**30 + 2


@pytest.mark.parametrize(
    "code",
    cases("""q + q; -q; q.sum(); q.float(); q.to(lib.qint8); q.numpy(); q.requires_grad_()
    x.copy_(q); F.linear(q, x); lib.cat([q, x]); F.dropout(q, 0.5, True); q.q_per_channel_axis()
    lib.fake_quantize_per_channel_affine(x, x[0], x[0].int() + 300, 1, 0, 255)
    x.int_repr(); x.q_scale(); lib.zeros(2, dtype=lib.qint8)
    lib.quantize_per_tensor(x, 0.1, 256, lib.quint8); lib.quantize_per_tensor(x, 0.1, 0, lib.uint8)
    lib.quantize_per_tensor(x.double(), 0.1, 0, lib.qint8)
    lib.quantize_per_tensor(q, 1, 0, q.dtype)
    lib.quantize_per_channel(x, x[0], x[0].long(), 0, lib.qint8)
    lib.quantize_per_channel(x, x[0], x[0].long() + 300, 1, lib.qint8)
    lib.quantize_per_channel(x, x[0], x[0].long(), 2, lib.qint8)"""),
)
def test_what_pytorch_refuses_is_refused(code):
    with pytest.raises((RuntimeError, TypeError)) as theirs:
        run(code, torch, quantized(torch, 2, 3))
    with pytest.raises(TypeError if theirs.type is TypeError else RuntimeError):
        run(code, tt, quantized(tt, 2, 3))


@pytest.mark.parametrize("code", ["q.view(-1)", "q[[1, 0]]", "q.relu()", "q.q_scale()"])
def test_nothing_mixes_the_scales_of_channels(code):
    with pytest.raises(RuntimeError, match="channel"):
        run(code, tt, by_channel(tt))


def samples(lib):
    base = quantized(lib, 4, 5)
    others = [quantized(lib, dtype="qint32"), quantized(lib, 0, 3, dtype="qint8")]
    return [
        base,
        base[1:, 2],
        by_channel(lib),
        by_channel(lib, (0.5, 1.0, 99.5), "quint8"),
        *others,
    ]


def test_they_print_as_in_pytorch():
    assert list(map(repr, samples(tt))) == list(map(repr, samples(torch)))


@pytest.mark.parametrize(
    "twin",
    [
        copy.deepcopy,
        lambda value: pickle.loads(pickle.dumps(value)),
        lambda value: carried(value, tt, tt),
        lambda value: carried(samples(torch), torch, tt),
        lambda value: tt.load(RELEASED / "quantized.pt")["tensors"],
    ],
)
def test_copies_are_whole_and_keep_views_shared(twin):
    copies = twin(originals := samples(tt))
    assert_alike(copies, samples(torch))
    copies[1].fill_(0.3)
    assert copies[0][1, 2].int_repr() == 130 != originals[0][1, 2].int_repr()


def test_pytorch_loads_them():
    assert_alike(samples(tt), carried(samples(tt), tt, torch))
    names = [tt.qint8, tt.per_channel_symmetric]
    assert carried(names, tt, torch) == [torch.qint8, torch.per_channel_symmetric]
    assert pickle.loads(pickle.dumps(names)) == copy.deepcopy(names) == names


def test_a_module_can_hold_them():
    def holder(seed):
        module = tt.nn.Module()
        module.weight = tt.nn.Parameter(quantized(tt, 3, scale=0.1 + seed), requires_grad=False)
        module.register_buffer("table", quantized(tt, 3, seed=seed))
        return module.float()

    first, second = holder(0), holder(1)
    second.load_state_dict(carried(first.state_dict(), tt, tt))
    for other in (second, copy.deepcopy(first), carried(first, tt, tt, weights_only=False)):
        assert other.weight.equal(first.weight) and other.table.equal(first.table)
        assert isinstance(other.weight, tt.nn.Parameter)


def test_a_damaged_grid_does_not_load():
    rebuild, (*geometry, _, flag, hooks), _ = by_channel(tt).__reduce__()
    scheme = tt.per_channel_affine, tt.ones(2), tt.zeros(2).long(), 1
    with pytest.raises(pickle.UnpicklingError, match="needs 3"):
        rebuild(*geometry, scheme, flag, hooks)


@pytest.mark.parametrize("alias", [lambda q: q.data, lambda q: q.detach(), lambda q: q.view(4, 1)])
def test_views_follow_a_copy_that_changes_the_scale(alias):
    target, source = quantized(tt, 4), quantized(tt, 4, scale=0.2, seed=1)
    part, twin = target[1:], target.clone()
    alias(target).copy_(alias(source))
    assert target.equal(source) and part.equal(source[1:]) and twin.equal(quantized(tt, 4))


def test_formatting_and_the_order_of_dimensions_are_pytorchs():
    def facts(lib):
        return f"{quantized(lib)}", f"{quantized(lib):.2f}", quantized(lib, 2, 3).mT.dim_order()

    assert facts(tt) == facts(torch)
    assert tt.empty_like(quantized(tt, 2), dtype=tt.uint8).dtype is tt.uint8


def test_a_small_file_cannot_ask_for_vast_scales():
    storage, count = quantized(tt, 1, dtype="qint8").storage(), 2**40
    channels = tt.per_channel_affine, tt.ones(1).expand(count), tt.zeros(1).expand(count), 0
    with pytest.raises(pickle.UnpicklingError, match="than the file holds"):
        tt._utils._rebuild_qtensor(storage, 0, (count,), (0,), channels, False, None)
    empty = tt._empty_affine_quantized((count, 0), dtype=tt.qint8)
    with pytest.raises(pickle.UnpicklingError, match="cannot be"):
        tt._utils._rebuild_packed_weights(empty, None, 1, False)
