"""Between cpu tensors and Python's own data: nested sequences, NumPy arrays and bytes."""

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.sequence cimport PySequence_Check
from libc.stdint cimport int64_t

from tinytensor._cext cimport dtypes
from tinytensor._cext.casts cimport find_cast
from tinytensor._cext.dtypes cimport Code, DType, number_dtype, promote_types
from tinytensor._cext.planner cimport Grid
from tinytensor._cext.signature cimport as_number
from tinytensor._cext.tensor cimport (
    MAX_RANK, TensorBase, address_of, host, is_row_major, new_tensor, read_ints
)

import numpy

from tinytensor._cext import storage, transfer
from tinytensor._cext.dtypes import BY_NAME


cdef object ndarray = numpy.ndarray, numpy_scalar = numpy.generic
cdef dict FROM_NUMPY = {
    numpy.dtype(name): dtype
    for name, dtype in BY_NAME.items() if not name.startswith(("bfloat16", "float8"))
}


cdef DType dtype_of_array(object array, str name):
    found = FROM_NUMPY.get(array.dtype) or FROM_NUMPY.get(array.dtype.newbyteorder("="))
    if found is None:
        known = ", ".join([str(dtype) for dtype in FROM_NUMPY])
        raise TypeError(f"{name}: cannot hold NumPy's {array.dtype}; convert it to one of {known}")
    return found


cpdef str obstacle_to_sharing(array):
    """Why no tensor can view the memory of `array`, or None if one can."""
    cdef int64_t size, stride, itemsize = max(array.itemsize, 1)
    cdef tuple sizes = array.shape, strides = array.strides
    if not array.dtype.isnative:
        return "its bytes are in a foreign order"
    for dim in range(len(sizes)):
        size, stride = sizes[dim], strides[dim]
        if size > 1 and stride < 0:
            return "it has a negative stride"
        if size > 1 and stride % itemsize:
            return "its strides are not whole elements"
    return None if array.flags.aligned else "its elements are not aligned in memory"


def share_array(array, str name):
    """A tensor over the memory of a NumPy array, which it keeps alive."""
    cdef DType dtype = dtype_of_array(array, name)
    cdef int64_t sizes[MAX_RANK]
    cdef int64_t strides[MAX_RANK]
    cdef int64_t nothing = 0, span = 1
    cdef int dim, rank = read_ints(array.shape, sizes)
    cdef Py_buffer view
    obstacle = obstacle_to_sharing(array)
    if obstacle is not None:
        raise ValueError(
            f"{name}: cannot share the array's memory, as {obstacle}; tinytensor.tensor copies it"
        )
    read_ints(array.strides, strides)
    for dim in range(rank):
        strides[dim] = abs(strides[dim]) // dtype.itemsize
        span += (sizes[dim] - 1) * strides[dim]
    cdef TensorBase tensor = new_tensor(host, dtype, 1, &nothing, NULL)
    tensor.set_geometry(rank, sizes, strides)
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    address, read_only = <size_t>view.buf, view.readonly
    PyBuffer_Release(&view)
    nbytes = span * dtype.itemsize if tensor.count else 0
    tensor.memory = storage.wrap_memory(
        host, address, nbytes, array, shared=True, read_only=read_only
    )
    return tensor


def to_bytes(TensorBase tensor not None):
    """A copy of the memory of a contiguous tensor on any device."""
    if not is_row_major(tensor):
        raise ValueError("to_bytes: the tensor must be contiguous")
    tensor = transfer.to_host(tensor)
    return PyBytes_FromStringAndSize(address_of(tensor), tensor.count * tensor.dtype.itemsize)


cdef inline bint is_plain_number(object item):
    return type(item) is float or type(item) is int or type(item) is bool


cdef bint is_nested(object item):
    if type(item) is list or type(item) is tuple:
        return True
    if isinstance(item, ndarray):
        return item.ndim > 0
    return PySequence_Check(item) and not isinstance(item, (str, bytes, TensorBase, numpy_scalar))


cdef int measure(object data, int64_t* sizes, str name) except -1:
    """Follow the first items down to find the shape. Returns the rank."""
    cdef int rank = 0
    while is_nested(data):
        if rank == MAX_RANK:
            raise ValueError(f"{name}: the data is nested more than {MAX_RANK} deep")
        sizes[rank] = len(data)
        rank += 1
        if sizes[rank - 1] == 0:
            break
        data = data[0]
    return rank


cdef DType infer_dtype(object data, int depth, str name):
    """The promoted dtype of all the items, or None if there are none."""
    cdef DType found = None, own
    cdef type last = None
    if isinstance(data, TensorBase):
        return (<TensorBase>data).dtype
    if not is_plain_number(data) and isinstance(data, (ndarray, numpy_scalar)):
        return dtype_of_array(data, name)
    if not is_nested(data):
        return number_dtype(read_leaf(data, name))
    if depth == 0:
        raise TypeError(f"{name}: the data is ragged: it has a sequence among numbers")
    for item in data:
        if type(item) is not last:
            last = type(item) if is_plain_number(item) else None
            own = infer_dtype(item, depth - 1, name)
            if own is not None:
                found = own if found is None else promote_types(found, own)
    return found


