"""DistributedDataParallel against one process that trains on the joined batch."""

import contextlib
import copy
import gc
import pickle
import sys
import time
from pathlib import Path

import torch
import torch.distributed as dist
from support import RANK, SIZE, raises, run_checks, same
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks
from torch.nn.parallel import DistributedDataParallel as DDP
from torch.utils.checkpoint import checkpoint

TINY = 1e-5  # MB: a bucket for each parameter


def batch(step, *shape, rank=None):
    """That of one rank, or of all."""
    whole = torch.randn(SIZE, 4, *shape, generator=torch.Generator().manual_seed(step))
    return whole.flatten(0, 1) if rank is None else whole[rank]


def pair(make, **options):
    """The model of rank 0 alone, and a wrapper of one that starts different on each rank."""
    torch.manual_seed(0)
    single = make()
    torch.manual_seed(RANK)
    return single, DDP(nn.SyncBatchNorm.convert_sync_batchnorm(make()), **options)


def optimizer_of(model):
    return torch.optim.SGD(model.parameters(), 0.1, momentum=0.9, weight_decay=0.01)


def train(model, optimizer, steps, shape, rank=None):
    for step in steps:
        optimizer.zero_grad(set_to_none=step % 2 == 0)
        model(batch(step, *shape, rank=rank)).square().mean().backward()
        optimizer.step()


def same_state(parallel, single, tolerance=1e-5):
    same(parallel.module.state_dict().values(), single.state_dict().values(), tolerance)


def same_gradients(parallel, single, tolerance=1e-5):
    same(*([p.grad for p in model.parameters()] for model in (parallel, single)), tolerance)


def same_training(make, shape=(5,), **options):
    single, parallel = pair(make, **options)
    train(single, optimizer_of(single), range(4), shape)
    train(parallel, optimizer_of(parallel), range(4), shape, RANK)
    same_state(parallel, single)
    return parallel


def mlp():
    return nn.Sequential(nn.Linear(5, 8), nn.Tanh(), nn.Linear(8, 8), nn.Tanh(), nn.Linear(8, 2))


def cnn():
    stage = [nn.Conv2d(2, 3, 3), nn.BatchNorm2d(3), nn.ReLU(), nn.Flatten()]
    model = nn.Sequential(
        *stage, nn.Linear(12, 4), nn.BatchNorm1d(4, affine=False), nn.Linear(4, 2)
    )
    return model.to(memory_format=torch.channels_last)


class Shared(nn.Module):
    """Uses one layer twice, ties two others, and lists its layers against their order of use."""

    def __init__(self, reentrant=None):
        super().__init__()
        self.last, self.twice, self.first = nn.Linear(5, 5), nn.Linear(5, 5), nn.Linear(5, 5)
        self.last.weight, self.reentrant = self.first.weight, reentrant

    def forward(self, x):
        x = self.first(x)
        for _ in range(2):
            is_plain = self.reentrant is None
            x = (
                self.twice(x)
                if is_plain
                else checkpoint(self.twice, x, use_reentrant=self.reentrant)
            )
        return self.last(x.tanh())


class Branches(nn.Module):
    def __init__(self):
        super().__init__()
        self.heads = nn.ModuleList(nn.Linear(5, 2) for _ in range(SIZE + 1))

    def forward(self, x, head=0):
        return {"out": [x * 2 if head is None else self.heads[head](x)]}


def check_weights_equal_those_of_one_process():
    for options in (
        {},
        {"bucket_cap_mb": TINY},
        {"bucket_cap_mb": TINY, "gradient_as_bucket_view": True},
        {"bucket_cap_mb_list": [TINY, 1], "static_graph": True},
        {"bucket_cap_mb": TINY, "find_unused_parameters": True},
    ):
        parallel = same_training(cnn, (2, 4, 4), **options)
        assert all(p.grad.stride() == p.stride() for p in parallel.parameters())
    stores = {
        p.grad.untyped_storage().data_ptr()
        for p in same_training(mlp, gradient_as_bucket_view=True).parameters()
    }
    assert len(stores) == 1


def check_large_gradients_in_the_last_bucket():
    def wide():
        return nn.Sequential(nn.Linear(5, 260), nn.Linear(260, 260), nn.Linear(260, 2))

    for options in ({}, {"gradient_as_bucket_view": True}, {"static_graph": True}):
        parallel = same_training(wide, **options)
    with parallel.join():  # the ranks that stand in have no gradient to reduce in place
        train(parallel, optimizer_of(parallel), range(RANK), (5,), RANK)


def check_resuming_from_a_checkpoint():
    path, shape = Path(sys.argv[1], "checkpoint.pt"), (2, 4, 4)
    single, parallel = pair(cnn)
    train(single, optimizer_of(single), range(6), shape)
    train(parallel, optimizer := optimizer_of(parallel), range(3), shape, RANK)
    if RANK == 0:
        torch.save([parallel.state_dict(), optimizer.state_dict()], path)
    dist.barrier()
    _, resumed = pair(cnn)
    for part, state in zip(
        (resumed, optimizer := optimizer_of(resumed)), torch.load(path), strict=True
    ):
        part.load_state_dict(state)
    train(resumed, optimizer, range(3, 6), shape, RANK)
    same_state(resumed, single)


