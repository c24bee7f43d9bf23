"""Decompositions of batches of matrices. Only `ldl_factor` and `ldl_solve` need SciPy.

`info` is LAPACK's report on each matrix: 0, or the step that failed. Pivots count from 1, as there.
"""

from __future__ import annotations

import contextlib
import math
import warnings
from typing import Any

import numpy as np

from tinytensor.devices.routines import Array, Library, LinAlgError, _elimination
from tinytensor.devices.routines._elimination import diagonals, first_flagged
from tinytensor.devices.routines._lapack import (
    each,
    is_large,
    optional,
    required,
    single_precision,
    uses_lapack,
)

Arrays = tuple[Array, ...] | list[Array]


def _adjoint(matrices: Array) -> Array:
    return matrices.swapaxes(-1, -2).conj()


def check_info(library: Library, info: Array, operator: str, problem: str) -> Arrays:
    """Raise for the first matrix that failed. `problem` has a `{}` for the step."""
    if info.any():
        place = int((info.ravel() != 0).argmax())
        which = f"matrix {place} of the batch" if info.ndim else "the matrix"
        raise LinAlgError(f"{operator}: {which} {problem.format(int(info.ravel()[place]))}")
    return ()


# Triangular factors, and the systems that they solve.


@uses_lapack
def cholesky(library: Library, matrices: Array) -> Arrays:
    """The lower factor and `info`. Above the diagonal the input is not read."""
    numpy = library("numpy")
    if potrf := single_precision(library, "potrf", matrices):
        return each(library, lambda matrix: potrf(matrix, lower=True), matrices)
    with contextlib.suppress(np.linalg.LinAlgError):
        factors = library("numpy.linalg").cholesky(matrices)
        if (diagonals(factors).real > 0).all():
            return factors, 0
    factors = _elimination.cholesky(numpy, matrices)
    return factors, first_flagged(numpy, ~(diagonals(factors).real > 0))


@uses_lapack
def solve_triangular(
    library: Library, triangles: Array, values: Array, upper: bool, unit: bool
) -> Array:
    scipy = optional(library, "scipy.linalg") if is_large(triangles) and values.size else None
    if scipy and (unit or diagonals(triangles).all()):  # it refuses a singular one
        options = {"lower": not upper, "unit_diagonal": unit, "check_finite": False}
        return each(
            library, lambda *ab: [scipy.solve_triangular(*ab, **options)], triangles, values
        )
    solutions = values.copy()
    _elimination.substitute(triangles, solutions, upper, unit)
    return solutions


@uses_lapack
def lu_factor(library: Library, matrices: Array, pivot: bool) -> Arrays:
    """Both factors in one matrix, the pivots and `info`."""
    numpy = library("numpy")
    scipy = optional(library, "scipy.linalg") if pivot and is_large(matrices) else None
    if scipy:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of a singular matrix, which `info` reports
            both, swaps = each(library, lambda a: scipy.lu_factor(a, check_finite=False), matrices)
    else:
        both, swaps = _elimination.lu(numpy, matrices, pivot)
    return both, swaps + 1, first_flagged(numpy, diagonals(both) == 0)


def row_order(library: Library, pivots: Array, rows: int, operator: str) -> Array:
    """The rows of a matrix in the order that its pivots' swaps leave them in."""
    if ((pivots < 1) | (pivots > rows)).any():
        raise RuntimeError(f"{operator}: pivots must be from 1 to {rows}, as lu_factor gives them")
    numpy, (*batch, steps) = library("numpy"), pivots.shape
    count = math.prod(batch)
    swaps = pivots.reshape(count, steps) - 1
    if count < 32:  # too few to pay for array arithmetic at each step
        orders = [list(range(rows)) for _ in range(count)]
        for order, others in zip(orders, swaps.tolist(), strict=True):
            for step, other in enumerate(others):
                order[step], order[other] = order[other], order[step]
        return numpy.asarray(orders, "int64").reshape(*batch, rows)
    table, everyone = numpy.tile(numpy.arange(rows), (count, 1)), numpy.arange(count)
    for step in range(steps):
        swapped = everyone, swaps[:, step]
        table[swapped], table[:, step] = table[:, step].copy(), table[swapped]
    return table.reshape(*batch, rows)


@uses_lapack
def solve(library: Library, matrices: Array, values: Array) -> Arrays:
    """The solutions and `info`."""
    numpy = library("numpy")
    with contextlib.suppress(np.linalg.LinAlgError):
        if values.size and (gesv := single_precision(library, "gesv", matrices)):
            solutions, info = each(library, lambda a, b: gesv(a, b)[2:], matrices, values)
            if not info.any():
                return solutions, 0
        elif values.size:
            solutions = library("numpy.linalg").solve(matrices, values)
            if numpy.isfinite(solutions).all():
                return solutions, 0
    both, pivots, info = lu_factor(library, matrices, True)
    order = row_order(library, pivots, matrices.shape[-1], "solve")
    solutions = numpy.take_along_axis(values, order[..., None], -2)
    _elimination.substitute(both, solutions, upper=False, unit=True)
    _elimination.substitute(both, solutions, upper=True, unit=False)
    return solutions, info


