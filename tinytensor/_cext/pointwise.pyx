"""What all pointwise operators share: promotion, broadcasting, and where the result goes."""

cimport cython
from libc.stdint cimport int64_t

from tinytensor._cext.dtypes cimport (
    BOOL, COMPLEX, DTYPE_COUNT, FLOATING, INT64, INTEGER, UINT8, from_code, get_default_dtype,
    number_dtype, promote_types,
)
from tinytensor._cext.elementwise cimport map as map_on_host
from tinytensor._cext.layout cimport (
    allocate_like, follow_strides, may_overlap, may_overlap_itself, same_elements
)
from tinytensor._cext.tensor cimport MAX_RANK, host, is_row_major, new_tensor, same_shape

from tinytensor._cext.dtypes import STORAGE_ONLY
from tinytensor._cext.storage_only import refuse_arithmetic


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class KernelCall:
    """What the body of a pointwise operator asks for. The call path decides where it is stored."""


def kernel(str name, *operands, DType dtype=None, bint row_major=False):
    """Apply the back end's map `name` to tensors and numbers.

    `dtype` overrules promotion. A new result lies in memory as the operands do, unless `row_major`.
    """
    cdef KernelCall call = KernelCall.__new__(KernelCall)
    call.name, call.operands, call.dtype, call.row_major = name, operands, dtype, row_major
    return call


cdef DType outrank(DType strong, DType weak):
    """A weaker operand counts only if it is of a higher category: 0.5 lifts int, not float16."""
    if strong is None or weak is None:
        return weak if strong is None else strong
    if weak.category <= strong.category:
        return strong
    if weak.category == COMPLEX and strong.category == FLOATING:
        return strong.to_complex()
    return weak


cpdef DType common_dtype(tuple operands):
    """Tensors with dimensions outrank 0-d tensors, which outrank Python numbers."""
    cdef DType arrays = None, scalars = None, numbers = None, dtype
    for operand in operands:
        if not isinstance(operand, TensorBase):
            dtype = number_dtype(operand)
            numbers = dtype if numbers is None else promote_types(numbers, dtype)
            continue
        dtype = (<TensorBase>operand).dtype
        if (<TensorBase>operand).rank == 0:
            scalars = dtype if scalars is None else promote_types(scalars, dtype)
        else:
            arrays = dtype if arrays is None else promote_types(arrays, dtype)
    return outrank(arrays, outrank(scalars, numbers))


cdef int broadcast(str operator, tuple operands, int64_t* sizes) except -1:
    """Write the shape that the operands broadcast to, and return its rank."""
    cdef int rank = 0, dim, place
    cdef TensorBase tensor
    for operand in operands:
        if isinstance(operand, TensorBase):
            rank = max(rank, (<TensorBase>operand).rank)
    for dim in range(rank):
        sizes[dim] = 1
    for operand in operands:
        if isinstance(operand, TensorBase):
            tensor = <TensorBase>operand
            for dim in range(tensor.rank):
                place = rank - tensor.rank + dim
                if sizes[place] == 1:
                    sizes[place] = tensor.sizes[dim]
                elif tensor.sizes[dim] != 1 and tensor.sizes[dim] != sizes[place]:
                    shapes = [str(tuple(t.shape)) for t in operands if isinstance(t, TensorBase)]
                    raise RuntimeError(
                        f"{operator}: shapes {' and '.join(shapes)} do not broadcast: "
                        f"{sizes[place]} != {tensor.sizes[dim]} at dimension {place}"
                    )
    return rank


cdef tuple on_one_device(str operator, tuple operands, object backend):
    """A 0-d cpu tensor may join tensors on any device, as a number."""
    cdef list moved = list(operands)
    for place, operand in enumerate(operands):
        if isinstance(operand, TensorBase) and (<TensorBase>operand)._backend is not backend:
            if (<TensorBase>operand)._backend is not host or (<TensorBase>operand).rank != 0:
                raise RuntimeError(
                    f"{operator}: got tensors on {backend.device} and on {operand.device}; "
                    "move them to one device with .to()"
                )
            moved[place] = operand.item()
    return tuple(moved)


cdef DType exact_comparison(tuple operands, DType dtype):
    """int64 if a number would wrap in `dtype`: every uint8 is below 300."""
    cdef int64_t high = (1LL << (8 * dtype.itemsize - (dtype.code != UINT8))) - 1
    cdef int64_t low = 0 if dtype.code == UINT8 else -high - 1
    for operand in operands:
        if isinstance(operand, TensorBase):
            if (<TensorBase>operand).dtype is not dtype:
                dtype = promote_types(dtype, (<TensorBase>operand).dtype)
        elif not low <= operand <= high:
            return from_code(INT64)
    return dtype


