"""Collectives on Python objects, which travel as pickles: first the lengths, then the bytes.

Pickles are always on the host, whatever `device` says. They can run code, as any rank can.
"""

from __future__ import annotations

import pickle
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.distributed import _collectives
from tinytensor.distributed._call import for_members
from tinytensor.distributed._collectives import check_list, root_of
from tinytensor.distributed._groups import ProcessGroup, member, resolve
from tinytensor.distributed._messages import receive_message, send_message, sender

Group = ProcessGroup | None


def _pack(value: Any) -> Tensor:
    return tinytensor.frombuffer(bytearray(pickle.dumps(value, 5)), dtype=tinytensor.uint8)


def _unpack(data: Tensor) -> Any:
    return pickle.loads(data.numpy().data)


def _lengths(*values: int) -> Tensor:
    return tinytensor.tensor(values, dtype=tinytensor.int64, device="cpu")


def _room(length: Any) -> Tensor:
    return tinytensor.empty(int(length), dtype=tinytensor.uint8, device="cpu")


def _all_lengths(data: Tensor, group: ProcessGroup) -> list[int]:
    lengths = _lengths(*[0] * group.size())
    _collectives.all_gather_into_tensor(lengths, _lengths(len(data)), group)
    return lengths.tolist()


def _check_room(name: str, target: list[Any], count: int) -> None:
    if len(target) < count:
        raise ValueError(f"{name}: the list must have room for {count} objects, got {len(target)}")


def _fill(name: str, target: list[Any], values: list[Any]) -> None:
    _check_room(name, target, len(values))
    for place, value in enumerate(values):
        target[place] = value


@for_members
def all_gather_object(object_list: list[Any], obj: Any, group: Group = None) -> None:
    """Put the object of rank i in `object_list[i]`, on every rank."""
    found, data = resolve("all_gather_object", group), _pack(obj)
    _check_room("all_gather_object", object_list, found.size())
    parts = list(map(_room, _all_lengths(data, found)))
    _collectives.all_gather(parts, data, found)
    _fill("all_gather_object", object_list, list(map(_unpack, parts)))


@for_members
def gather_object(
    obj: Any,
    object_gather_list: list[Any] | None = None,
    dst: int | None = None,
    group: Group = None,
    group_dst: int | None = None,
) -> None:
    """On rank `dst`, put the object of rank i in `object_gather_list[i]`. Others pass no list."""
    name = "gather_object"
    found, root, data = resolve(name, group), root_of(name, group, dst, group_dst), _pack(obj)
    check_list(name, object_gather_list, found.rank() == root)
    lengths = _all_lengths(data, found)
    parts = list(map(_room, lengths)) if object_gather_list else []
    _collectives.gather(data, parts, group=found, group_dst=root)
    _fill(name, object_gather_list or [], list(map(_unpack, parts)))


@for_members
def broadcast_object_list(
    object_list: list[Any],
    src: int | None = None,
    group: Group = None,
    device: Any = None,
    group_src: int | None = None,
) -> None:
    """Replace the items of each rank's list by those of rank `src`."""
    name = "broadcast_object_list"
    found, root = resolve(name, group), root_of(name, group, src, group_src)
    is_root = found.rank() == root
    data = _pack(list(object_list) if is_root else None)
    length = _lengths(len(data))
    _collectives.broadcast(length, group=found, group_src=root)
    data = data if is_root else _room(length)
    _collectives.broadcast(data, group=found, group_src=root)
    if not is_root:
        _fill(name, object_list, _unpack(data))


@for_members
def scatter_object_list(
    scatter_object_output_list: list[Any],
    scatter_object_input_list: list[Any] | None = None,
    src: int | None = None,
    group: Group = None,
    group_src: int | None = None,
) -> None:
    """Put item i of the input of rank `src` first in the output of rank i."""
    name = "scatter_object_list"
    found, root = resolve(name, group), root_of(name, group, src, group_src)
    _check_room(name, scatter_object_output_list, 1)
    parts = []
    if found.rank() == root:
        parts = list(map(_pack, scatter_object_input_list or ()))
        if len(parts) != found.size():
            raise ValueError(f"{name}: needs {found.size()} objects, got {len(parts)}")
    length = _lengths(0)
    _collectives.scatter(length, [_lengths(len(p)) for p in parts], group=found, group_src=root)
    data = _room(length)
    _collectives.scatter(data, parts, group=found, group_src=root)
    scatter_object_output_list[0] = _unpack(data)


@for_members
def send_object_list(
    object_list: list[Any],
    dst: int | None = None,
    group: Group = None,
    device: Any = None,
    group_dst: int | None = None,
    use_batch: bool = False,
) -> None:
    """Send the items of the list to rank `dst`."""
    name, data = "send_object_list", _pack(list(object_list))
    peer = member(name, resolve(name, group), dst, group_dst)
    for part in (_lengths(len(data)), data):
        send_message(name, part, group, peer, tag=0)


@for_members
def recv_object_list(
    object_list: list[Any],
    src: int | None = None,
    group: Group = None,
    device: Any = None,
    group_src: int | None = None,
    use_batch: bool = False,
) -> int:
    """Replace the items of the list by those that `src` or any rank sends, and return that rank."""
    name, length = "recv_object_list", _lengths(0)
    peer = receive_message(name, length, group, sender(name, group, src, group_src), tag=0)
    data = _room(length)
    receive_message(name, data, group, peer, tag=0)
    _fill(name, object_list, _unpack(data))
    return resolve(name, group)._ranks[peer]
