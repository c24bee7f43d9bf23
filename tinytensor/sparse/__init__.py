"""Operators that treat a sparse tensor's stored elements specially. See docs/sparse.md."""

from tinytensor._lazy import offer as _offer
from tinytensor.operators.sparse.products import sparse_addmm as addmm
from tinytensor.operators.sparse.products import sparse_mm as mm
from tinytensor.operators.sparse.products import sparse_sampled_addmm as sampled_addmm
from tinytensor.operators.sparse.reductions import sparse_log_softmax as log_softmax
from tinytensor.operators.sparse.reductions import sparse_softmax as softmax
from tinytensor.operators.sparse.reductions import sparse_sum as sum
from tinytensor.operators.sparse.systems import sparse_spdiags as spdiags
from tinytensor.operators.sparse.systems import sparse_spsolve as spsolve
from tinytensor.sparse._checks import as_sparse_gradcheck, check_sparse_tensor_invariants
from tinytensor.sparse._legacy import TYPES as _TYPES

__all__ = [
    "addmm", "as_sparse_gradcheck", "check_sparse_tensor_invariants", "log_softmax", "mm",
    "sampled_addmm", "softmax", "spdiags", "spsolve", "sum",
]  # fmt: skip

globals().update(_TYPES)
_offer(globals())
