"""Process groups: joining the job, making groups within it, and the numbers of their ranks."""

from __future__ import annotations

import operator
import os
import pickle
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any, ClassVar
from urllib.parse import parse_qsl, urlsplit

import tinytensor
from tinytensor import _launch, devices
from tinytensor.devices.communicator import Communicator
from tinytensor.distributed import _job, _work

default_pg_timeout = timedelta(seconds=_job.DEFAULT_TIMEOUT)

_groups: list[ProcessGroup] = []
_made: Counter[tuple[int, ...]] = Counter()


class Backend(str):
    """PyTorch's names for its transports. Here a tensor's device alone decides how it travels."""

    UNDEFINED, GLOO, MPI, NCCL, UCC, XCCL = "undefined", "gloo", "mpi", "nccl", "ucc", "xccl"
    backend_list: ClassVar[list[str]] = [UNDEFINED, GLOO, NCCL, MPI]
    default_device_backend_map: ClassVar[dict[str, str]] = {"cpu": GLOO, "cuda": NCCL}

    def __new__(cls, name: str) -> Any:
        if not isinstance(name, str):
            raise ValueError(f"Backend: the name must be a string, got {name!r}")
        return name.lower()


def _backend_name(caller: str, backend: str) -> str:
    """One name, or one for each device as in "cpu:gloo,cuda:nccl"."""
    name = Backend(backend)
    if any(part.rpartition(":")[2] not in Backend.backend_list for part in name.split(",")):
        raise ValueError(f"{caller}: the backend must be gloo, nccl or mpi, got {backend!r}")
    return name


class ProcessGroup:
    """Ranks that make collective calls together. `new_group` makes one."""

    def __init__(self, caller: str, ranks: tuple[int, ...], backend: str, timeout: float) -> None:
        self._job = _job.current()
        self._ranks, self._rank = ranks, ranks.index(self._job.place.rank)
        self._backend, self._timeout = backend, timeout
        self._host = self._job.connect(caller, ranks, timeout)
        self._on_devices: dict[devices.Backend, Communicator | str] = {}  # or why there is none
        self._key = ranks, _made[ranks]
        self._trouble: str | None = None  # why it can no longer be used
        self.group_name, self.group_desc = str(_made.total()), "undefined"
        self.bound_device_id: tinytensor.device | None = None
        _made[ranks] += 1
        _groups.append(self)

    def rank(self) -> int:
        """The number of this process within the group."""
        return self._rank

    def size(self) -> int:
        """How many processes the group has."""
        return len(self._ranks)

    def name(self) -> str:
        """The backend that it was made with."""
        return self._backend

    def set_timeout(self, timeout: timedelta) -> None:
        """How long later calls wait before they raise."""
        self._timeout = _work.seconds("set_timeout", timeout, self._timeout)

    def __deepcopy__(self, memo: Any) -> ProcessGroup:
        return self  # a copy of a model stays in its group

    def __reduce__(self) -> Any:
        raise pickle.PicklingError("a ProcessGroup cannot be saved; save the model's state_dict")

    def _check_usable(self, caller: str) -> None:
        if self._job.pid != os.getpid():
            raise RuntimeError(f"{caller}: a rank's child, such as a loader's worker, has no peers")
        if self._trouble is not None:
            raise _job.DistBackendError(f"{caller}: {self._trouble}")

    def _close(self) -> None:
        self._trouble = "this group has been destroyed"
        _groups.remove(self)
        if self._job.pid == os.getpid():
            with _work.lock:
                for communicator in (self._host, *self._on_devices.values()):
                    if isinstance(communicator, Communicator):
                        communicator.close()


class group:
    """`WORLD` is the group of all ranks, or None before `init_process_group`."""

    WORLD: ClassVar[ProcessGroup | None] = None


class GroupMember(group):
    """`NON_GROUP_MEMBER` is what `new_group` gives the ranks that it leaves out."""

    NON_GROUP_MEMBER: ClassVar[Any] = -100


_default = group  # functions have a parameter of that name


class NotAMember(ValueError):
    """This rank was left out of the group that a call names."""


def resolve(caller: str, group: ProcessGroup | None) -> ProcessGroup:
    if group is None:
        if _default.WORLD is None:
            raise ValueError(f"{caller}: there is no process group; call init_process_group first")
        return _default.WORLD
    if isinstance(group, ProcessGroup):
        return group
    if isinstance(group, int) and group == GroupMember.NON_GROUP_MEMBER:
        raise NotAMember(f"{caller}: rank {get_rank()} is not in this group")
    raise TypeError(f"{caller}: expected a ProcessGroup, got {type(group).__name__}")


