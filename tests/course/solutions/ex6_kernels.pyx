# cython: language_level=3, cdivision=True
# distutils: extra_compile_args = -O3 -march=native -g0

from libc.stdlib cimport free, malloc


cdef extern from *:
    """
    #if defined(__AVX512F__)
    #define LANES 16
    #elif defined(__AVX__)
    #define LANES 8
    #else
    #define LANES 4
    #endif
    typedef float vec __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
    #define splat(value) ((value) - (vec){0})
    """
    enum: LANES
    ctypedef float vec  # LANES floats. + and * work on all of them; `(<vec*>pointer)[0]` loads one
    vec splat(float value)  # the value in every lane

cdef enum:
    TILE_ROWS = 6
    TILE_VECTORS = 2
    PANEL = TILE_VECTORS * LANES  # the columns of a tile

TILE = (TILE_ROWS, PANEL)  # for Python to read


# Element (i, j) is data[i * down + j * across].
cdef struct Matrix:
    float* data
    Py_ssize_t rows, columns, down, across


cdef Matrix matrix_of(tensor) except *:
    if tensor.ndim != 2 or str(tensor.dtype) != "torch.float32" or tensor.device.type != "cpu":
        raise TypeError("the kernels take float32 matrices on the cpu")
    cdef Matrix matrix
    matrix.data = <float*><size_t>tensor.data_ptr()
    matrix.rows, matrix.columns = tensor.shape
    matrix.down, matrix.across = tensor.stride()
    return matrix


cdef int three_loops(Matrix c, Matrix a, Matrix b) except -1:
    cdef Py_ssize_t i, j, k
    cdef float total
    for i in range(c.rows):
        for j in range(c.columns):
            total = 0
            for k in range(a.columns):
                total += a.data[i * a.down + k * a.across] * b.data[k * b.down + j * b.across]
            c.data[i * c.down + j * c.across] = total
    return 0


cdef int pack_panel(float* panel, Matrix b, Py_ssize_t left) except -1:
    cdef Py_ssize_t j, k, width = min(<Py_ssize_t>PANEL, b.columns - left)
    for k in range(b.rows):
        for j in range(width):
            panel[k * PANEL + j] = b.data[k * b.down + (left + j) * b.across]
        for j in range(width, PANEL):
            panel[k * PANEL + j] = 0
    return 0


cdef int multiply_tile(float* tile, Matrix a, Py_ssize_t top, const float* panel) except -1:
    cdef vec sums[TILE_ROWS][TILE_VECTORS]
    cdef const float* rows[TILE_ROWS]
    cdef Py_ssize_t i, j, k
    for i in range(TILE_ROWS):
        rows[i] = a.data + min(top + i, a.rows - 1) * a.down
        for j in range(TILE_VECTORS):
            sums[i][j] = splat(0)
    for k in range(a.columns):
        for i in range(TILE_ROWS):
            for j in range(TILE_VECTORS):
                sums[i][j] += splat(rows[i][k * a.across]) * (<vec*>(panel + k * PANEL))[j]
    for i in range(TILE_ROWS):
        for j in range(TILE_VECTORS):
            (<vec*>(tile + i * PANEL))[j] = sums[i][j]
    return 0


cdef int tiled(Matrix c, Matrix a, Matrix b) except -1:
    cdef float tile[TILE_ROWS * PANEL]
    cdef float* panel = <float*>malloc((b.rows + 1) * PANEL * sizeof(float))
    cdef Py_ssize_t top, left, i, j
    if panel == NULL:
        raise MemoryError
    for left from 0 <= left < c.columns by PANEL:
        pack_panel(panel, b, left)
        for top from 0 <= top < c.rows by TILE_ROWS:
            multiply_tile(tile, a, top, panel)
            for i in range(min(<Py_ssize_t>TILE_ROWS, c.rows - top)):
                for j in range(min(<Py_ssize_t>PANEL, c.columns - left)):
                    c.data[(top + i) * c.down + (left + j) * c.across] = tile[i * PANEL + j]
    free(panel)
    return 0


# What Python calls.

def run_three_loops(out, first, second):
    three_loops(matrix_of(out), matrix_of(first), matrix_of(second))


def run_pack_panel(panel, second, left):
    pack_panel(matrix_of(panel).data, matrix_of(second), left)


def run_multiply_tile(tile, first, top, panel):
    multiply_tile(matrix_of(tile).data, matrix_of(first), top, matrix_of(panel).data)


def run_tiled(out, first, second):
    tiled(matrix_of(out), matrix_of(first), matrix_of(second))
