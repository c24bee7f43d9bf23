"""optimizers.pyx once more, for float64."""

include "optimizers.pyx"
