import copy
import pickle
import pickletools

import pytest

import tinytensor
from tinytensor import _utils, nn
from tinytensor._cext.dtypes import BY_NAME


class Labelled(tinytensor.Tensor):
    __slots__ = ("label",)


class Forgetful(tinytensor.Tensor):
    def __getstate__(self):
        return {"kept": self.kept}

    def __setstate__(self, state):
        self.kept, self.restored = state["kept"], True


def through_pickle(value, protocol=None):
    return pickle.loads(pickle.dumps(value, protocol))


both_ways = pytest.mark.parametrize("duplicate", [through_pickle, copy.deepcopy])

VALUES = [
    tinytensor.bfloat16,
    tinytensor.bool,
    tinytensor.strided,
    tinytensor.channels_last,
    tinytensor.Size([2, 3]),
    tinytensor.device("cuda:1"),
    tinytensor.add,
    tinytensor.dropout,
    tinytensor.fft.rfft,
    tinytensor.special.entr,
    tinytensor.Tensor.add_,
    nn.functional.dropout,
    nn.functional.relu,
]


@both_ways
@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_every_dtype_comes_back_in_memory_of_its_own(duplicate, device):
    for dtype in BY_NAME.values():
        for original in (tinytensor.eye(2, 3), tinytensor.ones(()), tinytensor.ones(0, 2)):
            original = original.to(device, dtype)
            twin, values = duplicate(original), original.tolist()
            original.zero_()
            assert (twin.dtype, twin.device, twin.shape) == (dtype, original.device, original.shape)
            assert twin.tolist() == values


@both_ways
def test_a_meta_tensor_needs_no_memory(duplicate):
    twin = duplicate(tinytensor.empty(2**20, 2**20, device="meta"))
    assert twin.is_meta
    assert twin.shape == (2**20, 2**20)


@both_ways
def test_views_of_one_storage_stay_shared(duplicate):
    base = tinytensor.arange(6.0).view(2, 3)
    first, column, bits = duplicate([base, base[:, 1], base.view(tinytensor.int32)])
    assert (column.stride(), column.storage_offset()) == ((3,), 1)
    column.zero_()
    assert first.tolist() == [[0, 0, 2], [3, 0, 5]]
    assert bits[1, 1].item() == 0
    assert base[1, 1].item() == 4


@both_ways
def test_aliased_parameters_stay_aliased(duplicate):
    weight = nn.Parameter(tinytensor.ones(2, 3))
    tied = nn.Parameter(weight.detach().t(), requires_grad=False)
    first, same, second = duplicate([weight, weight, tied])
    assert first is same
    assert (type(first), first.requires_grad, second.requires_grad) == (nn.Parameter, True, False)
    first.data.fill_(2)
    assert (second.sum().item(), weight.sum().item()) == (12, 6)


@both_ways
def test_classes_and_attributes_come_back(duplicate):
    original = tinytensor.ones(2).as_subclass(Labelled)
    original.label, original.notes, original.me = "a", [1], original
    twin = duplicate(original)
    assert (type(twin), twin.label, twin.notes) == (Labelled, "a", [1])
    assert twin.me is twin
    assert twin.notes is not original.notes


@both_ways
def test_a_class_may_choose_its_state(duplicate):
    original = tinytensor.ones(2).as_subclass(Forgetful)
    original.kept, original.dropped = 1, 2
    assert vars(duplicate(original)) == {"kept": 1, "restored": True}


def test_only_deepcopy_takes_the_gradient_and_only_pickle_takes_a_result():
    leaf = tinytensor.ones(2, requires_grad=True)
    leaf.grad = tinytensor.full((2,), 3.0)
    assert through_pickle(leaf).grad is None
    copied = copy.deepcopy(leaf)
    leaf.grad.zero_()
    assert copied.grad.tolist() == [3, 3]
    loaded = through_pickle(leaf * 2)
    assert loaded.is_leaf
    assert loaded.requires_grad
    with pytest.raises(RuntimeError, match="deepcopy"):
        copy.deepcopy(leaf * 2)


def test_a_shallow_copy_shares_memory():
    original = tinytensor.ones(2)
    copy.copy(original).zero_()
    assert original.tolist() == [0, 0]


def test_copies_leave_the_original_resizable():
    original = tinytensor.ones(2)
    for tensor in (original, through_pickle(original), copy.deepcopy(original)):
        assert tensor.resize_(100).tolist()[:2] == [1, 1]


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_small_values_and_operators_come_back_equal(protocol):
    for twins in (through_pickle(VALUES, protocol), copy.deepcopy(VALUES)):
        assert twins == VALUES
        assert list(map(type, twins)) == list(map(type, VALUES))
    assert through_pickle(tinytensor.arange(3), protocol).tolist() == [0, 1, 2]


@both_ways
def test_a_generator_goes_on_where_it_was(duplicate):
    original = tinytensor.Generator().manual_seed(5)
    tinytensor.randn(3, generator=original)
    twin = duplicate(original)
    draws = [tinytensor.randn(3, generator=source).tolist() for source in (original, twin)]
    assert draws[0] == draws[1]
    assert twin.initial_seed() == 5


def test_pickles_name_only_the_restore_functions():
    data = pickle.dumps([*VALUES, tinytensor.ones(2), tinytensor.Generator()], 3)
    names = {name for code, name, _ in pickletools.genops(data) if code.name == "GLOBAL"}
    assert names == {f"tinytensor._utils restore_{kind}" for kind in ("value", "storage", "tensor")}


def test_format_version_1_still_loads():
    data = (
        b"ctinytensor._utils\nrestore_tensor\n(K\x01ctinytensor._utils\nrestore_storage\n"
        b"(K\x01Vcpu\nC\x06\x01\x00\x02\x00\x03\x01Vlittle\ntRVint16\nK\x02\x85K\x01\x85K\x01"
        b"\x89NtR."
    )
    assert pickle.loads(data).tolist() == [2, 259]


@pytest.mark.parametrize(
    "damage",
    [
        {0: 2},
        {1: b"abcd"},
        {2: "float8"},
        {3: (3,)},
        {3: (-1,)},
        {3: (2**70,)},
        {4: (-1,)},
        {4: (1, 1)},
        {5: 1},
        {5: -1},
        {7: dict},
    ],
    ids=str,
)
def test_a_damaged_pickle_is_refused(damage):
    restore, fields, _ = tinytensor.ones(2).__reduce__()
    with pytest.raises(pickle.UnpicklingError):
        restore(*(damage.get(place, field) for place, field in enumerate(fields)))


@pytest.mark.parametrize("fields", [("cpu", 8, "little"), ("cpu", b"ab", "middle")])
def test_a_storage_without_usable_bytes_is_refused(fields):
    with pytest.raises(pickle.UnpicklingError):
        _utils.restore_storage(1, *fields)
