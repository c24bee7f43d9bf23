"""Times the function transforms beside PyTorch's: `python asv_bench/transforms.py [THREADS]`."""

import sys
import time
from collections.abc import Callable
from typing import Any

import torch

import tinytensor


def per_sample_gradients(lib: Any, model: Any, inputs: Any, targets: Any) -> Callable[..., Any]:
    parameters = {name: tensor.detach() for name, tensor in model.named_parameters()}

    def loss(parameters: Any, input: Any, target: Any) -> Any:
        logits = lib.func.functional_call(model, parameters, (input.unsqueeze(0),))
        return lib.nn.functional.cross_entropy(logits, target.unsqueeze(0))

    gradients = lib.func.vmap(lib.func.grad(loss), in_dims=(None, 0, 0))
    return lambda: gradients(parameters, inputs, targets)


def cnn(lib: Any) -> Callable[..., Any]:
    """Per-sample gradients of a small CNN, 64 images of 28 x 28"""
    nn = lib.nn
    model = nn.Sequential(
        *(nn.Conv2d(1, 16, 3), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(800, 64), nn.ReLU(), nn.Linear(64, 10)),
    )
    return per_sample_gradients(lib, model, lib.randn(64, 1, 28, 28), lib.randint(10, (64,)))


def transformer(lib: Any) -> Callable[..., Any]:
    """Per-sample gradients of a transformer layer, 32 sequences of 32 x 64"""
    nn = lib.nn
    layer = nn.TransformerEncoderLayer(64, 4, 128, dropout=0.0, batch_first=True)
    model = nn.Sequential(nn.Embedding(500, 64), layer, nn.Flatten(), nn.Linear(2048, 10))
    return per_sample_gradients(lib, model, lib.randint(500, (32, 32)), lib.randint(10, (32,)))


def network(lib: Any) -> Callable[..., Any]:
    first, second = lib.randn(128, 64) / 8, lib.randn(64, 128) / 8
    return lambda x: (second @ (first @ x).tanh()).sin()


def gradient(lib: Any) -> Callable[..., Any]:
    """grad of a two-layer network of width 128"""
    function, x = network(lib), lib.randn(64)
    return lambda: lib.func.grad(lambda x: function(x).sum())(x)


def jacobian(lib: Any) -> Callable[..., Any]:
    """jacrev of the same, 64 x 64"""
    function, x = network(lib), lib.randn(64)
    return lambda: lib.func.jacrev(function)(x)


def hessians(lib: Any) -> Callable[..., Any]:
    """vmap of its hessian, 32 x 64 x 64"""
    function, x = network(lib), lib.randn(32, 64)
    return lambda: lib.func.vmap(lib.func.hessian(lambda x: function(x).sum()))(x)


def best_time(run: Callable[[], Any], clock: Callable[[], float]) -> float:
    times: list[float] = []
    deadline = time.perf_counter() + 1
    while len(times) < 4 or time.perf_counter() < deadline:
        start = clock()
        run()
        times.append(clock() - start)
    return min(times)


def main() -> None:
    threads = int(sys.argv[1]) if len(sys.argv) > 1 else tinytensor.get_num_threads()
    clock = time.process_time if threads == 1 else time.perf_counter
    print(f"{threads} threads, best time in ms: tinytensor, PyTorch, and how many times as fast")
    for case in (cnn, transformer, gradient, jacobian, hessians):
        times = []
        for lib in (tinytensor, torch):
            lib.set_num_threads(threads)
            times.append(1e3 * best_time(case(lib), clock))
        print(f"{times[0]:8.3f} {times[1]:8.3f} {times[1] / times[0]:6.2f}  {case.__doc__}")


if __name__ == "__main__":
    main()
