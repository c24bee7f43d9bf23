"""The source of random numbers for the back ends that run on the host."""

from __future__ import annotations

import operator
import os
import struct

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


class Generator(Stream):
    """A stream of random numbers. The same seed gives the same numbers as PyTorch's cpu does."""

    def __init__(self, device: _types.device | str = "cpu") -> None:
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
        if not isinstance(new_state, Tensor) or new_state.dtype is not dtypes.uint8:
            raise TypeError("set_state: expected the uint8 tensor that get_state returned")
        if new_state.shape != (_STATE.size,):
            raise RuntimeError(
                f"set_state: a state has {_STATE.size} bytes, got shape {tuple(new_state.shape)}"
            )
        packed = importing.to_bytes(transfer.duplicate(new_state))
        seed, left, _, _, *words, spare, has_spare = _STATE.unpack(packed)
        if not 1 <= left <= _WORDS + 1:
            raise RuntimeError("set_state: these bytes are not the state of a generator")
        self._set_words([word % 2**32 for word in words], _WORDS + 1 - left)
        self._seed, self._spare_normal = seed, spare if has_spare else None
        return self

    def clone_state(self) -> Generator:
        """Another generator that will give the same numbers."""
        return Generator(self.device).set_state(self.get_state())


default_generator = Generator()
default_generator.seed()
