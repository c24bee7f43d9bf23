from libc.stdint cimport int64_t

from tinytensor._cext.tensor cimport MAX_RANK, TensorBase


cdef enum:
    MAX_OPERANDS = 6


# A loop over several strided operands at once. Dimension 0 is the innermost; strides count bytes.
cdef struct Plan:
    int rank
    int operands
    int64_t count
    int64_t sizes[MAX_RANK]
    char* data[MAX_OPERANDS]
    int64_t strides[MAX_OPERANDS][MAX_RANK]


# One operand's part of a block: item (row, column) is at data + row * down + column * across.
cdef struct Grid:
    char* data
    int64_t across
    int64_t down

# Works through `rows` x `columns` items of each operand.
ctypedef void (*BlockLoop)(void* job, Grid* grids, int64_t rows, int64_t columns) noexcept nogil

cdef void start_plan(Plan* plan, int rank, const int64_t* sizes) noexcept
cdef void add_tensor(Plan* plan, TensorBase tensor) noexcept
cdef void add_memory(Plan* plan, char* data, int itemsize, const int64_t* strides) noexcept
cdef void simplify(Plan* plan) noexcept
cdef bint pair_for_tiling(Plan* plan) noexcept
cdef void walk(Plan* plan, int64_t start, int64_t stop, BlockLoop loop, void* job) noexcept nogil
cdef int run_plan(Plan* plan, BlockLoop loop, void* job, double cycles_each) except -1
