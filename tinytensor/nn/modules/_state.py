"""The part of Module that lists its tensors by path, and loads them back."""

from __future__ import annotations

import warnings
import weakref
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any, NamedTuple

from tinytensor._tensor import Tensor
from tinytensor.autograd import no_grad
from tinytensor.nn.modules._global_hooks import Hook
from tinytensor.nn.modules._members import Members
from tinytensor.nn.parameter import Parameter, is_lazy
from tinytensor.utils.hooks import RemovableHandle, _add_hook

_EXTRA_STATE_KEY_SUFFIX = "_extra_state"


class _IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if self.missing_keys or self.unexpected_keys:
            missing, unexpected = self
            return f"_IncompatibleKeys(missing_keys={missing}, unexpected_keys={unexpected})"
        return "<All keys matched successfully>"


class _WrappedHook:
    """A hook that runs before loading, with the module to pass first if it wants one."""

    __module__ = "tinytensor.nn.modules.module"  # where pickles look for it

    def __init__(self, hook: Hook, module: Stateful | None = None) -> None:
        if not callable(hook):
            raise TypeError(f"hook: must be callable, got {type(hook).__name__}")
        self.__setstate__({"hook": hook, "module": module})

    def __call__(self, *arguments: Any) -> Any:
        return self.hook(self.module(), *arguments) if self.with_module else self.hook(*arguments)

    def __getstate__(self) -> dict[str, Any]:
        module = {"module": self.module()} if self.with_module else {}
        return {"hook": self.hook, "with_module": self.with_module, **module}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.hook, self.with_module = state["hook"], state.get("module") is not None
        if self.with_module:
            self.module = weakref.ref(state["module"])  # a strong one would make a cycle


def _objection(own: Tensor, loaded: object, assign: bool) -> str | None:
    """Why `loaded` cannot take the place of `own`, if it cannot."""
    if not isinstance(loaded, Tensor):
        return f"expected a tensor, got {type(loaded).__name__}"
    if loaded.shape != own.shape:
        return f"size mismatch, {tuple(loaded.shape)} given and {tuple(own.shape)} in the model"
    if assign and own.requires_grad and not (loaded.is_floating_point() or loaded.is_complex()):
        return f"a {loaded.dtype} tensor cannot be a parameter that requires grad"
    if not assign and loaded.is_meta and not own.is_meta:
        return "a tensor on the meta device has no values to copy"
    return None