def member(caller: str, group: ProcessGroup, rank: int | None, group_rank: int | None) -> int:
    """The number within `group` of a peer that is given by either of its ranks."""
    if (rank is None) == (group_rank is None):
        raise ValueError(f"{caller}: give either the peer's global rank or its rank in the group")
    if rank is not None and operator.index(rank) in group._ranks:
        return group._ranks.index(operator.index(rank))
    if group_rank is not None and 0 <= operator.index(group_rank) < group.size():
        return operator.index(group_rank)
    which = f"group rank {group_rank}" if rank is None else f"rank {rank}"
    raise ValueError(f"{caller}: {which} is not in the group of the ranks {list(group._ranks)}")


def _check_place(place: _launch.Place, rank: int, world_size: int) -> None:
    """What the program and its launcher believe must be what MPI finds."""
    launched = (_launch.announced() or (0, 1))[1]
    if place.size != launched > 1:
        raise RuntimeError(f"init_process_group: {_job.wrong_launcher(launched, place.size)}")
    if world_size == -1:
        world_size = int(os.environ.get("WORLD_SIZE") or place.size)
    if world_size != place.size:
        raise RuntimeError(
            f"init_process_group: the program expects {world_size} ranks, and MPI has "
            f"{place.size}. torchrun and multiprocessing.spawn cannot start ranks: use `mpiexec -n "
            f"{world_size} python -m tinytensor run SCRIPT`, and in place of spawn call the "
            "function with int(os.environ['RANK'])"
        )
    if rank not in (-1, place.rank):
        raise ValueError(f"init_process_group: got rank={rank}, but this is rank {place.rank}")


def _check_options(caller: str, **options: Any) -> None:
    for name, value in options.items():
        if value is not None:
            raise NotImplementedError(f"{caller}: does not take {name}, since MPI does that work")


def init_process_group(
    backend: str | None = None,
    init_method: str | None = None,
    timeout: timedelta | None = None,
    world_size: int = -1,
    rank: int = -1,
    store: Any = None,
    group_name: str = "",
    pg_options: Any = None,
    device_id: Any = None,
) -> None:
    """Join the other ranks, in the default group. A call that waits for `timeout` then raises.

    The launcher has introduced the ranks already, so the address in `init_method` is never opened.
    `rank` and `world_size`, if given, must be the launcher's.
    """
    caller = "init_process_group"
    if is_initialized():
        raise ValueError(f"{caller}: there is a default group already")
    _check_options(caller, store=store, pg_options=pg_options)
    address = urlsplit(init_method or "env://")
    if address.scheme not in ("env", "tcp", "file"):
        raise RuntimeError(f"{caller}: init_method must be env://, tcp:// or file://")
    query = dict(parse_qsl(address.query))
    rank, world_size = int(query.get("rank", rank)), int(query.get("world_size", world_size))
    name = _backend_name(caller, backend or Backend.GLOO)
    limit = _work.seconds(caller, timeout, _job.DEFAULT_TIMEOUT)
    device = None if device_id is None else tinytensor.device(device_id)
    place = _job.current(limit).place
    _check_place(place, rank, world_size)
    if place.size > 1 or _launch.announced():
        place.export()
    world = _default.WORLD = ProcessGroup(caller, tuple(range(place.size)), name, limit)
    world.group_name = group_name or world.group_name
    world.group_desc, world.bound_device_id = "default_pg", device


def destroy_process_group(group: ProcessGroup | None = None) -> None:
    """Free a group, or by default all of them. `init_process_group` may then be called again."""
    try:
        chosen = resolve("destroy_process_group", group)
    except NotAMember:
        return
    if chosen not in _groups:
        raise ValueError("destroy_process_group: this group has been destroyed already")
    for each in list(_groups) if chosen is _default.WORLD else [chosen]:
        each._close()
    if chosen is _default.WORLD:
        _default.WORLD = None


def new_group(
    ranks: Iterable[int] | None = None,
    timeout: timedelta | None = None,
    backend: str | None = None,
    pg_options: Any = None,
    use_local_synchronization: bool = False,
    group_desc: str | None = None,
    device_id: Any = None,
    sort_ranks: bool = True,
) -> Any:
    """A group of these global ranks, or `GroupMember.NON_GROUP_MEMBER` for a rank not among them.

    Only the members wait for each other, whatever `use_local_synchronization` says.
    """
    world = resolve("new_group", None)
    _check_options("new_group", pg_options=pg_options)
    members = world._ranks if ranks is None else tuple(map(operator.index, ranks))
    if len(set(members)) < len(members) or not set(members) <= set(world._ranks):
        raise ValueError(
            f"new_group: needs different ranks from 0 to {world.size() - 1}, got {list(members)}"
        )
    name = _backend_name("new_group", backend or world._backend)
    limit = _work.seconds("new_group", timeout, world._timeout)
    if world.rank() not in members:
        return GroupMember.NON_GROUP_MEMBER
    made = ProcessGroup("new_group", tuple(sorted(members)) if sort_ranks else members, name, limit)
    made.group_desc = group_desc or made.group_desc
    made.bound_device_id = None if device_id is None else tinytensor.device(device_id)
    return made


