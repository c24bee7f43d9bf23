"""Moving tensors to and from a GPU, lending them out, and the errors that arrive late."""

import copy
import io
import pickle
import types

import pytest
import torch

import tinytensor as tt
from tests.cuda.support import counting, emulator_only
from tinytensor._cext.dtypes import BY_NAME


@pytest.mark.parametrize("dtype", BY_NAME.values(), ids=BY_NAME)
def test_a_round_trip_keeps_values_and_strides(dtype):
    x = tt.arange(24).view(2, 3, 4).to(dtype).permute(2, 0, 1)
    back = x.cuda().cpu()
    assert tt.equal(back, x) and back.stride() == x.stride()


def test_transfers_carry_gradients():
    x = tt.tensor([1.0, 2.0], requires_grad=True)
    (x.to("cuda", tt.float64) ** 2).cpu().sum().backward()
    assert x.grad.tolist() == [2, 4] and x.grad.is_cpu and x.grad.dtype is tt.float32


def test_a_module_moves_with_its_buffers_and_gradients():
    model = tt.nn.Sequential(tt.nn.Linear(2, 2), tt.nn.BatchNorm1d(2))
    model(tt.randn(3, 2)).sum().backward()
    weight = model[0].weight
    assert model.cuda() is model and model[0].weight is weight and weight.grad.is_cuda
    assert all(x.is_cuda for x in model.state_dict().values())
    assert all(x.is_cpu for x in model.cpu().state_dict().values())


def test_mixed_devices_are_refused_except_for_a_cpu_scalar():
    x = tt.ones(2, 2, device="cuda")
    for operator in (tt.add, tt.matmul, lambda a, b: tt.cat([a, b])):
        with pytest.raises(RuntimeError, match=r"cuda:0 and on cpu.*\.to\(\)"):
            operator(x, tt.ones(2, 2))
    assert (x * tt.tensor(3.0)).sum().item() == 12 and x[tt.tensor([1])].is_cuda
    with pytest.raises(TypeError, match=r"use cpu\(\) first"):
        x.numpy()


def test_printing_names_the_device():
    assert repr(tt.arange(2.0, device="cuda")) == "tensor([0., 1.], device='cuda:0')"
    long = repr(tt.arange(2000, device="cuda"))
    assert long == repr(tt.arange(2000))[:-1] + ", device='cuda:0')"


def saved_and_loaded(value, **options):
    file = io.BytesIO()
    tt.save(value, file)
    return tt.load(io.BytesIO(file.getvalue()), **options)


@pytest.mark.parametrize(
    "twin", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x)), saved_and_loaded]
)
def test_copies_stay_on_the_gpu_and_keep_sharing(twin):
    x = tt.arange(4.0, device="cuda")
    whole, part = twin([x, x[2:]])
    part.zero_()
    assert whole.is_cuda and whole.tolist() == [0, 1, 0, 0] and x.tolist() == [0, 1, 2, 3]


def test_a_checkpoint_of_a_gpu_opens_on_the_cpu():
    assert saved_and_loaded(tt.ones(2, device="cuda"), map_location="cpu").is_cpu


def test_a_generator_pickles():
    generator = tt.Generator("cuda").manual_seed(2).set_offset(8)
    twin = pickle.loads(pickle.dumps(generator))
    assert (twin.device, twin.initial_seed(), twin.get_offset()) == (generator.device, 2, 8)


def test_pinned_memory_is_copied_without_a_wait():
    x = tt.arange(6.0).view(2, 3).t()
    pinned, back = x.pin_memory(), tt.empty(3, 2, pin_memory=True)
    assert pinned.is_pinned() and pinned[0].is_pinned() and back.is_pinned() and not x.is_pinned()
    assert pinned.pin_memory() is pinned and pinned.stride() == x.stride()
    with counting() as calls:
        back.copy_(pinned.to("cuda", non_blocking=True) * 2, non_blocking=True)
    tt.cuda.synchronize()
    assert calls["wait"] <= 1 and tt.equal(back, x * 2)


