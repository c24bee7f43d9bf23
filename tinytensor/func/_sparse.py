"""A constant sparse matrix times a dense tensor, as in a graph network, under the transforms."""

from __future__ import annotations

from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.autograd.function import Function

_PRODUCTS = {"matmul": (1, 2), "mv": (1,), "mm": (2,), "spmm": (2,), "sparse_mm": (2,)}


def is_sparse_product(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    if name not in _PRODUCTS or len(args) != 2 or kwargs:
        return False
    matrix, dense = args
    return (
        getattr(matrix, "_kind", None) == "sparse"
        and matrix.ndim == 2
        and not matrix.requires_grad
        and getattr(dense, "ndim", None) in _PRODUCTS[name]
    )


class SparseProduct(Function):
    @staticmethod
    def forward(matrix: Tensor, dense: Tensor) -> Tensor:
        return matrix @ dense

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.matrix = inputs[0]
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None) -> tuple[None, Tensor | None]:
        return None, None if grad is None else ctx.matrix.mH @ grad

    @staticmethod
    def jvp(ctx: Any, _: None, tangent: Tensor) -> Tensor:
        return ctx.matrix @ tangent

    @staticmethod
    def vmap(info: Any, in_dims: Any, matrix: Tensor, dense: Tensor) -> tuple[Tensor, int]:
        """The examples become further columns."""
        columns = dense.movedim(in_dims[1], 1)
        return (matrix @ columns.flatten(1)).unflatten(1, columns.shape[1:]), 1
