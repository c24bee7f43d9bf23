"""The vector form of the copy that staging runs most: float32 to float32."""

from libc.stdint cimport int64_t

from tinytensor._cext.casts cimport Cast, find_cast, replace_cast
from tinytensor._cext.dtypes cimport FLOAT32
from tinytensor._cext.planner cimport Grid
from tinytensor._cext.simd.vector cimport (
    LANES, load, load_part, real, splat, store, store_part, transpose_block, vec
)


cdef Cast any_strides = find_cast(FLOAT32, FLOAT32)


cdef void copy_float32(Grid target, Grid source, int64_t rows, int64_t columns) noexcept nogil:
    cdef int64_t row, column, whole = columns - columns % LANES
    cdef real* to
    cdef real* at
    cdef vec value
    if target.across != sizeof(real):
        any_strides(target, source, rows, columns)
    elif source.across == sizeof(real):
        for row in range(rows):
            to = <real*>(target.data + row * target.down)
            at = <real*>(source.data + row * source.down)
            for column from 0 <= column < whole by LANES:
                store(to + column, load(at + column))
            store_part(to + whole, load_part(at + whole, columns - whole), columns - whole)
    elif source.across == 0:
        for row in range(rows):
            to = <real*>(target.data + row * target.down)
            value = splat((<real*>(source.data + row * source.down))[0])
            for column from 0 <= column < whole by LANES:
                store(to + column, value)
            store_part(to + whole, value, columns - whole)
    elif source.down == sizeof(real) and rows > 2 and columns > 2:
        for row from 0 <= row < rows by LANES:
            for column from 0 <= column < columns by LANES:
                transpose_block(
                    <real*>(target.data + row * target.down) + column, target.down // sizeof(real),
                    <real*>(source.data + column * source.across) + row,
                    source.across // sizeof(real), columns - column, rows - row,
                )
    else:
        any_strides(target, source, rows, columns)


replace_cast(FLOAT32, FLOAT32, copy_float32)
