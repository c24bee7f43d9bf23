"""fft.pyx once more. For a name that ends in `_double`, setup.py makes `real` mean double."""

include "fft.pyx"
