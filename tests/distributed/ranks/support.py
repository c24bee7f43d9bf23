"""For the scripts here. They are PyTorch programs, which each rank of a job runs."""

import contextlib
import os
import re
from datetime import timedelta

import torch
import torch.distributed as dist

RANK, SIZE = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
NEXT, PREVIOUS = (RANK + 1) % SIZE, (RANK - 1) % SIZE


def same(actual, expected, tolerance=0):
    """Compared on the cpu."""
    if isinstance(actual, torch.Tensor):
        actual, expected = [actual], [expected]
    sides = ([None if t is None else t.cpu() for t in side] for side in (actual, expected))
    torch.testing.assert_close(*sides, rtol=0, atol=tolerance, equal_nan=True)


@contextlib.contextmanager
def raises(kind, pattern):
    try:
        yield
    except kind as error:
        assert re.search(pattern, str(error)), error
    else:
        raise AssertionError(f"no {kind.__name__} about {pattern}")


def run_checks(namespace, backend="gloo"):
    dist.init_process_group(backend, timeout=timedelta(seconds=100))
    for name, check in list(namespace.items()):
        if name.startswith("check_"):
            check()
            dist.barrier()
            if RANK == 0:
                print("passed", name, flush=True)
    dist.destroy_process_group()
