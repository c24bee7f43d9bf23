"""Batching rules for whole classes of primitives: pointwise, views, reductions and matrices.

A rule gets the call and its arguments by name, as the function gave them. It returns the results
for the whole batch, with the batch dimension first, or NotImplemented. Then a fused operator runs
its composite, and any other loops. An operator with no rule always loops, since its composite might
call the back end or have another gradient. Pointwise operators need no entry here.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tinytensor._cext.dtypes import bool_
from tinytensor._cext.pointwise import common_dtype
from tinytensor._cext.tensor import wrap_dim
from tinytensor._cext.views import elements_needed
from tinytensor._tensor import Tensor
from tinytensor._types import channels_last, channels_last_3d, contiguous_format
from tinytensor.func._calls import Call, map_tensors
from tinytensor.operators._dims import reduced_dims
from tinytensor.operators._tables import FUNCTIONS

if TYPE_CHECKING:
    from tinytensor.func._batched import BatchLevel

Rule = Callable[..., Any]
RULES: dict[str, Rule] = {}


def rule(names: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names.split(), function))
        return function

    return register


class BatchCall(Call):
    def __init__(self, call: Call, level: BatchLevel) -> None:
        vars(self).update(vars(call))
        self.level, self.size = level, level.size
        self.is_batched, self.unwrap, self.spread = level.owns, level.unwrap, level.spread

    def dim(self, dim: int, rank: int) -> int:
        """Where a dimension of one example is in the batch."""
        return wrap_dim(dim, rank, self.name.lstrip("_")) + 1

    def padded(self, tensor: Tensor, rank: int) -> Tensor:
        """The value, made to broadcast against a batch of examples of `rank` dimensions."""
        value = self.unwrap(tensor)
        if value is tensor or tensor.ndim >= rank:
            return value
        return value.view(self.size, *[1] * (rank - tensor.ndim), *tensor.shape)

    def aligned(self, tensor: Tensor, rank: int) -> Tensor:
        """As `padded`, but with the batch dimension even if the examples share the tensor."""
        ones = [1] * (rank - tensor.ndim)
        return self.padded(tensor, rank).expand(self.size, *ones, *tensor.shape)

    def run_body(self) -> Any:
        """On the function's own tensors. For a view, that checks them and gives one example."""
        args, kwargs = self.spelled(self.arguments)
        return self.primitive.__wrapped__(*args, **kwargs)


# Element by element.


@rule("isclose isinf isfinite angle frexp detach data zero_ copy_ _inverse_weights")
def pointwise(call: BatchCall, **arguments: Any) -> Any:
    tensors = call.tensors
    rank = max([tensor.ndim for tensor in tensors])
    if call.writes and tensors[0].ndim < rank:
        raise RuntimeError(
            f"{call.operator.name}: a result of {rank} dimensions cannot be written in place to "
            f"shape {tuple(tensors[0].shape)}"
        )
    # A 0-d operand has less say in the result's dtype than the vector that its batch is.
    common = None
    if any(not tensor.ndim and call.is_batched(tensor) for tensor in tensors):
        operands = [tensor for tensor in tensors if tensor.dtype is not bool_]
        if len({tensor.dtype for tensor in operands}) > 1:
            common = common_dtype(tuple(operands))

    def prepare(tensor: Tensor) -> Tensor:
        value = call.padded(tensor, rank)
        if common is None or tensor.ndim or (call.writes and tensor is tensors[0]):
            return value
        return value.to(common) if _kind(tensor.dtype) == _kind(common) else value

    return call.run(prepare)


def _kind(dtype: Any) -> int:
    return 2 if dtype.is_floating_point or dtype.is_complex else dtype is not bool_


@rule(
    """_scale_kept _shrink _shrink_backward _huber _huber_backward _bernoulli_entropy _logistic
    _logistic_backward _softplus_backward _elu_backward _hardsigmoid _hardsigmoid_backward"""
)
def same_shapes(call: BatchCall, **arguments: Any) -> Any:
    shape = FUNCTIONS["broadcast_shapes"](*[tensor.shape for tensor in call.tensors])
    return call.run(lambda tensor: call.padded(tensor, len(shape)).expand(call.size, *shape))