@uses_lapack
def slogdet(library: Library, matrices: Array) -> Arrays:
    if not single_precision(library, "getrf", matrices):
        return library("numpy.linalg").slogdet(matrices)
    numpy, (both, pivots, info) = library("numpy"), lu_factor(library, matrices, True)
    swapped = pivots != numpy.arange(1, pivots.shape[-1] + 1)
    sizes = abs(diagonals(both)).astype("float64")
    signs = (diagonals(both) / numpy.where(swapped, -sizes, sizes)).prod(-1)
    return numpy.where(info, 0, signs), numpy.log(sizes).sum(-1)


def det(library: Library, matrices: Array) -> Array:
    if not is_large(matrices):
        return library("numpy.linalg").det(matrices)
    signs, logarithms = slogdet(library, matrices)
    return signs * library("numpy").exp(logarithms)


@uses_lapack
def adjugate(library: Library, matrices: Array) -> Array:
    """`det(A) * inv(A)`, which a singular matrix has too."""
    numpy, size = library("numpy"), matrices.shape[-1]
    diagonal = numpy.eye(size, dtype="bool")
    identity = numpy.broadcast_to(diagonal.astype(matrices.dtype), matrices.shape)
    adjugates = solve(library, matrices, identity)[0] * det(library, matrices)[..., None, None]
    failed = ~numpy.isfinite(adjugates).all((-2, -1)) & numpy.isfinite(matrices).all((-2, -1))
    if failed.any():  # adj(U S V') = det(U V') V adj(S) U'
        left, values, right = svd(library, matrices[failed], True)
        others = numpy.where(diagonal, 1, values[:, None]).prod(-1)
        others = others * det(library, left @ right)[:, None]
        adjugates[failed] = _adjoint(right) * others[:, None] @ _adjoint(left)
    return adjugates


def _symmetric_lapack(library: Library, step: str, matrices: Array, hermitian: bool) -> Any:
    prefixes = {"f": "ssy", "d": "dsy", "F": "csy", "D": "zsy"}
    if hermitian:
        prefixes |= {"F": "che", "D": "zhe"}
    try:
        lapack = library("scipy.linalg.lapack")
    except ModuleNotFoundError as error:
        if error.name == "scipy":
            raise
        raise NotImplementedError(
            f"linalg.ldl: needs LAPACK's sytrf, and this device has no {error.name}; move the "
            "tensors to the cpu"
        ) from None
    return required(lapack, prefixes[matrices.dtype.char] + step, "linalg.ldl")


@uses_lapack
def ldl_factor(library: Library, matrices: Array, hermitian: bool) -> Arrays:
    """Bunch and Kaufman's factors in a lower triangle, the pivots and `info`."""
    factor = _symmetric_lapack(library, "trf", matrices, hermitian)
    if matrices.size == 0:
        return 0, 0, 0
    room = 64 * matrices.shape[-1]  # lets it work in blocks
    return each(library, lambda a: factor(a, lower=1, lwork=room), library("numpy").tril(matrices))


@uses_lapack
def ldl_solve(
    library: Library, factors: Array, pivots: Array, values: Array, hermitian: bool
) -> Array:
    # LAPACK trusts the pivots. A negative one must be half of a pair, which marks a 2 x 2 block.
    halves = (pivots < 0).cumsum(-1) % 2 == 1
    outside = (pivots == 0) | (abs(pivots.astype("int64")) > factors.shape[-1])
    if (outside | (halves & (pivots > 0))).any() or halves[..., -1:].any():
        raise RuntimeError("linalg.ldl_solve: the pivots are not ones that ldl_factor gives")
    substitute = _symmetric_lapack(library, "trs", factors, hermitian)
    if values.size == 0:
        return values
    return each(library, lambda *given: substitute(*given, lower=1)[:1], factors, pivots, values)


# Orthogonal factors.


@uses_lapack
def qr(library: Library, matrices: Array, complete: bool) -> Arrays:
    if factor := single_precision(library, "qr", matrices):
        return each(library, lambda a: factor(a, mode="full" if complete else "economic"), matrices)
    return library("numpy.linalg").qr(matrices, "complete" if complete else "reduced")


