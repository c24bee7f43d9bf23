"""Times the benchmark cases on tinytensor and on PyTorch, and writes a table and a chart.

Each library has a process of its own. The two first show that their results agree, and then take
turns, so that a slow spell of the machine hits both. The best round counts.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

import report
import worker
from benchmarks.cases import FAMILIES

LIBRARIES = ("tinytensor", "torch")
TOLERANCE = 1e-3  # relative to a result's largest value
PAUSE = 0.03  # seconds for the other process's threads to stop spinning


@contextmanager
def processes(threads: int) -> Iterator[list[ProcessPoolExecutor]]:
    context = multiprocessing.get_context("spawn")
    with ExitStack() as stack:
        yield [
            stack.enter_context(ProcessPoolExecutor(1, context, worker.start, (name, threads)))
            for name in LIBRARIES
        ]


def in_turn(pair: list[ProcessPoolExecutor], task: Callable[..., Any], *args: Any) -> list[Any]:
    answers = []
    for process in pair:
        time.sleep(PAUSE)
        answers.append(process.submit(task, *args).result())
    return answers


def check_agreement(ours: list[np.ndarray], theirs: list[np.ndarray]) -> None:
    for one, other in zip(ours, theirs, strict=True):
        if one.shape != other.shape:
            raise ValueError(f"a result has shape {one.shape}, and PyTorch's {other.shape}")
        error, largest = np.abs(one - other).max(), np.abs(other).max()
        if not error <= TOLERANCE * largest:
            raise ValueError(f"results differ by {error:.3g}, where the largest is {largest:.3g}")


def measure(
    pair: list[ProcessPoolExecutor], family: str, case: str, options: argparse.Namespace
) -> report.Times | report.Sizes:
    check_agreement(*in_turn(pair, worker.first_results, family, case))
    if options.memory:
        with processes(options.threads) as fresh:
            return report.Sizes(family, case, *in_turn(fresh, worker.memory, family, case))
    rounds = [in_turn(pair, worker.seconds_per_step) for _ in range(options.rounds)]
    return report.Times(family, case, *map(min, zip(*rounds, strict=True)))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("pattern", nargs="?", default="", help="a regular expression to find in family/case")
    add("--threads", type=int, help="for both libraries; by default as many as tinytensor takes")
    add("--rounds", type=int, default=5, help="turns for each library (default 5)")
    add("--memory", action="store_true", help="measure peak memory, in fresh processes, not time")
    add("--output", type=Path, default=Path("build/compare"), help="the folder to write to")
    options = parser.parse_args()
    if options.rounds < 1 or (options.threads is not None and options.threads < 1):
        parser.error("--rounds and --threads must be at least 1")
    if options.threads is None:
        import tinytensor  # not at the top, where PyTorch's process would import it too

        options.threads = tinytensor.get_num_threads()
    options.cases = [
        (family, case)
        for family, cases in FAMILIES.items()
        for case in cases
        if re.search(options.pattern, f"{family}/{case}")
    ]
    if not options.cases:
        parser.error(f"no case matches {options.pattern!r}; the families are {', '.join(FAMILIES)}")
    return options


def main() -> None:
    options = parse_options()
    os.environ["OMP_NUM_THREADS"] = str(options.threads)
    rows, failures = [], []
    with ExitStack() as stack:
        pair = stack.enter_context(processes(options.threads))
        setting = report.setting(in_turn(pair, worker.version), options.threads)
        print(setting)
        for family, case in options.cases:
            try:
                rows.append(measure(pair, family, case, options))
                print(f"{family}/{case}".ljust(40), *(c.rjust(10) for c in rows[-1].cells()))
            except Exception as error:
                failures.append(f"{family}/{case}: {type(error).__name__}: {error}")
                print(failures[-1])
                if isinstance(error, BrokenProcessPool):
                    pair = stack.enter_context(processes(options.threads))
    if rows:
        options.output.mkdir(parents=True, exist_ok=True)
        stem = options.output / ("memory" if options.memory else "time")
        stem.with_suffix(".md").write_text(report.table(rows, failures, setting), encoding="utf-8")
        stem.with_suffix(".svg").write_text(report.chart(rows, setting), encoding="utf-8")
        print(f"{report.means(rows)}\nWrote {stem}.md and {stem}.svg")
    if failures:
        sys.exit(f"{len(failures)} of {len(options.cases)} cases failed")


if __name__ == "__main__":
    main()
