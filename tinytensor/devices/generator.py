"""Sources of random numbers: a Mersenne Twister for the host, and a counter for each GPU."""

from __future__ import annotations

import contextlib
import operator
import os
import struct
import threading
from collections.abc import Iterator
from typing import Any

from tinytensor import _types
from tinytensor._cext import dtypes, importing, transfer
from tinytensor._cext.distributions import Stream
from tinytensor._tensor import Tensor

_DEFAULT_SEED = 67280421310721
_WORDS = 624

# A saved state has the layout of PyTorch's, so that checkpoints pass between the two: the seed;
# draws until the next refill, plus one; whether it is seeded; the position; the words; a spare
# normal number, and whether there is one. The gaps are fields that no distribution here uses.
_STATE = struct.Struct(f"<QiiQ{_WORDS}Q8xd8xi12x")
_COUNTER_STATE = struct.Struct("<QQ")  # the seed and the offset, again as PyTorch has them


def _unpack(form: struct.Struct, state: Tensor) -> tuple[Any, ...]:
    if not isinstance(state, Tensor) or state.dtype is not dtypes.uint8:
        raise TypeError("set_state: expected the uint8 tensor that get_state returned")
    if state.shape != (form.size,):
        raise RuntimeError(
            f"set_state: a state has {form.size} bytes, got shape {tuple(state.shape)}"
        )
    return form.unpack(importing.to_bytes(transfer.duplicate(state)))


class Generator(Stream):
    """A stream of random numbers. The same seed gives the same numbers as PyTorch's cpu does."""

    def __new__(cls, device: _types.device | str | int = "cpu") -> Generator:
        if cls is Generator and device != "cpu":
            from tinytensor.devices import get_backend  # that package imports this module

            cls = CounterGenerator if get_backend(device).counter_based else cls
        return super().__new__(cls)

    def __init__(self, device: _types.device | str | int = "cpu") -> None:
        self.device = _types.device(device)
        self.manual_seed(_DEFAULT_SEED)

    def manual_seed(self, seed: int) -> Generator:
        """Start the stream anew. Only the low 32 bits of `seed` decide the numbers."""
        if isinstance(seed, bool) or not hasattr(seed, "__index__"):
            raise RuntimeError(f"manual_seed: expected an int, got {type(seed).__name__}")
        seed = operator.index(seed)
        if not -(2**63) <= seed < 2**64:
            raise ValueError(f"manual_seed: {seed} does not fit in 64 bits")
        self._seed = seed % 2**64
        self._restart(seed % 2**32)
        return self

    def seed(self) -> int:
        """Start anew from a seed that the operating system picks, and return that seed."""
        return self.manual_seed(int.from_bytes(os.urandom(8), "little")).initial_seed()

    def initial_seed(self) -> int:
        """The seed that the stream started from."""
        return self._seed

    def get_state(self) -> Tensor:
        """All that decides the coming numbers, as a uint8 tensor."""
        words, position = self._get_words()
        spare = self._spare_normal
        place = (_WORDS + 1 - position, True, position)
        packed = _STATE.pack(self._seed, *place, *words, spare or 0.0, spare is not None)
        return importing.from_nested(list(packed), dtypes.uint8, "get_state")

    def set_state(self, new_state: Tensor) -> Generator:
        """Go back to a state from `get_state`."""
        seed, left, _, _, *words, spare, has_spare = _unpack(_STATE, new_state)
        if not 1 <= left <= _WORDS + 1:
            raise RuntimeError("set_state: these bytes are not the state of a generator")
        self._set_words([word % 2**32 for word in words], _WORDS + 1 - left)
        self._seed, self._spare_normal = seed, spare if has_spare else None
        return self

    def clone_state(self) -> Generator:
        """Another generator that will give the same numbers."""
        return type(self)(self.device).set_state(self.get_state())


class CounterGenerator(Generator):
    """A seed and an offset, from which a device's threads each work out numbers of their own."""

    _lock = threading.Lock()

    def _restart(self, seed: int) -> None:
        self._offset = 0

    def advance(self) -> tuple[int, int]:
        """The seed, and an offset that no other call gets."""
        with self._lock:
            offset = self._offset
            self._offset = (offset + 4) % 2**64  # PyTorch accepts only multiples of 4
        return self._seed, offset

    def get_offset(self) -> int:
        """How far the stream has gone."""
        return self._offset

    def set_offset(self, offset: int) -> Generator:
        """Go to an offset from `get_offset`."""
        if operator.index(offset) % 4 or not 0 <= offset < 2**64:
            raise RuntimeError(f"set_offset: expected a multiple of 4 below 2^64, got {offset}")
        self._offset = operator.index(offset)
        return self

    def get_state(self) -> Tensor:
        packed = _COUNTER_STATE.pack(self._seed, self._offset)
        return importing.from_nested(list(packed), dtypes.uint8, "get_state")

    def set_state(self, new_state: Tensor) -> Generator:
        self._seed, self._offset = _unpack(_COUNTER_STATE, new_state)
        return self


default_generator = Generator()
default_generator.seed()

_device_generators: dict[_types.device, CounterGenerator] = {}
_device_seeds: dict[str | None, int] = {}  # for those not made yet: by type, or for every type


def _fresh(device: _types.device) -> CounterGenerator:
    generator = CounterGenerator(device)
    seed = _device_seeds.get(device.type, _device_seeds.get(None))
    generator.manual_seed(generator.seed() if seed is None else seed)
    return generator


def device_generator(device: _types.device) -> CounterGenerator:
    """A counter-based device's own generator. It can be seeded before the device is first used."""
    if device not in _device_generators:
        _device_generators.setdefault(device, _fresh(device))
    return _device_generators[device]


def seed_devices(seed: int, device_type: str | None = None) -> None:
    """Seed the own generator of every counter-based device, or of all those of one type."""
    if device_type is None:
        _device_seeds.clear()
    _device_seeds[device_type] = seed
    for device, generator in list(_device_generators.items()):
        if device_type in (None, device.type):
            generator.manual_seed(seed)


@contextlib.contextmanager
def keeping_device_generators() -> Iterator[None]:
    """Put them all back afterwards, also those of devices that the block is the first to use."""
    seeds = dict(_device_seeds)
    states = {device: generator.get_state() for device, generator in _device_generators.items()}
    try:
        yield
    finally:
        _device_seeds.clear()
        _device_seeds.update(seeds)
        for device, generator in _device_generators.items():
            generator.set_state(states[device] if device in states else _fresh(device).get_state())
