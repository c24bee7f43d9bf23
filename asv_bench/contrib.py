"""The operators of contrib, beside the same work in PyTorch.

    python asv_bench/contrib.py [--only WORD] [--cpu-time]

PyTorch runs the usual chain of operators, or torchvision's operator if that package is installed.
"""

from __future__ import annotations

import argparse
import importlib
import time
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

import tinytensor

torch: Any = importlib.import_module("torch")
Case = tuple[str, str, str, list[Any], tuple[int, ...]]  # with the arguments that get gradients


def rotary_embedding(x: Any, cos: Any, sin: Any) -> Any:
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat([-second, first], -1) * sin


def sample(logits: Any, temperature: float, top_k: int, top_p: float) -> Any:
    scores, tokens = logits.topk(top_k) if top_k else logits.sort(descending=True)
    chances = (scores / temperature).softmax(-1)
    return tokens.gather(-1, (chances * (chances.cumsum(-1) - chances < top_p)).multinomial(1))


def scatter(reduce: str) -> Callable[..., Any]:
    return lambda src, index, dim, out, size: src.new_zeros(size, src.size(1)).scatter_reduce_(
        dim, index[:, None].expand_as(src), src, reduce, include_self=False
    )


IN_PYTORCH = {
    "fused": SimpleNamespace(
        silu_mul=lambda gate, up: torch.nn.functional.silu(gate) * up,
        rotary_embedding=rotary_embedding,
        sample=sample,
    ),
    "graph": SimpleNamespace(scatter_mean=scatter("mean"), scatter_max=scatter("amax")),
}


def cases() -> Iterator[Case]:
    random = np.random.default_rng(0)

    def normal(*shape: int) -> Any:
        return random.standard_normal(shape, np.float32)

    def boxes(count: int) -> Any:
        corner = random.uniform(0, 600, (count, 2))
        return np.float32(np.c_[corner, corner + random.uniform(16, 200, (count, 2))])

    features, rois = normal(1, 256, 100, 100), np.pad(boxes(1000), ((0, 0), (1, 0)))
    size = "1,000 boxes, 256 x 100 x 100"
    yield "vision", "roi_align", f"{size}, 2 x 2 samples", [features, rois, 7, 1 / 8, 2], (0,)
    yield "vision", "roi_align", f"{size}, adaptive", [features, rois, 7, 1 / 8], (0,)
    yield "vision", "roi_pool", size, [features, rois, 7, 1 / 8], (0,)
    yield "vision", "nms", "10,000 boxes", [boxes(10_000), normal(10_000), 0.7], ()
    layer = [normal(1, 128, 52, 52), normal(1, 18, 50, 50), normal(128, 128, 3, 3)]
    yield "vision", "deform_conv2d", "128 x 52 x 52, 3 x 3", layer, (0, 1, 2)
    yield "fused", "silu_mul", "512 x 4,096", [normal(512, 4096), normal(512, 4096)], (0, 1)
    heads = [normal(4, 16, 512, 64), normal(512, 64), normal(512, 64)]
    yield "fused", "rotary_embedding", "4 x 16 x 512 x 64", heads, (0,)
    yield "fused", "sample", "50,257 tokens, top-p", [3 * normal(1, 50257), 0.8, 0, 0.9], ()
    yield "fused", "sample", "50,257 tokens, top-k and -p", [normal(1, 50257), 0.8, 50, 0.9], ()
    edges = [normal(200_000, 64), random.integers(20_000, size=200_000), 0, None, 20_000]
    for name in ("scatter_mean", "scatter_max"):
        yield "graph", name, "200,000 edges x 64", edges, (0,)


def milliseconds(
    library: Any, function: Any, given: list[Any], learned: tuple[int, ...], clock: Any
) -> float:
    """The best of a few calls, with a backward pass if anything is `learned`."""
    arguments = [library.from_numpy(x) if isinstance(x, np.ndarray) else x for x in given]
    leaves = [arguments[place].requires_grad_() for place in learned]
    times: list[float] = []
    while len(times) < 2 or (sum(times) < 0.2 and len(times) < 50):
        start = clock()
        result = function(*arguments)
        if leaves:
            result = result[0] if isinstance(result, tuple) else result
            library.autograd.grad(result, leaves, result.detach())
        times.append(clock() - start)
    return 1e3 * min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", default="", help="run the operators with this in their name")
    parser.add_argument("--cpu-time", action="store_true", help="for one thread on a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    try:
        IN_PYTORCH["vision"] = importlib.import_module("torchvision").ops
    except ImportError:
        print("torchvision is not installed, so its operators are not timed\n")
    print("| Operator | Case | tinytensor, ms | PyTorch, ms |\n| --- | --- | --- | --- |")
    for part, name, label, given, learned in cases():
        if options.only not in name:
            continue
        sides = [(tinytensor, getattr(tinytensor.contrib, part)), (torch, IN_PYTORCH.get(part))]
        for leaves in dict.fromkeys([(), learned]):
            cells = [
                f"{milliseconds(library, getattr(owner, name), given, leaves, clock):.2f}"
                if owner
                else ""
                for library, owner in sides
            ]
            print(f"| `{name}` | {label}{', with backward' * bool(leaves)} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
