"""The generator that each GPU has. Seeding one does not start the GPU, or need one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from tinytensor import _types
from tinytensor._tensor import Tensor
from tinytensor.cuda._devices import backend_of, current_device, device_count, is_initialized
from tinytensor.devices.generator import Generator, device_generator, seed_devices
from tinytensor.operators._allocation import Device

__all__ = [
    "default_generators",
    "get_rng_state",
    "get_rng_state_all",
    "initial_seed",
    "manual_seed",
    "manual_seed_all",
    "seed",
    "seed_all",
    "set_rng_state",
    "set_rng_state_all",
]


class _Generators(Sequence[Generator]):
    """One for each GPU. They are counted when asked for, since that loads the driver."""

    def __len__(self) -> int:
        return device_count()

    def __getitem__(self, index: Any) -> Any:
        return tuple(self)[index]

    def __iter__(self) -> Iterator[Generator]:
        return (device_generator(_types.device(index)) for index in range(len(self)))


default_generators = _Generators()


def _current() -> Generator:
    return device_generator(_types.device(current_device() if is_initialized() else 0))


def manual_seed(seed: int) -> None:
    """Seed the current GPU's generator."""
    _current().manual_seed(int(seed))


def manual_seed_all(seed: int) -> None:
    """Seed every GPU's generator."""
    seed_devices(_current().manual_seed(int(seed)).initial_seed(), "cuda")


def seed() -> None:
    """`manual_seed`, with a seed from the operating system."""
    _current().seed()


def seed_all() -> None:
    """`manual_seed_all`, with a seed from the operating system."""
    manual_seed_all(_current().seed())


def initial_seed() -> int:
    """The seed that the current GPU's generator started from."""
    return backend_of().generator.initial_seed()


def get_rng_state(device: Device = "cuda") -> Tensor:
    """The state of a GPU's generator."""
    return backend_of(device).generator.get_state()


def set_rng_state(new_state: Tensor, device: Device = "cuda") -> None:
    """Put a GPU's generator back to a state from `get_rng_state`."""
    backend_of(device).generator.set_state(new_state)


def get_rng_state_all() -> list[Tensor]:
    """`get_rng_state` of each GPU."""
    return [generator.get_state() for generator in default_generators]


def set_rng_state_all(new_states: Iterable[Tensor]) -> None:
    """`set_rng_state` of each GPU in turn."""
    for index, state in enumerate(new_states):
        device_generator(_types.device(index)).set_state(state)
