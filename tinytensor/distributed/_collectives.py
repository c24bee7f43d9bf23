"""Calls that all ranks of a group make together. With `async_op`, each returns a `Work`.

`src` and `dst` are ranks in the whole job; `group_src` and `group_dst` count within the group.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

import tinytensor
from tinytensor._hollow import Hollow
from tinytensor._tensor import Tensor
from tinytensor.devices.communicator import together
from tinytensor.distributed import _work
from tinytensor.distributed._call import Call, ReduceOp, for_members
from tinytensor.distributed._groups import ProcessGroup, member, resolve

Group = ProcessGroup | None


def _one_for_each(name: str, tensors: Any, group: Group) -> list[Tensor]:
    size = resolve(name, group).size()
    if not isinstance(tensors, (list, tuple)):
        raise TypeError(f"{name}: expected a list of tensors, got {type(tensors).__name__}")
    if len(tensors) != size:
        raise RuntimeError(f"{name}: needs a tensor for each of {size} ranks, got {len(tensors)}")
    return list(tensors)


def _check_sizes(call: Call, whole: Tensor, part: Tensor, parts: int = 1) -> None:
    if whole.numel() != parts * part.numel():
        times = f"{parts} times " if parts > 1 else ""
        raise RuntimeError(
            f"{call.name}: shape {tuple(whole.shape)} must have {times}the elements of shape "
            f"{tuple(part.shape)}"
        )


def _exchange(
    call: Call, sends: Mapping[int, Tensor], receives: Mapping[int, Tensor], async_op: bool
) -> Any:
    """Move tensors between pairs of ranks. A rank's part for itself is a plain copy."""
    if call.rank in sends:
        _check_sizes(call, receives[call.rank], sends[call.rank])
    incoming = {peer: call.writes(tensor) for peer, tensor in receives.items()}
    distinct = {id(tensor): tensor for tensor in sends.values()}
    staged = {key: call.reads(tensor) for key, tensor in distinct.items()}
    outgoing = {peer: staged[id(tensor)] for peer, tensor in sends.items()}
    if call.rank in sends:
        incoming.pop(call.rank).copy_(outgoing.pop(call.rank))
    return call.run(lambda link: link.exchange([*outgoing.items()], [*incoming.items()]), async_op)


@for_members
def barrier(
    group: Group = None,
    async_op: bool = False,
    device_ids: Sequence[int] | None = None,
    timeout: timedelta | None = None,
) -> Any:
    """Wait until every rank has made this call, and has finished its work on `device_ids`."""
    limit = _work.seconds("barrier", timeout, resolve("barrier", group)._timeout)
    if device_ids is not None and not isinstance(device_ids, (list, tuple)):
        raise TypeError(f"barrier: device_ids must be a list, got {type(device_ids).__name__}")
    for backend in tinytensor.devices.opened("cuda"):
        if backend.device.index in (device_ids or ()):
            backend.synchronize()
    token = tinytensor.zeros(1, dtype=tinytensor.uint8, device="cpu")
    call = Call("barrier", group, [token])
    staged = call.reads(token)
    return call.run(lambda link: link.all_reduce(staged, "max"), async_op, limit)


@for_members
def monitored_barrier(
    group: Group = None, timeout: timedelta | None = None, wait_all_ranks: bool = False
) -> None:
    """A barrier whose error, on the group's first rank, always names all who did not come."""
    found = resolve("monitored_barrier", group)
    limit = _work.seconds("monitored_barrier", timeout, found._timeout)
    found._check_usable("monitored_barrier")
    found._job.meet("monitored_barrier", found._ranks, limit)


@for_members
def broadcast(
    tensor: Tensor,
    src: int | None = None,
    group: Group = None,
    async_op: bool = False,
    group_src: int | None = None,
) -> Any:
    """Copy the tensor of rank `src` into that of every other."""
    call = Call("broadcast", group, [tensor])
    root = member(call.name, call.group, src, group_src)
    call.must_match(tensor, root=root)
    staged = call.reads(tensor, is_result=True) if call.rank == root else call.writes(tensor)
    return call.run(lambda link: link.broadcast(staged, root), async_op)