@emulator_only
def test_a_blocking_copy_from_pinned_memory_waits():
    pinned = tt.ones(3).pin_memory()
    with counting() as calls:
        pinned.cuda()
    assert calls["wait"] == 1


def test_a_loader_pins_its_batches():
    samples = [{"x": tt.ones(2), "name": "a"}] * 2
    (batch,) = tt.utils.data.DataLoader(samples, 2, pin_memory=True)
    assert batch["x"].is_pinned() and batch["name"] == ["a", "a"]


def described(tensor, **changes):
    facts = tensor.__cuda_array_interface__ | changes
    return types.SimpleNamespace(__cuda_array_interface__=facts, owner=tensor)


@pytest.mark.parametrize("dtype", [tt.float32, tt.bfloat16, tt.bool, tt.complex128], ids=str)
@pytest.mark.parametrize(
    "share",
    [
        tt.from_dlpack,
        lambda x: tt.from_dlpack(tt.to_dlpack(x)),
        lambda x: tt.as_tensor(described(x)),
        lambda x: tt.asarray(described(x)),
    ],
)
def test_exchange_shares_the_memory(share, dtype):
    x = tt.zeros(4, 6, dtype=dtype, device="cuda")[1:, ::2].T
    twin = share(x)
    assert (twin.device, twin.dtype, twin.data_ptr()) == (x.device, dtype, x.data_ptr())
    assert (twin.shape, twin.stride()) == (x.shape, x.stride())


def test_tensor_copies_a_foreign_array_on_its_own_device():
    x = tt.ones(3, device="cuda")
    twin = tt.tensor(described(x))
    assert twin.is_cuda and twin.data_ptr() != x.data_ptr() and twin.tolist() == [1, 1, 1]


def test_what_cannot_be_shared_is_refused():
    x = tt.ones(3, device="cuda")
    assert not hasattr(x.cpu(), "__cuda_array_interface__")
    with pytest.raises(ValueError, match="negative strides"):
        tt.as_tensor(described(x, strides=(-4,)))
    assert tt.as_tensor(described(x, typestr="<u4")).dtype is tt.uint32
    with pytest.raises(TypeError, match="<f16"):
        tt.as_tensor(described(x, typestr="<f16"))
    with pytest.raises(RuntimeError, match="detach"):
        described(x.requires_grad_())


def test_dlpack_copies_to_the_cpu_when_asked():
    capsule = tt.ones(2, device="cuda").__dlpack__(dl_device=(1, 0))
    assert torch.from_dlpack(capsule).tolist() == [1, 1]


@emulator_only
def test_the_borrower_waits_only_if_its_stream_is_another():
    x = tt.ones(1, device="cuda")
    for stream, waits in ((None, 0), (1, 0), (-1, 0), (tt.cuda.Stream().cuda_stream, 1)):
        with counting() as calls:
            x.__dlpack__(stream=stream)
        assert calls["stream waits"] == waits


@pytest.mark.skipif("not config.option.gpu", reason="CuPy's arrays need a real GPU")
def test_cupy_and_tinytensor_see_each_others_writes():
    import cupy

    x, array = tt.zeros(3, device="cuda"), cupy.zeros(3)
    for share in (cupy.asarray, cupy.from_dlpack):
        share(x)[...] += 1
    for share in (tt.as_tensor, tt.from_dlpack):
        share(array).add_(1)
    assert x.tolist() == array.tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda x, bad: x[bad], IndexError, "index 7 is out of bounds for size 3"),
        (lambda x, bad: x.index_add_(0, bad, x[:1]), IndexError, "index 7"),
        (lambda x, bad: x.scatter_(0, bad.repeat(2), 5.0), IndexError, "index 7"),
        (lambda x, bad: bad // 0, RuntimeError, "ZeroDivisionError"),
        (lambda x, bad: tt.bernoulli(x * 2), RuntimeError, "between 0 and 1"),
    ],
)
def test_what_a_kernel_finds_raises_at_the_next_wait(mistake, error, words):
    x, bad = tt.ones(3, device="cuda"), tt.tensor([7], device="cuda")
    mistake(x, bad)
    with pytest.raises(error, match=words):
        x.tolist()
    assert x.tolist() == [1, 1, 1]
