"""Ready-made constraints on a weight, built on `parametrize`."""

from __future__ import annotations

import functools
from typing import Any, TypeVar

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.nn import functional as F
from tinytensor.nn.modules.module import Module
from tinytensor.nn.utils import _power_iteration as power
from tinytensor.nn.utils.parametrize import register_parametrization
from tinytensor.operators.declare import FUNCTIONS

__all__ = ["orthogonal", "spectral_norm", "weight_norm"]

_Module = TypeVar("_Module", bound=Module)


def _weight(caller: str, module: Module, name: str) -> Tensor:
    weight = getattr(module, name, None)
    if not isinstance(weight, Tensor):
        raise ValueError(f"{caller}: {module._get_name()} has no tensor {name!r}")
    return weight


def _identity_like(matrix: Tensor) -> Tensor:
    return tinytensor.eye(matrix.size(-1), dtype=matrix.dtype, device=matrix.device)


def _orthonormalized(columns: Tensor) -> Tensor:
    """What the Gram-Schmidt process makes of them."""
    basis, triangle = tinytensor.linalg.qr(columns)
    return basis * triangle.diagonal(0, -2, -1).sgn().unsqueeze(-2)


class _Orthogonal(Module):
    """Maps any matrix to one with orthonormal columns, or rows if they are fewer.

    With a `base` the map gives only a rotation of that, and so starts from the identity.
    """

    base: Tensor | None

    def __init__(self, weight: Tensor, orthogonal_map: str, use_trivialization: bool) -> None:
        super().__init__()
        self.shape, self.orthogonal_map = weight.shape, orthogonal_map
        if use_trivialization:
            self.register_buffer("base", None)

    def _upright(self, matrix: Tensor) -> Tensor:
        """Transposes a wide weight, and undoes that."""
        return matrix.mT if self.shape[-2] < self.shape[-1] else matrix

    def forward(self, X: Tensor) -> Tensor:
        free = self._upright(X)
        rows, columns = free.shape[-2:]
        if self.orthogonal_map == "householder":
            mirrors = free.tril(-1)
            result = tinytensor.linalg.householder_product(
                mirrors, 2 / (1 + mirrors.square().sum(-2))
            )
            result = result * free.diagonal(0, -2, -1).int().unsqueeze(-2)  # signs, never trained
        else:
            lower = F.pad(free.tril(), (0, rows - columns))
            skew = lower - lower.mH
            if self.orthogonal_map == "matrix_exp":
                result = skew.matrix_exp()
            else:
                one = _identity_like(skew)
                result = tinytensor.linalg.solve(one - skew / 2, one + skew / 2)
            result = result[..., :columns]
        base = getattr(self, "base", None)
        return self._upright(result if base is None else base @ result)

    def right_inverse(self, Q: Tensor) -> Tensor:
        if Q.shape != self.shape:
            raise ValueError(f"orthogonal: needs shape {tuple(self.shape)}, got {tuple(Q.shape)}")
        target = self._upright(Q.detach())
        rows, columns = target.shape[-2:]
        if hasattr(self, "base"):
            others = target.new_empty(*target.shape[:-1], rows - columns).normal_()
            self.base = _orthonormalized(tinytensor.cat([target, others], -1))
            start = tinytensor.zeros_like(Q)
            start.diagonal(0, -2, -1).fill_(-1)  # what all three maps turn into the identity
            return start
        if self.orthogonal_map != "householder":
            raise NotImplementedError(
                f"orthogonal: the {self.orthogonal_map} map can be assigned to only with "
                "use_trivialization"
            )
        mirrors, scales = target.geqrf()
        diagonal = mirrors.diagonal(0, -2, -1)
        diagonal.copy_(diagonal.sign().where(scales != 0, -diagonal.sign()))
        return self._upright(mirrors)


