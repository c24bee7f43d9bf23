"""Loads the inner loops of `copy` and `map`. The vector ones come last, and replace any twins."""

import importlib

for _loops in ("maps", "simd.copies", "simd.maps"):
    importlib.import_module(f"tinytensor._cext.{_loops}")
