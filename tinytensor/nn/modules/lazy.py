"""Modules that learn the shapes of their parameters from their first input."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tinytensor.nn.parameter import is_lazy

if TYPE_CHECKING:
    from tinytensor.nn.modules.module import Module as _Base
else:
    _Base = object

__all__ = ["LazyModuleMixin"]


class LazyModuleMixin(_Base):
    """Comes before a Module among the bases of a class that has uninitialised parameters.

    The first call runs `initialize_parameters`, after which the module is a `cls_to_become`.
    """

    cls_to_become: Any = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._load_hook = self._register_load_state_dict_pre_hook(self._lazy_load_hook)
        self._initialize_hook = self.register_forward_pre_hook(
            self._infer_parameters, with_kwargs=True
        )

    def initialize_parameters(self, *args: Any, **kwargs: Any) -> None:
        """Given the arguments of `forward`, `materialize` and fill each uninitialised tensor."""
        raise NotImplementedError(f"{self._get_name()}: has no 'initialize_parameters' method")

    def _uninitialized(self) -> dict[str, Any]:
        members = (*self._parameters.items(), *self._buffers.items())
        return {name: tensor for name, tensor in members if is_lazy(tensor)}

    def has_uninitialized_params(self) -> bool:
        """Whether a parameter or buffer still waits for its shape."""
        return bool(self._uninitialized())

    def _lazy_load_hook(self, state_dict: dict[str, Any], prefix: str, *unused: Any) -> None:
        """A checkpoint can supply the shapes too."""
        for name, tensor in self._uninitialized().items():
            loaded = state_dict.get(prefix + name)
            if loaded is not None and not is_lazy(loaded):
                tensor.materialize(loaded.shape)

    def _infer_parameters(self, module: Any, args: Any, kwargs: Any = None) -> None:
        module.initialize_parameters(*args, **(kwargs or {}))
        if waiting := module._uninitialized():
            raise RuntimeError(
                f"{self._get_name()}: initialize_parameters left out {', '.join(waiting)}"
            )
        for handle in ("_load_hook", "_initialize_hook"):
            vars(module).pop(handle).remove()
        if module.cls_to_become is not None:
            module.__class__ = module.cls_to_become
