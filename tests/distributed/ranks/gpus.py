"""Two ranks on the emulator's GPUs, with the stand-in for NCCL and without it."""

import warnings

import torch
import torch.distributed as dist
from support import RANK, SIZE, run_checks, same
from transfers import Kind, Op, moves, reductions, ring

from tests.cuda import emulator
from tests.cuda.emulator import nccl
from tests.cuda.emulator.hardware import calls
from tinytensor.distributed import _call

GPU = f"cuda:{RANK}"


def warnings_of(*steps):
    _call._has_warned = False
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for step in steps:
            step()
    return [str(warning.message) for warning in caught]


def start_again():
    dist.destroy_process_group()
    dist.init_process_group("nccl")
    calls.clear()


def check_nccl_carries_the_collectives():
    for kind in (Kind(device=GPU), Kind(device=GPU, strided=True, async_op=True)):
        steps = [lambda k=kind, op=op: reductions(k, op) for op in (Op.SUM, Op.MAX, Op.PRODUCT)]
        assert not warnings_of(lambda k=kind: moves(k), *steps)
    names = "broadcast allReduce reduce allGather reduceScatter send recv checks"
    assert all(calls[f"nccl {name}"] for name in names.split())
    for dtype in (torch.bfloat16, torch.int64, torch.bool, torch.complex64):
        x = Kind(dtype, GPU).own()
        calls.clear()
        dist.all_reduce(x)
        assert (calls["download"], calls["nccl allReduce"], calls["stream waits"]) == (0, 1, 1)
        same(x, Kind(dtype).total(Op.SUM))


def check_a_model_takes_its_inputs_from_the_cpu():
    model = torch.nn.Linear(2, 1, bias=False).to(GPU)
    parallel = torch.nn.parallel.DistributedDataParallel(model, device_ids=[RANK])
    parallel(torch.full((1, 2), RANK + 1.0)).backward(torch.ones(1, 1).to(GPU))
    same(model.weight.grad, torch.full((1, 2), (SIZE + 1) / 2))
    dist.barrier(device_ids=[RANK])


def check_what_nccl_lacks_goes_through_the_host():
    (message,) = warnings_of(lambda: ring(Kind(device=GPU)))
    assert "isend: cuda tensors go through the host" in message
    x = Kind(torch.int64, GPU).own()
    (message,) = warnings_of(lambda: dist.all_reduce(x, Op.BXOR))
    assert "no bxor" in message
    same(x, Kind(torch.int64).total(Op.BXOR))


def check_two_ranks_on_one_gpu_go_through_the_host():
    start_again()
    (message,) = warnings_of(lambda: dist.broadcast(torch.ones(2).to("cuda:0"), 0))
    assert "two ranks share one" in message


def check_all_go_through_the_host_if_one_rank_has_no_nccl():
    start_again()
    nccl.available, kind = RANK == 0, Kind(device=GPU, strided=True, async_op=True)
    (message,) = warnings_of(lambda: moves(kind), lambda: reductions(kind, Op.AVG))
    assert "pip install nvidia-nccl" in message and not any("nccl" in name for name in calls)


with emulator.installed():
    torch.cuda.set_device(RANK)
    run_checks(globals(), "nccl")
