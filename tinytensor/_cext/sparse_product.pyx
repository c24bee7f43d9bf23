"""The product of two sparse matrices, a row at a time (Gustavson, 1978).

A row's sums gather in a dense array. A bit marks each column that was touched, and a second level
of bits each word of those, so the columns come out in order without being sorted. One pass counts
them and another fills them in. `_row_products` in operators/sparse/products.py has the arguments.
"""

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset

from tinytensor._cext.dtypes cimport FLOAT64
from tinytensor._cext.entries cimport Index, at, index_of, is_outside
from tinytensor._cext.parallel cimport Share, count_shares, divide_up, run_shares
from tinytensor._cext.tensor cimport TensorBase, address_of, is_row_major

from tinytensor._cext import dtypes, layout


cdef extern from *:
    int lowest_bit "__builtin_ctzll" (uint64_t) nogil


cdef struct Job:
    Index rows, lows, highs, columns
    double* values
    double* others
    int64_t count, other_count, width
    int64_t* bounds  # where each share's part of the result starts; on the first pass, its length
    int64_t* out_rows  # NULL on the first pass
    int64_t* out_columns
    double* out_values
    bint broken


cdef struct Row:
    double* sums
    uint64_t* marks
    uint64_t* marked_words


cdef int64_t row_start(const Job* job, int64_t entry) noexcept nogil:
    while 0 < entry < job.count and at(job.rows, entry) == at(job.rows, entry - 1):
        entry += 1
    return entry


cdef inline bint add_products(const Job* job, Row row, int64_t entry) noexcept nogil:
    cdef int64_t other, column, low = at(job.lows, entry), high = at(job.highs, entry)
    cdef double value = job.values[entry]
    if low < 0 or high > job.other_count:
        return False
    for other in range(low, high):
        column = at(job.columns, other)
        if is_outside(column, job.width):
            return False
        row.marks[column >> 6] |= <uint64_t>1 << (column & 63)
        row.marked_words[column >> 12] |= <uint64_t>1 << (column >> 6 & 63)
        if job.out_rows != NULL:
            row.sums[column] += value * job.others[other]
    return True


cdef inline int64_t drain(
    const Job* job, Row row, int64_t number, int64_t place, int64_t end
) noexcept nogil:
    """Move a row to the result, from `place` but not past `end`. Returns the next place."""
    cdef int64_t top, word, column
    cdef uint64_t words, marks
    for top in range(divide_up(job.width, 4096)):
        words = row.marked_words[top]
        while words:
            row.marked_words[top], word, words = 0, top * 64 + lowest_bit(words), words & words - 1
            marks, row.marks[word] = row.marks[word], 0
            while marks:
                column, marks = word * 64 + lowest_bit(marks), marks & marks - 1
                if place < end:
                    job.out_rows[place], job.out_columns[place] = number, column
                    job.out_values[place], row.sums[column] = row.sums[column], 0
                place += 1
    return place


cdef inline size_t scratch_for(int64_t width) noexcept nogil:
    return 8 * (width + divide_up(width, 64) + divide_up(width, 4096))


cdef void multiply_rows(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef bint fills = job.out_rows != NULL
    cdef int64_t entry, stop = row_start(&job, share.stop)
    cdef int64_t place = job.bounds[share.index] if fills else 0
    cdef int64_t end = job.bounds[share.index + 1] if fills else 0
    cdef Row row
    memset(share.scratch, 0, scratch_for(job.width))
    row.sums, row.marks = <double*>share.scratch, <uint64_t*>share.scratch + job.width
    row.marked_words = row.marks + divide_up(job.width, 64)
    for entry in range(row_start(&job, share.start), stop):
        if not add_products(&job, row, entry):
            (<Job*>context).broken = True
            return
        if entry + 1 == stop or at(job.rows, entry + 1) != at(job.rows, entry):
            place = drain(&job, row, at(job.rows, entry), place, end)
    if not fills:
        job.bounds[share.index + 1] = place
    elif place != end:
        (<Job*>context).broken = True


cdef double* doubles(TensorBase vector) except? NULL:
    if vector.dtype.code != FLOAT64 or not is_row_major(vector):
        raise TypeError("expected contiguous float64 values")
    return <double*>address_of(vector)


def multiply(
    TensorBase rows not None, TensorBase lows not None, TensorBase highs not None,
    TensorBase values not None, TensorBase columns not None, TensorBase others not None,
    int64_t width, double cycles,
):
    """The coordinates and the values of the product, or None if an index is out of range."""
    cdef Job job
    cdef int index, shares = count_shares(values.count, cycles)
    if not 0 <= width < 2**48:
        return None
    job.count, job.other_count, job.width, job.broken = values.count, others.count, width, False
    job.rows, job.columns = index_of(rows, job.count), index_of(columns, job.other_count)
    job.lows, job.highs = index_of(lows, job.count), index_of(highs, job.count)
    job.values, job.others, job.out_rows = doubles(values), doubles(others), NULL
    cdef TensorBase bounds = layout.allocate(rows._backend, (shares + 1,), dtypes.int64)
    job.bounds = <int64_t*>memset(address_of(bounds), 0, bounds.count * sizeof(int64_t))
    run_shares(multiply_rows, &job, job.count, shares, scratch_for(width))
    for index in range(shares):
        job.bounds[index + 1] += job.bounds[index]
    cdef int64_t total = job.bounds[shares]
    cdef TensorBase places = layout.allocate(rows._backend, (2, total), dtypes.int64)
    cdef TensorBase sums = layout.allocate(rows._backend, (total,), dtypes.float64)
    if total and not job.broken:
        job.out_rows, job.out_values = <int64_t*>address_of(places), doubles(sums)
        job.out_columns = job.out_rows + total
        run_shares(multiply_rows, &job, job.count, shares, scratch_for(width))
    return None if job.broken else (places, sums)