class Stateful(Members):
    _version = 1  # saved beside the tensors, so that a layer can recognise its older formats
    _state_dict_pre_hooks: OrderedDict[int, Hook]
    _state_dict_hooks: OrderedDict[int, Hook]
    _load_state_dict_pre_hooks: OrderedDict[int, Hook]
    _load_state_dict_post_hooks: OrderedDict[int, Hook]

    def get_extra_state(self) -> Any:
        """Override this and `set_extra_state` to keep any other object in the state dict."""
        raise RuntimeError(f"get_extra_state: {self._get_name()} has no extra state")

    def set_extra_state(self, state: Any) -> None:
        """Take back what `get_extra_state` gave."""
        raise RuntimeError(f"set_extra_state: {self._get_name()} has no extra state")

    def register_state_dict_pre_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(module, prefix, keep_vars)` before `state_dict`."""
        return _add_hook(self._state_dict_pre_hooks, hook)

    def register_state_dict_post_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(module, state_dict, prefix, local_metadata)` after `state_dict`."""
        return _add_hook(self._state_dict_hooks, hook)

    _register_state_dict_hook = register_state_dict_post_hook

    def register_load_state_dict_pre_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook` before a load, with the module and `_load_from_state_dict`'s arguments."""
        return self._register_load_state_dict_pre_hook(hook, with_module=True)

    def _register_load_state_dict_pre_hook(
        self, hook: Hook, with_module: bool = False
    ) -> RemovableHandle:
        wrapped = _WrappedHook(hook, self if with_module else None)
        return _add_hook(self._load_state_dict_pre_hooks, wrapped)

    def register_load_state_dict_post_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(module, incompatible_keys)` after a load. It may edit the two lists."""
        return _add_hook(self._load_state_dict_post_hooks, hook)

    def _saved_tensors(self) -> dict[str, Tensor]:
        skipped = self._non_persistent_buffers_set
        members = (*self._parameters.items(), *self._buffers.items())
        return {name: value for name, value in members if value is not None and name not in skipped}

    def _save_to_state_dict(
        self, destination: dict[str, Any], prefix: str, keep_vars: bool
    ) -> None:
        """Add this module's own entries, without those of its submodules."""
        for name, tensor in self._saved_tensors().items():
            destination[prefix + name] = tensor if keep_vars or is_lazy(tensor) else tensor.detach()
        if type(self).get_extra_state is not Stateful.get_extra_state:
            destination[prefix + _EXTRA_STATE_KEY_SUFFIX] = self.get_extra_state()

    def state_dict(
        self, destination: dict[str, Any] | None = None, prefix: str = "", keep_vars: bool = False
    ) -> dict[str, Any]:
        """The parameters and persistent buffers by path. They share memory with the module."""
        entries: Any = destination
        if entries is None:
            entries = OrderedDict()
            entries._metadata = OrderedDict()
        facts = {"version": self._version}
        getattr(entries, "_metadata", {})[prefix[:-1]] = facts
        for hook in self._state_dict_pre_hooks.values():
            hook(self, prefix, keep_vars)
        self._save_to_state_dict(entries, prefix, keep_vars)
        for name, child in self._modules.items():
            if child is not None:
                child.state_dict(
                    destination=entries, prefix=f"{prefix}{name}.", keep_vars=keep_vars
                )
        for hook in self._state_dict_hooks.values():
            replacement = hook(self, entries, prefix, facts)
            entries = entries if replacement is None else replacement
        return entries

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        """Load this module's own entries, and add what does not fit to the three lists."""
        findings = (missing_keys, unexpected_keys, error_msgs)
        for hook in self._load_state_dict_pre_hooks.values():
            hook(state_dict, prefix, local_metadata, strict, *findings)

        assign = local_metadata.get("assign_to_params_buffers", False)
        own: dict[str, Tensor | None] = {**self._saved_tensors()}
        if type(self).set_extra_state is not Stateful.set_extra_state:
            own[_EXTRA_STATE_KEY_SUFFIX] = None
        for name, tensor in own.items():
            key = prefix + name
            if key not in state_dict:
                missing_keys += [key] if strict else []
            elif tensor is None:
                self.set_extra_state(state_dict[key])
            elif objection := self._load_tensor(name, tensor, state_dict[key], assign):
                error_msgs.append(f"{key}: {objection}")

        for key in state_dict if strict else ():
            name = key[len(prefix) :]
            head, dot, _ = name.partition(".")
            for_child = dot and self._modules.get(head) is not None
            if key.startswith(prefix) and name not in own and not for_child:
                unexpected_keys.append(key)

    def _load_tensor(self, name: str, own: Tensor, loaded: Any, assign: bool) -> str | None:
        if is_lazy(own) or is_lazy(loaded):
            return None if is_lazy(own) == is_lazy(loaded) else "only one of the two is initialised"
        if own.dim() == 0 and isinstance(loaded, Tensor) and loaded.shape == (1,):
            loaded = loaded[0]  # some formats cannot hold a 0-d tensor
        if objection := _objection(own, loaded, assign):
            return objection
        if not assign:
            if own.is_meta and not loaded.is_meta:
                warnings.warn(
                    f"load_state_dict: {name!r} is on the meta device, where a copy does nothing; "
                    "pass assign=True",
                    stacklevel=1,
                )
            with no_grad():
                own.copy_(loaded)
        elif name not in self._parameters:
            setattr(self, name, loaded)
        else:
            kept = loaded if isinstance(loaded, Parameter) else Parameter(loaded, False)
            setattr(self, name, kept.requires_grad_(own.requires_grad))
        return None

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> _IncompatibleKeys:
        """Copy the entries of `state_dict` into this module, or with `assign` adopt its tensors.

        Returns the missing and the unexpected keys; with `strict`, any such key is an error.
        As in PyTorch, the entries that fit are loaded even if others then raise.
        """
        if not isinstance(state_dict, Mapping):
            raise TypeError(f"load_state_dict: expected a mapping, got {type(state_dict).__name__}")
        metadata = getattr(state_dict, "_metadata", None) or {}
        keys = _IncompatibleKeys([], [])
        errors: list[str] = []

        def visit(module: Stateful, entries: dict[str, Any], prefix: str) -> None:
            facts = {**metadata.get(prefix[:-1], {}), "assign_to_params_buffers": assign}
            module._load_from_state_dict(entries, prefix, facts, True, *keys, errors)
            for name, child in module._modules.items():
                if child is not None:
                    path = f"{prefix}{name}."
                    visit(child, {k: v for k, v in entries.items() if k.startswith(path)}, path)
            for hook in module._load_state_dict_post_hooks.values():
                hook(module, keys)

        visit(self, dict(state_dict), "")
        for label, found in zip(("missing", "unexpected"), keys, strict=True):
            if strict and found:
                errors.append(f"{label} keys: {', '.join(map(repr, found))}")
        if errors:
            heading = f"load_state_dict: the state does not fit this {self._get_name()}:"
            raise RuntimeError("\n  ".join([heading, *errors]))
        return keys
