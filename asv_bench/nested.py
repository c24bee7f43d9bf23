"""A training step of a transformer block on 64 sequences of 1 to 512 tokens, nested and padded.

python asv_bench/nested.py [--cpu-time]
"""

import functools
import random
import sys
import time
from typing import Any

import torch

import tinytensor

WIDTH, HEADS = 128, 4
clock = time.process_time if "--cpu-time" in sys.argv else time.perf_counter


def step(lib: Any, layers: list[Any], x: Any, mask: Any) -> None:
    norm, *projections, up, down = layers
    normed = norm(x)
    heads = [project(normed).unflatten(-1, (HEADS, -1)).transpose(1, 2) for project in projections]
    attended = lib.nn.functional.scaled_dot_product_attention(*heads, attn_mask=mask)
    x = x + attended.transpose(1, 2).flatten(2)
    down(lib.nn.functional.gelu(up(x))).sum().backward()


def best_time(run: Any) -> float:
    times = []
    for _ in range(2):
        start = clock()
        run()
        times.append(clock() - start)
    return min(times)


random.seed(0)
lengths = [512, *(min(int(random.lognormvariate(3.7, 1)) + 1, 512) for _ in range(63))]
print(f"{sum(lengths)} tokens, or {64 * 512} with padding")
lib: Any
for lib in (tinytensor, torch):
    sizes = [*[(WIDTH, WIDTH)] * 3, (WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH)]
    layers = [lib.nn.LayerNorm(WIDTH), *(lib.nn.Linear(*pair) for pair in sizes)]
    nested = lib.nested.nested_tensor([lib.randn(n, WIDTH) for n in lengths], layout=lib.jagged)
    mask = (lib.arange(512) < lib.tensor(lengths)[:, None])[:, None, None]
    padded = nested.to_padded_tensor(0)
    for name, inputs in (("nested", (nested, None)), ("padded", (padded, mask))):
        seconds = best_time(functools.partial(step, lib, layers, *inputs))
        print(f"{lib.__name__:10} {name}: {seconds * 1000:6.0f} ms")
