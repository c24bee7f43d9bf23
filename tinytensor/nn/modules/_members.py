"""The part of Module that keeps a tree: registering members, finding them, and walking over them.

A member is a parameter, a buffer or a submodule. Each kind has a dict, which `__setattr__` fills
and `__getattr__` reads. A member may be None: it keeps its name, and the walks skip it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, cast

from tinytensor._tensor import Tensor
from tinytensor.nn.modules import _global_hooks
from tinytensor.nn.parameter import Buffer, Parameter

if TYPE_CHECKING:
    from tinytensor.nn.modules.module import Module

_TABLES = ("_parameters", "_buffers", "_modules")
_REGISTRATION_HOOKS = {
    "_parameters": _global_hooks._global_parameter_registration_hooks,
    "_buffers": _global_hooks._global_buffer_registration_hooks,
    "_modules": _global_hooks._global_module_registration_hooks,
}


def join_path(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


class Members:
    _parameters: dict[str, Any]
    _buffers: dict[str, Any]
    _modules: dict[str, Any]
    _non_persistent_buffers_set: set[str]

    def _get_name(self) -> str:
        return type(self).__name__

    def _check_member(self, table: str, name: str, value: object) -> None:
        """Raise unless `value` is fit to be an item of the dict that `table` names."""
        owner = type(self).__name__
        if table not in self.__dict__:
            raise AttributeError(f"{owner}: call super().__init__() before assigning {name!r}")
        kind, label = _KINDS[table]
        if value is not None and not isinstance(value, kind):
            raise TypeError(
                f"{owner}: {name!r} must be a {label} or None, got {type(value).__name__}"
            )
        if not isinstance(name, str):
            raise TypeError(f"{owner}: a member's name must be a str, got {type(name).__name__}")
        if not name or "." in name:
            raise KeyError(f"{owner}: a member's name cannot be empty or hold a dot, got {name!r}")
        if kind is Parameter and isinstance(value, Tensor) and not value.is_leaf:
            raise ValueError(f"{owner}: parameter {name!r} must be a leaf; detach it first")

    def _register(self, table: str, name: str, value: object) -> None:
        self._check_member(table, name, value)
        if name not in self.__dict__[table] and hasattr(self, name):
            raise KeyError(f"{type(self).__name__}: already has an attribute {name!r}")
        self._store(table, name, value)

    def _store(self, table: str, name: str, value: object) -> None:
        for hook in _REGISTRATION_HOOKS[table].values():
            if value is not None or table != "_parameters":
                changed = hook(self, name, value)
                value = value if changed is None else changed
        self.__dict__[table][name] = value

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Add a parameter. None reserves the name, as a layer without a bias does."""
        self._register("_parameters", name, param)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Add state that is not trained. `state_dict` holds it only if it is `persistent`."""
        self._register("_buffers", name, tensor)
        self._non_persistent_buffers_set.discard(name)
        if not persistent:
            self._non_persistent_buffers_set.add(name)

    def add_module(self, name: str, module: Module | None) -> None:
        """Add a submodule."""
        self._register("_modules", name, module)

    def register_module(self, name: str, module: Module | None) -> None:
        """Another name for `add_module`."""
        self.add_module(name, module)

    def __getattr__(self, name: str) -> Any:
        for table in _TABLES:
            members = self.__dict__.get(table, ())
            if name in members:
                return members[name]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def _table_for(self, name: str, value: object) -> str | None:
        """Where an assignment goes: where the value's class says, or where the name already is."""
        attributes = self.__dict__
        if isinstance(value, Parameter) or name in attributes.get("_parameters", ()):
            return "_parameters"
        if isinstance(value, Members) or name in attributes.get("_modules", ()):
            return "_modules"
        if isinstance(value, Buffer) or name in attributes.get("_buffers", ()):
            return "_buffers"
        return None

    def __setattr__(self, name: str, value: Any) -> None:
        table = self._table_for(name, value)
        if table is None:
            return super().__setattr__(name, value)
        self._check_member(table, name, value)
        persistent = name not in self._non_persistent_buffers_set
        self._forget(name, keep=table)
        if table == "_parameters":
            self.register_parameter(name, value)
        elif table == "_modules":
            self._store(table, name, value)
        elif getattr(value, "persistent", persistent):
            self.register_buffer(name, value)  # an override need not know of `persistent`
        else:
            self.register_buffer(name, value, False)

    def _forget(self, name: str, keep: str | None = None) -> None:
        self.__dict__.pop(name, None)
        self._non_persistent_buffers_set.discard(name)
        for table in _TABLES:
            if table != keep and name in self.__dict__[table]:
                del self.__dict__[table][name]

    def __delattr__(self, name: str) -> None:
        if any(name in self.__dict__.get(table, ()) for table in _TABLES):
            self._forget(name)
        else:
            super().__delattr__(name)

    def __dir__(self) -> list[str]:
        names = {*super().__dir__(), *self._parameters, *self._buffers, *self._modules}
        return sorted(name for name in names if not name[0].isdigit())

    def get_submodule(self, target: str) -> Module:
        """The module at a dotted path such as "encoder.layers.0"; "" is this module."""
        found: Any = self
        for name in target.split(".") if target else ():
            found = getattr(found, name)
            if not isinstance(found, Members):
                raise AttributeError(f"get_submodule: {name!r} in {target!r} is not a Module")
        return found

    def set_submodule(self, target: str, module: Module, strict: bool = False) -> None:
        """Put `module` at a dotted path. If `strict`, one must be there already."""
        if not target or not isinstance(module, Members):
            raise ValueError(
                f"set_submodule: needs a path and a Module, got {target!r} and "
                f"{type(module).__name__}"
            )
        path, _, name = target.rpartition(".")
        parent = self.get_submodule(path)
        if strict or hasattr(parent, name):
            self.get_submodule(target)
        setattr(parent, name, module)

    def get_parameter(self, target: str) -> Parameter:
        """The parameter at a dotted path."""
        path, _, name = target.rpartition(".")
        found = getattr(self.get_submodule(path), name)
        if not isinstance(found, Parameter):
            raise AttributeError(f"get_parameter: {target!r} is not a Parameter")
        return found

    def get_buffer(self, target: str) -> Tensor:
        """The buffer at a dotted path."""
        path, _, name = target.rpartition(".")
        buffers = self.get_submodule(path)._buffers
        if name not in buffers:
            raise AttributeError(f"get_buffer: {target!r} is not a buffer")
        return buffers[name]

    def named_modules(
        self, memo: set[Module] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Module]]:
        """This module and all below it, parents first, with their paths. Skips those in `memo`."""
        this, seen = cast("Module", self), set() if memo is None else memo
        if this in seen:
            return
        if remove_duplicate:
            seen.add(this)
        yield prefix, this
        for name, child in self._modules.items():
            if child is not None:
                yield from child.named_modules(seen, join_path(prefix, name), remove_duplicate)

    def modules(self, remove_duplicate: bool = True) -> Iterator[Module]:
        """This module and all below it, parents first."""
        return (module for _, module in self.named_modules(remove_duplicate=remove_duplicate))

    def named_children(self) -> Iterator[tuple[str, Module]]:
        """The direct submodules, each once, with their names."""
        seen = {id(None)}
        for name, child in self._modules.items():
            if id(child) not in seen:
                seen.add(id(child))
                yield name, child

    def children(self) -> Iterator[Module]:
        """The direct submodules, each once."""
        return (child for _, child in self.named_children())

    def _named_members(
        self,
        get_members_fn: Callable[[Any], Iterable[tuple[str, Any]]],
        prefix: str = "",
        recurse: bool = True,
        remove_duplicate: bool = True,
    ) -> Iterator[tuple[str, Any]]:
        owners: Iterable[tuple[str, Members]] = [(prefix, self)]
        if recurse:
            owners = self.named_modules(prefix=prefix, remove_duplicate=remove_duplicate)
        seen: dict[int, Tensor] = {}  # holds each tensor, so that no other can take its id
        for path, owner in owners:
            for name, tensor in get_members_fn(owner):
                if tensor is not None and not (remove_duplicate and id(tensor) in seen):
                    seen[id(tensor)] = tensor
                    yield join_path(path, name), tensor

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """The parameters with their paths. A tied one comes once, under its first path."""
        return self._named_members(
            lambda owner: owner._parameters.items(), prefix, recurse, remove_duplicate
        )

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """The parameters, each once: what an optimizer takes."""
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """The buffers with their paths."""
        return self._named_members(
            lambda owner: owner._buffers.items(), prefix, recurse, remove_duplicate
        )

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        """The buffers, each once."""
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))


_KINDS: dict[str, tuple[type, str]] = {
    "_parameters": (Parameter, "Parameter"),
    "_buffers": (Tensor, "tensor"),
    "_modules": (Members, "Module"),
}
