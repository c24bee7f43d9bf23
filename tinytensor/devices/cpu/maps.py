"""Loads the inner loops of `copy` and `map`. The vector ones replace their portable twins."""

import importlib

for _loops in ("maps", "simd.copies"):
    importlib.import_module(f"tinytensor._cext.{_loops}")