def check_no_sync_adds_up_locally():
    single, parallel = pair(mlp)
    for step in range(3):
        single(batch(step, 5)).mean().backward()
        with parallel.no_sync() if step < 2 else contextlib.nullcontext():
            parallel(batch(step, 5, rank=RANK)).mean().backward()
        dist.all_gather_object(sums := [0] * SIZE, parallel.module[0].weight.grad.sum().item())
        assert len(set(sums)) == (SIZE if step < 2 else 1)
    same_gradients(parallel, single)


def check_every_backward_is_averaged():
    single, parallel = pair(mlp, bucket_cap_mb=TINY)
    for model, rank in ((single, None), (parallel, RANK)):
        first, second = (model(batch(step, 5, rank=rank)) for step in range(2))
        torch.autograd.grad(first.sum(), next(model.parameters()), retain_graph=True)
        first.mean().backward(retain_graph=True)
        second.square().mean().backward()
        first.exp().mean().backward()
    same_gradients(parallel, single)


def check_shared_weights_and_checkpoints():
    for options in ({}, {"gradient_as_bucket_view": True}):
        options["bucket_cap_mb"] = TINY
        same_training(Shared, **options)
        same_training(lambda: Shared(reentrant=False), **options)
        same_training(lambda: Shared(reentrant=True), static_graph=True, **options)
        same_training(lambda: Shared(reentrant=True), find_unused_parameters=True, **options)
    same_training(lambda: Shared(reentrant=True))  # its one bucket waits for the end


def check_sparse_gradients():
    def make():
        return nn.Sequential(nn.Embedding(SIZE + 2, 3, sparse=True), nn.Linear(3, 1))

    ids = torch.tensor([[rank, SIZE, SIZE] for rank in range(SIZE)])
    for finds_unused in (False, True):
        single, parallel = pair(make, find_unused_parameters=finds_unused)
        for _ in range(2):
            single(ids).mean().backward()
            parallel(ids[RANK]).mean().backward()
        ours, theirs = parallel.module[0].weight.grad, single[0].weight.grad
        assert ours.is_sparse
        same(ours.to_dense(), theirs.to_dense(), 1e-6)
    with parallel.join():  # all but rank 0 stand in, with no entries
        for _ in range(RANK == 0):
            parallel.zero_grad()
            parallel(ids[0]).mean().backward()
            assert parallel.module[0].weight.grad.coalesce().indices().tolist() == [[0, SIZE]]


def check_unused_parameters():
    single, parallel = pair(Branches, find_unused_parameters=True, bucket_cap_mb=TINY)
    for heads in (range(SIZE), [1] + [None] * (SIZE - 1)):
        for model in (single, parallel):
            model.zero_grad()
        inputs = [batch(0, 5, rank=rank).requires_grad_() for rank in range(SIZE)]
        (
            sum(single(*call)["out"][0].sum() for call in zip(inputs, heads, strict=True)) / SIZE
        ).backward()
        parallel(inputs[RANK], head=heads[RANK])["out"][0].sum().backward()
        same_gradients(parallel, single)
        assert parallel.module.heads[-1].weight.grad is None

    strict = DDP(Branches())
    strict(inputs[0])["out"][0].sum().backward()
    with raises(RuntimeError, "no gradient: heads.1.weight.*find_unused_parameters"):
        strict(inputs[0])


def check_a_bucket_is_reduced_while_backward_runs():
    model, seen = nn.Sequential(nn.Linear(5, 400), nn.Linear(400, 400)), []
    parallel = DDP(model, bucket_cap_mb=0.5)

    def watch(grad):
        """The first layer is still to come. This makes no call that could help the transfer."""
        bucket, deadline = parallel.reducer.buckets[0].buffer(), time.monotonic() + 60
        while not (bucket[400:] - (SIZE + 1) / 2).abs().max() < 1e-5:
            assert time.monotonic() < deadline
            time.sleep(0.002)
        seen.append(model[0].weight.grad)

    model[0].register_forward_hook(lambda _, __, y: y - y.detach() + (RANK + 1))
    model[0].register_forward_hook(lambda _, __, y: y.register_hook(watch) and None)
    parallel(torch.zeros(1, 5)).sum().backward()
    assert seen == [None]


def check_buckets_take_the_order_of_backward():
    parallel = same_training(Shared, bucket_cap_mb=TINY)
    assert parallel.reducer.buckets[0].parameters()[0] is parallel.module.last.bias


def check_buffers_follow_the_first_rank():
    for options, at_start, later in (
        ({}, 0, 0),
        ({"forward_sync_buffers": False}, 0, RANK),
        ({"broadcast_buffers": False}, RANK, RANK),
    ):
        model = nn.BatchNorm1d(5, momentum=0)
        model.register_buffer("mask", torch.full((2**20,), RANK == 0))
        model.running_mean.fill_(RANK)
        parallel = DDP(model, **options)
        assert model.running_mean[0] == at_start and model.mask.all() == (at_start == 0)
        model.running_mean.fill_(RANK)
        (parallel(batch(0, 5)) + parallel(batch(1, 5))).sum().backward()
        assert model.running_mean[0] == later