def _all_reduce_sparse(tensor: Tensor, op: ReduceOp, group: Group, async_op: bool) -> Any:
    """Ranks have different numbers of entries, so each collects them all and adds them up."""
    if op is not ReduceOp.SUM:
        raise RuntimeError(f"all_reduce: sparse tensors take only SUM, got {op}")
    own: Any = tensor.detach().coalesce()
    parts: list[Any] = [None] * resolve("all_reduce", group).size()
    tinytensor.distributed.all_gather_object(
        parts, (own.indices().cpu(), own.values().cpu()), group
    )
    indices, values = zip(*parts, strict=True)
    entries = tinytensor.cat(indices, 1), tinytensor.cat(values)
    total = tinytensor.sparse_coo_tensor(*entries, own.shape, device=own.device).coalesce()
    with tinytensor.no_grad():
        tensor.copy_(total)
    return _work.finished("all_reduce", [tensor]) if async_op else None


@for_members
def all_reduce(
    tensor: Tensor, op: ReduceOp = ReduceOp.SUM, group: Group = None, async_op: bool = False
) -> Any:
    """Replace each rank's tensor by the combination of all of them."""
    if isinstance(tensor, Hollow) and tensor.is_sparse:
        return _all_reduce_sparse(tensor, op, group, async_op)
    call = Call("all_reduce", group, [tensor], op)
    call.must_match(tensor)
    staged = call.writes(tensor, reads=True)
    return call.run(lambda link: link.all_reduce(staged, call.op), async_op)


@for_members
def all_reduce_coalesced(
    tensors: Sequence[Tensor],
    op: ReduceOp = ReduceOp.SUM,
    group: Group = None,
    async_op: bool = False,
) -> Any:
    """`all_reduce` of several tensors of one dtype. With `async_op` it returns a `Future`."""
    tensors = [tensors] if isinstance(tensors, Tensor) else list(tensors)
    call = Call("all_reduce_coalesced", group, tensors, op)
    call.must_match(*tensors)
    parts = [call.writes(tensor, reads=True) for tensor in tensors]
    work = call.run(lambda link: together([link.all_reduce(p, call.op) for p in parts]), async_op)
    return work.get_future() if async_op else None


