"""Tensors from one rank to one other. Those with one tag arrive in the order they were sent."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable, Sequence
from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.devices.communicator import Communicator, IsDone
from tinytensor.distributed._call import Call, for_members
from tinytensor.distributed._groups import ProcessGroup, member, resolve
from tinytensor.distributed._work import PATIENCE_AFTER_TIMEOUT, Work

Group = ProcessGroup | None


class _Message(Call):
    """A send or a receive. Only two ranks know of it, so it takes no turn in the group."""

    _is_collective = False
    peer: int | None = None  # None: any
    receipt: Any = None

    def _route(self, dtype: Any) -> Communicator | str:
        return "only MPI has tags, and can connect two ranks without the rest of their group"

    def _take_turn(self) -> IsDone:
        return lambda: True

    def _absentee(self) -> int | None:
        ranks = self.group._ranks
        others = [rank for rank in ranks if rank != ranks[self.rank]]
        awaited = others if self.peer is None else [ranks[self.peer]]
        return awaited[0] if all(map(self.group._job.has_left, awaited)) else None

    def _on_failure(self) -> None:
        if self.receipt is not None:
            self.receipt.cancel()
        self.group._job.give_up(PATIENCE_AFTER_TIMEOUT)

    def check_peer(self, async_op: bool) -> None:
        if self.size == 1 or (self.peer == self.rank and not async_op):
            raise ValueError(f"{self.name}: the peer must be another rank")


def send_message(
    name: str, tensor: Tensor, group: Group, peer: int, tag: int, async_op: bool = False
) -> Any:
    message = _Message(name, group, [tensor])
    message.peer = peer
    message.check_peer(async_op)
    staged = message.reads(tensor, is_result=True)
    return message.run(lambda link: link.send(staged, peer, operator.index(tag)), async_op)


def receive_message(
    name: str, tensor: Tensor, group: Group, peer: int | None, tag: int, async_op: bool = False
) -> Any:
    """Its `Work`, or without `async_op` the sender's rank in the group."""
    message = _Message(name, group, [tensor])
    message.peer = peer
    message.check_peer(async_op)
    staged = message.writes(tensor, reads=True)  # a shorter message leaves the rest as it is

    def receive(link: Any) -> Any:
        message.receipt = link.receive(staged, peer, operator.index(tag))
        return message.receipt

    work = message.run(receive, async_op)
    if not async_op:
        return message.receipt.status.source
    work._sender = lambda: message.receipt.status.source
    return work


def sender(name: str, group: Group, src: int | None, group_src: int | None) -> int | None:
    found = resolve(name, group)
    return None if src is None and group_src is None else member(name, found, src, group_src)


@for_members
def send(
    tensor: Tensor,
    dst: int | None = None,
    group: Group = None,
    tag: int = 0,
    group_dst: int | None = None,
) -> None:
    """Send `tensor` to rank `dst`, and return once it may be changed again."""
    send_message("send", tensor, group, member("send", resolve("send", group), dst, group_dst), tag)


@for_members
def isend(
    tensor: Tensor,
    dst: int | None = None,
    group: Group = None,
    tag: int = 0,
    group_dst: int | None = None,
) -> Work:
    """Start a `send`."""
    peer = member("isend", resolve("isend", group), dst, group_dst)
    return send_message("isend", tensor, group, peer, tag, async_op=True)


@for_members
def recv(
    tensor: Tensor,
    src: int | None = None,
    group: Group = None,
    tag: int = 0,
    group_src: int | None = None,
) -> int:
    """Fill `tensor` from rank `src`, or from any rank. Returns the sender's global rank."""
    peer = receive_message("recv", tensor, group, sender("recv", group, src, group_src), tag)
    return resolve("recv", group)._ranks[peer]


@for_members
def irecv(
    tensor: Tensor,
    src: int | None = None,
    group: Group = None,
    tag: int = 0,
    group_src: int | None = None,
) -> Work:
    """Start a `recv`."""
    peer = sender("irecv", group, src, group_src)
    return receive_message("irecv", tensor, group, peer, tag, async_op=True)


@dataclasses.dataclass(eq=False)
class P2POp:
    """One `isend` or `irecv`, for `batch_isend_irecv`."""

    op: Callable[..., Work]
    tensor: Tensor
    peer: int | None = None
    group: Group = None
    tag: int = 0
    group_peer: int | None = None

    def __post_init__(self) -> None:
        if self.op not in (isend, irecv):
            raise ValueError(f"P2POp: op must be isend or irecv, got {self.op!r}")
        self.group = resolve("P2POp", self.group)
        self.group_peer = member("P2POp", self.group, self.peer, self.group_peer)
        self.peer = self.group._ranks[self.group_peer]


def batch_isend_irecv(p2p_op_list: Sequence[P2POp]) -> list[Work]:
    """Start all of these, and return the `Work` of each."""
    if not isinstance(p2p_op_list, list) or not all(isinstance(op, P2POp) for op in p2p_op_list):
        raise ValueError("batch_isend_irecv: expected a list of P2POp")
    return [each.op(each.tensor, each.peer, each.group, each.tag) for each in p2p_op_list]
