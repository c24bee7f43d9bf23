"""What each operator does with a quantized tensor. One that has no rule here refuses it.

A rule takes the operator, its arguments and its keywords. Most either move the codes as they are,
or work on the real values and round the result to the input's own grid.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tinytensor._cext.dispatch import InPlace
from tinytensor._cext.dtypes import DType, float32, int32
from tinytensor._tensor import Tensor
from tinytensor.devices.grid import LIMITS, Grid
from tinytensor.operators.declare import FUNCTIONS
from tinytensor.operators.quantized._quantized import (
    RULES,
    Quantized,
    Rule,
    checked,
    codes_and_grid,
)
from tinytensor.operators.quantized.codes import Channels, _decode, _encode, reciprocal

Args = tuple[Any, ...]
Keywords = dict[str, Any]


def _rule(names: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(names.split(), rule))
        return rule

    return register


def _with_ranks(*names: str) -> str:
    return " ".join(f"{name}{rank}d" for name in names for rank in (1, 2, 3))


def _real(value: Any) -> Any:
    return value._values() if isinstance(value, Quantized) else value


def _with_first(result: Any, change: Callable[[Tensor], Tensor]) -> Any:
    """`change` a tensor, or the values among values and indices."""
    if isinstance(result, Tensor):
        return change(result)
    return tuple.__new__(type(result), (change(result[0]), *result[1:]))


@_rule("""dequantize int_repr qscheme q_scale q_zero_point q_per_channel_scales q_per_channel_axis
    q_per_channel_zero_points quantize_per_tensor quantize_per_channel quantize_per_tensor_dynamic
    numel is_floating_point is_complex is_same_size quantized_linear dynamic_linear quantized_conv
    quantized_add""")
def _as_written(operator: Any, args: Args, kwargs: Keywords) -> Any:
    return operator.run_plainly(*args, **kwargs)


@_rule("__iter__")
def _iterating(operator: Any, args: Args, kwargs: Keywords) -> Any:
    return iter(args[0].unbind())


@_rule("view_as reshape_as expand_as")
def _shaping_as(operator: Any, args: Args, kwargs: Keywords) -> Any:
    input, other = operator.bind(*args, **kwargs).values()
    return getattr(input, operator.name.removesuffix("_as"))(other.shape)


@_rule("clone contiguous detach data cpu empty_like")
def _copying(operator: Any, args: Args, kwargs: Keywords) -> Any:
    input, *others = args
    if kwargs.get("dtype") is input.dtype:
        kwargs = {**kwargs, "dtype": None}
    elif kwargs.get("dtype") is not None:  # only `empty_like` comes here
        return operator(input._codes, *others, **kwargs)
    codes, grid = operator(input._codes, *others, **kwargs), input._grid
    if codes is input._codes:
        return input
    if isinstance(grid, Channels) and codes.device != input.device:
        grid = Channels(grid.scales.to(codes.device), grid.zero_points.to(codes.device), grid.axis)
    return input._derived(codes, grid)


@_rule("to type_as bool byte char short int long half bfloat16 float double")
def _converting(operator: Any, args: Args, kwargs: Keywords) -> Any:
    given = [each.dtype if isinstance(each, Tensor) else each for each in (*args, *kwargs.values())]
    if operator.name != "to" or len({each for each in given if isinstance(each, DType)}) > 1:
        raise RuntimeError(
            f"{operator.name}: cannot convert from or to a quantized dtype; use dequantize, "
            "int_repr or quantize_per_tensor"
        )
    own = args[0]._codes
    plain = [own.dtype if each is args[0].dtype else getattr(each, "_codes", each) for each in args]
    return _copying(operator, (args[0], *plain[1:]), kwargs)


def _channels_of_view(name: str, grid: Channels, origins: Tensor, view: Tensor) -> Grid | Channels:
    """The grids for a view. `origins` tells each element's channel, and `view` is its view."""
    varying = [dim for dim, stride in enumerate(view.stride()) if stride]
    long = [dim for dim in varying if view.size(dim) > 1]
    if len(long) > 1 or view.untyped_storage() is not origins.untyped_storage():
        raise RuntimeError(f"{name}: cannot mix the channels of a tensor with a scale for each")
    first, axis = view.storage_offset(), max(long or varying, default=None)
    is_single = axis is None or view.size(axis) == 1 < len(grid.scales)
    if is_single and not grid.zero_points.is_floating_point():
        return Grid(grid.scales[first].item(), grid.zero_points[first].item(), origins.dtype)
    if axis is None:
        raise RuntimeError(f"{name}: cannot drop the axis of real zero points; take a slice of it")
    step = view.stride(axis)
    kept = slice(first, first + view.size(axis) * step, step)
    return Channels(grid.scales[kept], grid.zero_points[kept], axis)


@_rule("""__getitem__ select narrow view reshape flatten unflatten ravel squeeze unsqueeze expand
    broadcast_to transpose swapaxes t T mT permute movedim split split_with_sizes tensor_split chunk
    unbind unfold diagonal as_strided""")
