"""Batching rules for the fused operators of neural networks. See `_batch_rules.py`.

They *fold* the batch into a dimension whose entries the operator already treats apart, so that its
kernel still runs. With shared weights that is the layer's own batch; otherwise it is the channels.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tinytensor.func._batch_rules import BatchCall, rule
from tinytensor.func._calls import tensors_in


@rule(
    """_layer_norm_backward _linear_index _clear_beyond _recurrence _recurrence_backward
    _first_nonzero _ctc_backward _bag_sums _bag_spread _even_counts _silu_mul _silu_mul_backward
    _silu_and_mul _silu_and_mul_backward _rotate_pairs _add_relu _squared_difference _lowbit_values
    _encode _decode _add_codes _byte_product _byte_recurrence _csr_times_dense _coo_times_dense
    _sampled_dots _csr_extremes _rows_from_starts _starts_from_rows _sgd_step _adam_step
    _blended_adam_step _rmsprop_step _adadelta_step _adamax_step _rprop_step _asgd_step"""
)
def _(call: BatchCall, **_: Any) -> Any:
    """These run their composites, which never call the back end and have the same gradients."""
    return NotImplemented


def folded(
    call: BatchCall, dims: dict[str, int], results: Sequence[int | None] = (0, 0, 0), **changes: Any
) -> Any:
    """Fold the batch into one dimension of each argument in `dims`, and out of each result.

    The other arguments must be shared. A result whose dimension is None is dropped.
    """
    others = [value for name, value in call.arguments.items() if name not in dims]
    if not call.size or any(map(call.is_batched, tensors_in(others))):
        return NotImplemented

    def fold(tensor: Any, dim: int) -> Any:
        if isinstance(tensor, (tuple, list)):
            return tuple(fold(item, dim) for item in tensor)
        if tensor is None:
            return None
        value = call.spread(tensor)
        if not call.is_batched(tensor):  # backward kernels take their statistics to have no gaps
            value = value.contiguous()
        return (value.movedim(0, dim) if dim else value).flatten(dim, dim + 1)

    def unfold(value: Any, dim: int | None) -> Any:
        if value is None or dim is None:
            return None
        dim %= value.ndim
        value = value.unflatten(dim, (call.size, value.size(dim) // call.size))
        return value.movedim(dim, 0) if dim else value

    result = call.run(**{name: fold(call.arguments[name], dims[name]) for name in dims}, **changes)
    if isinstance(result, tuple):
        return tuple(map(unfold, result, results))
    return unfold(result, results[0])


def _by_sample(names: str, *arguments: str) -> None:
    """Operators in which these arguments, and all results, have a first dimension of samples."""
    rule(names)(lambda call, **given: folded(call, {n: 0 for n in arguments if n in given}))


_by_sample("_max_pool _adaptive_average _resample _pad_from_inside _unfold", "input")
_by_sample("_max_pool_backward _fold_borders", "grad", "indices")
_by_sample("_adaptive_spread _fold _resample_bytes", "output", "patches", "image")
_by_sample("_grid_sample _grid_sample_backward", "grad", "input", "grid")
_by_sample("_bisect _box_winners", "sequences", "values", "planes", "starts", "stops")
_by_sample("_cross_entropy _cross_entropy_backward", "grad", "logits", "target", "statistics")
_by_sample(
    "_attention _attention_backward",
    *("grad", "query", "key", "value", "mask", "output", "statistics"),
)


@rule("_ctc")
def _(call: BatchCall, **_: Any) -> Any:
    dims = {"log_probs": 1, "states": 0, "input_lengths": 0, "target_lengths": 0}
    return folded(call, dims, (0, None))


@rule("_fake_quantize")
def _(call: BatchCall, scale: Any, zero_point: Any, **_: Any) -> Any:
    is_shared = not (call.is_batched(scale) or call.is_batched(zero_point))
    # Its composite would lose the straight-through gradient.
    return call.run(call.unwrap) if is_shared else call.level.loop(call)


@rule("_linear _lowbit_linear _lowbit_linear_input")
def _(call: BatchCall, **_: Any) -> Any:
    is_shared = not any(map(call.is_batched, call.tensors[1:]))
    return call.run(call.unwrap) if is_shared else NotImplemented


@rule("_convolution _convolution_input _convolution_weight")
def _(call: BatchCall, window: Any, **tensors: Any) -> Any:
    """With a weight for each example, the examples become groups of channels."""
    finds_weight = "weight" not in tensors
    if not finds_weight:
        result = folded(call, {next(iter(tensors)): 0})
        if result is not NotImplemented:
            return result
    dims = {name: int(name in ("input", "output")) for name in tensors}
    grouped = window._replace(groups=window.groups * call.size)
    return folded(call, dims, [int(not finds_weight)], window=grouped)


@rule("_layer_norm")
def _(call: BatchCall, input: Any, weight: Any, bias: Any, eps: float) -> Any:
    if not (call.is_batched(weight) or call.is_batched(bias)):
        return call.run(call.unwrap)
    output, *statistics = call.run(input=call.spread(input), weight=None, bias=None)
    if weight is not None:
        output = output * call.padded(weight, input.ndim)
    if bias is not None:
        output = output + call.padded(bias, input.ndim)
    return output.to(input.dtype), *statistics


@rule("_batch_norm")
def _(call: BatchCall, **_: Any) -> Any:
    dims = {"input": 1, "weight": 0, "bias": 0, "given_mean": 0, "given_variance": 0}
    return folded(call, dims, (1, 0, 0))


@rule("_batch_norm_backward")
def _(call: BatchCall, **_: Any) -> Any:
    return folded(call, {"grad": 1, "input": 1, "weight": 0, "mean": 0, "variance": 0}, (1, 0, 0))


@rule("_group_norm")
def _(call: BatchCall, groups: int, **_: Any) -> Any:
    return folded(call, {"input": 1, "weight": 0, "bias": 0}, (1, 1, 1), groups=groups * call.size)


@rule("_group_norm_backward")
def _(call: BatchCall, **_: Any) -> Any:
    return folded(call, {"grad": 1, "input": 1, "weight": 0, "mean": 1, "variance": 1}, (1, -1, -1))