@rule("fill_")
def _(call: BatchCall, input: Any, value: Any) -> Any:
    if call.is_batched(value) and not value.ndim:
        return input.value.copy_(call.padded(value, input.ndim))
    return call.run(call.unwrap)


@rule("masked_fill")
def _(call: BatchCall, input: Any, mask: Any, value: Any) -> Any:
    if not call.is_batched(value) or value.ndim or mask.dtype is not bool_:
        return pointwise(call)
    rank = max(input.ndim, mask.ndim)
    filler = call.padded(value, rank).to(input.dtype)
    result = filler.where(call.padded(mask, rank), call.padded(input, rank))
    return input.value.copy_(result) if call.writes else result


# Copies and new tensors. One that is modelled on a batched tensor is batched.


@rule("clone _to_copy _pin_memory empty_like zeros_like ones_like full_like")
def alike(call: BatchCall, input: Any, memory_format: Any = None, **_: Any) -> Any:
    value = call.spread(input)
    if memory_format not in (channels_last, channels_last_3d):
        return call.run(input=value)
    if input.ndim != (4 if memory_format is channels_last else 5):
        raise RuntimeError(f"{call.name}: {memory_format} does not suit shape {tuple(input.shape)}")
    return call.run(input=value.movedim(2, -1), memory_format=contiguous_format).movedim(-1, 2)


@rule("new_empty new_zeros new_ones new_full")
def _(call: BatchCall, size: Any, **_: Any) -> Any:
    return call.run(call.unwrap, size=(call.size, *size))


@rule("new_empty_strided")
def _(call: BatchCall, size: Any, stride: Any, **_: Any) -> Any:
    if len(size) != len(stride):
        return NotImplemented
    apart = elements_needed(size, stride, 0)
    return call.run(call.unwrap, size=(call.size, *size), stride=(apart, *stride))


@rule("tensor new_tensor")
def _(call: BatchCall, data: Any, **_: Any) -> Any:
    if call.is_batched(data):
        return call.run(call.unwrap)
    if any(map(call.is_batched, call.tensors[call.name == "new_tensor" :])):
        raise RuntimeError(f"{call.name}: cannot read numbers from tensors under vmap; use stack")
    return call.spread(call.run(call.unwrap)).clone()


# Views.


@rule("_view squeeze unsqueeze")
def _(call: BatchCall, input: Any, **_: Any) -> Any:
    return input.value.view(call.size, *call.run_body().shape)


