"""The shapes of reductions, on any device. Compiled, because a training step asks for many."""

from libc.stdint cimport int64_t, uint64_t

from tinytensor._cext.dtypes cimport DType
from tinytensor._cext.tensor cimport MAX_RANK, TensorBase, new_tensor, read_ints, wrap_dim

# Below, a set of dimensions is a mask with one bit for each.


cdef uint64_t mask_of(str operator, object dim, int rank) except? 0:
    """None and an empty tuple both mean every dimension."""
    cdef uint64_t mask = 0, bit
    if dim is None:
        return ~mask
    for one in <tuple>dim if type(dim) is tuple else (dim,):
        bit = <uint64_t>1 << wrap_dim(one, rank, operator)
        if mask & bit:
            raise RuntimeError(f"{operator}: dimension {one} is given twice in {dim}")
        mask |= bit
    return mask if mask else ~mask


cdef TensorBase allocate_kept(TensorBase input, uint64_t mask, DType dtype):
    cdef int64_t sizes[MAX_RANK]
    cdef int dim
    for dim in range(input.rank):
        sizes[dim] = 1 if mask >> dim & 1 else input.sizes[dim]
    return new_tensor(input._backend, dtype, input.rank, sizes, NULL)


cdef TensorBase drop(TensorBase fresh, uint64_t mask):
    """Nobody else has seen this tensor yet, so it can change its shape without a view."""
    cdef int64_t sizes[MAX_RANK]
    cdef int64_t strides[MAX_RANK]
    cdef int dim, rank = 0
    for dim in range(fresh.rank):
        if not mask >> dim & 1:
            sizes[rank], strides[rank] = fresh.sizes[dim], fresh.strides[dim]
            rank += 1
    fresh.set_geometry(rank, sizes, strides)
    return fresh


def reduced_dims(str operator, dim, int rank):
    """The dimensions that `dim` names, in order and counted from the front.

    `dim` is an int, a tuple of them, or for every dimension None or (). A 0-d tensor has none.
    """
    cdef uint64_t mask = mask_of(operator, dim, rank)
    cdef int place
    return tuple([place for place in range(rank) if mask >> place & 1])


def kept_shape(shape, dim):
    """`shape` with a 1 at each dimension that `dim` names."""
    cdef uint64_t mask = mask_of("reduce", dim, len(shape))
    cdef int place
    return tuple([1 if mask >> place & 1 else size for place, size in enumerate(shape)])


def allocate_reduced(str operator, TensorBase input not None, dim, DType dtype not None):
    """An uninitialised result, with size 1 at each dimension that `dim` names."""
    return allocate_kept(input, mask_of(operator, dim, input.rank), dtype)


def settle(TensorBase fresh not None, dim, bint keepdim):
    """Give a result from `allocate_reduced` its final shape, in place."""
    return fresh if keepdim else drop(fresh, mask_of("reduce", dim, fresh.rank))


def reduce(
    str operator, str name, TensorBase input not None, dim, bint keepdim, DType dtype not None
):
    """The back end's reduction `name`, as a new tensor."""
    cdef uint64_t mask = mask_of(operator, dim, input.rank)
    cdef TensorBase out = allocate_kept(input, mask, dtype)
    input._backend.reduce(name, out, input)
    return out if keepdim else drop(out, mask)


def sum_to_size(TensorBase input not None, size, DType dtype not None):
    """Sum along each dimension that broadcasting `size` to the input's shape would stretch."""
    cdef int64_t sizes[MAX_RANK]
    cdef int rank = read_ints(size, sizes), dim
    cdef int extra = input.rank - rank
    cdef bint fits = extra >= 0
    cdef uint64_t leading = 0, stretched = 0
    for dim in range(input.rank if fits else 0):
        if dim < extra:
            leading |= <uint64_t>1 << dim
        elif sizes[dim - extra] != input.sizes[dim]:
            stretched |= <uint64_t>1 << dim
            fits &= sizes[dim - extra] == 1
    if not fits:
        raise RuntimeError(
            f"sum_to_size: shape {tuple(size)} does not broadcast to {tuple(input.shape)}"
        )
    cdef TensorBase out = allocate_kept(input, leading | stretched, dtype)
    input._backend.reduce("sum", out, input)
    return drop(out, leading)
