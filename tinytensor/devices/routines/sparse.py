"""Linear systems with a sparse matrix."""

from __future__ import annotations

from tinytensor.devices.routines import Array, Library, LinAlgError


def spsolve(
    library: Library, name: str, rows: Array, columns: Array, values: Array, other: Array
) -> Array:
    """By sparse LU. SciPy checks the indices, and adds up the entries at one place."""
    shape = (len(other), len(other))
    matrix = library("scipy.sparse").coo_matrix((values, (rows, columns)), shape=shape).tocsc()
    try:
        return library("scipy.sparse.linalg").splu(matrix).solve(other)
    except RuntimeError as error:
        if "singular" not in str(error):
            raise
        raise LinAlgError(f"{name}: the matrix is singular") from None
