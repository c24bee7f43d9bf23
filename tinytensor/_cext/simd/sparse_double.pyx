"""sparse.pyx once more. For a name that ends in `_double`, setup.py makes `real` mean double."""

include "sparse.pyx"
