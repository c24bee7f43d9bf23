"""Linear algebra on matrices and batches of them. Each operator is declared in `operators/`."""

# ruff: noqa: F401 (this file exists to export what it imports)

from tinytensor.operators.contractions.chains import linalg_multi_dot as multi_dot
from tinytensor.operators.contractions.vectors import linalg_cross as cross
from tinytensor.operators.contractions.vectors import linalg_vecdot as vecdot
from tinytensor.operators.linalg.norms import linalg_matrix_norm as matrix_norm
from tinytensor.operators.linalg.norms import linalg_norm as norm
from tinytensor.operators.linalg.norms import linalg_vector_norm as vector_norm
from tinytensor.operators.products import matmul
