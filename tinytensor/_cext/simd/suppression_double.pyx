"""suppression.pyx once more, in which `real` means double."""

include "suppression.pyx"
