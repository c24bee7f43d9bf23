"""Small helpers that optimizers from other libraries import, under PyTorch's names for them."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import tinytensor
from tinytensor._cext.dtypes import DType
from tinytensor._cext.state import thread_state
from tinytensor._tensor import Tensor

_params_doc = "params: tensors, (name, tensor) pairs, or dicts that each describe a group"
_maximize_doc = "maximize: go up the gradient"
_foreach_doc = "foreach: asks for speed, and changes no result"
_fused_doc = "fused: asks for speed, and changes no result"
_capturable_doc = "capturable: asks for steps that never wait for the device"
_differentiable_doc = "differentiable: record each step on the tape"


def _use_grad_for_differentiable(step: Callable[..., Any]) -> Callable[..., Any]:
    """Make the tape record a `step` method exactly if its optimizer is differentiable."""

    @functools.wraps(step)
    def in_its_mode(self: Any, *args: Any, **kwargs: Any) -> Any:
        state = thread_state()
        outside, state.grad_enabled = state.grad_enabled, self.defaults.get("differentiable", False)
        try:
            return step(self, *args, **kwargs)
        finally:
            state.grad_enabled = outside

    return in_its_mode


def _get_scalar_dtype(is_fused: bool | None = None) -> DType:
    """The dtype of step counts."""
    wide = not is_fused and tinytensor.get_default_dtype() is tinytensor.float64
    return tinytensor.float64 if wide else tinytensor.float32


def _get_value(x: Any) -> Any:
    return x.item() if isinstance(x, Tensor) else x


def _to_scalar(x: Any) -> Any:
    return x.squeeze() if isinstance(x, Tensor) and x.dim() else x


def _view_as_real(params: list[Tensor], *state_and_grads: list[Tensor]) -> None:
    """In each list, replace the items that belong to complex parameters by real views."""
    places = [place for place, parameter in enumerate(params) if parameter.is_complex()]
    for tensors in (params, *state_and_grads):
        for place in places:
            tensors[place] = tinytensor.view_as_real(tensors[place])


def _group_tensors_by_device_and_dtype(
    tensorlistlist: Sequence[Sequence[Any]], with_indices: bool = False
) -> dict[Any, tuple[list[list[Any]], list[int]]]:
    """Split lists that run in parallel by the device and dtype of the first list's tensors."""
    places: dict[Any, list[int]] = {}
    for place, tensor in enumerate(tensorlistlist[0]):
        places.setdefault((tensor.device, tensor.dtype), []).append(place)
    return {
        kind: (
            [[tensors[place] for place in chosen] if tensors else [] for tensors in tensorlistlist],
            chosen if with_indices else [],
        )
        for kind, chosen in places.items()
    }


def _default_to_fused_or_foreach(
    params: Sequence[Tensor], differentiable: bool, use_fused: bool = False
) -> tuple[bool, bool]:
    """Neither: a loop over the parameters is as fast here."""
    return False, False


def _get_capturable_supported_devices(supports_xla: bool = True) -> list[str]:
    return ["cuda"]


def _stack_if_compiling(x: Any) -> Any:
    return x  # nothing is ever compiled


def _disable_dynamo_if_unsupported(single_tensor_fn: Any = None) -> Callable[[Any], Any]:
    return _stack_if_compiling
