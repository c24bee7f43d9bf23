"""The example CNN's throughput on one and two ranks of one thread, beside PyTorch with gloo.

    python asv_bench/scaling.py

It needs two idle cores, and the packages mpi4py and mpich. All traffic stays on this machine. It
ends with an estimate for a cluster, whose formula is in docs/distributed.md.
"""

from __future__ import annotations

import argparse
import importlib
import json
import math
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

EXAMPLE = Path(__file__).parents[1] / "examples/image_classifier.py"
BATCH, STEPS_IN_ROUND = 64, 10  # the batch is each rank's
NETWORKS = {"10 Gbit/s, 50 us": (10e9 / 8, 50e-6), "100 Gbit/s, 2 us": (100e9 / 8, 2e-6)}


def stepper(torch: Any, model: Any) -> Callable[[], float]:
    """A function that trains for one round, and returns the seconds that a step took."""
    optimizer = torch.optim.AdamW(model.parameters())
    batches = [
        (torch.rand(BATCH, 1, 28, 28), torch.randint(10, (BATCH,))) for _ in range(STEPS_IN_ROUND)
    ]

    def run() -> float:
        began = time.perf_counter()
        for images, labels in batches:
            loss = torch.nn.functional.cross_entropy(model(images), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        return (time.perf_counter() - began) / STEPS_IN_ROUND

    return run


def measure(library: str, rounds: int, store: str) -> None:
    """Runs in both ranks. The three ways to train take turns, since a shared host's speed drifts.

    One rank trains the bare model while the other sleeps, so that the ratio counts every cost.
    """
    torch: Any = importlib.import_module(library)
    for name in ("", ".nn", ".utils.data"):  # the example then builds its model from this library
        sys.modules[f"tinytensor{name}"] = importlib.import_module(library + name)
    torch.set_num_threads(1)
    rank, dist = int(os.environ["PMI_RANK"]), torch.distributed
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    torch.manual_seed(rank)
    make_model = runpy.run_path(str(EXAMPLE))["make_model"]
    model = torch.nn.parallel.DistributedDataParallel(make_model(28, 28, 10))
    bare, shared = stepper(torch, make_model(28, 28, 10)), stepper(torch, model)
    times = []
    for _ in range(rounds + 1):
        for way in (bare if rank == 0 else lambda: 0.0, shared, bare):
            dist.barrier()
            times.append(way())
    slowest = torch.tensor(times).view(-1, 3)[1:]
    dist.all_reduce(slowest, dist.ReduceOp.MAX)
    if rank == 0:
        sizes = [sum(t.nbytes for t in kind) for kind in (model.parameters(), model.buffers())]
        print(json.dumps([*slowest.T.tolist(), *sizes]))
    dist.destroy_process_group()


def launch(library: str, rounds: int) -> list[Any]:
    """Each round's step on one rank, on two, and on two apart; then gradient and buffer bytes."""
    local = {"UCX_TLS": "self,sm", "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    launcher = str(Path(sys.executable).with_name("mpiexec.gforker"))
    with tempfile.TemporaryDirectory() as folder:
        words = ["--rounds", str(rounds), "--rank-of", library, f"{folder}/store"]
        command = [launcher, "-n", "2", sys.executable, __file__, *words]
        environment = {**os.environ, **local, "MPIEXEC_TIMEOUT": "600"}
        return json.loads(subprocess.check_output(command, env=environment))


def transfer_time(machines: int, gradients: float, buffers: float, network: str) -> float:
    """One all-reduce by halving and doubling, and one broadcast along a tree."""
    (bandwidth, latency), hops = NETWORKS[network], math.ceil(math.log2(machines))
    all_reduce = 2 * hops * latency + 2 * (machines - 1) / machines * gradients / bandwidth
    return all_reduce + hops * (latency + buffers / bandwidth)


def report(rounds: int) -> None:
    print("| Library | 1 rank, images/s | 2 ranks, images/s | Ratio | Ceiling | Steps, ms |")
    print("| --- | --- | --- | --- | --- | --- |")
    for library in ("torch", "tinytensor"):
        *times, gradients, buffers = launch(library, rounds)
        one, two, apart = map(statistics.median, times)
        speeds = f"{BATCH / one:,.0f} | {2 * BATCH / two:,.0f}"
        ratios = f"{2 * one / two:.2f} | {2 * one / apart:.2f}"
        print(f"| {library} | {speeds} | {ratios} | {1e3 * one:.2f}, {1e3 * two:.2f} |", flush=True)
    print("\nThe ceiling is the ratio of two ranks that exchange nothing.")
    print(f"Each step reduces {gradients:,} bytes and broadcasts {buffers:,}.\n")
    print("| Estimate: speed-up over one rank | 8 machines | 64 machines |\n| --- | --- | --- |")
    for network in NETWORKS:
        steps = {n: two + transfer_time(n, gradients, buffers, network) for n in (8, 64)}
        cells = [f"{n * one / step:.1f} ({1e3 * step:.2f} ms a step)" for n, step in steps.items()]
        print(f"| {network} | {' | '.join(cells)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=45, help="timed rounds (default: 45)")
    parser.add_argument("--rank-of", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.rank_of:
        measure(options.rank_of[0], options.rounds, options.rank_of[1])
    else:
        report(options.rounds)
