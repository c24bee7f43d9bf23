"""Special functions, and the rarer pointwise operators."""

from tinytensor.operators._tables import load_families

load_families(__name__)
