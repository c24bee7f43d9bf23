"""Collectives, messages and groups, on three ranks."""

import copy
import os
import sys
import time
import warnings
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.nn.functional as differentiable
from support import NEXT, PREVIOUS, RANK, SIZE, raises, run_checks, same
from transfers import COMBINE, RANKS, Kind, Op, moves, reductions, ring

SHORT = timedelta(seconds=0.05)


def check_the_variables_of_torchrun_are_set():
    names = ("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "GROUP_RANK", "MASTER_ADDR")
    rank = str(dist.get_rank())
    assert [os.environ[name] for name in names] == [rank, rank, "3", "3", "0", "localhost"]
    assert (dist.get_backend(), dist.get_node_local_rank()) == ("gloo", RANK)


def check_the_ranks_share_the_cores():
    assert 1 <= torch.get_num_threads() <= max(len(os.sched_getaffinity(0)) // SIZE, 1)


def check_neither_a_rank_nor_its_launcher_has_a_network_socket():
    tables = [Path("/proc/net", name) for name in ("tcp", "tcp6", "udp", "udp6")]
    rows = [row for path in tables if path.exists() for row in path.read_text().splitlines()[1:]]
    network = {f"socket:[{row.split()[9]}]" for row in rows}
    for process in (os.getpid(), os.getppid()):
        files = [os.path.realpath(link) for link in Path(f"/proc/{process}/fd").iterdir()]
        assert files and not network & set(map(os.path.basename, files))


def check_every_dtype_and_layout():
    floats = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
    whole = [torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
    for dtype in (*floats, *whole, torch.complex64):
        ops = list(COMBINE) if dtype in whole else [Op.SUM, Op.AVG]
        ops += [Op.PRODUCT, Op.MIN, Op.MAX] * (dtype in floats)
        for is_hard in (False, True):
            kind = Kind(dtype, strided=is_hard, async_op=is_hard)
            moves(kind)
            ring(kind)
            for op in ops[:2] if is_hard else ops:
                reductions(kind, op)


def check_dtypes_that_are_only_stored():
    for dtype in (torch.float8_e4m3fn, torch.uint16):
        dist.broadcast(x := torch.full((2, 2), RANK + 1.0).to(dtype).t(), 2)
        assert x.float().tolist() == [[3, 3]] * 2
    dist.all_reduce(x)
    assert x.float().tolist() == [[9, 9]] * 2


def check_empty_long_and_reference_tensors():
    for kind in (Kind(width=0), Kind(torch.bfloat16, width=40_000), Kind(device="reference")):
        moves(kind)
        reductions(kind, Op.SUM)


def check_messages_beyond_one_count_are_cut_up():
    mpi = sys.modules["tinytensor.distributed._mpi"]
    usual, mpi.MOST_BYTES = mpi.MOST_BYTES, 16
    for kind in (Kind(width=7), Kind(torch.float16, width=8)):
        moves(kind)
        ring(kind)
        reductions(kind, Op.SUM)
    mpi.MOST_BYTES = usual


def check_a_nan_spreads_and_a_half_average_does_not_overflow():
    for op in (Op.MAX, Op.MIN):
        dist.all_reduce(x := torch.zeros(SIZE).index_fill(0, torch.tensor(RANK), torch.nan), op)
        assert x.isnan().all()
    dist.all_reduce(x := torch.tensor(60000.0).half(), Op.AVG)
    assert x == 60000


def check_only_a_view_changes_and_operands_may_overlap():
    base = torch.zeros(3, 4)
    dist.all_reduce(base[:, 1].fill_(1))
    same(base, torch.tensor([0.0, SIZE, 0, 0]).expand(3, 4))
    x = torch.full((SIZE,), RANK)
    dist.all_gather_into_tensor(x, x[RANK])
    same(x, torch.arange(SIZE))
    dist.all_to_all_single(x, x)
    same(x, torch.full((SIZE,), RANK))
    dist.reduce_scatter_tensor(x[RANK], x)
    assert x[RANK] == sum(RANKS)
    dist.all_gather(parts := [torch.empty(rank) for rank in RANKS], torch.ones(RANK))
    same(parts, [torch.ones(rank) for rank in RANKS])


def check_parameters_and_inference_tensors_can_be_written():
    weight = torch.nn.Parameter(torch.ones(2, 2).t())
    with torch.inference_mode():
        metric = torch.ones(2, 2).t()
    stale = (weight * weight).sum()
    dist.all_reduce_coalesced([weight, metric])
    assert weight.tolist() == metric.tolist() == [[SIZE] * 2] * 2
    with raises(RuntimeError, "in-place|inplace|modified"):
        stale.backward()


def check_a_transfer_finishes_while_nobody_waits():
    x = torch.ones(300_000)
    future = dist.all_reduce(x, async_op=True).get_future().then(lambda done: done.value()[0] + 1)
    deadline = time.monotonic() + 60
    while not future.done() and time.monotonic() < deadline:
        time.sleep(0.002)
    same(future.value(), torch.full_like(x, SIZE + 1))


def check_tags_and_any_sender():
    x = torch.zeros(1)
    if RANK:
        for tag in (5, 0):
            dist.send(torch.tensor([10.0 * RANK + tag]), 0, tag=tag)
        return
    senders = [(dist.recv(x), x.item()) for _ in range(2)]
    assert sorted(senders) == [(1, 10), (2, 20)]
    assert (dist.recv(x, 2, tag=5), x.item()) == (2, 25)
    work = dist.irecv(x, tag=5)
    assert (work.wait(), work.source_rank(), x.item()) == (True, 1, 15)


def check_a_message_may_be_short_but_a_part_of_a_collective_may_not():
    sending = [dist.isend(torch.ones(2), NEXT) for _ in range(2)]
    dist.recv(x := torch.zeros(6)[::2], PREVIOUS)
    assert x.tolist() == [1, 1, 0]
    with raises(RuntimeError, "recv: the tensor has 4 bytes, and more were sent"):
        dist.recv(torch.ones(1), PREVIOUS)
    assert all(work.wait() for work in sending)
    spare = dist.new_group()
    if RANK == 0:
        dist.scatter(x, [x] * SIZE, group=spare)
    else:
        with raises(RuntimeError, "scatter: the tensor has 16 bytes, and 12 were sent"):
            dist.scatter(torch.ones(4), group=spare)


def check_calls_that_differ_raise_on_every_rank():
    odd, x = int(RANK == 2), torch.ones(2)
    cases = {
        r"numel=2\) and rank 2 called .*numel=3": lambda g: dist.all_reduce(
            torch.ones(2 + odd), group=g
        ),
        "float32.*int32": lambda g: dist.all_reduce(x.int() if odd else x, group=g),
        "SUM.*AVG": lambda g: dist.all_reduce(x, dist.ReduceOp(odd), g, async_op=True).wait(),
        "root=0.*root=1": lambda g: dist.broadcast(x, odd, g),
        "called all_reduce.*called barrier": lambda g: (
            dist.barrier(g) if odd else dist.all_reduce(x, group=g)
        ),
    }
    for message, call in cases.items():
        with raises(dist.DistBackendError, message):
            call(dist.new_group())


def check_a_killed_job_would_leave_no_shared_memory():
    with open("/proc/self/maps") as maps:
        assert all("(deleted)" in line for line in maps if "/dev/shm/mpich" in line)


def check_objects():
    own = {"rank": RANK, "text": "é" * 100 * RANK}
    dist.all_gather_object(every := [None] * SIZE, own)
    assert [len(item["text"]) for item in every] == [0, 100, 200] and every[RANK] == own
    dist.gather_object(own, gathered := [None] * SIZE if RANK == 1 else None, dst=1)
    assert gathered == (every if RANK == 1 else None)
    dist.broadcast_object_list(items := [own, torch.tensor(RANK)], src=2)
    assert items == [every[2], 2] and items[1].dtype == torch.int64
    dist.scatter_object_list(items := [None], every[::-1] if RANK == 0 else None)
    assert items == [every[2 - RANK]]
    if RANK == 0:
        dist.send_object_list([own, 5], 2)
    elif RANK == 2:
        assert (dist.recv_object_list(items := [0, 0]), items) == (0, [every[0], 5])


def check_groups_have_their_own_numbers():
    pair, x = dist.new_group([2, 0], sort_ranks=False), torch.tensor(RANK)
    if RANK == 1:
        assert pair == dist.GroupMember.NON_GROUP_MEMBER and dist.get_rank(pair) == -1
        with warnings.catch_warnings(record=True) as caught:
            assert dist.all_reduce(x, group=pair) is None and x == 1
        assert "rank 1 is not in this group" in str(caught[0].message)
    else:
        assert (dist.get_global_rank(pair, 0), dist.get_group_rank(pair, 0)) == (2, 1)
        assert dist.get_process_group_ranks(pair) == [2, 0] and copy.deepcopy(pair) is pair
        dist.all_gather_into_tensor(both := x.new_empty(2), x, pair)
        dist.broadcast(x, group=pair, group_src=0)
        assert (both.tolist(), x) == ([2, 0], 2)
        with raises(ValueError, "rank 1 is not in the group"):
            dist.broadcast(x, 1, pair)
        dist.destroy_process_group(pair)
        with raises(RuntimeError, "destroyed"):
            dist.barrier(pair)
    alone, _ = dist.new_subgroups(1)
    dist.all_reduce(x := torch.tensor(RANK), group=alone)
    assert (x, alone.size(), dist.new_subgroups()[0].size()) == (RANK, 1, SIZE)


def check_gradients_flow_back_through_collectives():
    """For a linear map, the sums over all ranks of <y, f(x)> and <gradient, x> are equal."""
    blank = torch.empty(SIZE, 2)
    for function in (
        lambda x: differentiable.all_reduce(x, Op.AVG),
        lambda x: differentiable.broadcast(x, 1),
        lambda x: differentiable.reduce(x, 1) * (RANK == 1),
        lambda x: torch.cat(differentiable.all_gather(x)),
        lambda x: torch.cat(differentiable.gather(x, 2)),
        lambda x: differentiable.scatter(list(x), 2),
        lambda x: differentiable.reduce_scatter(blank[0], list(x)),
        lambda x: torch.cat(differentiable.all_to_all(list(blank), list(x))),
        lambda x: differentiable.all_to_all_single(blank, x),
    ):
        torch.manual_seed(RANK)
        x = torch.randn(SIZE, 2, requires_grad=True)
        result = function(x)
        product = (result * torch.randn_like(result)).sum()
        sums = torch.stack([product, (torch.autograd.grad(product, x)[0] * x).sum()]).detach()
        dist.all_reduce(sums)
        same(sums[0], sums[1], 1e-4)
        assert sums[0].abs() > 1e-3


def check_workers_of_a_loader_leave_mpi_alone():
    class Ranks(torch.utils.data.Dataset):
        def __len__(self):
            return 6

        def __getitem__(self, index):
            with raises(RuntimeError, "has no peers"):
                dist.barrier()
            return index, dist.get_rank()

    sampler = torch.utils.data.DistributedSampler(Ranks(), shuffle=False)
    ((indices, ranks),) = torch.utils.data.DataLoader(Ranks(), 2, sampler=sampler, num_workers=1)
    assert (indices.tolist(), ranks.tolist()) == ([RANK, RANK + 3], [RANK] * 2)


def check_the_default_group_can_be_made_again():
    dist.destroy_process_group()
    assert not dist.is_initialized() and dist.group.WORLD is None
    with raises(ValueError, f"this is rank {RANK}"):
        dist.init_process_group(rank=NEXT)
    dist.init_process_group("nccl", "tcp://localhost:29500", rank=RANK, world_size=SIZE)
    reductions(Kind(), Op.SUM)


def check_timeouts():
    dist.monitored_barrier()
    x = torch.ones(1)
    if RANK == 0:
        work = dist.all_reduce(x, async_op=True)
        with raises(RuntimeError, "all_reduce: wait timed out"):
            work.wait(SHORT)
        for peer in (1, 2):
            dist.send(torch.ones(1), peer)
        assert work.wait()
    else:
        dist.recv(torch.ones(1), 0)
        dist.all_reduce(x)
    assert x == SIZE

    hasty = dist.new_group()
    hasty.set_timeout(SHORT)
    if RANK == 0:
        with raises(RuntimeError, r"waiting for the ranks \[1, 2\]"):
            dist.monitored_barrier(hasty)
        with raises(dist.DistBackendError, "recv: timed out after 0.05 s"):
            dist.recv(x, 1, hasty)
        with raises(dist.DistBackendError, "all_reduce: timed out after 0.05 s"):
            dist.all_reduce(x, group=hasty)
        with raises(dist.DistBackendError, "an earlier all_reduce failed"):
            dist.barrier(hasty)


run_checks(globals())
