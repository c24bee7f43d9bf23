"""The named tuples that operators with several results return."""

from __future__ import annotations

from operator import itemgetter
from typing import Any, ClassVar

from tinytensor._tensor import Tensor


class _Results(tuple[Tensor, ...]):
    """Made from one iterable, as a tuple is. It prints with PyTorch's spelling."""

    __slots__ = ()
    _fields: ClassVar[tuple[str, ...]]

    def __repr__(self) -> str:
        items = ",\n".join(f"{name}={getattr(self, name)!r}" for name in self._fields)
        return f"torch.return_types.{type(self).__name__}(\n{items})"


def _define(name: str, *fields: str) -> Any:
    members = {field: property(itemgetter(place)) for place, field in enumerate(fields)}
    header = {"__slots__": (), "__module__": __name__, "_fields": fields, "__match_args__": fields}
    return type(name, (_Results,), header | members)


aminmax = _define("aminmax", "min", "max")
cummax = _define("cummax", "values", "indices")
cummin = _define("cummin", "values", "indices")
frexp = _define("frexp", "mantissa", "exponent")
geqrf = _define("geqrf", "a", "tau")
histogram = _define("histogram", "hist", "bin_edges")
histogramdd = _define("histogramdd", "hist", "bin_edges")
kthvalue = _define("kthvalue", "values", "indices")
linalg_cholesky_ex = _define("linalg_cholesky_ex", "L", "info")
linalg_eig = _define("linalg_eig", "eigenvalues", "eigenvectors")
linalg_eigh = _define("linalg_eigh", "eigenvalues", "eigenvectors")
linalg_inv_ex = _define("linalg_inv_ex", "inverse", "info")
linalg_ldl_factor = _define("linalg_ldl_factor", "LD", "pivots")
linalg_ldl_factor_ex = _define("linalg_ldl_factor_ex", "LD", "pivots", "info")
linalg_lstsq = _define("linalg_lstsq", "solution", "residuals", "rank", "singular_values")
linalg_lu = _define("linalg_lu", "P", "L", "U")
linalg_lu_factor = _define("linalg_lu_factor", "LU", "pivots")
linalg_lu_factor_ex = _define("linalg_lu_factor_ex", "LU", "pivots", "info")
linalg_qr = _define("linalg_qr", "Q", "R")
linalg_slogdet = _define("linalg_slogdet", "sign", "logabsdet")
linalg_solve_ex = _define("linalg_solve_ex", "result", "info")
linalg_svd = _define("linalg_svd", "U", "S", "Vh")
lu_unpack = _define("lu_unpack", "P", "L", "U")
max = _define("max", "values", "indices")
median = _define("median", "values", "indices")
min = _define("min", "values", "indices")
mode = _define("mode", "values", "indices")
nanmedian = _define("nanmedian", "values", "indices")
qr = _define("qr", "Q", "R")
slogdet = _define("slogdet", "sign", "logabsdet")
sort = _define("sort", "values", "indices")
svd = _define("svd", "U", "S", "V")
topk = _define("topk", "values", "indices")
triangular_solve = _define("triangular_solve", "solution", "cloned_coefficient")
