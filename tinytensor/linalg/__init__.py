"""Linear algebra on matrices and batches of them. Each operator is declared in `operators/`."""

# ruff: noqa: F401 (this file exists to export what it imports)

from tinytensor.devices.routines import LinAlgError
from tinytensor.operators.contractions.chains import linalg_multi_dot as multi_dot
from tinytensor.operators.contractions.vectors import linalg_cross as cross
from tinytensor.operators.contractions.vectors import linalg_vecdot as vecdot
from tinytensor.operators.linalg.eigen import linalg_eig as eig
from tinytensor.operators.linalg.eigen import linalg_eigh as eigh
from tinytensor.operators.linalg.eigen import linalg_eigvals as eigvals
from tinytensor.operators.linalg.eigen import linalg_eigvalsh as eigvalsh
from tinytensor.operators.linalg.norms import linalg_cond as cond
from tinytensor.operators.linalg.norms import linalg_matrix_norm as matrix_norm
from tinytensor.operators.linalg.norms import linalg_norm as norm
from tinytensor.operators.linalg.norms import linalg_vector_norm as vector_norm
from tinytensor.operators.linalg.orthogonal import linalg_householder_product as householder_product
from tinytensor.operators.linalg.orthogonal import linalg_qr as qr
from tinytensor.operators.linalg.pivoted import linalg_ldl_factor as ldl_factor
from tinytensor.operators.linalg.pivoted import linalg_ldl_factor_ex as ldl_factor_ex
from tinytensor.operators.linalg.pivoted import linalg_ldl_solve as ldl_solve
from tinytensor.operators.linalg.pivoted import linalg_lu as lu
from tinytensor.operators.linalg.pivoted import linalg_lu_factor as lu_factor
from tinytensor.operators.linalg.pivoted import linalg_lu_factor_ex as lu_factor_ex
from tinytensor.operators.linalg.pivoted import linalg_lu_solve as lu_solve
from tinytensor.operators.linalg.powers import linalg_diagonal as diagonal
from tinytensor.operators.linalg.powers import linalg_vander as vander
from tinytensor.operators.linalg.powers import matrix_exp, matrix_power
from tinytensor.operators.linalg.singular import linalg_lstsq as lstsq
from tinytensor.operators.linalg.singular import linalg_matrix_rank as matrix_rank
from tinytensor.operators.linalg.singular import linalg_pinv as pinv
from tinytensor.operators.linalg.singular import linalg_svd as svd
from tinytensor.operators.linalg.singular import linalg_svdvals as svdvals
from tinytensor.operators.linalg.systems import linalg_det as det
from tinytensor.operators.linalg.systems import linalg_inv as inv
from tinytensor.operators.linalg.systems import linalg_inv_ex as inv_ex
from tinytensor.operators.linalg.systems import linalg_slogdet as slogdet
from tinytensor.operators.linalg.systems import linalg_solve as solve
from tinytensor.operators.linalg.systems import linalg_solve_ex as solve_ex
from tinytensor.operators.linalg.systems import linalg_tensorinv as tensorinv
from tinytensor.operators.linalg.systems import linalg_tensorsolve as tensorsolve
from tinytensor.operators.linalg.triangular import linalg_cholesky as cholesky
from tinytensor.operators.linalg.triangular import linalg_cholesky_ex as cholesky_ex
from tinytensor.operators.linalg.triangular import linalg_solve_triangular as solve_triangular
from tinytensor.operators.products import matmul
