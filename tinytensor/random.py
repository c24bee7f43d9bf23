"""The default generator, which every random operator uses unless it is given another."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.devices.generator import Generator, default_generator


def manual_seed(seed: Any) -> Generator:
    """Seed the default generator, and return it."""
    return default_generator.manual_seed(int(seed))


def seed() -> int:
    """Seed the default generator from the operating system, and return the seed."""
    return default_generator.seed()


def initial_seed() -> int:
    """The seed that the default generator started from."""
    return default_generator.initial_seed()


def get_rng_state() -> Tensor:
    """The state of the default generator."""
    return default_generator.get_state()


def set_rng_state(new_state: Tensor) -> None:
    """Put the default generator back to a state from `get_rng_state`."""
    default_generator.set_state(new_state)


@contextlib.contextmanager
def fork_rng(devices: Sequence[Any] | None = None, enabled: bool = True) -> Iterator[None]:
    """Whatever is drawn or seeded inside this block, the stream goes on as before after it."""
    if devices:
        raise NotImplementedError("fork_rng: only the default generator can be forked")
    state = get_rng_state()
    try:
        yield
    finally:
        if enabled:
            set_rng_state(state)
