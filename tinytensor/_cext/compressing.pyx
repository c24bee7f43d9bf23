"""Between the row of each entry of a sparse matrix, and the entry at which each row starts.

Both ways leave a mark at each boundary and then carry the marks forward, so that no branch depends
on the length of a row. Each returns False if an index is out of range.
"""

from libc.stdint cimport int64_t
from libc.string cimport memset

from tinytensor._cext.entries cimport Index, at, index_of
from tinytensor._cext.tensor cimport TensorBase


cdef int64_t* cleared(TensorBase out) except? NULL:
    cdef Index index = index_of(out, out.count)
    if not index.is_wide:
        raise TypeError("expected room for int64 indices")
    memset(index.items, 0, out.count * sizeof(int64_t))
    return <int64_t*>index.items


cdef void carry_forward(int64_t* marks, int64_t count) noexcept nogil:
    cdef int64_t place, highest = 0
    for place in range(count):
        highest = max(highest, marks[place])
        marks[place] = highest


def find_rows(TensorBase rows not None, TensorBase starts not None):
    cdef Index given = index_of(starts, max(starts.count, 1))
    cdef int64_t* marks = cleared(rows)
    cdef int64_t row, start, before = 0, count = rows.count
    for row in range(starts.count):
        start = at(given, row)
        if not before <= start <= count:
            return False
        if start < count:
            marks[start] = row
        before = start
    carry_forward(marks, count)
    return at(given, 0) == 0 and before == count


def find_starts(TensorBase starts not None, TensorBase rows not None):
    cdef Index given = index_of(rows, rows.count)
    cdef int64_t* marks = cleared(starts)
    cdef int64_t entry, row, before = 0, height = max(starts.count - 1, 0)
    for entry in range(rows.count):
        row = at(given, entry)
        if not before <= row < height:
            return False
        marks[row + 1], before = entry + 1, row
    carry_forward(marks, starts.count)
    return True
