"""DistributedDataParallel, which programs import from `nn.parallel`."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import hashlib
import itertools
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.distributed._buckets import GradBucket, Mirror
from tinytensor.distributed._call import ReduceOp
from tinytensor.distributed._collectives import all_reduce
from tinytensor.distributed._groups import ProcessGroup, resolve
from tinytensor.distributed._objects import all_gather_object
from tinytensor.distributed._reducer import Reducer
from tinytensor.distributed.algorithms.join import Join, Joinable, JoinHook
from tinytensor.nn.modules.module import Module
from tinytensor.nn.modules.sparse import Embedding, EmbeddingBag
from tinytensor.nn.parallel.data_parallel import _gpu, _moved
from tinytensor.nn.parameter import Parameter, is_lazy

_NAME = "DistributedDataParallel"
_NOT_SAVED = ("process_group", "reducer", "_mirror", "_slots", "_join_config")
_MB = 2**20
_DEFAULT_CAPS = (1, 25)  # in MB. The first bucket is small, so that transfers start early.


def _tensors_in(value: Any) -> list[Tensor]:
    if isinstance(value, Tensor):
        return [value]
    if isinstance(value, Mapping):
        value = list(value.values())
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    items = value if isinstance(value, (list, tuple)) else ()
    return [tensor for item in items for tensor in _tensors_in(item)]


def _gathered(value: Any, group: ProcessGroup) -> list[Any]:
    values = [None] * group.size()
    all_gather_object(values, value, group)
    return values


def _check_same_model(tensors: Iterable[tuple[str, Tensor]], group: ProcessGroup) -> None:
    """Raise on every rank, with the first difference."""
    names, forms = [], []
    for name, tensor in tensors:
        order = [n for size, n in zip(tensor.shape, tensor.stride(), strict=True) if size > 1]
        layout = "" if tensor.is_contiguous() or not tensor.requires_grad else f", strides {order}"
        trained = ", trained" if tensor.requires_grad else ""
        names.append(name)
        forms.append(f"shape {tuple(tensor.shape)}, {tensor.dtype}{layout}{trained}")
    if len(set(_gathered(hashlib.sha256(repr(forms).encode()).digest(), group))) == 1:
        return
    first, *others = _gathered(list(zip(names, forms, strict=True)), group)
    for rank, other in zip(group._ranks[1:], others, strict=True):
        for ours, theirs in itertools.zip_longest(first, other, fillvalue=("nothing", "more")):
            if ours[1] != theirs[1]:
                said = [
                    " ".join(p) if p[1] == "more" else f"{p[0]} ({p[1]})" for p in (ours, theirs)
                ]
                raise RuntimeError(
                    f"{_NAME}: every rank needs the same parameters and buffers, but rank "
                    f"{group._ranks[0]} has {said[0]} where rank {rank} has {said[1]}"
                )


def _sync_module_states(
    module: Module,
    process_group: ProcessGroup,
    broadcast_bucket_size: int,
    src: int,
    params_and_buffers_to_ignore: Container[str],
    broadcast_buffers: bool = True,
) -> None:
    """Copy a model from one rank. Lightning knows this function by PyTorch's name for it."""
    members = [*module.named_parameters(), *(module.named_buffers() if broadcast_buffers else ())]
    tensors = [tensor for name, tensor in members if name not in params_and_buffers_to_ignore]
    Mirror(process_group).copy(tensors, src)