@for_members
def reduce(
    tensor: Tensor,
    dst: int | None = None,
    op: ReduceOp = ReduceOp.SUM,
    group: Group = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Any:
    """Replace the tensor of rank `dst` by the combination of all. The others stay as they are."""
    call = Call("reduce", group, [tensor], op)
    root = member(call.name, call.group, dst, group_dst)
    call.must_match(tensor, root=root)
    is_root = call.rank == root
    staged = call.writes(tensor, reads=True) if is_root else call.reads(tensor, is_result=True)
    return call.run(lambda link: link.reduce(staged, call.op, root), async_op)


@for_members
def all_gather(
    tensor_list: list[Tensor], tensor: Tensor, group: Group = None, async_op: bool = False
) -> Any:
    """Fill `tensor_list[i]` with the tensor of rank i, on every rank. The sizes may differ."""
    outputs = _one_for_each("all_gather", tensor_list, group)
    call = Call("all_gather", group, [tensor, *outputs])
    sends = dict.fromkeys(range(call.size), tensor)
    return _exchange(call, sends, dict(enumerate(outputs)), async_op)


@for_members
def all_gather_into_tensor(
    output_tensor: Tensor, input_tensor: Tensor, group: Group = None, async_op: bool = False
) -> Any:
    """Fill `output_tensor` with the inputs of all ranks, joined or stacked along dimension 0."""
    call = Call("all_gather_into_tensor", group, [output_tensor, input_tensor])
    _check_sizes(call, output_tensor, input_tensor, call.size)
    call.must_match(input_tensor)
    whole, own = call.writes(output_tensor), call.reads(input_tensor)
    whole.view(call.size, len(own))[call.rank].copy_(own)
    return call.run(lambda link: link.all_gather(whole), async_op)


@for_members
def reduce_scatter(
    output: Tensor,
    input_list: list[Tensor],
    op: ReduceOp = ReduceOp.SUM,
    group: Group = None,
    async_op: bool = False,
) -> Any:
    """Give rank i the combination of every rank's `input_list[i]`."""
    inputs = _one_for_each("reduce_scatter", input_list, group)
    call = Call("reduce_scatter", group, [output, *inputs], op)
    _check_sizes(call, output, inputs[call.rank])
    call.must_match(*inputs)
    own, parts = call.writes(output), [call.reads(tensor) for tensor in inputs]
    parts[call.rank] = own.copy_(parts[call.rank])
    return call.run(
        lambda link: together([link.reduce(p, call.op, root) for root, p in enumerate(parts)]),
        async_op,
    )


@for_members
def reduce_scatter_tensor(
    output: Tensor,
    input: Tensor,
    op: ReduceOp = ReduceOp.SUM,
    group: Group = None,
    async_op: bool = False,
) -> Any:
    """Combine the inputs, and give each rank its equal share along dimension 0."""
    call = Call("reduce_scatter_tensor", group, [output, input], op)
    _check_sizes(call, input, output, call.size)
    call.must_match(output)
    own, whole = call.writes(output), call.reads(input)
    return call.run(lambda link: link.reduce_scatter(own, whole, call.op), async_op)


@for_members
def all_to_all(
    output_tensor_list: list[Tensor],
    input_tensor_list: list[Tensor],
    group: Group = None,
    async_op: bool = False,
) -> Any:
    """Send input i to rank i, and fill output i with what rank i sends here."""
    outputs = _one_for_each("all_to_all", output_tensor_list, group)
    inputs = _one_for_each("all_to_all", input_tensor_list, group)
    call = Call("all_to_all", group, [*outputs, *inputs])
    return _exchange(call, dict(enumerate(inputs)), dict(enumerate(outputs)), async_op)


def shares(tensor: Tensor, rows: Sequence[int] | None, ranks: int) -> Sequence[Tensor]:
    """A run of rows for each rank."""
    length = len(tensor) if tensor.ndim else 0
    sizes = list(rows) if rows else [length // ranks] * ranks
    if not tensor.ndim or len(sizes) != ranks or sum(sizes) != length:
        raise RuntimeError(
            f"all_to_all_single: cannot share shape {tuple(tensor.shape)} among {ranks} ranks "
            + (f"as {sizes}" if rows else "equally")
        )
    return tensor.split(sizes)


@for_members
def all_to_all_single(
    output: Tensor,
    input: Tensor,
    output_split_sizes: Sequence[int] | None = None,
    input_split_sizes: Sequence[int] | None = None,
    group: Group = None,
    async_op: bool = False,
) -> Any:
    """`all_to_all` on runs of rows, which are equal unless their sizes are given."""
    call = Call("all_to_all_single", group, [output, input])
    sends = dict(enumerate(shares(input.detach(), input_split_sizes, call.size)))
    receives = dict(enumerate(shares(output.detach(), output_split_sizes, call.size)))
    call.results = [output]
    return _exchange(call, sends, receives, async_op)


def root_of(name: str, group: Group, rank: int | None, group_rank: int | None) -> int:
    """The group's number for the rank that gathers or scatters, by default global rank 0."""
    rank = 0 if rank is None and group_rank is None else rank
    return member(name, resolve(name, group), rank, group_rank)


def check_list(name: str, items: Any, is_root: bool) -> None:
    if bool(items) != is_root:
        need = "needs a list" if is_root else "takes no list"
        raise ValueError(f"{name}: this rank {need}, as it is {'' if is_root else 'not '}the root")


@for_members
def gather(
    tensor: Tensor,
    gather_list: list[Tensor] | None = None,
    dst: int | None = None,
    group: Group = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Any:
    """On rank `dst`, fill `gather_list[i]` with the tensor of rank i. Others pass no list."""
    root = root_of("gather", group, dst, group_dst)
    check_list("gather", gather_list, resolve("gather", group).rank() == root)
    outputs = _one_for_each("gather", gather_list, group) if gather_list else []
    call = Call("gather", group, [tensor, *outputs])
    call.must_match(root=root)
    return _exchange(call, {root: tensor}, dict(enumerate(outputs)), async_op)


@for_members
def scatter(
    tensor: Tensor,
    scatter_list: list[Tensor] | None = None,
    src: int | None = None,
    group: Group = None,
    async_op: bool = False,
    group_src: int | None = None,
) -> Any:
    """Fill the tensor of rank i with `scatter_list[i]` of rank `src`. Others pass no list."""
    root = root_of("scatter", group, src, group_src)
    check_list("scatter", scatter_list, resolve("scatter", group).rank() == root)
    inputs = _one_for_each("scatter", scatter_list, group) if scatter_list else []
    call = Call("scatter", group, [tensor, *inputs])
    call.must_match(root=root)
    return _exchange(call, dict(enumerate(inputs)), {root: tensor}, async_op)