@uses_lapack
def geqrf(library: Library, matrices: Array) -> Arrays:
    """R with the Householder vectors below it, and their scales."""
    if matrices.size == 0:
        return 0, 0
    if factor := single_precision(library, "qr", matrices):
        return each(library, lambda matrix: factor(matrix, mode="raw")[0], matrices)
    transposed, scales = library("numpy.linalg").qr(matrices, "raw")
    return transposed.swapaxes(-1, -2), scales


def _check_finite(library: Library, matrices: Array) -> None:
    """LAPACK's iterations may never end otherwise."""
    if not library("numpy").isfinite(matrices).all():
        raise np.linalg.LinAlgError("cannot converge, as the input holds NaN or an infinity")


@uses_lapack
def svd(library: Library, matrices: Array, full: bool) -> Arrays:
    _check_finite(library, matrices)
    if factor := single_precision(library, "svd", matrices):
        return each(library, lambda matrix: factor(matrix, full), matrices)
    return library("numpy.linalg").svd(matrices, full)


@uses_lapack
def svdvals(library: Library, matrices: Array) -> Array:
    _check_finite(library, matrices)
    if values := single_precision(library, "svdvals", matrices):
        return each(library, lambda matrix: [values(matrix)], matrices)
    return library("numpy.linalg").svd(matrices, False, False)


@uses_lapack
def lstsq(library: Library, matrices: Array, values: Array, rcond: float, driver: str) -> Arrays:
    """The shortest best solutions, the ranks, and for "gelsd" and "gelss" the singular values."""
    if is_large(matrices) and values.size and optional(library, "scipy.linalg.lapack"):
        _check_finite(library, matrices)
        fit, by_qr = library("scipy.linalg").lstsq, driver in ("gels", "gelsy")

        def fit_one(matrix: Array, value: Array) -> Arrays:
            method = "gelsy" if by_qr else "gelsd"
            solution, _, rank, sizes = fit(matrix, value, rcond, False, False, False, method)
            return solution, rank, [0] if by_qr else sizes

        return each(library, fit_one, matrices, values)
    left, sizes, right = svd(library, matrices, False)
    kept = sizes > rcond * sizes[..., :1]
    inverses = library("numpy").where(kept, 1 / sizes, 0)
    return _adjoint(right) @ (inverses[..., None] * (_adjoint(left) @ values)), kept.sum(-1), sizes


# Eigenvalues.


@uses_lapack
def eigh(library: Library, matrices: Array, triangle: str) -> Arrays:
    if factor := single_precision(library, "eigh", matrices):
        return each(library, lambda a: factor(a, lower=triangle == "L", driver="evd"), matrices)
    return library("numpy.linalg").eigh(matrices, triangle)


@uses_lapack
def eigvalsh(library: Library, matrices: Array, triangle: str) -> Array:
    if values := single_precision(library, "eigvalsh", matrices):
        return each(library, lambda matrix: [values(matrix, lower=triangle == "L")], matrices)
    return library("numpy.linalg").eigvalsh(matrices, triangle)


@uses_lapack
def eig(library: Library, matrices: Array) -> Arrays:
    _check_finite(library, matrices)
    if factor := single_precision(library, "eig", matrices):
        return each(library, factor, matrices)
    return required(library("numpy.linalg"), "eig", "linalg.eig")(matrices)


@uses_lapack
def eigvals(library: Library, matrices: Array) -> Array:
    _check_finite(library, matrices)
    if values := single_precision(library, "eigvals", matrices):
        return each(library, lambda matrix: [values(matrix)], matrices)
    return required(library("numpy.linalg"), "eigvals", "linalg.eigvals")(matrices)


@uses_lapack
def matrix_exp(library: Library, matrices: Array) -> Array:
    """exp(A) is exp(A / 2^s) squared s times, and at a norm of 1 Taylor's series is short."""
    if matrices.size == 0:
        return matrices
    numpy, size = library("numpy"), matrices.shape[-1]
    norms = abs(matrices).sum(-2).max(-1)[..., None, None]
    halvings = numpy.ceil(numpy.log2(numpy.where(numpy.isfinite(norms) & (norms > 1), norms, 1)))
    scaled = matrices * numpy.exp2(-halvings)
    square = scaled @ scaled
    powers = numpy.eye(size, dtype=matrices.dtype), scaled, square, square @ scaled
    fourth = square @ square
    result: Array = None
    terms = 12 if matrices.dtype.char in "fF" else 20  # 1 / terms! is below the rounding error
    for start in range(terms - 4, -1, -4):  # Horner's rule in the fourth power
        part = sum(power * (1 / math.factorial(n)) for n, power in enumerate(powers, start))
        result = part if result is None else part + fourth @ result
    for done in range(int(halvings.max())):
        result = numpy.where(halvings > done, result @ result, result)
    return numpy.where(numpy.isfinite(norms), result, math.nan)
