"""Random subscripts and chains of views, against PyTorch."""

import random

import numpy as np
import pytest
import torch

import tinytensor
from tests.harness import assert_same, from_torch

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def random_tensor(rng):
    shape = [rng.choice([0, 1, 1] + [2, 3, 4] * 5) for _ in range(rng.randint(0, 4))]
    order = rng.sample(range(len(shape)), len(shape)) if rng.random() < 0.5 else range(len(shape))
    return torch.arange(float(np.prod(shape))).view(shape).permute(*[list(order)])


def random_item(rng, sizes):
    """One item of an index, and how many of the dimensions `sizes` it uses."""
    size = sizes[0] if sizes else 1

    def place():
        return rng.randint(-size, max(size - 1, 0)) if rng.random() < 0.98 else size

    def bound():
        return rng.choice([None, rng.randint(-5, 5)])

    width = rng.randint(1, 2)
    mask = torch.tensor(np.random.default_rng(rng.randrange(99)).random(sizes[:width]) < 0.6)
    return rng.choice(
        [
            (place(), 1),
            (np.int32(place()), 1),
            (torch.tensor(place()), 1),
            (slice(None), 1),
            (slice(None), 1),
            (slice(bound(), bound(), rng.choice([None, 2, 7])), 1),
            ([place(), place()], 1),
            (range(min(size, 2)), 1),
            (np.array([[place()], [place()]]), 1),
            (torch.tensor([place()], dtype=torch.int32).view(()), 1),
            (torch.tensor([[place(), place()], [place(), place()]]).t(), 1),
            (None, 0),
            (rng.random() < 0.8, 0),
            (mask, width),
            ([rng.random() < 0.6 for _ in range(size)], 1),
        ]
        if sizes
        else [(None, 0), (True, 0), (torch.tensor(False), 0)]
    )


def random_index(rng, shape):
    items, sizes = [], list(shape)
    if rng.random() < 0.2:
        items, sizes = [...], sizes[rng.randint(0, len(sizes)) :]
    while not items or (sizes and (items[0] is ... or rng.random() < 0.7)):
        item, used = random_item(rng, sizes)
        items, sizes = [*items, item], sizes[used:]
    return items[0] if len(items) == 1 and not isinstance(items[0], list) else tuple(items)


def translated(index):
    if isinstance(index, tuple):
        return tuple(map(translated, index))
    return from_torch(index) if isinstance(index, torch.Tensor) else index


def walked_strides(x):
    return [stride for size, stride in zip(x.shape, x.stride(), strict=True) if size > 1]


@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_random_subscripts_read_and_write_as_in_pytorch(device):
    rng = random.Random(0)
    for _ in range(1500):
        theirs = random_tensor(rng)
        index = random_index(rng, theirs.shape)
        ours, case = from_torch(theirs).to(device), (theirs.shape, theirs.stride(), index)
        try:
            expected = theirs[index]
        except IndexError:
            with pytest.raises(IndexError):
                ours[translated(index)]
            with pytest.raises(IndexError):
                ours[translated(index)] = 1
            assert ours.tolist() == theirs.tolist(), case
            continue
        result = ours[translated(index)]
        assert (result.shape, result.tolist()) == (expected.shape, expected.tolist()), case
        if expected.numel():
            assert walked_strides(result) == walked_strides(expected), case
        assert (result._base is None) == (expected._base is None), case
        theirs[index], ours[translated(index)] = -expected, -result
        assert ours.tolist() == theirs.tolist(), case
        theirs[index] = ours[translated(index)] = 7
        assert ours.tolist() == theirs.tolist(), case


def random_view(rng, x):
    def dim():
        return rng.randint(-x.ndim, max(x.ndim - 1, 0))

    factors = [1, 1] + [part for n in x.shape for part in ((2, 2) if n == 4 else (n,))]
    rng.shuffle(factors)
    return rng.choice(
        [
            ("view", factors),
            ("view", [-1, *x.shape[2:]]),
            ("view", list(x.shape)),
            ("unsqueeze", dim()),
            ("squeeze", dim()),
            ("transpose", dim(), dim()),
            ("expand", [rng.randint(1, 2), *(2 if n == 1 else -1 for n in x.shape)]),
            ("diagonal", rng.randint(-2, 2), dim(), dim()),
            ("unfold", dim(), rng.randint(0, 2), rng.randint(1, 2)),
            ("narrow", dim(), rng.randint(-1, 1), 1),
            ("select", dim(), rng.randint(-1, 1)),
            ("__getitem__", (..., slice(1, None, 3), None)),
        ]
    )


def test_chains_of_views_have_exactly_the_geometry_of_pytorch():
    rng = random.Random(0)
    for _ in range(800):
        theirs = random_tensor(rng)
        ours = from_torch(theirs)
        for _ in range(4):
            name, *args = random_view(rng, theirs)
            case = (theirs.shape, theirs.stride(), name, args)
            try:
                theirs = getattr(theirs, name)(*args)
            except (IndexError, RuntimeError) as error:
                with pytest.raises(type(error)):
                    getattr(ours, name)(*args)
                continue
            ours = getattr(ours, name)(*args)
            assert (ours.shape, ours.stride()) == (theirs.shape, theirs.stride()), case
            assert ours.storage_offset() == theirs.storage_offset(), case


@pytest.mark.parametrize("index", [1.0, "a", {0: 1}, (0, 0, 0), tinytensor.ones(2), 2**70])
def test_a_subscript_of_the_wrong_kind_is_refused(index):
    with pytest.raises((IndexError, TypeError)):
        tinytensor.zeros(2, 2)[index]


def test_elements_cannot_be_deleted():
    with pytest.raises(TypeError, match="cannot lose"):
        del tinytensor.zeros(2)[0]


def test_meta_tensors_take_every_index_whose_shape_is_known():
    x = tinytensor.empty(4, 5, 6, device="meta")
    places = tinytensor.zeros(3, dtype=tinytensor.int64, device="meta")
    assert x[places, :, places[0]].shape == (3, 5)
    assert x[:, tinytensor.arange(5) > 2].shape == (4, 2, 6)
    x[x > 0] = 1
    with pytest.raises(NotImplementedError):
        x[x > 0]


def test_a_short_list_of_lists_is_read_as_a_tuple():
    theirs = torch.arange(6).view(2, 3)
    assert_same(from_torch(theirs)[[[0, 1], [2, 0]]], theirs[[[0, 1], [2, 0]]])


def test_an_int32_index_and_a_mask_of_nested_lists():
    x = tinytensor.arange(4).view(2, 2)
    assert x[tinytensor.tensor([-1], dtype=tinytensor.int32)].tolist() == [[2, 3]]
    assert x[..., [[True, False], [False, True]]].tolist() == [0, 3]


def test_a_tensor_in_a_slice_is_read_once():
    x, stop = tinytensor.ones(4, requires_grad=True), tinytensor.tensor(2)
    head = x[:stop]
    stop += 1
    head.sum().backward()
    assert x.grad.tolist() == [1, 1, 0, 0]


def test_values_and_indices_may_overlap_the_target():
    x = tinytensor.tensor([2, 0, 1])
    x[x] = x
    assert x.tolist() == [0, 1, 2]