def _viewing(operator: Any, args: Args, kwargs: Keywords) -> Any:
    input, *others = args
    codes, grid = checked(operator.name, input)._codes, input._grid
    if isinstance(kwargs.get("dtype", others and others[0]), DType):
        raise RuntimeError("view: cannot change a quantized tensor's dtype; use int_repr")
    result = operator(codes, *others, **kwargs)
    parts = [result] if isinstance(result, Tensor) else result
    grids: list[Grid | Channels] = [grid] * len(parts)
    if isinstance(grid, Channels):
        if operator.name == "as_strided":
            codes_and_grid("as_strided", input)
        strides = [int(dim == grid.axis) for dim in range(codes.ndim)]
        origins = codes.new_empty(len(grid.scales)).as_strided(codes.shape, strides)
        views = (origins.reshape if operator.name == "view" else operator.__get__(origins, None))(
            *others, **kwargs
        )
        views = [views] if isinstance(views, Tensor) else views
        grids = [_channels_of_view(operator.name, grid, origins, view) for view in views]
    wrapped = tuple(map(input._derived, parts, grids))
    return wrapped[0] if isinstance(result, Tensor) else wrapped


@_rule("resize_")
def _resizing(operator: Any, args: Args, kwargs: Keywords) -> Any:
    codes, grid = codes_and_grid("resize_", args[0])
    args[0]._become(args[0]._derived(operator(codes.detach(), *args[1:], **kwargs), grid))
    return args[0]


@_rule("squeeze_ unsqueeze_ transpose_ t_")
def _reshaping(operator: Any, args: Args, kwargs: Keywords) -> Any:
    args[0]._become(_viewing(operator.inner, args, kwargs))
    return args[0]


@_rule("""flip roll repeat tile repeat_interleave gather index_select masked_select take
    channel_shuffle pixel_shuffle pixel_unshuffle max min amax amin sort topk""")
def _picking(operator: Any, args: Args, kwargs: Keywords) -> Any:
    codes, grid = codes_and_grid(operator.name, args[0])
    if operator.name in ("max", "min") and any(map(Tensor.__instancecheck__, args[1:])):
        raise NotImplementedError(f"{operator.name}: takes one quantized tensor, not two")
    return _with_first(operator(codes, *args[1:], **kwargs), lambda got: Quantized._of(got, grid))


@_rule("eq ne lt le gt ge item tolist is_nonzero argmax argmin argsort")
def _on_values(operator: Any, args: Args, kwargs: Keywords) -> Any:
    return operator(*map(_real, args), **{key: _real(value) for key, value in kwargs.items()})


@_rule("equal")
def _equal(operator: Any, args: Args, kwargs: Keywords) -> bool:
    """The same codes on the same grid, not merely the same values."""
    first, second = operator.bind(*args, **kwargs).values()
    if first.dtype is not second.dtype or first.qscheme() is not second.qscheme():
        return False
    pairs = zip((first._codes, *first._grid), (second._codes, *second._grid), strict=True)
    return all(one.equal(two) if isinstance(one, Tensor) else one == two for one, two in pairs)


def _codes_on(name: str, tensor: Tensor, grid: Grid) -> Tensor:
    """The codes that a quantized tensor has on another grid."""
    codes, own = codes_and_grid(name, tensor)
    return codes if own == grid else _encode(_decode(codes, own), grid)


@_rule("cat stack")
def _joining(operator: Any, args: Args, kwargs: Keywords) -> Any:
    """On the grid of the first tensor."""
    tensors, dim = operator.bind(*args, **kwargs).values()
    grid = codes_and_grid(operator.name, tensors[0])[1]
    if any(checked(operator.name, each).dtype is not tensors[0].dtype for each in tensors):
        raise RuntimeError(f"{operator.name}: quantized tensors must all have one dtype")
    parts = [_codes_on(operator.name, each, grid) for each in tensors]
    return Quantized._of(operator(parts, dim), grid)


def _code_of(number: float, grid: Grid) -> int:
    low, high = LIMITS[grid.dtype]
    return round(min(max(number * reciprocal(grid.scale) + grid.zero_point, low), high))


@_rule("relu relu_ relu6 hardtanh hardtanh_ clamp clamp_ clamp_min clamp_min_ clamp_max clamp_max_")
def _clamping(operator: Any, args: Args, kwargs: Keywords) -> Any:
    codes, grid = codes_and_grid(operator.name, args[0])
    given = operator.bind(*args, **kwargs)
    usual = (
        {"min": 0, "max": 6 if "6" in operator.name else None} if "relu" in operator.name else {}
    )
    bounds = [given.get(end, given.get(f"{end}_val", usual.get(end))) for end in ("min", "max")]
    low, high = (None if bound is None else _code_of(float(bound), grid) for bound in bounds)
    if isinstance(operator, InPlace) or given.get("inplace"):
        codes.clamp_(low, high)
        return args[0]
    return Quantized._of(codes.clamp(low, high), grid)


