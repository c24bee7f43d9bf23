"""`futures`, on the standard library's, and `jit.fork`, which runs its function at once."""

from __future__ import annotations

import concurrent.futures
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

from tinytensor.compat.registry import provide, provided

_T = TypeVar("_T")


@provided(", futures, jit")
class Future(Generic[_T]):
    def __init__(self) -> None:
        self._inner: concurrent.futures.Future[_T] = concurrent.futures.Future()
        self.done, self.wait = self._inner.done, self._inner.result
        self.set_result, self.set_exception = self._inner.set_result, self._inner.set_exception

    def value(self) -> _T:
        return self._inner.result(timeout=0)

    def add_done_callback(self, callback: Callable[[Future[_T]], Any]) -> None:
        self._inner.add_done_callback(lambda _: callback(self))

    def then(self, callback: Callable[[Future[_T]], Any]) -> Future[Any]:
        following: Future[Any] = Future()

        def finish(_: Future[_T]) -> None:
            try:
                following.set_result(callback(self))
            except Exception as error:
                following.set_exception(error)

        self.add_done_callback(finish)
        return following


@provided("futures")
def collect_all(futures: Iterable[Future[Any]]) -> Future[list[Future[Any]]]:
    every, collected = list(futures), Future[list[Future[Any]]]()

    def go_on(_: Any = None) -> None:
        waiting = next((future for future in every if not future.done()), None)
        if waiting is None:
            collected.set_result(every)
        else:
            waiting.add_done_callback(go_on)

    go_on()
    return collected


@provided("jit")
def fork(func: Callable[..., _T], *args: Any, **kwargs: Any) -> Future[_T]:
    future: Future[_T] = Future()
    future.set_result(func(*args, **kwargs))
    return future


provide("jit", wait=lambda future: future.wait())
provide("futures", wait_all=lambda futures: [future.wait() for future in futures])
