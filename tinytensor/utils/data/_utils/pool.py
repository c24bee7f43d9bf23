"""The main process's side of the workers: deal out indices, and collect batches in order.

Batch `k` goes to worker `k % n`, and each worker answers in order. So the next batch is always the
next answer of one known worker, and nothing has to be sorted.
"""

from __future__ import annotations

import contextlib
import itertools
import multiprocessing
import multiprocessing.util
import os
import pickle
import select
import signal
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

from tinytensor.multiprocessing._children import describe_exit, end_all
from tinytensor.utils.data._utils.channel import MOST_SLOTS, Channel, pack, unpack
from tinytensor.utils.data._utils.fetch import Fetcher
from tinytensor.utils.data._utils.serving import BATCH, CLOSING, ENDED, serve
from tinytensor.utils.data._utils.worker import WorkerInfo

_PATIENCE = 5  # seconds for a worker to finish its batch when the pool closes


class _Story(str):
    """A KeyError shows the `repr` of its message, which would put a traceback on one line."""

    __repr__ = str.__str__


def _rebuilt(pickled_class: bytes, story: str) -> Exception:
    try:
        return pickle.loads(pickled_class)(_Story(story))
    except Exception:  # its constructor wants more than a message
        return RuntimeError(story)


class Worker:
    def __init__(
        self, context: Any, info: WorkerInfo, fetcher: Fetcher, on_start: Any, slots: int
    ) -> None:
        self.number, self.answers = info.id, Channel(slots)
        self.tasks = Channel(slots + 1)  # the last is for the word to close
        self.connection, far_end = context.Pipe()
        self.socket = self.connection.fileno()
        arguments = info, fetcher, on_start, far_end, self.tasks, self.answers
        self.process = context.Process(target=serve, args=arguments, daemon=True)
        with far_end:
            self.process.start()

    def ask(self, epoch: int, index: Any) -> None:
        with contextlib.suppress(ConnectionError):  # waiting for its answer will show that it died
            self.tasks.send(self.socket, pack((epoch, index)))

    def death(self) -> RuntimeError:
        self.process.join(_PATIENCE)
        code = self.process.exitcode
        cause = "closed its connection" if code is None else describe_exit(code)
        hint = "; it may have run out of memory" if code == -signal.SIGKILL else ""
        return RuntimeError(
            f"DataLoader worker {self.number} (pid {self.process.pid}) exited unexpectedly: it "
            f"{cause}{hint}"
        )


def _dismiss(workers: list[Worker], patience: float) -> None:
    leaving, workers[:] = workers[:], []
    for worker in leaving:
        worker.tasks.flag = CLOSING
        worker.ask(CLOSING, None)  # wakes it, if it is idle
    end_all([worker.process for worker in leaving], patience)


class Pool:
    """The workers of one loader. It has none once it is closed."""

    def __init__(self, loader: Any, fetcher: Fetcher, base_seed: int) -> None:
        prefetch = 2 if loader.prefetch_factor is None else loader.prefetch_factor
        if prefetch < 1 or loader.num_workers < 1:
            raise AssertionError("DataLoader: prefetch_factor and num_workers must be 1 or more")
        self.prefetch = min(prefetch, MOST_SLOTS)
        self.timeout, self.in_order = loader.timeout, loader.in_order
        self.persists, self.owner, self.epoch = loader.persistent_workers, os.getpid(), 0
        self.indices: Iterator[Any] = iter(())
        self.pending: deque[Worker] = deque()  # who has each batch that was asked for, oldest first
        self.workers: list[Worker] = []
        self.is_broken = False
        # At exit this runs before `multiprocessing` terminates the workers and waits for them.
        self.finalizer = multiprocessing.util.Finalize(
            None, _dismiss, (self.workers, _PATIENCE), exitpriority=10
        )
        context = loader.multiprocessing_context or multiprocessing
        with self.closing_on_error():
            for number in range(loader.num_workers):
                info = WorkerInfo(number, loader.num_workers, base_seed + number, fetcher.dataset)
                worker = Worker(context, info, fetcher, loader.worker_init_fn, self.prefetch)
                self.workers.append(worker)

    def close(self) -> None:
        if self.owner == os.getpid():  # and this is not the copy in a forked child
            self.pending.clear()
            self.finalizer()

    @contextlib.contextmanager
    def closing_on_error(self) -> Iterator[None]:
        """After Ctrl-C, a death or a timeout, nobody knows which answers are still to come."""
        try:
            yield
        except BaseException:
            self.is_broken = True
            _dismiss(self.workers, 0)
            self.close()
            raise

    def begin(self, indices: Iterator[Any]) -> None:
        """Start an epoch, dropping what is left of the last."""
        self.epoch += 1
        self.indices = indices
        with self.closing_on_error():
            for worker in self.workers:
                worker.tasks.flag = self.epoch
            while self.pending:
                self.next_answer()
            for worker in self.workers * self.prefetch:
                self.deal(worker)

    def deal(self, worker: Worker) -> None:
        for index in itertools.islice(self.indices, 1):
            worker.ask(self.epoch, index)
            self.pending.append(worker)

    def next_answer(self) -> tuple[Worker, list[Any]]:
        """Wait for the oldest batch, or for any if the order is free."""
        wanted = [self.pending[0]] if self.in_order else self.pending
        poll, deadline = select.poll(), time.monotonic() + self.timeout
        for descriptor in [w.socket for w in wanted] + [w.process.sentinel for w in self.workers]:
            poll.register(descriptor, select.POLLIN)
        while not (ready := dict(poll.poll(1000 * min(self.timeout or 60, 60)))):
            if self.timeout and time.monotonic() >= deadline:
                raise RuntimeError(f"DataLoader timed out after {self.timeout} seconds")
        for worker in wanted:
            if worker.socket in ready:
                self.pending.remove(worker)
                try:
                    return worker, worker.answers.receive(worker.socket)
                except (EOFError, ConnectionError):
                    raise worker.death() from None
        raise next(worker for worker in self.workers if worker.process.sentinel in ready).death()

    def take(self) -> Any:
        """The next batch. An exception from the data set costs only that batch."""
        if self.is_broken:  # ending quietly would pass for a whole epoch
            raise RuntimeError("DataLoader: the workers of this epoch were stopped; start another")
        while self.pending:
            with self.closing_on_error():
                worker, parts = self.next_answer()
                kind, content = unpack(parts)
                if kind != ENDED:
                    self.deal(worker)
            if kind == BATCH:
                return content
            if kind != ENDED:
                raise _rebuilt(*content)
        if not self.persists:
            self.close()
        raise StopIteration
