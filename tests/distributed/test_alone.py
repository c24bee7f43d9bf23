"""What needs no second rank: a world of one, the launchers' variables, and bad input."""

import importlib.util
import inspect
import os
import sys
from datetime import timedelta

import pytest
import torch

import tinytensor as tt
from tests.distributed.jobs import run
from tinytensor import _launch
from tinytensor import distributed as dist
from tinytensor._cext import parallel
from tinytensor.devices.cpu import threads
from tinytensor.distributed import _job
from tinytensor.nn.parallel import DistributedDataParallel as DDP

pytestmark = pytest.mark.skipif(not dist.is_available(), reason="needs mpi4py")


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    """Without the variables of whatever has started the tests."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("SLURM", "PMI", "OMP"))}
    monkeypatch.setattr(os, "environ", kept)
    yield kept
    if dist.is_initialized():
        dist.destroy_process_group()


def test_a_world_of_one_needs_no_launcher_and_starts_no_mpi():
    dist.init_process_group("gloo", rank=0, world_size=1)
    x, y = tt.arange(4.0), tt.empty(4)
    assert dist.all_reduce(x, dist.ReduceOp.AVG, async_op=True).result()[0] is x
    for collective in (dist.all_gather_single, dist.reduce_scatter_single, dist.all_to_all_single):
        collective(y.zero_(), x)
        assert y.tolist() == [0, 1, 2, 3]
    model = DDP(tt.nn.Sequential(tt.nn.SyncBatchNorm(1), tt.nn.Linear(1, 1)))
    model(x.view(4, 1)).sum().backward()
    assert model.module[1].bias.grad == 4 and len(tt.utils.data.DistributedSampler(x)) == 4
    assert "mpi4py.MPI" not in sys.modules and "RANK" not in os.environ


def test_the_parameters_are_pytorchs():
    def names(function):
        return [name for name in inspect.signature(function).parameters if name[0] != "_"]

    pairs = [(getattr(dist, name), getattr(torch.distributed, name)) for name in dist.__all__]
    pairs = [pair for pair in pairs if inspect.isfunction(pair[0])]
    for ours, theirs in [*pairs, (DDP, torch.nn.parallel.DistributedDataParallel)]:
        assert names(ours) == names(theirs), ours


@pytest.mark.parametrize(
    ("variables", "launch", "has_peers"),
    [
        ("", None, False),
        ("PMI_RANK=0 PMI_SIZE=1", (0, 1), False),
        ("OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=4", (2, 4), True),
        ("SLURM_PROCID=5 SLURM_STEP_NUM_TASKS=8 PMIX_RANK=5", (5, 8), True),
        ("SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 PMI_RANK=5 PMI_SIZE=8", (5, 8), True),
        ("SLURM_PROCID=0 SLURM_NTASKS=8", None, False),
        ("SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 SLURM_PTY_PORT=1", None, False),
    ],
)
def test_each_launcher_is_recognised(environment, variables, launch, has_peers):
    environment.update(word.split("=") for word in variables.split())
    assert (_launch.announced(), _launch.has_peers()) == (launch, has_peers)


def test_srun_without_mpi_sets_the_variables_and_says_what_is_missing(tmp_path):
    source = """
        import os, torch
        print(*(os.environ[name] for name in ("RANK", "LOCAL_RANK", "WORLD_SIZE")))
        torch.distributed.init_process_group()
    """
    slurm = {"SLURM_PROCID": "5", "SLURM_LOCALID": "1", "SLURM_STEP_NUM_TASKS": "8"}
    done = run(None, tmp_path, source, **slurm)
    assert done.stdout == "5 1 8\n" and "started 8 processes, but MPI sees 1" in done.stderr


def test_spawn_and_torchrun_are_told_to_use_mpiexec(environment):
    with pytest.raises(RuntimeError, match=r"expects 2 ranks, and MPI has 1.*mpiexec -n 2"):
        dist.init_process_group("gloo", rank=1, world_size=2)
    environment.update(RANK="0", WORLD_SIZE="4")
    with pytest.raises(RuntimeError, match="mpiexec -n 4"):
        dist.init_process_group("gloo")


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    monkeypatch.setattr(_job, "_job", None)
    assert not dist.is_available() and not dist.is_gloo_available()
    with pytest.raises(ModuleNotFoundError, match=r"\.\[distributed\]"):
        dist.init_process_group()


@pytest.mark.parametrize(
    ("others", "asked", "count"),
    [([range(8)] * 3, "", 2), ([range(8, 16)], "", 8), ([range(8)] * 9, "", 1), ([[0]], "5", 5)],
)
def test_ranks_share_only_the_cores_that_they_have_in_common(monkeypatch, others, asked, count):
    counts = []
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    monkeypatch.setattr(threads, "_is_chosen", False)
    monkeypatch.setattr(threads, "_read", lambda *paths: [])
    monkeypatch.setattr(threads, "allowed_cpus", lambda: set(range(8)))
    monkeypatch.setattr(parallel, "use_threads", counts.append)
    threads.share_cores([set(range(8)), *map(set, others)])
    assert counts == [count]


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        ("dist.get_rank()", ValueError, "call init_process_group first"),
        ("DDP(tt.nn.Linear(1, 1))", ValueError, "call init_process_group first"),
        ("dist.init_process_group('tcp')", ValueError, "gloo, nccl or mpi"),
        ("dist.init_process_group(None, 'env://?world_size=3')", RuntimeError, "expects 3"),
        ("dist.init_process_group(None, 'localhost')", RuntimeError, "init_method must be"),
        ("dist.init_process_group(timeout=5)", TypeError, "timedelta"),
        ("dist.init_process_group(timeout=timedelta(-1))", ValueError, "negative"),
        ("dist.init_process_group(store=5)", NotImplementedError, "store"),
    ],
)
def test_bad_input_before_there_is_a_group(call, kind, message):
    with pytest.raises(kind, match=message):
        eval(call, {**globals(), "timedelta": timedelta})
    assert not dist.is_initialized()


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        ("dist.init_process_group()", ValueError, "already"),
        ("dist.new_group([0, 1])", ValueError, "from 0 to 0"),
        ("dist.all_reduce([x])", TypeError, "all_reduce: expected a tensor"),
        ("dist.all_reduce(x, 'sum')", TypeError, "ReduceOp"),
        ("dist.all_reduce(x, group='world')", TypeError, "ProcessGroup"),
        ("dist.all_reduce(x, dist.ReduceOp.BAND)", RuntimeError, "float32 with BAND"),
        ("dist.all_reduce(x.long(), dist.ReduceOp.AVG)", RuntimeError, "int64 with AVG"),
        ("dist.all_reduce(x.cfloat(), dist.ReduceOp.MAX)", ValueError, "complex"),
        ("dist.all_reduce(x.expand(2, 2))", RuntimeError, "expanded"),
        ("dist.all_reduce(tt.frombuffer(bytes(8), dtype=x.dtype))", RuntimeError, "read-only"),
        ("dist.all_reduce(x.to('meta'))", RuntimeError, "meta tensors"),
        ("dist.broadcast(x)", ValueError, "either"),
        ("dist.broadcast(x, 1)", ValueError, "rank 1 is not in the group"),
        ("dist.all_gather([x, x], x)", RuntimeError, "each of 1 ranks, got 2"),
        ("dist.all_gather([x.double()], x)", ValueError, "one dtype"),
        ("dist.all_gather_into_tensor(x[:1], x)", RuntimeError, "elements of shape"),
        ("dist.all_to_all_single(x, x, [3], [3])", RuntimeError, r"as \[3\]"),
        ("dist.gather(x)", ValueError, "needs a list"),
        ("dist.send(x, 0)", ValueError, "another rank"),
        ("dist.all_gather_object([], 5)", ValueError, "room for 1"),
        ("DDP(tt.nn.ReLU())", RuntimeError, "no parameter that requires grad"),
        ("DDP(tt.nn.LazyLinear(2))", RuntimeError, "lazy"),
        ("DDP(tt.nn.Linear(1, 1), device_ids=[0])", ValueError, "for a module on cpu"),
        ("DDP(tt.nn.Linear(1, 1), mixed_precision=5)", NotImplementedError, "mixed_precision"),
    ],
)
def test_bad_input_says_what_is_wrong(call, kind, message):
    dist.init_process_group()
    x = tt.ones(2)
    with pytest.raises(kind, match=message):
        eval(call)
    assert x.tolist() == [1, 1]


def test_a_second_gradient_after_the_first_has_left_is_reported():
    dist.init_process_group()
    layer = tt.nn.Linear(2, 2)
    model = DDP(layer, bucket_cap_mb=0)
    x = tt.ones(2, requires_grad=True)
    for _ in range(2):
        x = tt.utils.checkpoint.checkpoint(layer, x, use_reentrant=True)
    with pytest.raises(RuntimeError, match="static_graph=True"):
        model(x).sum().backward()


def test_a_gradient_of_none_counts_as_one():
    class Ignore(tt.autograd.Function):
        forward = staticmethod(lambda ctx, x: x.clone())
        backward = staticmethod(lambda ctx, grad: None)

    dist.init_process_group()
    layer = tt.nn.Linear(1, 1)
    layer.forward = lambda: layer.weight + Ignore.apply(layer.bias)
    model = DDP(layer)
    for _ in range(2):
        model().backward()
    assert (layer.weight.grad, layer.bias.grad) == (2, 0)
