"""The checks before a write into a tensor that exists already, in place or through `out=`."""

from tinytensor._cext.layout cimport is_dense, repeats_elements
from tinytensor._cext.state cimport thread_state
from tinytensor._cext.tensor cimport same_shape
from tinytensor._cext.transfer cimport copy_into, duplicate, resize

import warnings


cpdef check_writable(str operator, TensorBase target, bint uniform=False):
    """`uniform` writes put one value everywhere, so it does not matter if elements coincide."""
    if target.memory._read_only:
        raise RuntimeError(f"{operator}: the tensor's memory is read-only; clone it first")
    if target.counter.inference and not thread_state().inference:
        raise RuntimeError(
            f"{operator}: a tensor made under inference_mode can change only under that mode; "
            "clone it first"
        )
    if not uniform and repeats_elements(target):
        raise RuntimeError(
            f"{operator}: several elements of the written tensor share one memory location, as "
            "after expand; clone it first"
        )


cdef check_place(str operator, TensorBase target, TensorBase result, bint casts):
    if target._backend is not result._backend:
        raise RuntimeError(
            f"{operator}: the result is on {result.device} and its target on {target.device}"
        )
    if result.dtype.category > target.dtype.category or not (casts or result.dtype is target.dtype):
        raise RuntimeError(
            f"{operator}: a {result.dtype._name} result cannot be stored as {target.dtype._name}"
        )


cdef check_fits(str operator, TensorBase target, TensorBase result):
    """An in-place operator may change neither the shape nor the dtype category of its target."""
    check_place(operator, target, result, True)
    if not same_shape(target, result.rank, result.sizes):
        raise RuntimeError(
            f"{operator}: a result of shape {tuple(result.shape)} cannot be written in place to "
            f"shape {tuple(target.shape)}"
        )


cdef check_room(str operator, TensorBase target, TensorBase result):
    cdef bint resized = result.count != 0 and not same_shape(target, result.rank, result.sizes)
    if resized and target.memory.shared:
        if (target.offset + result.count) * target.dtype.itemsize > target.memory.length:
            raise RuntimeError(
                f"{operator}: 'out' is too small for shape {tuple(result.shape)}, and cannot grow "
                "as another library shares its memory"
            )


cdef tuple out_tensors(str operator, object out):
    cdef tuple outs = tuple(out) if isinstance(out, (tuple, list)) else (out,)
    for target in outs:
        if not isinstance(target, TensorBase):
            raise TypeError(f"{operator}: 'out' must hold tensors, got {type(target).__name__}")
        check_writable(operator, target)
    return outs


cdef store_outs(str operator, tuple outs, object result, bint casts):
    """Copy results into their `out=` tensors, which are resized if their shapes differ."""
    cdef list results = list(result) if isinstance(result, (tuple, list)) else [result]
    cdef TensorBase target, source
    if len(results) != len(outs):
        raise TypeError(f"{operator}: 'out' must hold {len(results)} tensors, got {len(outs)}")
    for target, value in zip(outs, results):
        if not isinstance(value, TensorBase):
            raise TypeError(f"{operator}: has no argument 'out'")
        check_place(operator, target, value, casts)
        check_room(operator, target, value)
    for target, source in zip(outs, results):
        if not same_shape(target, source.rank, source.sizes):
            if target.count != 0:
                warnings.warn(
                    f"{operator}: 'out' had shape {tuple(target.shape)} and is resized to "
                    f"{tuple(source.shape)}; pass an empty tensor to avoid this warning",
                    stacklevel=1,
                )
            source = source if is_dense(source) else duplicate(source)
            resize(target, source.shape, source.stride())
        copy_into(target, source)
        target.counter.writes += 1
