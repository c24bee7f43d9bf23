"""elimination.pyx again. For a name that ends in `_double`, setup.py makes `real` mean double."""

include "elimination.pyx"