cdef object read_leaf(object item, str name):
    if isinstance(item, TensorBase) and (<TensorBase>item).count != 1:
        raise ValueError(
            f"{name}: a tensor in the data must have one element, got shape {tuple(item.shape)}; "
            "use stack"
        )
    if isinstance(item, TensorBase) or (isinstance(item, ndarray) and item.ndim == 0):
        item = item.item()
    number = as_number(item)
    if number is not None:
        return number
    if is_nested(item):
        raise TypeError(f"{name}: the data is ragged: it has a sequence among numbers")
    if hasattr(item, "__index__"):
        return int(item)
    if hasattr(item, "__float__") and not isinstance(item, (str, bytes)):
        return float(item)
    error = TypeError if isinstance(item, (str, bytes)) else RuntimeError
    raise error(f"{name}: expected numbers or sequences of them, got {type(item).__name__}")


cdef int write_number(char* address, DType dtype, object number, str name) except -1:
    cdef double parts[2]
    cdef int64_t integer
    cdef Code code = dtypes.FLOAT64
    cdef char* source = <char*>parts
    if dtype.category == dtypes.INTEGER:
        check_representable(name, number, dtype)
        number = int(number.real)
        integer = number if number < 1 << 63 else number - (1 << 64)  # a uint64 has the same bits
        code, source = dtypes.INT64, <char*>&integer
    elif type(number) is not complex:
        parts[0] = number
    elif dtype.category == dtypes.FLOATING:
        raise TypeError(f"{name}: {dtype._name} cannot hold the complex number {number}")
    else:
        parts[0], parts[1], code = number.real, number.imag, dtypes.COMPLEX128
    find_cast(dtype.code, code)(Grid(address, 0, 0), Grid(source, 0, 0), 1, 1)
    return 0


cdef int write_items(TensorBase out, char* address, int dim, object data, str name) except -1:
    if dim == out.rank:
        if type(data) is float and out.dtype.code == dtypes.FLOAT32:
            (<float*>address)[0] = <double>data
        elif type(data) is int and out.dtype.code == dtypes.INT64:
            try:
                (<int64_t*>address)[0] = data
            except OverflowError:
                raise ValueError(f"{name}: {data} does not fit in 64 bits") from None
        else:
            write_number(address, out.dtype, read_leaf(data, name), name)
        return 0
    if isinstance(data, ndarray) and dim == out.rank - 1 or isinstance(data, TensorBase):
        data = data.tolist()
    if not is_nested(data):
        raise TypeError(f"{name}: the data is ragged: it has a {type(data).__name__} among rows")
    cdef tuple items = tuple(data)  # an item's own code could change a list under our feet
    cdef int64_t step = out.strides[dim] * out.dtype.itemsize
    if len(items) != out.sizes[dim]:
        raise ValueError(
            f"{name}: the data is ragged: dimension {dim} has lengths {out.sizes[dim]} and "
            f"{len(items)}"
        )
    for item in items:
        write_items(out, address, dim + 1, item, name)
        address += step
    return 0


def from_nested(data, DType dtype, str name):
    """A new tensor with the numbers in `data`. With no `dtype`, the numbers decide."""
    cdef int64_t sizes[MAX_RANK]
    cdef int rank = measure(data, sizes, name)
    if dtype is None:
        dtype = infer_dtype(data, rank, name) or dtypes.get_default_dtype()
    cdef TensorBase out = new_tensor(host, dtype, rank, sizes, NULL)
    write_items(out, address_of(out), 0, data, name)
    return out


cdef dict LARGEST = {
    "float16": 65504.0, "bfloat16": 3.3895313892515355e38,
    "float32": 3.4028234663852886e38, "complex64": 3.4028234663852886e38,
    "float8_e4m3fn": 448.0, "float8_e5m2": 57344.0, "float8_e4m3fnuz": 240.0,
    "float8_e5m2fnuz": 57344.0, "float8_e8m0fnu": 1.7014118346046923e38,
}
cdef object INFINITY = float("inf")


cpdef check_representable(str name, object number, DType dtype):
    """Raise unless `dtype` can hold `number`, rounding apart. Unsigned dtypes let an int wrap."""
    cdef int bits = 8 * dtype.itemsize
    cdef bint fits = True
    if dtype.category == dtypes.BOOLEAN:
        return
    if type(number) is complex and dtype.category != dtypes.COMPLEX:
        fits, number = number.imag == 0, number if number.imag else number.real
    if not fits:
        pass
    elif dtype._name.startswith("uint"):
        top = (<object>1 << bits) - 1
        fits = (0 if type(number) is float else -min(top, 1 << 63)) <= number <= top
    elif dtype.category == dtypes.INTEGER:
        largest = <int64_t>((1ULL << (bits - 1)) - 1)
        fits = -<object>largest - 1 <= number <= <object>largest
    elif dtype._name in LARGEST:
        for part in (number.real, number.imag) if type(number) is complex else (number,):
            if LARGEST[dtype._name] < abs(part) < INFINITY:
                fits = False
    if not fits:
        raise RuntimeError(f"{name}: {number} cannot become {dtype._name} without overflow")
