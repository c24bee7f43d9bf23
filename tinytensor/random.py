"""The default generator, which every random operator uses unless it is given another."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.devices import get_backend
from tinytensor.devices.generator import (
    Generator,
    default_generator,
    device_generator,
    keeping_device_generators,
    seed_devices,
)


def manual_seed(seed: Any) -> Generator:
    """Seed the default generator and that of every GPU, and return the first."""
    seed_devices(default_generator.manual_seed(int(seed)).initial_seed())
    return default_generator


def seed() -> int:
    """As `manual_seed`, with a seed from the operating system. Returns the seed."""
    return manual_seed(default_generator.seed()).initial_seed()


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
def fork_rng(
    devices: Iterable[Any] | None = None,
    enabled: bool = True,
    _caller: str = "fork_rng",
    _devices_kw: str = "devices",
    device_type: str | None = None,
) -> Iterator[None]:
    """Whatever is drawn or seeded inside this block, the streams go on as before after it.

    They are the cpu's and those of `devices`, which by default are all GPUs.
    """
    if not enabled:
        yield
        return
    kind = device_type or "cuda"
    names = [f"{kind}:{name}" if isinstance(name, int) else name for name in devices or ()]
    backends = [get_backend(name) for name in names]
    generators = [
        default_generator,
        *(device_generator(b.device) for b in backends if b.counter_based),
    ]
    states = [generator.get_state() for generator in generators]
    try:
        with keeping_device_generators() if devices is None else contextlib.nullcontext():
            yield
    finally:
        for generator, state in zip(generators, states, strict=True):
            generator.set_state(state)