def orthogonal(
    module: _Module,
    name: str = "weight",
    orthogonal_map: str | None = None,
    *,
    use_trivialization: bool = True,
) -> _Module:
    """Keep a matrix, or each of a batch, orthogonal or unitary.

    `orthogonal_map` is "matrix_exp", "cayley" or "householder"; by default the last if the matrix
    is real and not square, and else the first. `use_trivialization` spends memory on a fixed base
    to start from, which converges better (Lezcano-Casado, 2019).
    """
    weight = _weight("orthogonal", module, name)
    if weight.dim() < 2:
        raise ValueError(f"orthogonal: needs a matrix, got shape {tuple(weight.shape)}")
    square = weight.size(-1) == weight.size(-2)
    chosen = orthogonal_map or ("matrix_exp" if square or weight.is_complex() else "householder")
    maps = ["matrix_exp", "cayley", *([] if weight.is_complex() else ["householder"])]
    if chosen not in maps:
        raise ValueError(f"orthogonal: the map must be one of {', '.join(maps)}, got {chosen!r}")
    constraint = _Orthogonal(weight, chosen, use_trivialization)
    return register_parametrization(module, name, constraint, unsafe=True)


class _WeightNorm(Module):
    def __init__(self, dim: int | None = 0) -> None:
        super().__init__()
        self.dim = -1 if dim is None else dim

    def forward(self, weight_g: Tensor, weight_v: Tensor) -> Tensor:
        return FUNCTIONS["_weight_norm"](weight_v, weight_g, self.dim)

    def right_inverse(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        return tinytensor.norm_except_dim(weight, 2, self.dim), weight


def _rename_hook_entries(name: str, state: dict[str, Any], prefix: str, *unused: Any) -> None:
    """Lets a checkpoint of the older `nn.utils.weight_norm` load."""
    old = [f"{prefix}{name}_{part}" for part in "gv"]
    if all(key in state for key in old):
        for place, key in enumerate(old):
            state[f"{prefix}parametrizations.{name}.original{place}"] = state.pop(key)


def weight_norm(module: _Module, name: str = "weight", dim: int | None = 0) -> _Module:
    """Train the length of each slice along `dim` apart from its direction. None: of the whole."""
    register_parametrization(module, name, _WeightNorm(dim), unsafe=True)
    module._register_load_state_dict_pre_hook(functools.partial(_rename_hook_entries, name))
    return module


class _SpectralNorm(Module):
    def __init__(
        self, weight: Tensor, n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12
    ) -> None:
        super().__init__()
        if not -weight.ndim <= dim < weight.ndim:
            raise IndexError(f"spectral_norm: shape {tuple(weight.shape)} has no dimension {dim}")
        power.check_iterations(n_power_iterations)
        self.dim, self.eps, self.n_power_iterations = dim % weight.ndim, eps, n_power_iterations
        if weight.ndim > 1:
            matrix = power.as_matrix(weight.detach(), dim)
            left, right = power.random_vectors(matrix, eps)
            power.iterate(matrix, left, right, 15, eps)  # enough for a good first estimate
            self.register_buffer("_u", left)
            self.register_buffer("_v", right)

    def forward(self, weight: Tensor) -> Tensor:
        if weight.ndim == 1:
            return F.normalize(weight, dim=0, eps=self.eps)
        matrix = power.as_matrix(weight, self.dim)
        if self.training:
            power.iterate(matrix, self._u, self._v, self.n_power_iterations, self.eps)
        return weight / power.largest_value(matrix, self._u, self._v)

    def right_inverse(self, value: Tensor) -> Tensor:
        return value


def spectral_norm(
    module: _Module,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> _Module:
    """Divide a weight by its largest singular value (Miyato et al., 2018), with rows along `dim`.

    Each read in training refines the estimate by `n_power_iterations`.
    """
    weight = _weight("spectral_norm", module, name)
    constraint = _SpectralNorm(weight, n_power_iterations, power.output_dim(module, dim), eps)
    return register_parametrization(module, name, constraint)
