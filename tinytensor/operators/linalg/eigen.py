"""Eigenvalues and eigenvectors.

An eigenvector is defined only up to its sign or phase. The gradients here are those of a loss that
does not depend on that, and through the vectors they exist only where the eigenvalues differ.
"""

from __future__ import annotations

from typing import Any

from tinytensor import return_types
from tinytensor._tensor import Tensor
from tinytensor.operators.declare import HIDDEN, composite, primitive
from tinytensor.operators.linalg._matrices import (
    check_matrices,
    diagonals,
    fill,
    gaps,
    new_each,
    new_matrices,
)
from tinytensor.operators.linalg.systems import solve

Gradients = list[Tensor | None]


@primitive(results=("values", "vectors"), outputs=2)
def _eigh(input: Tensor, triangle: str) -> tuple[Tensor, Tensor]:
    size = input.size(-1)
    results = new_each(input, [size], input.dtype.to_real()), new_matrices(input, size, size)
    fill("eigh", results, input, triangle)
    return results


@_eigh.gradient
def eigh_gradient(grad: Gradients, values: Tensor, vectors: Tensor) -> Tensor:
    of_values, of_vectors = grad
    scaled: Any = 0 if of_values is None else vectors * of_values.unsqueeze(-2)
    if of_vectors is not None:
        turns = vectors.mH @ of_vectors
        scaled = scaled + vectors @ ((turns - turns.mH) / (2 * gaps(values)))
    return scaled @ vectors.mH


@primitive()
def _eigvalsh(input: Tensor, triangle: str) -> Tensor:
    result = new_each(input, [input.size(-1)], input.dtype.to_real())
    fill("eigvalsh", [result], input, triangle)
    return result


_eigvalsh.gradient(
    lambda grad, input, triangle: eigh_gradient([grad, None], *_eigh(input, triangle))
)


def _triangle(name: str, input: Tensor, letter: str) -> str:
    check_matrices(name, input, square=True)
    if letter not in ("L", "U", "l", "u"):
        raise RuntimeError(f"{name}: UPLO must be 'L' or 'U', got {letter!r}")
    return letter.upper()


@composite(HIDDEN)
def linalg_eigh(input: Tensor, UPLO: str = "L") -> Any:
    """The rising eigenvalues of a Hermitian matrix, and orthonormal eigenvectors as columns.

    Only the lower triangle is read, or with "U" the upper.
    """
    return return_types.linalg_eigh(_eigh(input, _triangle("linalg.eigh", input, UPLO)))


@composite(HIDDEN)
def linalg_eigvalsh(input: Tensor, UPLO: str = "L") -> Tensor:
    """The eigenvalues of `eigh` alone."""
    return _eigvalsh(input, _triangle("linalg.eigvalsh", input, UPLO))


@primitive(results=("values", "vectors"), outputs=2)
def _eig(input: Tensor) -> tuple[Tensor, Tensor]:
    size, dtype = input.size(-1), input.dtype.to_complex()
    results = new_each(input, [size], dtype), new_matrices(input, size, size, dtype)
    fill("eig", results, input)
    return results


@_eig.gradient
def eig_gradient(grad: Gradients, values: Tensor, vectors: Tensor, input_dtype: Any) -> Tensor:
    of_values, of_vectors = grad
    middle: Any = 0 if of_values is None else of_values.diag_embed()
    if of_vectors is not None:  # less the part along each vector, since its length stays 1
        turns = vectors.mH @ of_vectors
        turns = turns - (vectors.mH @ vectors) * diagonals(turns).real.unsqueeze(-2)
        middle = middle + turns / gaps(values).conj()
    result = solve("linalg.eig", vectors.mH, middle @ vectors.mH, True, False)[0]
    return result if input_dtype.is_complex else result.real


@primitive()
def _eigvals(input: Tensor) -> Tensor:
    result = new_each(input, [input.size(-1)], input.dtype.to_complex())
    fill("eigvals", [result], input)
    return result


_eigvals.gradient(lambda grad, input: eig_gradient([grad, None], *_eig(input), input.dtype))


@composite(HIDDEN)
def linalg_eig(input: Tensor) -> Any:
    """The complex eigenvalues, in no set order, and eigenvectors of length 1 as columns."""
    check_matrices("linalg.eig", input, square=True)
    return return_types.linalg_eig(_eig(input))


@composite(HIDDEN)
def linalg_eigvals(input: Tensor) -> Tensor:
    """The eigenvalues of `eig` alone."""
    check_matrices("linalg.eigvals", input, square=True)
    # A gradient needs the vectors, and with those LAPACK may find the values in another order.
    return _eig(input)[0] if input.requires_grad else _eigvals(input)
