"""Worker processes: what they return, how they fail, and that none is left behind."""

import contextlib
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import tinytensor
from tests.harness.programs import check_program
from tinytensor.utils.data import DataLoader, get_worker_info


class Made:
    """A data set whose samples a function makes from their index."""

    def __init__(self, length, function):
        self.length, self.function = length, function

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        return self.function(index)


@pytest.fixture(autouse=True)
def no_worker_is_left():
    yield
    assert multiprocessing.active_children() == []


def test_each_worker_has_pytorchs_seeds():
    def program(lib):
        def sample(index):
            info = lib.utils.data.get_worker_info()
            facts = info.id, info.num_workers, info.seed, info.dataset.mark
            return *facts, random.random(), np.random.rand(), lib.rand(2)

        def start(number):
            lib.utils.data.get_worker_info().dataset.mark = number * 10

        loader = lib.utils.data.DataLoader(Made(5, sample), num_workers=2, worker_init_fn=start)
        return list(loader), list(loader)

    check_program(program)


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_streams_of_unequal_length_interleave_as_in_pytorch():
    def program(lib):
        class Stream(lib.utils.data.IterableDataset):
            def __iter__(self):
                number = lib.utils.data.get_worker_info().id
                return iter(range(100 * number, 100 * number + [7, 1, 12][number]))

        return list(lib.utils.data.DataLoader(Stream(), 2, num_workers=3))

    check_program(program)


def test_batches_of_any_size_and_kind_arrive_and_stay_intact():
    table = tinytensor.arange(20000.0).view(100, 200)

    def sample(index):
        grown = tinytensor.full((index**5,), index)
        frozen = tinytensor.from_numpy(np.frombuffer(b"ab", np.uint8))
        return [
            grown,
            grown[:],
            table[index],
            table.t(),
            np.ones((2, index)).T,
            frozen,
            "a" * index,
        ]

    batches = list(DataLoader(Made(12, sample), None, num_workers=2, collate_fn=lambda x: x))
    for index, (grown, same, row, turned, array, frozen, text) in enumerate(batches):
        assert tinytensor.equal(grown, sample(index)[0])
        assert grown.untyped_storage() is same.untyped_storage()
        assert (row.tolist(), len(row.untyped_storage())) == (table[index].tolist(), 800)
        assert (turned.stride(), turned[3, 1].item()) == ((1, 200), 203)
        assert (array.sum(), array.shape, len(text)) == (2 * index, (index, 2), index)
        assert frozen.add_(1).tolist() == [98, 99]


def test_kept_batches_hold_no_descriptors():
    before = len(os.listdir("/dev/fd"))
    batches = list(DataLoader(tinytensor.ones(300, 2000), num_workers=2))
    assert len(batches) == 300
    assert len(os.listdir("/dev/fd")) <= before


def test_a_long_list_of_indices_does_not_block():
    loader = DataLoader(range(400000), 100000, num_workers=1, collate_fn=list)
    assert [batch[-1] for batch in loader] == [99999, 199999, 299999, 399999]


class Demanding(Exception):
    def __init__(self, first, second):
        super().__init__(first)


@pytest.mark.parametrize(
    ("error", "arrives_as"),
    [(KeyError("lost"), KeyError), (Demanding("lost", 2), RuntimeError)],
)
def test_an_exception_reaches_the_caller_and_costs_one_batch(error, arrives_as):
    def sample(index):
        if index == 1:
            raise error
        return index

    batches = iter(DataLoader(Made(4, sample), num_workers=2))
    assert next(batches) == 0
    with pytest.raises(arrives_as, match=r"(?s)worker process 1:\n.*in sample.*lost"):
        next(batches)
    assert list(batches) == [2, 3]


def test_a_failed_start_and_an_unpicklable_batch_are_reported():
    with pytest.raises(ZeroDivisionError):
        list(DataLoader(range(2), num_workers=1, worker_init_fn=lambda number: 1 / number))
    with pytest.raises(TypeError, match="generator"):
        list(DataLoader(range(2), num_workers=1, collate_fn=lambda batch: (x for x in batch)))


