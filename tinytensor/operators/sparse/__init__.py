"""Sparse tensors: their class, their own operators, and their versions of the dense operators."""

from tinytensor.operators._tables import load_families

load_families(__name__)