class DistributedDataParallel(Module, Joinable):
    """Keeps the copies of `module` on all ranks equal, by averaging their gradients in backward.

    It starts by copying the first rank's parameters and buffers, unless `init_sync` is false.
    Buffers are copied again before each forward pass, unless `forward_sync_buffers` is false;
    `broadcast_buffers=False` leaves them alone altogether. Inputs go to the one GPU in
    `device_ids`. Gradients travel in buckets of `bucket_cap_mb`, and with `gradient_as_bucket_view`
    they stay there. If a pass may leave parameters out, give `find_unused_parameters`, or
    `static_graph` if every pass uses the same ones.
    """

    __module__ = "tinytensor.nn.parallel.distributed"  # where pickles look for it

    def __init__(
        self,
        module: Module,
        device_ids: Sequence[Any] | None = None,
        output_device: Any = None,
        dim: int = 0,
        broadcast_buffers: bool | None = None,
        init_sync: bool = True,
        process_group: ProcessGroup | None = None,
        bucket_cap_mb: float | None = None,
        find_unused_parameters: bool = False,
        check_reduction: bool = False,
        gradient_as_bucket_view: bool = False,
        static_graph: bool = False,
        delay_all_reduce_named_params: Any = None,
        param_to_hook_all_reduce: Any = None,
        mixed_precision: Any = None,
        device_mesh: Any = None,
        skip_all_reduce_unused_params: bool = False,
        bucket_cap_mb_list: Sequence[float] | None = None,
        batched_grad_copy: bool = False,
        forward_sync_buffers: bool | None = None,
    ) -> None:
        Module.__init__(self)
        Joinable.__init__(self)
        absent = (delay_all_reduce_named_params, param_to_hook_all_reduce, mixed_precision)
        if device_mesh is not None or any(option is not None for option in absent):
            raise NotImplementedError(
                f"{_NAME}: does not have device_mesh, mixed_precision or delayed reductions"
            )
        if not isinstance(module, Module):
            raise TypeError(f"{_NAME}: expected a Module, got {type(module).__name__}")
        self.module, self.process_group, self.dim = module, resolve(_NAME, process_group), dim
        self.parameters_to_ignore = set(getattr(module, "_ddp_params_and_buffers_to_ignore", ()))
        self.find_unused_parameters, self.static_graph = find_unused_parameters, static_graph
        self.gradient_as_bucket_view = gradient_as_bucket_view
        shares_buffers = broadcast_buffers is None or broadcast_buffers
        self.broadcast_buffers = self.forward_sync_buffers = (
            shares_buffers if forward_sync_buffers is None else forward_sync_buffers
        )
        caps = bucket_cap_mb_list or (_DEFAULT_CAPS if bucket_cap_mb is None else [bucket_cap_mb])
        if min(caps) < 0:
            raise ValueError(f"{_NAME}: a bucket's size cannot be negative, got {min(caps)}")
        self._caps = [int(cap * _MB) for cap in caps]
        self.bucket_bytes_cap = self._caps[-1]
        self.require_backward_grad_sync = self.require_forward_param_sync = True

        state = self._own(module.named_parameters())
        shares_buffers = shares_buffers or forward_sync_buffers is not None  # at the start
        if shares_buffers:
            state += self._own(module.named_buffers())
        if any(is_lazy(tensor) for _, tensor in state):
            raise RuntimeError(f"{_NAME}: run a lazy module once before wrapping it")
        if init_sync:
            _check_same_model(state, self.process_group)
        self._choose_device(device_ids, output_device)
        if init_sync:
            self._share_state(0, shares_buffers)
        self._connect()

    def _own(self, members: Iterable[tuple[str, Tensor]]) -> list[tuple[str, Tensor]]:
        return [pair for pair in members if pair[0] not in self.parameters_to_ignore]

    def _trained(self) -> dict[str, Tensor]:
        return {n: p for n, p in self._own(self.module.named_parameters()) if p.requires_grad}

    def _choose_device(self, device_ids: Sequence[Any] | None, output_device: Any) -> None:
        devices = list(dict.fromkeys(parameter.device for parameter in self._trained().values()))
        if not devices:
            raise RuntimeError(f"{_NAME}: the module has no parameter that requires grad")
        self.device, self.device_type = devices[0], devices[0].type
        self.device_ids = self.output_device = None
        if device_ids:
            if [_gpu(device) for device in device_ids] != devices or len(devices) > 1:
                raise ValueError(
                    f"{_NAME}: device_ids must be None, or the one GPU that the module is on; got "
                    f"{list(device_ids)} for a module on {', '.join(map(str, devices))}"
                )
            self.device_ids = [self.device.index]
            self.output_device = _gpu(self.device if output_device is None else output_device).index

    def _connect(self) -> None:
        tables = [m for m in self.module.modules() if isinstance(m, (Embedding, EmbeddingBag))]
        self.reducer = Reducer(
            self._trained(),
            {id(table.weight) for table in tables if table.sparse},
            self.process_group,
            self._caps,
            finds_unused=self.find_unused_parameters,
            is_static=self.static_graph,
            uses_views=self.gradient_as_bucket_view,
        )
        self._mirror, self._divides_by_all = Mirror(self.process_group), True
        self._slots = [
            (module._parameters, name, parameter, parameter.dtype)
            for module in self.module.modules()
            for name, parameter in module._parameters.items()
            if parameter is not None and parameter.requires_grad
        ]

    def _follow_parameters(self) -> None:
        """Reconnect after `double()` or `load_state_dict(assign=True)`, or ranks would drift."""
        for owner, name, known, dtype in self._slots:
            found = owner.get(name)
            if known.dtype is not dtype or (found is not known and isinstance(found, Parameter)):
                kept = self.reducer.hook, self._divides_by_all
                self._connect()
                self.reducer.hook, self._divides_by_all = kept
                return

    def __getstate__(self) -> dict[str, Any]:
        if self.process_group is not resolve(_NAME, None):
            raise RuntimeError(f"{_NAME}: can be copied or pickled only on the default group")
        return {k: v for k, v in vars(self).items() if k not in _NOT_SAVED}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({**state, "process_group": resolve(_NAME, None)})
        Joinable.__init__(self)
        self._connect()

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        records = tinytensor.is_grad_enabled()
        reduces = records and self.require_backward_grad_sync
        if reduces:
            self.reducer.check_finished()
            self._follow_parameters()
        if self._join_config.enable:
            Join.notify_join_context(self)
            self._agree_on_step(self.will_sync_module_buffers(), reduces)
        elif self.will_sync_module_buffers():
            self._share_buffers(0)
        if self.device_ids:
            inputs, kwargs = _moved((inputs, kwargs), self.device)
        output = self.module(*inputs, **kwargs)
        # The module itself may have turned reductions off, as Lightning's do.
        reduces = self.require_forward_param_sync = records and self.require_backward_grad_sync
        if reduces:
            self.reducer.prepare_for_backward(_tensors_in(output))
        elif records:
            self.reducer.is_armed = False
        return output

    def will_sync_module_buffers(self) -> bool:
        """Whether the next forward pass starts by copying the buffers."""
        return bool(self.broadcast_buffers and self.require_forward_param_sync)

    def _share_state(self, root: int, with_buffers: bool) -> None:
        ignored = self.parameters_to_ignore
        _sync_module_states(self.module, self.process_group, 0, root, ignored, with_buffers)

    def _share_buffers(self, root: int) -> None:
        buffers = [buffer for _, buffer in self._own(self.module.named_buffers())]
        self._mirror.copy(buffers, root)

    @contextlib.contextmanager
    def no_sync(self) -> Iterator[None]:
        """Gradients of forward passes in this block add up locally, until one outside it."""
        before, self.require_backward_grad_sync = self.require_backward_grad_sync, False
        try:
            yield
        finally:
            self.require_backward_grad_sync = before

    def register_comm_hook(self, state: Any, hook: Callable[[Any, GradBucket], Any]) -> None:
        """Replace the averaging by `hook(state, bucket)`, which returns a Future of the result."""
        if not callable(hook):
            raise TypeError(f"register_comm_hook: expected a function, got {type(hook).__name__}")
        if self.reducer.hook is not None:
            raise RuntimeError("register_comm_hook: this model has a hook already")
        self.reducer.hook = functools.partial(hook, state)

    def _get_ddp_logging_data(self) -> dict[str, Any]:
        return {"world_size": self.process_group.size(), "rank": self.process_group.rank()}

    def _set_static_graph(self) -> None:
        self.static_graph = self.reducer.is_static = True

    @staticmethod
    def _set_params_and_buffers_to_ignore_for_model(module: Module, names: Iterable[str]) -> None:
        module._ddp_params_and_buffers_to_ignore = names

    # Ranks with unequal numbers of batches.

    def join(
        self,
        divide_by_initial_world_size: bool = True,
        enable: bool = True,
        throw_on_early_termination: bool = False,
    ) -> Join:
        """A block for the training loop, after which a rank stands in until all are done."""
        options = {"divide_by_initial_world_size": divide_by_initial_world_size}
        return Join([self], enable, throw_on_early_termination, **options)

    def join_hook(self, **kwargs: Any) -> JoinHook:
        """What `Join` runs on a rank that has finished."""
        self._divides_by_all = kwargs.get("divide_by_initial_world_size", True)
        return _StandIn(self)

    @property
    def join_device(self) -> tinytensor.device:
        return self.device

    @property
    def join_process_group(self) -> ProcessGroup:
        return self.process_group

    def _agree_on_step(self, shares_buffers: bool, reduces: bool, is_active: bool = True) -> bool:
        """Tell the ranks that have finished what this step does. Returns whether it reduces."""
        group = self.process_group
        active = [is_active and rank == group.rank() for rank in range(group.size())]
        flags = tinytensor.tensor([shares_buffers, reduces, *active], device="cpu")
        all_reduce(flags, ReduceOp.MAX, group)
        shares_buffers, reduces, *active = flags.tolist()
        self.reducer.divisor = group.size() if self._divides_by_all else sum(active)
        if shares_buffers:
            self._share_buffers(active.index(True))
        return reduces


class _StandIn(JoinHook):
    def __init__(self, model: DistributedDataParallel) -> None:
        self.model = model

    def main_hook(self) -> None:
        if self.model._agree_on_step(False, False, is_active=False):
            self.model.reducer.stand_in()

    def post_hook(self, is_last_joiner: bool) -> None:
        """Everyone takes the model of a rank that trained to the end."""
        model, group = self.model, self.model.process_group
        model.reducer.divisor, model.require_forward_param_sync = group.size(), True
        root = _gathered(is_last_joiner, group).index(True)
        model._share_state(root, model.broadcast_buffers)
