"""The contract of the register-tile kernel in tile.pxi, which every product here is built on."""

from libc.stdint cimport int64_t

from tinytensor._cext.simd.vector cimport LANES, REGISTERS, real


cdef enum:
    # A tile of C lives in registers: 6 x 4 of 32, or 6 x 2 of 16. That leaves enough for one row
    # of B and one value of A, and is enough independent sums to keep both FMA units busy.
    TILE_ROWS = 6
    TILE_VECTORS = REGISTERS // 8
    PANEL = TILE_VECTORS * LANES  # the most columns in one product

cdef enum Start:
    FROM_ZERO, FROM_C, FROM_COLUMN_BIAS, FROM_ROW_BIAS


# C[i, j] = start + the sum over k of A[i, k] * B[k, j]
#
# Values of A are loaded one at a time, so they may lie anywhere: that is what lets a convolution
# read its windows straight from the image. B is loaded as whole vectors, even past its last column.
cdef struct Product:
    int64_t rows
    int64_t columns
    int64_t depth
    const real* a  # A[i, k] is a[row offset i + a_depths[k]]
    const int64_t* a_rows  # a table of row offsets, or NULL for i * a_stride
    int64_t a_stride
    const int64_t* a_depths
    const real* b  # B[k, j] is b[k * b_stride + j]
    int64_t b_stride
    real* c  # C[i, j] is c[row offset i + j]
    const int64_t* c_rows  # a table, or NULL for i * c_stride
    int64_t c_stride
    Start start
    const real* bias


cdef inline void fill_offsets(int64_t* offsets, int64_t count, int64_t stride) noexcept nogil:
    cdef int64_t place
    for place in range(count):
        offsets[place] = place * stride


cdef inline void set_a(
    Product* product, const real* a, int64_t rows, int64_t stride, const int64_t* depths
) noexcept nogil:
    product.a, product.rows, product.a_stride, product.a_depths = a, rows, stride, depths
    product.a_rows = NULL


cdef inline void set_b(
    Product* product, const real* b, int64_t depth, int64_t columns, int64_t stride
) noexcept nogil:
    product.b, product.depth, product.columns, product.b_stride = b, depth, columns, stride


cdef inline void set_c(Product* product, real* c, int64_t stride, Start start) noexcept nogil:
    product.c, product.c_rows, product.c_stride, product.start = c, NULL, stride, start
