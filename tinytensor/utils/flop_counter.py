"""Counts the arithmetic in matrix products, convolutions and attention. A multiply-add counts 2."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

from tinytensor._cext.dispatch import Operator
from tinytensor._intercept import Handler
from tinytensor._tensor import Tensor
from tinytensor.nn.modules import module as modules

__all__ = ["FlopCounterMode"]


def _convolving(output: Tensor, weight: Tensor) -> int:
    return output.numel() * math.prod(weight.shape[1:])


def _attending(query: Tensor, key: Tensor, width: int) -> int:
    return math.prod(query.shape[:3]) * key.size(2) * width


# The multiply-adds of a call, from its result and its arguments.
_COSTS: dict[str, Callable[..., int]] = {
    "_matmul": lambda result, first, *_: result.numel() * first.size(-1),
    "_linear": lambda result, input, *_: result.numel() * input.size(-1),
    "_convolution": lambda result, input, weight, *_: _convolving(result, weight),
    "_convolution_input": lambda result, output, weight, *_: _convolving(output, weight),
    "_convolution_weight": lambda result, input, output, *_: _convolving(output, result),
    "_attention": lambda result, q, k, v, *_: _attending(q, k, q.size(3) + v.size(3)),
    "_attention_backward": lambda result, grad, q, k, v, *_: _attending(
        q, k, 3 * q.size(3) + 2 * v.size(3)
    ),
}


class FlopCounterMode(Handler):
    """Counts inside a `with` block, for "Global" and for each module whose `forward` is running.

    A module is named by its path, as "Net.encoder.0". The work of backward counts for "Global"
    alone. `mods` is not needed, since modules are found as they run. `depth` limits the table.
    """

    def __init__(self, mods: Any = None, depth: int = 2, display: bool = True) -> None:
        self.depth, self.display = depth, display
        self.flop_counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._names: dict[Any, str] = {}
        self._running: list[str] = []
        self._hooks: list[Any] = []

    def get_total_flops(self) -> int:
        """The count of the latest block."""
        return self.flop_counts["Global"].total()

    def get_flop_counts(self) -> dict[str, dict[str, int]]:
        """The counts by module, and then by operator."""
        return {name: dict(counts) for name, counts in self.flop_counts.items()}

    def get_table(self, depth: int | None = None) -> str:
        """A line for each module that is at most `depth` levels deep."""
        limit = self.depth if depth is None else depth
        shown = {k: v.total() for k, v in self.flop_counts.items() if k.count(".") < limit}
        width = max(map(len, shown), default=0)
        return "\n".join(f"{name:{width}}  {count:>18,}" for name, count in shown.items())

    def handle(self, operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if type(operator) is Operator:
            return self.decompose(operator, args, kwargs)
        result = operator(*args, **kwargs)
        if operator.name in _COSTS:
            count = 2 * _COSTS[operator.name](result, *args)
            for name in dict.fromkeys(["Global", *self._running]):
                self.flop_counts[name][operator.name.lstrip("_")] += count
        return result

    def _enter_module(self, module: Any, args: Any) -> None:
        if module not in self._names:
            for path, part in module.named_modules(prefix=type(module).__name__):
                self._names.setdefault(part, path)
        self._running.append(self._names[module])

    def _leave_module(self, module: Any, args: Any, output: Any) -> None:
        del self._running[-1:]

    def __enter__(self) -> FlopCounterMode:
        self.flop_counts.clear()
        self._hooks = [
            modules.register_module_forward_pre_hook(self._enter_module),
            modules.register_module_forward_hook(self._leave_module, always_call=True),
        ]
        return super().__enter__()

    def __exit__(self, *exception: object) -> None:
        super().__exit__(*exception)
        for hook in self._hooks:
            hook.remove()
        self._names.clear()
        if self.display:
            print(self.get_table())
