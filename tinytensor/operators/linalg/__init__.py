"""Linear algebra: what `tinytensor.linalg` offers, and the older names for it."""

from tinytensor.operators._tables import load_families

load_families(__name__)
