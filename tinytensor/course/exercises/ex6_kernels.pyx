# cython: language_level=3, cdivision=True
# distutils: extra_compile_args = -O3 -march=native -g0
"""Lesson 6: matrix products in Cython. The check compiles this file for you:

    python -m tinytensor.course check . 6

To import it yourself, run `cythonize -i ex6_kernels.pyx`; add `-a` for a page that shows in yellow
each line that still calls Python. Give every variable a C type. A `range` whose step is not a
literal number is slow: write `for top from 0 <= top < rows by TILE_ROWS`.
"""

from libc.stdlib cimport free, malloc  # no-cython-lint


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
    """6.1  C = A B, for any strides. C starts out as garbage. Return 0."""
    raise NotImplementedError


cdef int pack_panel(float* panel, Matrix b, Py_ssize_t left) except -1:
    """6.2  Copy PANEL columns of B, from column `left` on, to `panel`. Return 0.

    Row k goes to `panel[k * PANEL]` and onward. Where B has no more columns, write zeros.
    """
    raise NotImplementedError


cdef int multiply_tile(float* tile, Matrix a, Py_ssize_t top, const float* panel) except -1:
    """6.3  Multiply TILE_ROWS rows of A, from row `top` on, by a packed panel. Return 0.

    Row i of the result goes to `tile[i * PANEL]` and onward. Keep the sums in a local
    `cdef vec sums[TILE_ROWS][TILE_VECTORS]`, and store them once, at the end. Where A has no more
    rows, use its last row again, so that the loops keep their constant lengths.
    """
    raise NotImplementedError


cdef int tiled(Matrix c, Matrix a, Matrix b) except -1:
    """6.4  C = A B, for any sizes and strides, by `pack_panel` and `multiply_tile`. Return 0.

    Get room for one panel from `malloc`, and pack each panel once. Of a tile at an edge, copy to C
    only the part that C has.
    """
    raise NotImplementedError


# What Python calls. There is nothing to change below.

def run_three_loops(out, first, second):
    three_loops(matrix_of(out), matrix_of(first), matrix_of(second))


def run_pack_panel(panel, second, left):
    pack_panel(matrix_of(panel).data, matrix_of(second), left)


def run_multiply_tile(tile, first, top, panel):
    multiply_tile(matrix_of(tile).data, matrix_of(first), top, matrix_of(panel).data)


def run_tiled(out, first, second):
    tiled(matrix_of(out), matrix_of(first), matrix_of(second))