@_rule("dropout dropout1d dropout2d dropout3d")
def _dropping(operator: Any, args: Args, kwargs: Keywords) -> Any:
    input, chance, training, *_ = operator.bind(*args, **kwargs).values()
    if training and chance:
        raise NotImplementedError(f"{operator.name}: cannot train with quantized tensors")
    return input


def _through_reals(operator: Any, args: Args, kwargs: Keywords, source: Grid, target: Grid) -> Any:
    codes = args[0]._codes
    if codes.dtype is int32:  # which float32 cannot hold
        values = (codes.double() - source.zero_point) * source.scale
    else:
        values = _decode(codes, source)
    result = operator(values, *args[1:], **kwargs)
    return _with_first(result, lambda found: _encode(found, target))


def _as_result(operator: Any, args: Args, kwargs: Keywords, codes: Any, grid: Grid) -> Any:
    if isinstance(operator, InPlace) or operator.bind(*args, **kwargs).get("inplace"):
        return args[0].copy_(Quantized._of(codes, grid))
    return _with_first(codes, lambda found: Quantized._of(found, grid))


@_rule(_with_ranks("max_pool", "avg_pool", "adaptive_avg_pool", "adaptive_max_pool"))
@_rule("interpolate upsample upsample_nearest upsample_bilinear mean std")
def _averaging(operator: Any, args: Args, kwargs: Keywords) -> Any:
    """These commute with scaling, so they work on whole numbers of steps, which are exact."""
    grid = codes_and_grid(operator.name, args[0])[1]
    steps = grid._replace(scale=1.0)
    codes = _through_reals(operator, args, kwargs, steps, steps)
    return _with_first(codes, lambda found: Quantized._of(found, grid))


@_rule("gelu leaky_relu leaky_relu_ threshold threshold_ pad masked_fill masked_fill_")
def _keeping_the_grid(operator: Any, args: Args, kwargs: Keywords) -> Any:
    grid = codes_and_grid(operator.name, args[0])[1]
    codes = _through_reals(operator, args, kwargs, grid, grid)
    return _as_result(operator, args, kwargs, codes, grid)


@_rule("sigmoid hardsigmoid tanh")
def _squashing(operator: Any, args: Args, kwargs: Keywords) -> Any:
    """The result's grid spans the function's range: from 0 or -1, to 1."""
    grid = codes_and_grid(operator.name, args[0])[1]
    low, high = LIMITS[grid.dtype]
    count = high - low + 1
    span, zero_point = (2, low + count // 2) if operator.name == "tanh" else (1, low)
    target = Grid(span / count, zero_point, grid.dtype)
    codes = _through_reals(operator, args, kwargs, grid, target)
    return _as_result(operator, args, kwargs, codes, target)


def _codes_to_write(name: str, target: Tensor, value: Any) -> Tensor:
    if not isinstance(target, Quantized):
        raise RuntimeError(f"{name}: cannot write a quantized tensor to a dense one; dequantize it")
    if isinstance(value, Quantized) and isinstance(target._grid, Grid):
        is_same = isinstance(value._grid, Grid) and value._grid == target._grid
        return value._codes if is_same else target._codes_for(value._values())
    values = FUNCTIONS["as_tensor"](_real(value), float32, target.device)
    return target._codes_for(values.detach())


@_rule("copy_ fill_")
def _writing(operator: Any, args: Args, kwargs: Keywords) -> Any:
    """A whole tensor takes over the grid of a quantized source. A part of one keeps its own."""
    target, source, *_ = operator.bind(*args, **kwargs).values()
    if (
        isinstance(source, Quantized)
        and (source.dtype, source.shape) == (target.dtype, target.shape)
        and target.nbytes == len(target.untyped_storage())
    ):
        target._codes.copy_(source._codes)
        grid = checked("copy_", source.to(target.device))._grid
        if type(grid) is type(target._grid) is Grid or type(target._grid) is Channels:
            target._cell[0] = grid
        else:  # views of another shape share the cell, and channels would not fit them
            target._cell = [grid]
    else:
        codes = _codes_to_write(operator.name, target, source)
        target._codes.copy_(codes)
    return target


@_rule("index_put_")
def _putting(operator: Any, args: Args, kwargs: Keywords) -> Any:
    target, indices, values, accumulate = operator.bind(*args, **kwargs).values()
    if accumulate:
        raise RuntimeError("index_put_: cannot accumulate in a quantized tensor")
    target[tuple(indices)] = values
    return target


@_rule("__setitem__")
def _setting(operator: Any, args: Args, kwargs: Keywords) -> None:
    target, index, value = args
    if isinstance(getattr(target, "_grid", None), Channels):
        part = target[index]
        part._codes.copy_(_codes_to_write("__setitem__", part, value))
    else:
        codes = _codes_to_write("__setitem__", target, value)
        target._codes[index] = codes