cdef tuple rounded(tuple operands, DType dtype, object backend):
    """Half types compute in float32, where 0.1 would not equal its own half rounding."""
    cdef list results = list(operands)
    for place, operand in enumerate(operands):
        if not isinstance(operand, TensorBase):
            results[place] = new_tensor(backend, dtype, 0, NULL, NULL)
        elif (<TensorBase>operand).dtype is not dtype:
            results[place] = allocate_like(operand, dtype)
        else:
            continue
        backend.copy(results[place], operand)
    return tuple(results)


cdef bint can_write(TensorBase destination, tuple operands):
    """Whether no element can be overwritten before it has been read."""
    for operand in operands:
        if isinstance(operand, TensorBase) and may_overlap(destination, operand):
            if not same_elements(destination, operand):
                return False
    return not may_overlap_itself(destination)


cdef inline bint can_take(
    TensorBase destination, tuple operands, object backend, DType dtype, int rank, int64_t* sizes
):
    return (
        destination is not None
        and destination.dtype is dtype
        and destination._backend is backend
        and same_shape(destination, rank, sizes)
        and can_write(destination, operands)
    )


cdef TensorBase shared_form(tuple operands):
    """The first tensor, if there is nothing to promote, broadcast or reorder. Otherwise None.

    That is so when all are row-major floating-point tensors of one form, or real numbers.
    """
    cdef TensorBase first = None, tensor
    for operand in operands:
        if type(operand) is float or type(operand) is int:
            continue
        if not isinstance(operand, TensorBase):
            return None
        tensor = <TensorBase>operand
        if first is None:
            first = tensor
        elif tensor.dtype is not first.dtype or tensor._backend is not first._backend:
            return None
        elif not same_shape(tensor, first.rank, first.sizes):
            return None
        if not is_row_major(tensor):
            return None
    if first is None or first.dtype.category != FLOATING or first.dtype.code >= DTYPE_COUNT:
        return None
    return first


cdef inline TensorBase run(KernelCall call, TensorBase result, tuple operands, DType dtype):
    if result._backend is host:  # the same as below, without the cost of a Python call
        map_on_host(call.name, result, operands, dtype)
    else:
        result._backend.map(call.name, result, operands, dtype)
    return result


cdef TensorBase evaluate(
    str operator, KernelCall call, Promotion promotion, int accepts, TensorBase destination
):
    """Run `call`, straight into `destination` if that is safe and otherwise into a new tensor."""
    cdef TensorBase model = None
    if (promotion == COMMON or promotion == TO_FLOAT) and accepts >> FLOATING & 1:
        model = shared_form(call.operands) if call.dtype is None else None
    if model is None:
        return evaluate_mixed(operator, call, promotion, accepts, destination)
    backend, dtype = model._backend, model.dtype
    if not can_take(destination, call.operands, backend, dtype, model.rank, model.sizes):
        destination = new_tensor(backend, dtype, model.rank, model.sizes, NULL)
    return run(call, destination, call.operands, dtype)


cdef TensorBase evaluate_mixed(
    str operator, KernelCall call, Promotion promotion, int accepts, TensorBase destination
):
    cdef int64_t sizes[MAX_RANK]
    cdef int64_t strides[MAX_RANK]
    cdef tuple operands = call.operands
    cdef int rank = broadcast(operator, operands, sizes)
    cdef DType dtype = call.dtype, result_dtype
    cdef bint mixed = False

    backend = None
    for operand in operands:
        if isinstance(operand, TensorBase) and (<TensorBase>operand)._backend is not backend:
            mixed |= backend is not None
            if backend is None or backend is host:
                backend = (<TensorBase>operand)._backend
    backend = host if backend is None else backend

    if dtype is None:
        dtype = common_dtype(operands[1:] if promotion == MASKED else operands)
    if not accepts >> dtype.category & 1:
        raise NotImplementedError(f"{operator}: is not defined for {dtype._name} tensors")
    if promotion == TO_FLOAT and dtype.category < FLOATING:
        dtype = get_default_dtype()
    elif promotion == LOGICAL:
        dtype = from_code(BOOL)
    elif promotion == COMPARE and dtype.category == INTEGER and dtype.code < INT64:
        dtype = exact_comparison(operands, dtype)
    if mixed:
        operands = on_one_device(operator, operands, backend)
    if promotion == COMPARE and dtype.category == FLOATING and dtype.itemsize <= 2:
        operands = rounded(operands, dtype, backend)
    result_dtype = dtype
    if promotion == COMPARE or promotion == TO_REAL:
        result_dtype = from_code(BOOL) if promotion == COMPARE else dtype.to_real()
    if dtype.code >= DTYPE_COUNT:
        refuse_arithmetic(operator, dtype)
        dtype = STORAGE_ONLY[dtype]

    if not can_take(destination, operands, backend, result_dtype, rank, sizes):
        follow_strides(() if call.row_major else operands, rank, sizes, strides)
        destination = new_tensor(backend, result_dtype, rank, sizes, strides)
    return run(call, destination, operands, dtype)
