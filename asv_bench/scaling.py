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
from pathlib import Path
from typing import Any

EXAMPLE = Path(__file__).parents[1] / "examples/image_classifier.py"
BATCH, STEPS_IN_ROUND = 64, 40  # the batch is each rank's
NETWORKS = {"10 Gbit/s, 50 us": (10e9 / 8, 50e-6), "100 Gbit/s, 2 us": (100e9 / 8, 2e-6)}


def measure(library: str, rounds: int, store: str) -> None:
    """Runs in each rank. One rank trains the bare model, so that the ratio counts every cost."""
    torch: Any = importlib.import_module(library)
    for name in ("", ".nn", ".utils.data"):  # the example then builds its model from this library
        sys.modules[f"tinytensor{name}"] = importlib.import_module(library + name)
    torch.set_num_threads(1)
    rank, size = int(os.environ["PMI_RANK"]), int(os.environ["PMI_SIZE"])
    torch.manual_seed(rank)
    model = runpy.run_path(str(EXAMPLE))["make_model"](28, 28, 10)
    if size > 1:
        torch.distributed.init_process_group("gloo", f"file://{store}", rank=rank, world_size=size)
        model = torch.nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.AdamW(model.parameters())
    batches = [(torch.rand(BATCH, 1, 28, 28), torch.randint(10, (BATCH,))) for _ in range(8)]
    times = []
    for _ in range(rounds + 1):
        began = time.perf_counter()
        for step in range(STEPS_IN_ROUND):
            images, labels = batches[step % len(batches)]
            loss = torch.nn.functional.cross_entropy(model(images), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        times.append((time.perf_counter() - began) / STEPS_IN_ROUND)
    if rank == 0:
        sizes = [sum(t.nbytes for t in kind) for kind in (model.parameters(), model.buffers())]
        print(json.dumps([statistics.median(times[1:]), *sizes]))
    if size > 1:
        torch.distributed.destroy_process_group()


def launch(library: str, ranks: int, rounds: int) -> list[float]:
    """Seconds for a step, and the bytes of the gradients and of the buffers."""
    local = {"UCX_TLS": "self,sm", "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    launcher = str(Path(sys.executable).with_name("mpiexec.gforker"))
    with tempfile.TemporaryDirectory() as folder:
        words = ["--rounds", str(rounds), "--rank-of", library, f"{folder}/store"]
        command = [launcher, "-n", str(ranks), sys.executable, __file__, *words]
        environment = {**os.environ, **local, "MPIEXEC_TIMEOUT": "300"}
        return json.loads(subprocess.check_output(command, env=environment))


def transfer_time(machines: int, gradients: float, buffers: float, network: str) -> float:
    """One all-reduce by halving and doubling, and one broadcast along a tree."""
    (bandwidth, latency), hops = NETWORKS[network], math.ceil(math.log2(machines))
    all_reduce = 2 * hops * latency + 2 * (machines - 1) / machines * gradients / bandwidth
    return all_reduce + hops * (latency + buffers / bandwidth)


def report(rounds: int) -> None:
    print("| Library | 1 rank, images/s | 2 ranks, images/s | Ratio | Steps, ms |")
    print("| --- | --- | --- | --- | --- |")
    for library in ("torch", "tinytensor"):
        (one, gradients, buffers), (two, _, _) = (launch(library, n, rounds) for n in (1, 2))
        speeds = f"{BATCH / one:,.0f} | {2 * BATCH / two:,.0f} | {2 * one / two:.2f}"
        print(f"| {library} | {speeds} | {1e3 * one:.2f}, {1e3 * two:.2f} |", flush=True)
    print(f"\nEach step reduces {gradients:,} bytes and broadcasts {buffers:,}.\n")
    print("| Estimate: speed-up over one rank | 8 machines | 64 machines |\n| --- | --- | --- |")
    for network in NETWORKS:
        steps = {n: two + transfer_time(n, gradients, buffers, network) for n in (8, 64)}
        cells = [f"{n * one / step:.1f} ({1e3 * step:.2f} ms a step)" for n, step in steps.items()]
        print(f"| {network} | {' | '.join(cells)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9, help="timed rounds (default: 9)")
    parser.add_argument("--rank-of", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.rank_of:
        measure(options.rank_of[0], options.rounds, options.rank_of[1])
    else:
        report(options.rounds)
