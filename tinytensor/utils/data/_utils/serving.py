"""The life of a worker process: take indices, make a batch, send it back."""

from __future__ import annotations

import contextlib
import pickle
import random
import signal
import traceback
from collections.abc import Callable
from typing import Any

import numpy.random

import tinytensor
from tinytensor.multiprocessing._children import follow_parent
from tinytensor.utils.data._utils import worker
from tinytensor.utils.data._utils.channel import Channel, pack, unpack
from tinytensor.utils.data._utils.fetch import Fetcher

BATCH, ENDED, FAILED = range(3)  # the kinds of answer
CLOSING = -1  # in place of an epoch's number


def _report(error: BaseException, number: int) -> tuple[bytes, str]:
    """An exception's class and its story. The exception itself may hold anything."""
    kind, story = type(error), "".join(traceback.format_exception(error))
    try:
        pickled = pickle.dumps(kind)
    except (pickle.PicklingError, AttributeError):  # a local class, which its parents stand in for
        pickled = pickle.dumps(next(base for base in kind.__mro__ if base.__module__ == "builtins"))
    return pickled, f"{kind.__name__} in DataLoader worker process {number}:\n{story}"


def _seed(info: worker.WorkerInfo) -> None:
    """These are the seeds that PyTorch's workers have."""
    random.seed(info.seed)
    tinytensor.manual_seed(info.seed)
    numpy.random.seed(numpy.random.SeedSequence([info.id, info.seed - info.id]).generate_state(4))


def serve(
    info: worker.WorkerInfo,
    fetcher: Fetcher,
    worker_init_fn: Callable[[int], None] | None,
    connection: Any,
    tasks: Channel,
    answers: Channel,
) -> None:
    """Give exactly one answer to each task. The flag of `tasks` is the epoch that is wanted."""
    # Ctrl-C reaches every process of the terminal, and the parent decides what follows from it.
    signal.signal(signal.SIGINT, lambda number, frame: None)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    follow_parent()
    tinytensor.set_num_threads(1)
    worker._worker_info = info
    _seed(info)
    broken, started, socket = None, None, connection.fileno()
    try:
        if worker_init_fn is not None:
            worker_init_fn(info.id)
    except Exception as error:
        broken = pack((FAILED, _report(error, info.id)))

    def answer(parts: list[Any]) -> list[Any]:
        nonlocal started
        try:
            epoch, index = unpack(parts)
            if epoch != tasks.flag:
                return pack((ENDED, None))
            if started != epoch:
                fetcher.restart()
                started = epoch
            return pack((BATCH, fetcher.fetch(index)))
        except Exception as error:
            if isinstance(error, StopIteration) and fetcher.stream is not None:
                return pack((ENDED, None))
            return pack((FAILED, _report(error, info.id)))

    with contextlib.suppress(EOFError, ConnectionError):
        while (parts := tasks.receive(socket)) and tasks.flag != CLOSING:
            answers.send(socket, broken or answer(parts))
