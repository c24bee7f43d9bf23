import collections
import itertools

import numpy
import pytest

import tinytensor
from tests.harness.programs import check_program, check_refused
from tinytensor.utils.data import DataLoader, RandomSampler, Subset, TensorDataset

Point = collections.namedtuple("Point", "x y")


def build(lib, recipe):
    class Stream(lib.utils.data.IterableDataset):
        def __iter__(self):
            return iter(lib.rand(7))

        def __len__(self):
            return 7

    names = {"d": lib.utils.data.TensorDataset(lib.rand(10, 2), lib.arange(10)), "s": Stream()}
    names |= {"g": lib.Generator().manual_seed(3), "lib": lib}
    return eval(recipe, vars(lib.utils.data) | names)


@pytest.mark.parametrize(
    "recipe",
    [
        "DataLoader(d, 4)",
        "DataLoader(d, 4, shuffle=True, drop_last=True)",
        "DataLoader(d, 3, shuffle=True, generator=g)",
        "DataLoader(d, None, shuffle=True)",
        "DataLoader(d, 4, sampler=RandomSampler(d, num_samples=23))",
        "DataLoader(d, 16, sampler=RandomSampler(d, True, 70, g))",
        "DataLoader(d, 2, sampler=SubsetRandomSampler([1, 5, 7]))",
        "DataLoader(d, 4, sampler=WeightedRandomSampler(range(10), 9))",
        "DataLoader(d, 4, sampler=WeightedRandomSampler(range(10), 6, False, g))",
        "DataLoader(d, batch_sampler=[[3, 1], [0]], collate_fn=len)",
        "DataLoader(d, None, sampler=BatchSampler(SequentialSampler(d), 4, False))",
        "DataLoader(random_split(d, [0.35, 0.35, 0.3])[0], 3)",
        "DataLoader(random_split(d, [7, 3], g)[1] + d, 5)",
        "DataLoader(s, 3)",
        "DataLoader(s + s, 3, drop_last=True)",
        "DataLoader(s, None)",
        "DataLoader(StackDataset(d, range(10)), 4)",
        "DataLoader(StackDataset(a=d, b=range(10)), None)",
        "DataLoader(d, 2, sampler=DistributedSampler(d, 3, 2, seed=4))",
        "DataLoader(d, 2, sampler=DistributedSampler(d, 4, 1, False, drop_last=True))",
        "DataLoader(d, sampler=DistributedSampler(d, 25, 24))",
        "DataLoader(d, 3, shuffle=True, num_workers=2)",
        "DataLoader(d, None, shuffle=True, generator=g, num_workers=1, prefetch_factor=1)",
        "DataLoader(d, 3, shuffle=True, num_workers=2, persistent_workers=True)",
        "DataLoader(s, 3, num_workers=2)",
        "DataLoader(s, 3, drop_last=True, num_workers=2, persistent_workers=True)",
    ],
)
def test_two_epochs_give_pytorchs_batches_and_use_as_many_draws(recipe):
    def program(lib):
        loader = build(lib, recipe)
        return len(loader), list(loader), list(loader), lib.rand(1)

    check_program(program)


@pytest.mark.parametrize("function", ["default_collate", "default_convert"])
def test_samples_keep_their_containers(function):
    def program(lib):
        numbers = [1, 2.5, True, numpy.float32(2), numpy.arange(3), lib.ones(2), range(2)]
        sample = {"numbers": numbers, "text": ("a", b"b"), "point": Point(1, numpy.ones(1))}
        return getattr(lib.utils.data, function)([sample, sample])

    check_program(program)


def test_a_huge_sampler_is_lazy():
    sampler = RandomSampler(range(5), replacement=True, num_samples=10**10)
    assert set(itertools.islice(sampler, 200)) == set(range(5))


def test_overridden_item_access_is_not_bypassed():
    class Doubled(TensorDataset):
        def __getitem__(self, index):
            return 2 * super().__getitem__(index)[0]

    class Negated(Subset):
        def __getitem__(self, index):
            return -super().__getitem__(index)

    dataset = Negated(Doubled(tinytensor.arange(5)), [4, 1])
    assert [batch.tolist() for batch in DataLoader(dataset, 2)] == [[-8, -2]]


def test_an_epoch_goes_on_after_a_bad_sample():
    batches = iter(DataLoader({0: 5, 2: 7, 3: 9}, sampler=[0, 1, 2]))
    assert next(batches).item() == 5
    with pytest.raises(KeyError):
        next(batches)
    assert next(batches).item() == 7


def test_collation_can_be_taught_a_type(monkeypatch):
    table = tinytensor.utils.data._utils.collate.default_collate_fn_map
    monkeypatch.setitem(table, tinytensor.Tensor, lambda batch, collate_fn_map: len(batch))
    assert list(DataLoader(TensorDataset(tinytensor.ones(3)), 2)) == [[2], [1]]


@pytest.mark.parametrize(
    "recipe",
    [
        "DataLoader(d, 0)",
        "DataLoader(d, num_workers=-1)",
        "DataLoader(d, shuffle=True, sampler=[0])",
        "DataLoader(d, 2, batch_sampler=[[0]])",
        "DataLoader(d, None, drop_last=True)",
        "DataLoader(d, prefetch_factor=2)",
        "DataLoader(d, persistent_workers=True)",
        "DataLoader(s, shuffle=True)",
        "DataLoader(d, num_workers=1, timeout=-1)",
        "DataLoader(d, num_workers=1, multiprocessing_context='thread')",
        "DataLoader(d, num_workers=1, multiprocessing_context=3)",
        "StackDataset(d, range(3))",
        "StackDataset()",
        "DistributedSampler(d)",
        "DistributedSampler(d, 2, 2)",
        "DataLoader([], shuffle=True)",
        "setattr(DataLoader(d), 'batch_size', 2)",
        "RandomSampler(d, replacement=1)",
        "WeightedRandomSampler([[1.0]], 1)",
        "TensorDataset(lib.ones(2), lib.ones(3))",
        "random_split(d, [3, 3])",
        "random_split(d, [1.5, -0.5])",
        "(d + d)[20]",
        "default_collate([None])",
        "default_collate([[1], [1, 2]])",
        "default_collate([lib.ones(1), lib.ones(2)])",
    ],
)
def test_misuse_raises_pytorchs_error(recipe):
    check_refused(lambda lib: build(lib, recipe))
