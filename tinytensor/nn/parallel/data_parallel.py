"""DataParallel, for machines with no GPU or one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.nn.modules.module import Module

__all__ = ["DataParallel", "data_parallel"]


def _gpu(device: Any) -> tinytensor.device:
    index = device if isinstance(device, int) else tinytensor.device(device).index
    return tinytensor.device("cuda", index or 0)


def _moved(value: Any, device: tinytensor.device) -> Any:
    """`value`, with every tensor inside its tuples, lists and dicts on `device`."""
    if isinstance(value, Tensor):
        return value.to(device)
    if isinstance(value, dict):
        return type(value)((key, _moved(item, device)) for key, item in value.items())
    if isinstance(value, (tuple, list)):
        items = [_moved(item, device) for item in value]
        return tuple.__new__(type(value), items) if isinstance(value, tuple) else items
    return value


class DataParallel(Module):
    """Holds a model as `module` and calls it, on the GPU if there is one.

    Splitting a batch along `dim` over several GPUs is missing.
    """

    def __init__(
        self,
        module: Module,
        device_ids: Sequence[Any] | None = None,
        output_device: Any = None,
        dim: int = 0,
    ) -> None:
        super().__init__()
        self.module = module
        count = tinytensor.cuda.device_count()
        wanted = range(count) if device_ids is None or count == 0 else device_ids
        self.device_ids = [_gpu(device).index for device in wanted]
        if len(self.device_ids) > 1:
            raise NotImplementedError(
                "DataParallel: cannot split a batch over several GPUs; choose one with device_ids"
            )
        if self.device_ids:
            self.dim, self.src_device_obj = dim, _gpu(self.device_ids[0])
            self.output_device = _gpu(wanted[0] if output_device is None else output_device).index
            module.to(self.src_device_obj)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if not self.device_ids:
            return self.module(*inputs, **kwargs)
        inputs, kwargs = _moved((inputs, kwargs), self.src_device_obj)
        result = self.module(*inputs, **kwargs)
        stays = self.output_device == self.device_ids[0]
        return result if stays else _moved(result, _gpu(self.output_device))


def data_parallel(
    module: Module,
    inputs: Any,
    device_ids: Sequence[Any] | None = None,
    output_device: Any = None,
    dim: int = 0,
    module_kwargs: dict[str, Any] | None = None,
) -> Any:
    """Call `module` once through a DataParallel."""
    inputs = inputs if isinstance(inputs, tuple) else () if inputs is None else (inputs,)
    return DataParallel(module, device_ids, output_device, dim)(*inputs, **(module_kwargs or {}))
