import copy
import struct

import numpy as np
import pytest

import tinytensor
from tests.harness.programs import check_program, check_refused

pytestmark = pytest.mark.filterwarnings("ignore:TypedStorage")


def test_untyped_storages_behave_as_pytorchs():
    def program(lib):
        storage = lib.UntypedStorage([1, 2, 3, 4])
        twin, middle = storage.clone(), storage[1:3]
        middle.fill_(9)
        storage[3] = 7
        copied = lib.UntypedStorage(4).copy_(storage)
        swapped = lib.UntypedStorage.from_buffer(b"\0\1\0\2", "big", dtype=lib.int16)
        lists = [list(s) for s in (storage, twin, middle, copied, copy.deepcopy(twin), swapped)]
        facts = storage[0], len(middle), storage.is_shared(), lib.is_storage(storage), repr(twin)
        return lists, facts, twin.resize_(9).nbytes(), lib.asarray(storage, dtype=lib.int16)

    check_program(program)


def test_typed_storages_behave_as_pytorchs():
    def program(lib):
        tensor = lib.arange(6.0)
        storage = tensor[2:].storage()
        storage[1] = 8
        kinds = [isinstance(storage, kind) for kind in (lib.FloatStorage, lib.IntStorage)]
        facts = storage.size(), storage.type(), repr(storage), storage.nbytes(), storage[2]
        made = (
            lib.ByteTensor(lib.ByteStorage.from_buffer(b"ab")),
            lib.empty(0).set_(storage, 1, [2]),
        )
        lists = storage.int().tolist(), lib.LongStorage([1, 2]).tolist()
        return tensor, kinds, facts, made, lists, tensor.storage_type() is lib.FloatStorage

    check_program(program)


@pytest.mark.parametrize(
    "program",
    [
        lambda lib: lib.UntypedStorage(2)[2],
        lambda lib: lib.UntypedStorage(4)[::2],
        lambda lib: lib.UntypedStorage(-1),
        lambda lib: lib.UntypedStorage(2).copy_(lib.UntypedStorage(3)),
        lambda lib: lib.UntypedStorage(4)[:2].resize_(8),
        lambda lib: lib.from_file(__file__, size=10**7),
        lambda lib: lib.from_file(__file__ + ".absent", size=1),
    ],
)
def test_bad_input_is_refused(program):
    check_refused(program)


def test_memory_that_something_views_never_goes_away():
    tensor = tinytensor.arange(4, dtype=tinytensor.uint8)
    with pytest.raises(NotImplementedError, match="shrink"):
        tensor.untyped_storage().resize_(0)
    part, array = tensor.untyped_storage()[1:], tensor.numpy()
    with pytest.raises(RuntimeError, match="grow"):
        tensor.resize_(999)
    tensor.share_memory_().zero_()
    tinytensor.full((4,), 9, dtype=tinytensor.uint8)
    assert (part.tolist(), array.tolist()) == ([1, 2, 3], [0, 1, 2, 3])


def test_a_read_only_storage_is_never_written():
    storage = tinytensor.from_numpy(np.frombuffer(b"abcd", np.uint8)).untyped_storage()
    for target in (storage, storage[1:]):
        with pytest.raises(RuntimeError):
            target.fill_(0)


def test_only_a_shared_mapping_changes_its_file(tmp_path):
    path = str(tmp_path / "items")
    tinytensor.from_file(path, shared=True, size=3).fill_(2)
    tinytensor.from_file(path, size=2).fill_(5)
    assert np.fromfile(path, np.float32).tolist() == [2, 2, 2]


def test_items_at_any_byte_of_a_mapped_file_are_read_aligned(tmp_path):
    (tmp_path / "odd").write_bytes(b"x" + struct.pack("2f", 1, 2))
    storage = tinytensor.UntypedStorage.from_file(tmp_path / "odd", nbytes=9)
    values = tinytensor.asarray(storage[1:], dtype=tinytensor.uint8).view(tinytensor.float32)
    assert (values.tolist(), values.data_ptr() % 4) == ([1, 2], 0)


def test_sharing_moves_every_view():
    tensor = tinytensor.arange(4.0)
    tail = tensor[2:]
    assert tensor.share_memory_() is tensor
    tensor.add_(1)
    assert (tail.is_shared(), tail.tolist(), tensor.clone().is_shared()) == (True, [3, 4], False)
