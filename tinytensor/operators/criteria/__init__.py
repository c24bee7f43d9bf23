"""The rarer losses. `reduction`, `size_average` and `reduce` are as in `operators/losses.py`."""

from tinytensor.operators._tables import load_families

load_families(__name__)
