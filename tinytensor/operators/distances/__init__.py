"""Distances between the rows of matrices."""

from tinytensor.operators._tables import load_families

load_families(__name__)