def check_sync_batch_norm_with_unequal_batches():
    rows = (
        slice(*[0, 0, 5, 8][RANK : RANK + 2]) if SIZE == 3 else slice(*[0, 1, 8][RANK : RANK + 2])
    )
    plain = nn.BatchNorm1d(3, momentum=None)
    nn.init.uniform_(plain.weight, generator=torch.Generator().manual_seed(0))
    shared = nn.SyncBatchNorm.convert_sync_batchnorm(copy.deepcopy(plain))
    whole, weights = (batch(0, 3, 2)[:8] + 5).requires_grad_(), batch(1, 3, 2)[:8]
    own = whole[rows].detach().requires_grad_()
    expected, actual = plain(whole), shared(own)
    expected.backward(weights)
    actual.backward(weights[rows])
    dist.all_reduce_coalesced([p.grad for p in shared.parameters()])
    same(
        [actual, own.grad, *shared.buffers()],
        [expected[rows], whole.grad[rows], *plain.buffers()],
        1e-5,
    )
    same_gradients(shared, plain)
    half = own.detach().bfloat16().requires_grad_()
    shared(half).backward(weights[rows].bfloat16())
    same(half.grad.float(), own.grad, 0.1)


def check_communication_hooks():
    for hook, tolerance in (
        (default_hooks.allreduce_hook, 1e-6),
        (default_hooks.fp16_compress_hook, 2e-3),
        (default_hooks.bf16_compress_hook, 2e-2),
    ):
        single, parallel = pair(mlp, bucket_cap_mb=TINY)
        parallel.register_comm_hook(None, hook)
        for step in range(2):
            single(batch(step, 5)).mean().backward()
            parallel(batch(step, 5, rank=RANK)).mean().backward()
        same_gradients(parallel, single, tolerance)


def check_join_lets_ranks_have_unequal_inputs():
    for divides_by_all in (True, False):
        single, parallel = pair(mlp, bucket_cap_mb=TINY)
        optimizer = optimizer_of(single)
        for step in range(SIZE - 1):  # rank r has r batches
            active = range(step + 1, SIZE)
            optimizer.zero_grad()
            total = sum(single(batch(step, 5, rank=rank)).square().mean() for rank in active)
            (total / (SIZE if divides_by_all else len(active))).backward()
            optimizer.step()
        with parallel.join(divide_by_initial_world_size=divides_by_all):
            train(parallel, optimizer_of(parallel), range(RANK), (5,), RANK)
        same_state(parallel, single)

    parallel = DDP(nn.BatchNorm1d(5))
    with parallel.join():
        train(parallel, optimizer_of(parallel), range(RANK + 1), (5,), RANK)
    assert parallel.module.num_batches_tracked == SIZE
    with raises(RuntimeError, "run out of inputs"), parallel.join(throw_on_early_termination=True):
        train(parallel, optimizer_of(parallel), range(RANK + 1), (5,), RANK)


def check_copies_and_rewrapped_or_thawed_models_still_average():
    single, parallel = pair(mlp)
    single(batch(0, 5)).mean().backward()
    for remake in (
        copy.deepcopy,
        lambda model: pickle.loads(pickle.dumps(model)),
        lambda model: DDP(model.module),
        lambda model: model.requires_grad_(False).requires_grad_(True),
    ):
        parallel = remake(parallel)
        gc.collect(0)
        parallel.zero_grad()
        parallel(batch(0, 5, rank=RANK)).mean().backward()
        same_gradients(parallel, single)


def check_parameters_may_be_replaced_or_cast_after_wrapping():
    single, parallel = pair(mlp)
    for dtype, tolerance in ((torch.float32, 1e-5), (torch.float64, 1e-12)):
        for model, rank in ((single, None), (parallel, RANK)):
            if dtype is torch.float32:
                model.load_state_dict(copy.deepcopy(model.state_dict()), assign=True)
            model.to(dtype).zero_grad()
            model(batch(0, 5, rank=rank).to(dtype)).square().mean().backward()
        same_gradients(parallel, single, tolerance)


def check_an_expanded_buffer_is_shared():
    model = mlp()
    model.register_buffer("positions", (torch.arange(4) + RANK).expand(3, 4))
    same(DDP(model).module.positions, torch.arange(4).expand(3, 4))


def check_different_models_are_reported_on_every_rank():
    last = RANK == SIZE - 1
    with raises(
        RuntimeError, rf"rank 0 has weight \(shape \(3, 2\).*rank {SIZE - 1} has.*\(2, 3\)"
    ):
        DDP(nn.Linear(3, 2) if last else nn.Linear(2, 3))
    with raises(RuntimeError, "rank 0 has nothing more where .* has bias"):
        DDP(nn.Linear(2, 2, bias=last))


run_checks(globals())
