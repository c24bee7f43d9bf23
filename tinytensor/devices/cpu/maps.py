"""Loads the inner loops of `copy` and `map`. The vector ones come last, and replace any twins."""

import importlib

_VECTOR_LOOPS = ("copies", "casts", "maps", "maps_double", "slopes_double", "integers")
for _loops in ("maps", *(f"simd.{name}" for name in _VECTOR_LOOPS)):
    importlib.import_module(f"tinytensor._cext.{_loops}")

EXTRA_MAPS = frozenset(
    ["beta_slope", "frac", "gamma_slope", "logaddexp2", "logit", "nan_to_num", "nextafter"]
)