@rule("_reshape_copy")
def _(call: BatchCall, input: Any, shape: Any) -> Any:
    known = -math.prod(shape)
    sizes = [input.numel() // known if size == -1 and known > 0 else size for size in shape]
    return call.run(call.unwrap, shape=(call.size, *sizes))


@rule("expand")
def _(call: BatchCall, input: Any, **_: Any) -> Any:
    shape = call.run_body().shape
    return call.padded(input, len(shape)).expand(call.size, *shape)


@rule("t transpose swapaxes")
def _(call: BatchCall, input: Any, **_: Any) -> Any:
    call.run_body()
    dims = [call.dim(dim, input.ndim) if input.ndim else 0 for dim in call.values[1:] or (0, -1)]
    return input.value.transpose(*dims)


@rule("permute")
def _(call: BatchCall, input: Any, dims: Any) -> Any:
    call.run_body()
    return input.value.permute(0, *[call.dim(dim, input.ndim) for dim in dims])


@rule("_slice")
def _(call: BatchCall, input: Any, index: Any) -> Any:
    call.run_body()
    return call.run(call.unwrap, index=(slice(None), *index))


@rule("select _narrow unbind split_with_sizes diagonal unfold")
def _(call: BatchCall, input: Any, **arguments: Any) -> Any:
    example = call.run_body()
    if not input.ndim:  # only `unfold` takes that
        return input.value.unsqueeze(1).expand(call.size, *example.shape)
    names = arguments.keys() & {"dim", "dim1", "dim2", "dimension"}
    return call.run(call.unwrap, **{name: call.dim(arguments[name], input.ndim) for name in names})


@rule("view_as_real view_as_complex")
def _(call: BatchCall, **_: Any) -> Any:
    call.run_body()
    return call.run(call.unwrap)


@rule("_view_dtype")
def _(call: BatchCall, input: Any, dtype: Any) -> Any:
    suits = input.ndim or input.dtype.itemsize == dtype.itemsize
    return call.run(call.unwrap) if suits else NotImplemented


@rule("as_strided _restride")
def _(call: BatchCall, input: Any, **_: Any) -> Any:
    """Each example sees the same stretch of memory, counted from its own first element."""
    shape, strides, offset, dtype = call.run_body()._geometry
    apart = input.value.stride(0) * input.dtype.itemsize // dtype.itemsize
    return input.value._restride((call.size, *shape), (apart, *strides), offset, dtype)


@rule("_alias")
def _(call: BatchCall, input: Any, cls: type) -> Any:
    if cls is not Tensor:
        raise RuntimeError("as_subclass: cannot change the class of a tensor under vmap")
    return input.value.view_as(input.value)


# Along dimensions.


@rule(
    """sum prod any all count_nonzero _mean _nansum amax amin argmax argmin logsumexp _variance
    _vector_norm _extreme_along _ranked"""
)
def reduction(call: BatchCall, input: Any, dim: Any, keepdim: bool = False, **_: Any) -> Any:
    if dim == () and call.name in ("any", "all"):  # for these two it means no dimension
        return call.run(call.unwrap)
    dims = reduced_dims(call.name.lstrip("_"), dim, input.ndim)
    listed = isinstance(dim, (tuple, list))
    if input.ndim and dim is not None:
        moved = tuple(one + 1 for one in dims)
        return call.run(input=input.value, dim=moved if listed else moved[0])
    result = call.run(
        input=input.value.reshape(call.size, input.numel()), dim=(1,) if listed else 1
    )
    return map_tensors(lambda y: y.view(call.size, *[1] * (input.ndim * keepdim)), result)


@rule("_extreme_of_all")
def _(call: BatchCall, input: Any, name: str) -> Any:
    if not input.numel():
        return NotImplemented
    return FUNCTIONS[f"a{name}"](input.value.reshape(call.size, input.numel()), 1)


@rule("_median_of_all")
def _(call: BatchCall, input: Any, operator: str, **_: Any) -> Any:
    if not input.numel():
        return call.spread(call.run(call.unwrap)).clone()  # of nothing, however it is batched
    return FUNCTIONS[operator](input.value.reshape(call.size, input.numel()), 1).values


@rule("_sum_to_size")
def _(call: BatchCall, input: Any, size: Any) -> Any:
    if len(size) > input.ndim:
        return NotImplemented
    padded = (call.size, *[1] * (input.ndim - len(size)), *size)
    return call.run(call.unwrap, size=padded).view(call.size, *size)


@rule(
    """cumsum cumprod sort argsort _first_sorted _running_extreme _running_logsumexp
    _discounted_sums _softmax _softmax_backward _log_softmax _log_softmax_backward
    gather scatter_ scatter_add_ _sum_into_ _fold_"""
)
def along(call: BatchCall, dim: int, **arguments: Any) -> Any:
    """All tensors have one rank, and a 0-d one counts as a vector."""
    if call.name == "_first_sorted" and not call.tensors[0].ndim:  # it ignores the count
        return NotImplemented
    result = call.run(
        lambda x: call.spread(x) if x.ndim else call.spread(x).unsqueeze(1),
        dim=call.dim(dim, call.tensors[0].ndim),
    )
    if call.writes or arguments.get("index", call.tensors[0]).ndim:
        return result
    return map_tensors(lambda y: y.squeeze(1), result)


@rule("_flip")
def _(call: BatchCall, input: Any, dims: Any) -> Any:
    return call.run(call.unwrap, dims=tuple(call.dim(dim, input.ndim) for dim in dims))


@rule("cat")
def _(call: BatchCall, tensors: Any, dim: int) -> Any:
    rank = max(tensor.ndim for tensor in tensors)
    if not min(tensor.ndim for tensor in tensors):
        return NotImplemented
    if all(tensor.shape == (0,) for tensor in tensors):
        return call.run(call.spread, dim=1)
    dim = call.dim(dim, rank)
    shape = [call.size, *next(tensor for tensor in tensors if tensor.ndim == rank).shape]
    shape[dim] = 0  # an empty vector joins anything
    return call.run(
        lambda x: call.spread(x).view(shape) if x.shape == (0,) else call.spread(x), dim=dim
    )


@rule("stack")
def _(call: BatchCall, tensors: Any, dim: int) -> Any:
    return call.run(call.spread, dim=call.dim(dim, tensors[0].ndim + 1))


@rule("diag_embed")
def _(call: BatchCall, input: Any, dim1: int, dim2: int, **_: Any) -> Any:
    if not input.ndim:
        return NotImplemented
    rank = input.ndim + 1
    return call.run(call.unwrap, dim1=call.dim(dim1, rank), dim2=call.dim(dim2, rank))


@rule("_add_windows")
def _(call: BatchCall, windows: Any, shape: Any, dimension: int, **_: Any) -> Any:
    if not shape:
        return windows.value.sum(1)
    return call.run(
        call.unwrap, shape=(call.size, *shape), dimension=call.dim(dimension, len(shape))
    )


@rule("unsafe_split_with_sizes")
def _(call: BatchCall, input: Any, dim: int, **_: Any) -> Any:
    return call.run(call.unwrap, dim=call.dim(dim, input.ndim)) if input.ndim else NotImplemented


# On the last dimensions, with any number before them.


@rule(
    """tril triu tril_ triu_ geqrf _eig _eigvals _eigh _eigvalsh _qr _r_alone _lu_factor
    _ldl_factor _matrix_exp _svd _svdvals _lstsq _solve _inverse _adjugate _det _slogdet
    _solve_triangular _cholesky _cholesky_solve _distances _distances_backward
    _euclidean_distances"""
)
def matrices(call: BatchCall, **_: Any) -> Any:
    ranks = {tensor.ndim for tensor in call.tensors}
    if min(ranks) < 2:
        return NotImplemented
    return call.run(lambda tensor: call.aligned(tensor, max(ranks)))


@rule("_pinv")
def _(call: BatchCall, input: Any, atol: Any, rtol: Any, **_: Any) -> Any:
    return call.run(
        lambda tolerance: call.padded(tolerance, input.ndim - 2), input=call.spread(input)
    )


@rule("linalg_ldl_solve")
def _(call: BatchCall, pivots: Any, **arguments: Any) -> Any:
    ranks = arguments["LD"].ndim, arguments["B"].ndim
    if min(ranks) < 2:
        return NotImplemented
    rank = max(ranks)
    return call.run(lambda x: call.aligned(x, rank), pivots=call.aligned(pivots, rank - 1))


@rule("_fourier _real_to_half _half_to_real _row_order")
def _(call: BatchCall, **_: Any) -> Any:
    return call.run(call.unwrap)


@rule("constant_pad_nd")
def _(call: BatchCall, input: Any, pad: Any, **_: Any) -> Any:
    return call.run(call.unwrap) if len(pad) <= 2 * input.ndim else NotImplemented


@rule("_matmul")
def _(call: BatchCall, first: Any, second: Any) -> Any:
    """A shared matrix meets all the examples in one product."""
    if first.ndim == 2 and not call.is_batched(second):
        return first.value @ second
    if first.ndim == 2 and not call.is_batched(first) and second.size(1) == 1:
        return (second.value.mT @ first.mT).mT
    return call.run(call.spread)


@rule("_weight_norm _block_diag")
def _(call: BatchCall, **_: Any) -> Any:
    """The bodies of these are written in operators alone."""
    return call.level.retrying(call.run_body)
