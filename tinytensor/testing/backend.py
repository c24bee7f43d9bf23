"""Tests a back end against `reference`: `python -m tinytensor.testing.backend DEVICE [WORD ...]`.

It needs nothing but tinytensor. Under pytest, parametrize a test by `names()` and call `check`.
"""

from __future__ import annotations

import argparse
import sys
import traceback
from collections.abc import Sequence

from tinytensor import _types
from tinytensor.testing._backend_cases import CASES, LAYOUTS, Bench

__all__ = ["check", "names"]


def names() -> list[str]:
    """The name of each check, such as "reduce sum float32"."""
    return list(CASES)


def check(device: _types.device | str, name: str, layouts: Sequence[str] = LAYOUTS) -> None:
    """Raise unless `device` does what `reference` does, with tensors in each of the `layouts`."""
    for layout in layouts:
        if layout not in LAYOUTS:
            raise ValueError(f"check: the layouts are {', '.join(LAYOUTS)}; got {layout!r}")
        tested, oracle = Bench(device, layout), Bench("reference", layout)
        for bench in (oracle, tested):
            CASES[name](bench)
            bench.backend.synchronize()
        tested.compare_with(oracle, f"{name}, {layout}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m tinytensor.testing.backend", description="Test a back end against `reference`."
    )
    parser.add_argument("device")
    parser.add_argument("words", nargs="*", help="run only the checks whose name has all of these")
    return parser


def _main() -> None:
    parser = _parser()
    options = parser.parse_args()
    chosen = [name for name in names() if set(options.words) <= set(name.split())]
    if not chosen:
        parser.error(f"no check has the words {' '.join(options.words)}")
    try:
        Bench(options.device, LAYOUTS[0])
    except (RuntimeError, ImportError) as error:
        sys.exit(str(error))
    failures = 0
    for name in chosen:
        try:
            check(options.device, name)
        except Exception:
            failures += 1
            print(f"FAILED {name}\n{traceback.format_exc(limit=-2)}")
    print(f"{len(chosen) - failures} of {len(chosen)} checks passed")
    sys.exit(failures > 0)


if __name__ == "__main__":
    _main()
