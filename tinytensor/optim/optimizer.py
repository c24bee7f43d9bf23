"""The base of every optimizer: groups of parameters, their settings, and state to resume from."""

from __future__ import annotations

import copy
import functools
import warnings
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.optim._authoring import (  # noqa: F401 (other optimizers import them from here)
    _capturable_doc,
    _default_to_fused_or_foreach,
    _differentiable_doc,
    _disable_dynamo_if_unsupported,
    _foreach_doc,
    _fused_doc,
    _get_capturable_supported_devices,
    _get_scalar_dtype,
    _get_value,
    _group_tensors_by_device_and_dtype,
    _maximize_doc,
    _params_doc,
    _stack_if_compiling,
    _to_scalar,
    _use_grad_for_differentiable,
    _view_as_real,
)
from tinytensor.utils._gradients import clear_gradients
from tinytensor.utils.hooks import RemovableHandle, _add_hook

__all__ = ["Optimizer", "register_optimizer_step_post_hook", "register_optimizer_step_pre_hook"]

ParamsT = Iterable[Tensor] | Iterable[tuple[str, Tensor]] | Iterable[dict[str, Any]]
StateDict = dict[str, Any]
Kwargs = dict[str, Any]
Args = tuple[Any, ...]
_Hook = Callable[..., Any]


class _RequiredParameter:
    def __repr__(self) -> str:
        return "<required parameter>"


required = _RequiredParameter()  # as a default, it makes each group give its own value

_global_optimizer_pre_hooks: OrderedDict[int, _Hook] = OrderedDict()
_global_optimizer_post_hooks: OrderedDict[int, _Hook] = OrderedDict()


def register_optimizer_step_pre_hook(hook: _Hook) -> RemovableHandle:
    """As `Optimizer.register_step_pre_hook`, for every optimizer and before its own hooks."""
    return _add_hook(_global_optimizer_pre_hooks, hook)


def register_optimizer_step_post_hook(hook: _Hook) -> RemovableHandle:
    """As `Optimizer.register_step_post_hook`, for every optimizer and after its own hooks."""
    return _add_hook(_global_optimizer_post_hooks, hook)


