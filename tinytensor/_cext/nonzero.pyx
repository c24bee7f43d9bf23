"""The cpu's `nonzero`: each thread counts its part, and then writes where the counts say."""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from tinytensor._cext cimport dtypes
from tinytensor._cext.parallel cimport Share, count_shares, run_shares
from tinytensor._cext.tensor cimport TensorBase, address_of, is_row_major, new_tensor

from tinytensor._cext import elementwise


cdef enum:
    BATCH = 1024  # flags that are turned into positions at a time; the positions stay in L1

cdef struct Search:
    const uint8_t* flags
    int rank
    const int64_t* sizes
    int64_t* firsts  # for each share: how many it found, and later the row that it starts at
    int64_t rows
    int64_t* result  # one column after another


cdef void count_share(void* context, Share* share) noexcept nogil:
    cdef Search* search = <Search*>context
    cdef int64_t place, found = 0, whole = share.stop - (share.stop - share.start) % 8
    cdef uint64_t word, low = 0x7F7F7F7F7F7F7F7FULL, ones = 0x0101010101010101ULL
    for place from share.start <= place < whole by 8:
        # Eight flags at once: carry any set bit of a byte to its top, then add up the tops.
        memcpy(&word, search.flags + place, 8)
        found += (((word & low) + low | word) >> 7 & ones) * ones >> 56
    for place in range(whole, share.stop):
        found += search.flags[place] != 0
    search.firsts[share.index] = found


cdef void write_share(void* context, Share* share) noexcept nogil:
    cdef Search* search = <Search*>context
    cdef int64_t positions[BATCH]
    cdef int64_t start, place, found, row = search.firsts[share.index]
    for start from share.start <= start < share.stop by BATCH:
        found = 0
        for place in range(start, min(start + BATCH, share.stop)):
            positions[found] = place  # kept only if the flag is set, so there is no branch to miss
            found += search.flags[place] != 0
        found = min(found, search.rows - row)  # another thread of the program may have written
        unravel(search, positions, found, search.result + row)
        row += found


cdef void unravel(Search* search, int64_t* positions, int64_t count, int64_t* out) noexcept nogil:
    """Turn rising row-major positions into one index for each dimension."""
    cdef int64_t item, size, outer, first
    cdef int64_t* column
    cdef int dim
    for dim in reversed(range(1, search.rank)):
        size, column = search.sizes[dim], out + dim * search.rows
        outer = first = 0
        for item in range(count):
            if positions[item] - first >= size:  # divide only on reaching another row
                outer = positions[item] // size
                first = outer * size
            column[item], positions[item] = positions[item] - first, outer
    if search.rank:
        memcpy(out, positions, count * sizeof(int64_t))


def nonzero(TensorBase input not None):
    cdef TensorBase flags = input, result
    cdef int shares = count_shares(input.count, input.count), share
    cdef int64_t sizes[2]
    cdef int64_t strides[2]
    cdef Search search
    if input.dtype.itemsize != 1 or not is_row_major(input):
        flags = new_tensor(
            input._backend, dtypes.from_code(dtypes.BOOL), input.rank, input.sizes, NULL
        )
        elementwise.copy(flags, input)
    search.flags, search.rank, search.sizes = <uint8_t*>address_of(flags), flags.rank, flags.sizes
    search.firsts, search.rows = <int64_t*>PyMem_Malloc(shares * sizeof(int64_t)), 0
    if search.firsts == NULL:
        raise MemoryError
    try:
        run_shares(count_share, &search, input.count, shares)
        for share in range(shares if input.count else 0):
            search.firsts[share], search.rows = search.rows, search.rows + search.firsts[share]
        sizes[0], sizes[1], strides[0], strides[1] = search.rows, input.rank, 1, search.rows
        result = new_tensor(input._backend, dtypes.from_code(dtypes.INT64), 2, sizes, strides)
        search.result = <int64_t*>address_of(result)
        run_shares(write_share, &search, input.count, shares)
    finally:
        PyMem_Free(search.firsts)
    return result
