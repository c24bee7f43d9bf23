"""The loop planner and staging: any strides must give the result that a plain loop would.

Each result is a view of a larger storage, which is compared whole, so a stray write shows too.
"""

import math
import random

import pytest
import torch

import tinytensor
from tests.harness import from_torch, threads, to_torch
from tests.harness.bridge import translate
from tinytensor._cext import elementwise, views

pytestmark = pytest.mark.kernel

# Around a vector, a tile, a thread's chunk, and the stage of float64, float32 and bool.
EDGES = [1, 2, 3, 7, 15, 16, 17, 31, 32, 33, 63, 64, 65, 129, 511, 513, 1023, 1024, 1025, 4097]
DTYPES = [torch.uint8, torch.int16, torch.int64, torch.float16, torch.float64, torch.complex128]


def random_shape(chance):
    """Small ones stay on one thread; the largest are split among three."""
    limit, shape = chance.choice([300, 20_000, 200_000]), []
    for _ in range(chance.randint(1, 5)):
        shape.append(chance.choice([n for n in EDGES if n * math.prod(shape) <= limit]))
    chance.shuffle(shape)
    return shape


def scattered(chance, shape, dtype):
    """Small whole numbers, in any order of dimensions, with gaps and an offset."""
    order = list(reversed(range(len(shape))))
    if chance.random() < 0.6:
        chance.shuffle(order)
    strides, reach = [0] * len(shape), chance.choice([1, 1, 1, 2])
    for dim in order:
        strides[dim] = reach
        reach = reach * shape[dim] + chance.choice([0, 0, 0, 1, 5])
    offset = chance.randrange(4)
    generator = torch.Generator().manual_seed(chance.getrandbits(32))
    memory = torch.randint(100, (offset + reach + 70,), generator=generator, dtype=torch.uint8)
    return memory.to(dtype).as_strided(shape, strides, offset)


def random_dtype(chance):
    return torch.float32 if chance.random() < 0.7 else chance.choice(DTYPES)


def random_operand(chance, shape, dtype):
    if chance.random() < 0.1:
        return chance.randrange(100)
    if chance.random() < 0.5:
        shape = [chance.choice([size, size, 1]) for size in shape[chance.randrange(len(shape)) :]]
    return scattered(chance, shape, dtype)


def assert_same_memory(ours, theirs, case):
    count = theirs.untyped_storage().nbytes() // theirs.itemsize
    found = to_torch(views.restride(ours, (count,), (1,), 0))
    assert torch.equal(found, theirs.as_strided((count,), (1,), 0)), case


def describe(*operands):
    return [(x.shape, x.stride(), x.dtype) if torch.is_tensor(x) else x for x in operands]


@pytest.mark.filterwarnings("ignore:Casting complex")
@pytest.mark.parametrize("count", [1, 2, 3])
def test_copies_between_random_layouts(count):
    chance = random.Random(count)
    for _ in range(150):
        shape = random_shape(chance)
        theirs = scattered(chance, shape, random_dtype(chance))
        source = random_operand(chance, shape, random_dtype(chance))
        ours = from_torch(theirs)
        with threads(count):
            elementwise.copy(ours, translate(source))
        assert_same_memory(ours, theirs.copy_(source), describe(theirs, source))


@pytest.mark.filterwarnings("ignore:Casting complex")
@pytest.mark.parametrize("count", [1, 2, 3])
def test_maps_over_random_layouts(count):
    chance = random.Random(10 + count)
    for _ in range(150):
        shape, dtype = random_shape(chance), random_dtype(chance)
        theirs = scattered(chance, shape, random_dtype(chance))
        operands = [random_operand(chance, shape, random_dtype(chance)) for _ in range(2)]
        ours, our_operands = translate([theirs, operands])
        if chance.random() < 0.25:  # in place
            operands[0], our_operands[0] = theirs, ours
        with threads(count):
            elementwise.map("add", ours, tuple(our_operands), translate(dtype))
        first, second = (torch.as_tensor(operand).to(dtype) for operand in operands)
        assert_same_memory(ours, theirs.copy_(first + second), describe(theirs, *operands, dtype))


@pytest.mark.parametrize("rows", [1, 2, 3, 15, 16, 17, 32, 33, 65, 300])
def test_transposes_across_tile_edges(rows):
    for columns in EDGES[:-1]:
        values = torch.arange(float(rows * columns)).view(columns, rows).t()
        target = from_torch(torch.zeros(rows, columns))
        with threads(3):
            elementwise.copy(target, from_torch(values))
            assert torch.equal(to_torch(target), values)
            elementwise.map("add", target, (target, from_torch(values)), tinytensor.float32)
            assert torch.equal(to_torch(target), 2 * values)


def test_many_dimensions_that_cannot_merge():
    values = torch.arange(2.0**14).view([2] * 14).permute(*range(0, 14, 2), *range(1, 14, 2))
    target = from_torch(torch.zeros([2] * 14))
    elementwise.copy(target, from_torch(values))
    assert torch.equal(to_torch(target), values)


@pytest.mark.parametrize("shape", [(0,), (0, 5), (5, 0), (3, 0, 4)])
def test_an_empty_loop_writes_nothing(shape):
    theirs = torch.ones(40).as_strided(shape, [2] * len(shape))
    ours = from_torch(theirs)
    elementwise.copy(ours, 7)
    elementwise.map("add", ours, (ours, 7), tinytensor.float32)
    memory = views.restride(ours, (40,), (1,), 0)
    assert to_torch(memory).tolist() == [1] * 40