def _with_hooks(step: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(step)
    def hooked(self: Optimizer, *args: Any, **kwargs: Any) -> Any:
        self._opt_called = True
        # An override that calls `super().step()` must not run the hooks a second time.
        any_hook = self._hooks or _global_optimizer_pre_hooks or _global_optimizer_post_hooks
        if not any_hook or type(self).step is not hooked:
            return step(self, *args, **kwargs)
        args = (self, *args)
        for hook in [*_global_optimizer_pre_hooks.values(), *self._hooks_for("before step")]:
            changed = hook(self, args, kwargs)
            if changed is not None and not (isinstance(changed, tuple) and len(changed) == 2):
                raise RuntimeError(f"step: a hook must return None or (args, kwargs): {changed}")
            args, kwargs = changed or (args, kwargs)
        result = step(*args, **kwargs)
        for hook in [*self._hooks_for("after step"), *_global_optimizer_post_hooks.values()]:
            hook(self, args, kwargs)
        return result

    vars(hooked)["hooked"] = True
    return hooked


def _placed_with(parameter: Tensor, value: Any, on_host: Container[str], key: Any = None) -> Any:
    """A copy of loaded state on the device of `parameter`, and in its floating-point dtype."""
    if isinstance(value, Tensor) and key in on_host:
        return value.to("cpu", copy=True)
    if isinstance(value, Tensor):
        follows = value.is_floating_point() and parameter.is_floating_point()
        dtype = parameter.dtype if follows else value.dtype
        return value.to(parameter.device, dtype, copy=True)
    if isinstance(value, dict):
        return {name: _placed_with(parameter, item, on_host, name) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_placed_with(parameter, item, on_host) for item in value)
    return value


class Optimizer:
    """A subclass passes its settings as `defaults`, and writes `step`.

    `params` holds tensors, (name, tensor) pairs, or groups: dicts with "params" and any settings
    that differ from the defaults. `state[parameter]` is what the optimizer remembers about it.
    """

    OptimizerPreHook = OptimizerPostHook = _Hook
    profile_hook_step = staticmethod(_with_hooks)
    _group_tensors_by_device_and_dtype = staticmethod(_group_tensors_by_device_and_dtype)

    _host_state: tuple[str, ...] = ("step",)  # numbers that each step reads, so they stay near
    _opt_called = False  # lets a schedule notice that it is stepped first
    _hooks: dict[str, OrderedDict[int, _Hook]] | None = None

    def __init__(self, params: ParamsT, defaults: dict[str, Any]) -> None:
        if isinstance(params, Tensor):
            raise TypeError(f"{type(self).__name__}: expected an iterable of tensors, got one")
        items: list[Any] = list(params)
        if not items:
            raise ValueError(f"{type(self).__name__}: got no parameters")
        self.defaults = defaults
        self.state: defaultdict[Tensor, Any] = defaultdict(dict)
        self.param_groups: list[dict[str, Any]] = []
        for group in items if isinstance(items[0], dict) else [{"params": items}]:
            self.add_param_group(group)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "step" in vars(cls) or not hasattr(cls.step, "hooked"):
            cls.step = _with_hooks(cls.step)  # type: ignore[method-assign]

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update the parameters. `closure` computes the loss and gradients; its result returns."""
        raise NotImplementedError(f"{type(self).__name__}: has no 'step' method")

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drop the gradients, or fill them with zeros. `step` skips a parameter that has none."""
        for group in self.param_groups:
            clear_gradients(group["params"], set_to_none)

    def _all_parameters(self) -> Iterator[Tensor]:
        return (parameter for group in self.param_groups for parameter in group["params"])

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Start to optimize more parameters, as when layers are unfrozen."""
        name = type(self).__name__
        if not isinstance(param_group, dict):
            raise TypeError(f"{name}: a group must be a dict, got {type(param_group).__name__}")
        given = param_group["params"]
        if isinstance(given, set):
            raise TypeError(f"{name}: a set's order changes from run to run; pass a list")
        items = [given] if isinstance(given, Tensor) else list(given)
        labels = [item[0] for item in items if isinstance(item, tuple)]
        parameters = [item[1] if isinstance(item, tuple) else item for item in items]
        self._check_new_parameters(parameters)
        named = bool(labels) or "param_names" in param_group
        alike = all(("param_names" in group) == named for group in self.param_groups)
        if not alike or len(labels) not in (0, len(items)):
            raise ValueError(f"{name}: give names to all the parameters, or to none")
        for setting, default in self.defaults.items():
            if param_group.get(setting, default) is required:
                raise ValueError(f"{name}: each group needs a value for {setting!r}")

        param_group |= {"params": parameters} | ({"param_names": labels} if labels else {})
        param_group |= self.defaults | param_group
        self.param_groups.append(param_group)

    def _check_new_parameters(self, parameters: list[Any]) -> None:
        name = type(self).__name__
        for parameter in parameters:
            if not isinstance(parameter, Tensor):
                raise TypeError(
                    f"{name}: can only optimize tensors, got {type(parameter).__name__}"
                )
            if not (
                parameter.is_leaf or parameter.retains_grad or self.defaults.get("differentiable")
            ):
                raise ValueError(f"{name}: a parameter must be a leaf; detach it first")
        identities = set(map(id, parameters))
        if len(identities) < len(parameters):
            warnings.warn(f"{name}: a parameter is listed twice, and steps twice", stacklevel=3)
        if not identities.isdisjoint(map(id, self._all_parameters())):
            raise ValueError(f"{name}: a parameter cannot be in two groups")

    def state_dict(self) -> StateDict:
        """The settings and the state, with each parameter replaced by its number."""
        for hook in self._hooks_for("before save"):
            hook(self)
        numbers: dict[int, int] = {}
        for number, parameter in enumerate(self._all_parameters()):
            numbers.setdefault(id(parameter), number)
        groups = []
        for group in self.param_groups:
            settings = {key: value for key, value in group.items() if key != "params"}
            groups.append(settings | {"params": [numbers[id(item)] for item in group["params"]]})
        state = {numbers.get(id(key), key): value for key, value in self.state.items()}
        saved = {"state": state, "param_groups": groups}
        for hook in self._hooks_for("after save"):
            saved = hook(self, saved) or saved
        return saved

    def load_state_dict(self, state_dict: StateDict) -> None:
        """Resume from a copy of `state_dict`. Its parameters are matched to ours by position."""
        saved = dict(state_dict)
        for hook in self._hooks_for("before load"):
            saved = hook(self, saved) or saved
        groups = copy.deepcopy(saved["param_groups"])
        theirs, ours = ([len(g["params"]) for g in each] for each in (groups, self.param_groups))
        if theirs != ours:
            raise ValueError(
                f"load_state_dict: the saved groups hold {theirs} parameters, and this "
                f"optimizer's hold {ours}"
            )
        by_number: dict[int, Tensor] = {}
        for group, own in zip(groups, self.param_groups, strict=True):
            by_number.update(zip(group["params"], own["params"], strict=True))
            group["params"] = own["params"]
            if "param_names" in own:
                group.setdefault("param_names", own["param_names"])
        state: defaultdict[Any, Any] = defaultdict(dict)
        for key, value in saved["state"].items():
            parameter = by_number.get(key)
            if parameter is None:
                state[key] = value
            else:
                state[parameter] = _placed_with(parameter, value, self._host_state)
        self.__setstate__({"state": state, "param_groups": groups})
        for hook in self._hooks_for("after load"):
            hook(self)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("defaults", "state", "param_groups")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.defaults.setdefault("differentiable", False)

    def _accelerator_graph_capture_health_check(self) -> None:
        """Subclasses call this to ask if a step may run now. No graph is captured, so it may."""

    _cuda_graph_capture_health_check = _accelerator_graph_capture_health_check

    def _hooks_for(self, event: str) -> list[_Hook]:
        return list(self._hooks[event].values()) if self._hooks else []

    def _register(self, event: str, hook: _Hook, prepend: bool = False) -> RemovableHandle:
        self._hooks = self._hooks or defaultdict(OrderedDict)
        return _add_hook(self._hooks[event], hook, prepend)

    def register_step_pre_hook(self, hook: _Hook) -> RemovableHandle:
        """Call `hook(optimizer, args, kwargs)` before `step`. It may return new (args, kwargs)."""
        return self._register("before step", hook)

    def register_step_post_hook(self, hook: _Hook) -> RemovableHandle:
        """Call `hook(optimizer, args, kwargs)` after `step`."""
        return self._register("after step", hook)

    def register_state_dict_pre_hook(self, hook: _Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(optimizer)` before `state_dict`."""
        return self._register("before save", hook, prepend)

    def register_state_dict_post_hook(self, hook: _Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(optimizer, state_dict)` after `state_dict`. It may return another."""
        return self._register("after save", hook, prepend)

    def register_load_state_dict_pre_hook(
        self, hook: _Hook, prepend: bool = False
    ) -> RemovableHandle:
        """Call `hook(optimizer, state_dict)` before a load. It may return another to load."""
        return self._register("before load", hook, prepend)

    def register_load_state_dict_post_hook(
        self, hook: _Hook, prepend: bool = False
    ) -> RemovableHandle:
        """Call `hook(optimizer)` after a load."""
        return self._register("after load", hook, prepend)

    def __repr__(self) -> str:
        lines = [f"{type(self).__name__} ("]
        for number, group in enumerate(self.param_groups):
            lines += [f"Parameter Group {number}"]
            lines += [f"    {key}: {group[key]}" for key in sorted(group) if key != "params"]
            lines += [""]
        return "\n".join([*lines[:-1], ")"])
