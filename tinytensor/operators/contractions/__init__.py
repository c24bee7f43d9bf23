"""Products of tensors that come down to matrix products: einsum, tensordot and their kin."""

from tinytensor.operators._tables import load_families

load_families(__name__)
