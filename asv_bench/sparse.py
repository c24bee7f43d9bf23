"""Sparse times dense, beside PyTorch: `python asv_bench/sparse.py [--threads N] [--cpu-time]`.

Prints our time over PyTorch's, each the best of several runs, for the product alone and for the
product with both gradients. The matrices are square and float32. In the skewed one, row lengths
follow a power law. BSR has blocks of 4 by 4, and no backward in PyTorch.
"""

import argparse
import math
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import tinytensor

MATRICES = {  # rows, and stored elements
    "small": (3_000, 12_000),
    "full": (1_000, 200_000),
    "even": (50_000, 500_000),
    "skewed": (50_000, 500_000),
}
WIDTHS = (1, 4, 16, 64, 256)
# For the gradient of a COO factor PyTorch fills a dense matrix, so only the small ones get one.
LARGEST_COO_GRADIENT = 3_000


def make_matrix(lib: Any, name: str, layout: str) -> Any:
    (size, count), generator = MATRICES[name], np.random.default_rng(0)
    rows = (generator.random(count) ** (6 if name == "skewed" else 1) * size).astype(np.int64)
    indices = lib.from_numpy(np.stack([rows, generator.integers(size, size=count)]))
    values = lib.from_numpy(generator.random(count, np.float32))
    matrix = lib.sparse_coo_tensor(indices, values, (size, size)).coalesce()
    if layout == "bsr":
        return matrix.to_sparse_bsr((4, 4))
    return matrix if layout == "coo" else matrix.to_sparse_csr()


def make_call(lib: Any, matrix: Any, width: int, backward: bool) -> Callable[[], Any]:
    dense, seed = lib.rand(len(matrix), width), lib.rand(len(matrix), width)
    if not backward:
        return lambda: matrix @ dense
    leaves = [dense.requires_grad_()]
    if not matrix.is_sparse or len(matrix) <= LARGEST_COO_GRADIENT:
        leaves.append(matrix := matrix.detach().requires_grad_())
    return lambda: lib.autograd.grad(lib.sparse.mm(matrix, dense), leaves, seed)


def best_time(call: Callable[[], Any], clock: Callable[[], float]) -> float:
    best, runs, deadline = math.inf, 0, clock() + 0.05
    while runs < 2 or clock() < deadline:
        start = clock()
        call()
        best, runs = min(best, clock() - start), runs + 1
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=tinytensor.get_num_threads())
    parser.add_argument("--cpu-time", action="store_true", help="for one thread on a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    warnings.simplefilter("ignore")
    for lib in (tinytensor, torch):
        lib.set_num_threads(options.threads)
    print(f"{'columns':22}" + "".join(f"{width:>18}" for width in WIDTHS))
    for name in MATRICES:
        for layout in ("csr", "coo", "bsr") if name in ("small", "full") else ("csr", "coo"):
            pairs = [(lib, make_matrix(lib, name, layout)) for lib in (tinytensor, torch)]
            for backward in (False,) if layout == "bsr" else (False, True):
                line = f"{name:7}{layout:4}{'+ backward' if backward else 'forward':11}"
                for width in WIDTHS:
                    calls = (make_call(*pair, width, backward) for pair in pairs)
                    ours, theirs = (best_time(call, clock) for call in calls)
                    line += f"{ours * 1e3:9.3f} ms {ours / theirs:5.2f}"
                print(line, flush=True)


if __name__ == "__main__":
    main()
