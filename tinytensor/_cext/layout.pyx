"""Questions about strides: which ones a new tensor gets, and which tensors share memory.

Results get the strides that PyTorch gives them, because programs call `.view` on results.
"""

from tinytensor._cext.tensor cimport (
    MAX_RANK, address_of, format_order, is_row_major, new_tensor, read_ints, same_shape
)

from tinytensor import _types


cdef void pack(int rank, const int64_t* sizes, const int* order, int64_t* strides) noexcept:
    """Gapless strides for dimensions listed from innermost to outermost."""
    cdef int64_t step = 1
    cdef int place
    for place in range(rank):
        strides[order[place]] = step
        step *= max(sizes[order[place]], 1)


cdef inline int64_t broadcast_stride(TensorBase tensor, int rank, int dim, int64_t size) noexcept:
    dim -= rank - tensor.rank
    return tensor.strides[dim] if dim >= 0 and tensor.sizes[dim] == size else 0


cdef int compare_dims(tuple operands, int rank, const int64_t* sizes, int one, int two) noexcept:
    """Positive if dimension `one` lies outside `two`, negative if inside, 0 if nobody says.

    The first operand that really walks along both dimensions decides.
    """
    cdef int64_t first, second
    for operand in operands:
        if isinstance(operand, TensorBase):
            first = broadcast_stride(<TensorBase>operand, rank, one, sizes[one])
            second = broadcast_stride(<TensorBase>operand, rank, two, sizes[two])
            if first == 0 or second == 0:
                continue
            if first != second:
                return 1 if first > second else -1
            if sizes[one] > sizes[two]:
                return 1
    return 0


cdef int follow_strides(tuple operands, int rank, const int64_t* sizes, int64_t* strides) except -1:
    """Gapless strides for a result of shape `sizes`, with dimensions in the operands' order."""
    cdef int order[MAX_RANK]
    cdef int place, moving, other, verdict
    cdef bint plain = True
    for operand in operands:
        if isinstance(operand, TensorBase) and (<TensorBase>operand).rank > 0:
            plain &= same_shape(<TensorBase>operand, rank, sizes)
            plain &= is_row_major(<TensorBase>operand)
    for place in range(rank):
        order[place] = rank - 1 - place
    if not plain:
        # An insertion sort that steps over the pairs that no operand orders.
        for place in range(1, rank):
            moving = place
            for other in reversed(range(place)):
                verdict = compare_dims(operands, rank, sizes, order[other], order[moving])
                if verdict < 0:
                    break
                if verdict > 0:
                    order[other], order[moving] = order[moving], order[other]
                    moving = other
    pack(rank, sizes, order, strides)
    return 0


def allocate(backend, shape, DType dtype not None, memory_format=None):
    """An uninitialised tensor, row-major unless `memory_format` says otherwise."""
    cdef int64_t sizes[MAX_RANK]
    cdef int64_t strides[MAX_RANK]
    cdef int order[MAX_RANK]
    cdef int rank = read_ints(shape, sizes)
    if memory_format is None:
        return new_tensor(backend, dtype, rank, sizes, NULL)
    if not format_order(memory_format, rank, order):
        raise RuntimeError(f"{memory_format} does not apply to a tensor of {rank} dimensions")
    pack(rank, sizes, order, strides)
    return new_tensor(backend, dtype, rank, sizes, strides)


cpdef TensorBase allocate_like(TensorBase model, DType dtype=None, object backend=None):
    """An uninitialised tensor with the shape of `model`, and its dimensions in the same order."""
    cdef int64_t packed[MAX_RANK]
    cdef int64_t* strides = model.strides
    if not is_dense(model):
        follow_strides((model,), model.rank, model.sizes, packed)
        strides = packed
    return new_tensor(
        model._backend if backend is None else backend,
        model.dtype if dtype is None else dtype,
        model.rank, model.sizes, strides,
    )


def allocate_following(tuple models not None):
    """An uninitialised tensor like `models[0]`, with its dimensions in the order of them all."""
    cdef TensorBase first = models[0]
    cdef int64_t strides[MAX_RANK]
    follow_strides(models, first.rank, first.sizes, strides)
    return new_tensor(first._backend, first.dtype, first.rank, first.sizes, strides)


def likely_format(TensorBase tensor not None):
    """`channels_last` (or its 3-d form) if the strides run in that order, gaps or not."""
    cdef int order[MAX_RANK]
    cdef int64_t reach = 0
    cdef int place, dim
    candidate = _types.channels_last if tensor.rank == 4 else _types.channels_last_3d
    if not format_order(candidate, tensor.rank, order) or tensor.strides[1] == 0:
        return _types.contiguous_format
    for place in range(tensor.rank):
        dim = order[place]
        if tensor.sizes[dim] == 0 or tensor.strides[dim] < reach:
            return _types.contiguous_format
        if dim == 0 and reach == tensor.strides[1]:  # one value per image: both formats fit
            return _types.contiguous_format
        reach = tensor.strides[dim] * tensor.sizes[dim]
    return candidate


cdef int64_t span(TensorBase tensor) noexcept:
    """The number of elements from the first to the last, gaps included."""
    cdef int64_t last = 0
    cdef int dim
    for dim in range(tensor.rank):
        last += (tensor.sizes[dim] - 1) * tensor.strides[dim]
    return last + 1 if tensor.count else 0


cpdef bint may_overlap_itself(TensorBase tensor) noexcept:
    """False if each stride steps clear of all that the smaller strides reach."""
    cdef int64_t reach
    cdef int dim, inner
    for dim in range(tensor.rank):
        if tensor.sizes[dim] > 1:
            reach = 0
            for inner in range(tensor.rank):
                if inner != dim and tensor.strides[inner] <= tensor.strides[dim]:
                    reach += (tensor.sizes[inner] - 1) * tensor.strides[inner]
            if tensor.strides[dim] <= reach:
                return tensor.count > 0
    return False


cpdef bint is_dense(TensorBase tensor) noexcept:
    """Whether the elements fill one block of memory, each once, in any order of dimensions."""
    return span(tensor) == tensor.count and not may_overlap_itself(tensor)


cdef bint repeats_elements(TensorBase tensor) noexcept:
    """Whether `expand` has made several elements one."""
    cdef int dim
    for dim in range(tensor.rank):
        if tensor.strides[dim] == 0 and tensor.sizes[dim] > 1:
            return tensor.count > 0
    return False


cpdef bint may_overlap(TensorBase first, TensorBase second) noexcept:
    """Whether the address ranges meet. Two storages can: NumPy may have lent the same bytes."""
    if first._backend is not second._backend or first.count == 0 or second.count == 0:
        return False
    cdef char* one = address_of(first)
    cdef char* two = address_of(second)
    return (
        one < two + span(second) * second.dtype.itemsize
        and two < one + span(first) * first.dtype.itemsize
    )


cdef bint same_elements(TensorBase first, TensorBase second) noexcept:
    """Whether every index finds the same bytes in both."""
    cdef int dim
    if address_of(first) != address_of(second) or first.dtype.itemsize != second.dtype.itemsize:
        return False
    if not same_shape(first, second.rank, second.sizes):
        return False
    for dim in range(first.rank):
        if first.sizes[dim] > 1 and first.strides[dim] != second.strides[dim]:
            return False
    return True
