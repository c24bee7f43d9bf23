import gc
import weakref

import numpy as np
import pytest

import tinytensor
from tinytensor._cext.dtypes import BY_NAME

DTYPES = [name for name in BY_NAME if not name.startswith(("bfloat16", "float8"))]
GRID = np.arange(24.0).reshape(4, 6)


@pytest.mark.parametrize("name", DTYPES)
def test_both_directions_share_memory(name):
    array = np.zeros((4, 6), name)
    tensor = tinytensor.from_numpy(array[1:, ::2].T)
    assert (tensor.dtype, tensor.stride()) == (getattr(tinytensor, name), (2, 6))
    tensor.fill_(1)
    assert array.sum() == 9
    back = tensor.numpy()
    assert (back.dtype, back.strides) == (array.dtype, array[1:, ::2].T.strides)
    back[0, 0] = 0
    assert array[1, 0] == 0


def test_each_side_keeps_the_other_alive_and_no_longer():
    array = np.arange(1000.0)
    watcher = weakref.ref(array)
    back = tinytensor.from_numpy(array).numpy()
    del array
    gc.collect()
    assert back[-1] == 999
    del back
    assert watcher() is None


def test_shared_memory_never_moves():
    tensor = tinytensor.ones(3)
    array = tensor.numpy()
    for shared in (tensor, tinytensor.from_numpy(np.ones(3))):
        with pytest.raises(RuntimeError, match="cannot grow"):
            shared.resize_(1000)
        assert shared.shape == (3,)
    assert array.tolist() == [1, 1, 1]


def misaligned():
    array = np.zeros(25, np.uint8)[1:].view(np.float64)
    array[:] = [1, 2, 3]
    return array


@pytest.mark.parametrize(
    ("array", "reason"),
    [
        (GRID[::-1, ::-2], "negative stride"),
        (GRID.astype(GRID.dtype.newbyteorder()), "foreign order"),
        (np.array([(1, 2.5), (3, 4.5)], "u1,f4")["f1"], "whole elements"),
        (misaligned(), "aligned"),
    ],
)
def test_awkward_arrays_are_copied_or_refused(array, reason):
    with pytest.raises(ValueError, match=reason):
        tinytensor.from_numpy(array)
    with pytest.raises(ValueError, match="without a copy"):
        tinytensor.asarray(array, copy=False)
    for convert in (tinytensor.tensor, tinytensor.as_tensor, tinytensor.asarray):
        assert convert(array).tolist() == array.tolist()


def test_a_reversed_dimension_of_one_is_no_obstacle():
    assert tinytensor.from_numpy(GRID[:1][::-1]).tolist() == GRID[:1].tolist()


@pytest.mark.parametrize("array", [np.array(["a"]), np.array([None]), np.ones(1, "datetime64[s]")])
def test_foreign_dtypes_are_refused(array):
    for convert in (tinytensor.from_numpy, tinytensor.tensor):
        with pytest.raises(TypeError, match="cannot hold"):
            convert(array)


def test_read_only_memory_is_never_written():
    frozen = np.arange(3.0)
    frozen.setflags(write=False)
    from_bytes = tinytensor.frombuffer(frozen.tobytes(), dtype=tinytensor.float64)
    for tensor in (tinytensor.from_numpy(frozen), from_bytes):
        for write in (tensor.zero_, tensor.normal_, lambda t=tensor: tinytensor.ones(3, out=t)):
            with pytest.raises(RuntimeError, match="read-only"):
                write()
        assert not tensor.numpy().flags.writeable
        assert tensor.tolist() == [0, 1, 2]
    assert tinytensor.tensor(frozen).add_(1).tolist() == [1, 2, 3]


def test_which_constructors_copy():
    array = np.zeros(2, np.float32)
    sharing = [tinytensor.as_tensor(array), tinytensor.asarray(array), tinytensor.Tensor(array)]
    sharing.append(tinytensor.asarray(memoryview(array)))
    copies = [tinytensor.tensor(array), tinytensor.asarray(array, copy=True)]
    copies.append(tinytensor.as_tensor(array, dtype=tinytensor.float64))
    array[0] = 5
    assert [tensor.tolist()[0] for tensor in sharing + copies] == [5, 5, 5, 5, 0, 0, 0]


def test_numpy_refuses_what_it_would_get_wrong():
    weight = tinytensor.ones(2, requires_grad=True)
    with pytest.raises(RuntimeError, match="detach"):
        weight.numpy()
    assert weight.numpy(force=True).tolist() == [1, 1]
    for tensor in (tinytensor.ones(2).bfloat16(), tinytensor.ones(2, device="meta")):
        with pytest.raises(TypeError, match="numpy"):
            tensor.numpy()


def test_the_array_protocol_copies_only_when_asked():
    tensor = tinytensor.zeros(2)
    view, copy, wider = np.asarray(tensor), np.array(tensor), np.asarray(tensor, np.float64)
    tensor.fill_(1)
    assert [view[0], copy[0], wider[0]] == [1, 0, 0]
    with pytest.raises(ValueError, match="without a copy"):
        tensor.__array__(np.float64, copy=False)
    assert np.array([tensor, tensor]).shape == (2, 2)
    assert np.asarray(tinytensor.empty(2, 0)).shape == (2, 0)


def test_arithmetic_with_arrays_and_scalars_gives_tensors():
    tensor, array = tinytensor.tensor([1.0, 4.0]), np.array([2.0, 3.0])
    for result, values, dtype in [
        (tensor * array, [2, 12], tinytensor.float64),
        (np.float64(2) * tensor, [2, 8], tinytensor.float32),
        (np.sqrt(tensor), [1, 2], tinytensor.float32),
        (np.isnan(tensor), [False, False], tinytensor.bool),
    ]:
        assert (type(result), result.tolist(), result.dtype) == (tinytensor.Tensor, values, dtype)
