"""Times the benchmark cases on a GPU, beside PyTorch if that can use the GPU too."""

from __future__ import annotations

import argparse
import math
import re
import statistics
import sys
import time

import tinytensor
from benchmarks.cases import FAMILIES, prepare
from benchmarks.cases.steps import Library

ROUND, ROUNDS = 0.02, 3  # seconds that one round lasts at least; the best round counts


def seconds_per_step(lib: Library, family: str, case: str) -> float:
    with lib.device("cuda"):
        step = prepare(lib, family, case)

    def timed(count: int) -> float:
        lib.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(count):
            step()
        lib.cuda.synchronize()
        return (time.perf_counter() - start) / count

    timed(2)  # compiles the kernels
    count = math.ceil(ROUND / timed(1))
    return min(timed(count) for _ in range(ROUNDS))


def libraries() -> list[Library]:
    try:
        import torch
    except ImportError:
        return [tinytensor]
    return [tinytensor, torch] if torch.cuda.is_available() else [tinytensor]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="to find in family/case")
    parser.add_argument("--seconds", type=float, default=180, help="start no case after this long")
    options, libs = parser.parse_args(), libraries()
    cases = [(family, case) for family in reversed(FAMILIES) for case in FAMILIES[family]]
    cases = [pair for pair in cases if re.search(options.pattern, "/".join(pair))]
    print(f"{tinytensor.cuda.get_device_name()}: microseconds in", *(x.__name__ for x in libs))
    deadline, failures = time.monotonic() + options.seconds, 0
    ratios: dict[str, list[float]] = {}
    for done, (family, case) in enumerate(cases):
        if time.monotonic() > deadline:
            print(f"Out of time, with {len(cases) - done} cases left")
            break
        try:
            times = [seconds_per_step(lib, family, case) for lib in libs]
        except Exception as error:  # the other cases are still worth their time
            failures += 1
            print(f"{family}/{case}: {type(error).__name__}: {error}")
            continue
        print(f"{family}/{case}".ljust(40), *(f"{1e6 * seconds:10.1f}" for seconds in times))
        if len(times) == 2:
            ratios.setdefault(family, []).append(times[1] / times[0])
    for family, found in ratios.items():
        print(f"{family}: PyTorch's time / ours is {statistics.geometric_mean(found):.2f}")
    if failures:
        sys.exit(f"{failures} of {len(cases)} cases failed")


if __name__ == "__main__":
    main()
