"""Between the row of each entry of a sparse matrix, and the entry at which each row starts.

Both ways leave a mark at each boundary and then carry the marks forward, so that no branch depends
on the length of a row. Each returns False if an index is out of range. `merge` joins two patterns.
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


def merge(
    TensorBase out_starts not None, TensorBase out_places not None, TensorBase sets not None,
    TensorBase starts not None, TensorBase places not None,
    TensorBase other_starts not None, TensorBase other_places not None,
):
    """The count of entries in the union, or -1 for bad starts. See `_merged_lines`."""
    cdef int64_t count = places.count, other_count = other_places.count
    cdef int64_t line, lines = max(out_starts.count - 1, 0), stop, other_stop, place, other_place
    cdef int64_t entry = 0, other = 0, total = 0
    cdef Index ends = index_of(starts, lines + 1), other_ends = index_of(other_starts, lines + 1)
    cdef Index first = index_of(places, count), second = index_of(other_places, other_count)
    if not out_places.count == sets.count == count + other_count:
        raise RuntimeError("expected room for the entries of both patterns")
    cdef int64_t* new_starts = cleared(out_starts)
    cdef int64_t* new_places = cleared(out_places)
    cdef int64_t* homes = cleared(sets)
    for line in range(lines):
        stop, other_stop = at(ends, line + 1), at(other_ends, line + 1)
        if not (entry <= stop <= count and other <= other_stop <= other_count):
            return -1
        while (entry < stop) & (other < other_stop):  # the loser's home is written again later
            place, other_place = at(first, entry), at(second, other)
            new_places[total] = min(place, other_place)
            homes[entry] = homes[count + other] = total
            entry += place <= other_place
            other += other_place <= place
            total += 1
        while entry < stop:
            new_places[total], homes[entry] = at(first, entry), total
            entry, total = entry + 1, total + 1
        while other < other_stop:
            new_places[total], homes[count + other] = at(second, other), total
            other, total = other + 1, total + 1
        new_starts[line + 1] = total
    is_whole = entry == count and other == other_count and at(ends, 0) == 0 == at(other_ends, 0)
    return total if is_whole else -1