@pytest.mark.parametrize(
    ("fate", "message"),
    [
        (lambda: os._exit(3), "exit code 3"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "SIGKILL"),
        (lambda: time.sleep(60), "timed out"),
    ],
)
def test_a_death_or_a_hang_reaches_the_caller(fate, message):
    dataset = Made(4, lambda index: fate() if index == 1 else index)
    batches = iter(DataLoader(dataset, num_workers=2, timeout=0.3 if "timed" in message else 0))
    with pytest.raises(RuntimeError, match=message):
        list(batches)
    with pytest.raises(RuntimeError, match="were stopped"):
        next(batches)


def test_persistent_workers_start_afresh_after_a_broken_epoch():
    dataset = Made(9, lambda index: (index, os.getpid()))
    loader = DataLoader(dataset, None, num_workers=2, persistent_workers=True)
    first = next(iter(loader))
    second = list(loader)
    assert [index for index, _ in second] == list(range(9))
    assert first == second[0]
    assert get_worker_info() is None


def test_without_order_a_slow_batch_does_not_hold_up_the_rest():
    released = multiprocessing.Event()
    dataset = Made(8, lambda index: index if index else released.wait(30) - 1)
    batches = iter(DataLoader(dataset, None, num_workers=2, in_order=False))
    early = [next(batches) for _ in range(6)]
    released.set()
    assert (early, list(batches)) == ([1, 3, 4, 5, 6, 7], [0, 2])


PROGRAM = """
import os, sys, time
import tinytensor as torch
import tinytensor.multiprocessing as mp

class Items(torch.utils.data.Dataset):
    def __init__(self): self.seen = torch.zeros(8).share_memory_()
    def __len__(self): return 8
    def __getitem__(self, index):
        if index > 1 and sys.argv[1] == "hang": time.sleep(60)
        self.seen[index] = 1
        return torch.rand(1), os.getpid()

def train(rank, model, queue):
    model.bias.data[rank] = rank + 1
    queue.get()[rank] = 7

def fail(rank):
    time.sleep(60 * rank)
    raise ValueError("no good")

if __name__ == "__main__" and sys.argv[1] == "hang":
    for _, pid in torch.utils.data.DataLoader(Items(), None, num_workers=2):
        print(pid, flush=True)
elif __name__ == "__main__":
    draws, Loader = set(), torch.utils.data.DataLoader
    for method in ("fork", "spawn", "forkserver"):
        torch.manual_seed(0)
        items = Items()
        loader = Loader(items, 2, num_workers=1, multiprocessing_context=method)
        draws.add(str([values.tolist() for values, _ in loader]))
        assert items.seen.all()
    assert len(draws) == 1
    model, late = torch.nn.Linear(1, 2), torch.zeros(3)
    queue = mp.get_context("spawn").SimpleQueue()
    for parameter in model.parameters():
        parameter.share_memory_()
    for _ in range(2):
        queue.put(late.share_memory_()[1:])
    mp.spawn(train, (model, queue), 2)
    assert (model.bias.tolist(), late.tolist()) == ([1, 2], [0, 7, 7])
    try:
        mp.spawn(fail, nprocs=2, start_method="fork")
    except mp.ProcessRaisedException as error:
        print(error.error_index, str(error).splitlines()[-1], mp.active_children())
"""


@pytest.fixture
def command(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    return [sys.executable, tmp_path / "program.py"]


def test_every_start_method_gives_the_same_batches_and_keeps_memory_shared(command):
    output = subprocess.check_output([*command, "share"], text=True, timeout=120)
    assert output == "0 ValueError: no good []\n"


@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)], ids=["^C", "kill"]
)
def test_workers_end_with_their_parent(command, send, number):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "hang"], start_new_session=True, **pipes) as parent:
        try:
            assert parent.stdout.readline() != parent.stdout.readline()
            send(parent.pid, number)
            _, errors = parent.communicate(timeout=20)  # returns once no process holds the pipes
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(parent.pid, signal.SIGKILL)
    assert errors.count("Traceback") == (number == signal.SIGINT)
