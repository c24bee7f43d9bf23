"""Applies dropout's mask, forward and backward. The mask takes one byte for each element."""

from libc.stdint cimport int64_t, uint8_t

from tinytensor._cext.layout cimport allocate_like
from tinytensor._cext.planner cimport Grid, Plan, add_tensor, run_plan, simplify, start_plan
from tinytensor._cext.tensor cimport TensorBase


cdef void scale_block(void* job, Grid* grids, int64_t rows, int64_t columns) noexcept nogil:
    cdef float scale = (<float*>job)[0]
    cdef int64_t row, column
    cdef int64_t out_step = grids[0].across // sizeof(float)
    cdef int64_t step = grids[1].across // sizeof(float), mask_step = grids[2].across
    cdef float* out
    cdef const float* values
    cdef const uint8_t* kept
    for row in range(rows):
        out = <float*>(grids[0].data + row * grids[0].down)
        values = <float*>(grids[1].data + row * grids[1].down)
        kept = <uint8_t*>(grids[2].data + row * grids[2].down)
        # A product, not a choice, so that a dropped NaN stays NaN. The first loop is vectorised.
        if out_step == 1 and step == 1 and mask_step == 1:
            for column in range(columns):
                out[column] = values[column] * (kept[column] * scale)
        else:
            for column in range(columns):
                out[column * out_step] = values[column * step] * (kept[column * mask_step] * scale)


def scale_kept(TensorBase input not None, TensorBase mask not None, float keep):
    cdef TensorBase result = allocate_like(input)
    cdef float scale = <float>1 / keep
    cdef Plan plan
    start_plan(&plan, input.rank, input.sizes)
    add_tensor(&plan, result)
    add_tensor(&plan, input)
    add_tensor(&plan, mask)
    simplify(&plan)
    run_plan(&plan, scale_block, &scale, 0.4)
    return result
