"""Points that fill the unit cube more evenly than random ones."""

from __future__ import annotations

import numpy as np

from tinytensor._cext.dtypes import DType, get_default_dtype
from tinytensor._tensor import Tensor
from tinytensor.devices.generator import Generator
from tinytensor.devices.routines import host_module
from tinytensor.operators.importing import from_numpy
from tinytensor.operators.random_factories import randint

__all__ = ["SobolEngine"]


class SobolEngine:
    """Sobol's sequence in `dimension` dimensions, on the cpu. It needs SciPy's direction numbers.

    `scramble` mixes the digits by a random triangular matrix and shift, which keeps the evenness.
    `seed` decides those; without one the default generator does.
    """

    MAXBIT = 30
    MAXDIM = 21201

    def __init__(self, dimension: int, scramble: bool = False, seed: int | None = None) -> None:
        if not 1 <= dimension <= self.MAXDIM:
            raise ValueError(
                f"SobolEngine: 'dimension' must be 1 to {self.MAXDIM}, got {dimension}"
            )
        self.dimension, self.scramble, self.seed = dimension, scramble, seed
        qmc = host_module("scipy.stats.qmc", "SobolEngine")
        directions = qmc.Sobol(dimension, scramble=False, bits=self.MAXBIT)._sv.astype(np.int64)
        shift = np.zeros(dimension, np.int64)
        if scramble:
            generator = None if seed is None else Generator().manual_seed(seed)
            shape, places = (dimension, self.MAXBIT), np.arange(self.MAXBIT)
            shift = randint(2, shape, generator=generator, device="cpu").numpy() @ (1 << places)
            coins = randint(2, (*shape, self.MAXBIT), generator=generator, device="cpu").numpy()
            mixer = np.tril(coins, -1) + np.eye(self.MAXBIT, dtype=np.int64)
            digits = directions[:, None] >> places[::-1, None] & 1  # the highest first
            directions = (1 << places[::-1]) @ (mixer @ digits & 1)
        self.sobolstate, self.shift = from_numpy(directions), from_numpy(shift)
        self.num_generated = 0

    @property
    def quasi(self) -> Tensor:
        """The last point drawn, times `2 ** MAXBIT`."""
        return from_numpy(self._point(max(self.num_generated - 1, 0)))

    def _point(self, index: int) -> np.typing.NDArray[np.int64]:
        """The shift, xor the directions that the Gray code of `index` picks."""
        picked = [bit for bit in range(self.MAXBIT) if (index ^ index >> 1) >> bit & 1]
        return self.shift.numpy() ^ np.bitwise_xor.reduce(self.sobolstate.numpy()[:, picked], 1)

    def _check_count(self, name: str, n: int) -> None:
        left = 2**self.MAXBIT - self.num_generated
        if not 0 <= n <= left:
            raise RuntimeError(f"{name}: 'n' must be from 0 to the {left} points left, got {n}")

    def draw(self, n: int = 1, out: Tensor | None = None, dtype: DType | None = None) -> Tensor:
        """The next `n` points, one in each row."""
        self._check_count("draw", n)
        # From one Gray code to the next, the bit that flips is the index's lowest set one.
        indices = np.arange(self.num_generated, self.num_generated + n)
        moves = self.sobolstate.numpy().T.astype(np.int32)[np.frexp(indices & -indices)[1] - 1]
        moves[:1] = self._point(self.num_generated)
        points = from_numpy(np.bitwise_xor.accumulate(moves, out=moves) * 2.0**-self.MAXBIT)
        points = points.to(dtype or get_default_dtype())
        if out is not None:
            points = out.resize_as_(points).copy_(points)
        self.num_generated += n
        return points

    def draw_base2(self, m: int, out: Tensor | None = None, dtype: DType | None = None) -> Tensor:
        """The next `2 ** m` points. They must bring the total to a power of 2, where it is even."""
        total = self.num_generated + 2**m
        if total & (total - 1):
            raise ValueError(f"draw_base2: that would make {total} points, not a power of 2")
        return self.draw(2**m, out, dtype)

    def fast_forward(self, n: int) -> SobolEngine:
        """Skip `n` points."""
        self._check_count("fast_forward", n)
        self.num_generated += n
        return self

    def reset(self) -> SobolEngine:
        """Go back to the first point."""
        self.num_generated = 0
        return self

    def __repr__(self) -> str:
        scramble = ", scramble=True" if self.scramble else ""
        seed = "" if self.seed is None else f", seed={self.seed}"
        return f"SobolEngine(dimension={self.dimension}{scramble}{seed})"