def new_subgroups_by_enumeration(
    ranks_per_subgroup_list: Sequence[Sequence[int]],
    timeout: timedelta | None = None,
    backend: str | None = None,
    pg_options: Any = None,
    group_desc: str | None = None,
) -> tuple[ProcessGroup | None, list[Any]]:
    """A group for each list of ranks. Returns the one that this rank is in, and all of them."""
    every = [rank for ranks in ranks_per_subgroup_list for rank in ranks]
    if not every or len(set(every)) < len(every):
        raise ValueError("new_subgroups_by_enumeration: needs lists with no rank in common")
    made = [
        new_group(ranks, timeout, backend, pg_options, group_desc=group_desc)
        for ranks in ranks_per_subgroup_list
    ]
    return next((each for each in made if isinstance(each, ProcessGroup)), None), made


def new_subgroups(
    group_size: int | None = None,
    group: ProcessGroup | None = None,
    timeout: timedelta | None = None,
    backend: str | None = None,
    pg_options: Any = None,
    group_desc: str | None = None,
) -> tuple[ProcessGroup | None, list[Any]]:
    """Cut `group` into runs of `group_size` ranks, by default as many as one machine has."""
    whole = resolve("new_subgroups", group)
    size = whole._job.place.local_size if group_size is None else group_size
    if size < 1 or whole.size() % size:
        raise ValueError(f"new_subgroups: cannot cut {whole.size()} ranks into groups of {size}")
    runs = [whole._ranks[start : start + size] for start in range(0, whole.size(), size)]
    return new_subgroups_by_enumeration(runs, timeout, backend, pg_options, group_desc)


def is_initialized() -> bool:
    """Whether there is a default group."""
    return _default.WORLD is not None


def get_rank(group: ProcessGroup | None = None) -> int:
    """The number of this process within `group`, or -1 if it is not a member."""
    try:
        return resolve("get_rank", group).rank()
    except NotAMember:
        return -1


def get_world_size(group: ProcessGroup | None = None) -> int:
    """How many processes `group` has, or -1 if this one is not a member."""
    try:
        return resolve("get_world_size", group).size()
    except NotAMember:
        return -1


def get_backend(group: ProcessGroup | None = None) -> str:
    """The backend name that `group` was made with."""
    return resolve("get_backend", group).name()


def get_global_rank(group: ProcessGroup | None, group_rank: int) -> int:
    """The rank in the job of the member of `group` that has this number."""
    found = resolve("get_global_rank", group)
    return found._ranks[member("get_global_rank", found, None, group_rank)]


def get_group_rank(group: ProcessGroup | None, global_rank: int) -> int:
    """The number within `group` of this rank of the job."""
    return member("get_group_rank", resolve("get_group_rank", group), global_rank, None)


def get_process_group_ranks(group: ProcessGroup | None) -> list[int]:
    """The global ranks of the members, in their order."""
    return list(resolve("get_process_group_ranks", group)._ranks)


def get_node_local_rank(fallback_rank: int | None = None) -> int:
    """The number of this process among the ranks on its machine."""
    found = os.environ.get("LOCAL_RANK", fallback_rank)
    if found is None:
        raise RuntimeError("get_node_local_rank: LOCAL_RANK is not set, and there is no fallback")
    return int(found)


def get_default_backend_for_device(device: Any) -> str:
    """The name that PyTorch programs give `init_process_group` for this device."""
    return Backend.default_device_backend_map.get(tinytensor.device(device).type, Backend.GLOO)


def is_backend_available(backend: str) -> bool:
    """Whether a program should ask for this backend. "nccl" needs a GPU."""
    name = Backend(backend)
    if name == Backend.NCCL:
        return _job.is_available() and tinytensor.cuda.is_available()
    return _job.is_available() and name in (Backend.GLOO, Backend.MPI)


def is_gloo_available() -> bool:
    """Whether the name "gloo" is accepted."""
    return is_backend_available(Backend.GLOO)


def is_mpi_available() -> bool:
    """Whether the name "mpi" is accepted."""
    return is_backend_available(Backend.MPI)


def is_nccl_available() -> bool:
    """Whether the extra is installed and there is a GPU."""
    return is_backend_available(Backend.NCCL)
