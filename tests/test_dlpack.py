import threading
import weakref

import numpy as np
import pytest
import torch

import tinytensor
from tinytensor._cext.dtypes import BY_NAME

needs_versions = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="NumPy speaks DLPack 1.0 from 2.1 on"
)


@pytest.mark.parametrize("name", BY_NAME)
@pytest.mark.parametrize("legacy", [False, True])
def test_a_round_trip_through_pytorch_shares_memory(name, legacy):
    original = torch.zeros(4, 6, dtype=getattr(torch, name))
    view = original[1:, ::2].T
    ours = tinytensor.from_dlpack(torch.to_dlpack(view) if legacy else view)
    assert (ours.dtype, ours.shape, ours.stride()) == (BY_NAME[name], (3, 3), (2, 6))
    ours.fill_(1)
    assert (original.to(torch.complex64) == 1).sum() == 9
    back = torch.from_dlpack(tinytensor.to_dlpack(ours) if legacy else ours)
    assert (back.dtype, back.stride(), back.data_ptr()) == (view.dtype, (2, 6), view.data_ptr())


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (2, 3)])
def test_a_round_trip_through_numpy(shape):
    array = np.random.default_rng(0).random(shape)
    back = np.from_dlpack(tinytensor.from_dlpack(array))
    np.testing.assert_array_equal(back, array, strict=True)
    assert np.shares_memory(back, array) or array.size == 0


@pytest.mark.parametrize("taken", [False, True])
@pytest.mark.parametrize("version", [None, (1, 0)])
def test_memory_is_held_until_the_last_user_goes(taken, version):
    array = np.ones(3)
    watcher = weakref.ref(array)
    holders = [tinytensor.from_dlpack(array).__dlpack__(max_version=version)]
    if taken:
        holders = [torch.from_dlpack(holders[0])]
    del array
    assert watcher() is not None
    thread = threading.Thread(target=holders.clear)
    thread.start()
    thread.join()
    assert watcher() is None


def test_a_capsule_is_used_once():
    capsule = tinytensor.to_dlpack(tinytensor.ones(2))
    assert tinytensor.from_dlpack(capsule).tolist() == [1, 1]
    for bad in (capsule, [1, 2]):
        with pytest.raises(RuntimeError, match="from_dlpack"):
            tinytensor.from_dlpack(bad)


@needs_versions
def test_read_only_memory_stays_read_only():
    array = np.ones(3)
    array.setflags(write=False)
    tensor = tinytensor.from_dlpack(array)
    with pytest.raises(RuntimeError, match="read-only"):
        tensor.zero_()
    assert not np.from_dlpack(tensor).flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        tinytensor.to_dlpack(tensor)


@needs_versions
def test_copies_are_made_on_request():
    array = np.arange(3.0)
    copy, moved = (
        tinytensor.from_dlpack(array[::-1], copy=True),
        tinytensor.from_dlpack(array, device="reference"),
    )
    lent = np.from_dlpack(copy, copy=True)
    array[:] = lent[:] = 9
    assert (copy.tolist(), moved.tolist()) == ([2, 1, 0], [0, 1, 2])
    with pytest.raises(ValueError, match="without a copy"):
        tinytensor.from_dlpack(array, device="reference", copy=False)


@pytest.mark.parametrize("array", [np.arange(3.0)[::-1], np.ones((2, 3))[:, ::-2]])
def test_what_no_tensor_can_view_is_refused(array):
    with pytest.raises(BufferError, match="from_dlpack"):
        tinytensor.from_dlpack(array)


def test_what_cannot_be_lent_is_refused():
    for tensor in (tinytensor.ones(2, requires_grad=True), tinytensor.ones(2, device="meta")):
        with pytest.raises(BufferError, match="to_dlpack"):
            tensor.__dlpack__()
    with pytest.raises(BufferError, match="device"):
        tinytensor.ones(2).__dlpack__(dl_device=(2, 0))
