"""Sums over runs of float32, for the kernels that work row by row or channel by channel."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from tinytensor._cext.simd.vector cimport (
    LANES, first_lanes, load, load_part, max_lanes, real, splat, sum_lanes, vec, vmax
)


cdef enum:
    # float32 sums move to a double after this many items, which bounds their rounding error.
    FLUSH = 64 * LANES


# `count` runs of `length` items, `stride` apart.
cdef struct Runs:
    int64_t count
    int64_t length
    int64_t stride


cdef inline vec term(vec a, real a_shift, vec b, real b_shift, bint paired) noexcept nogil:
    return (a - splat(a_shift)) * (b - splat(b_shift)) if paired else a - splat(a_shift)


cdef inline double sum_terms(
    Runs runs, const real* a, real a_shift, const real* b, real b_shift, bint paired
) noexcept nogil:
    cdef vec even = splat(0), odd = splat(0), last  # two sums, so that one add need not wait
    cdef double total = 0
    cdef int64_t run, start, item, stop, end, pending = 0
    cdef int left
    for run in range(runs.count):
        end = run * runs.stride + runs.length
        for start from run * runs.stride <= start < end by FLUSH:
            item, stop = start, min(start + FLUSH, end)
            while item + 2 * LANES <= stop:
                even += term(load(a + item), a_shift, load(b + item), b_shift, paired)
                item += LANES
                odd += term(load(a + item), a_shift, load(b + item), b_shift, paired)
                item += LANES
            while item < stop:
                left = min(stop - item, <int64_t>LANES)
                last = term(
                    load_part(a + item, left), a_shift, load_part(b + item, left), b_shift, paired
                )
                even += first_lanes(last, left, splat(0))
                item += LANES
            pending += item - start
            if pending >= FLUSH:
                total += sum_lanes(even + odd)
                even, odd, pending = splat(0), splat(0), 0
    return total + sum_lanes(even + odd)


cdef inline double sum_of(Runs runs, const real* a, real shift) noexcept nogil:
    """The sum of a - shift."""
    return sum_terms(runs, a, shift, a, 0, False)


cdef inline double sum_of_products(
    Runs runs, const real* a, real a_shift, const real* b, real b_shift
) noexcept nogil:
    """The sum of (a - a_shift) * (b - b_shift)."""
    return sum_terms(runs, a, a_shift, b, b_shift, True)


cdef inline real max_of(const real* a, int64_t length) noexcept nogil:
    """The largest item. A NaN may be passed over."""
    cdef vec even = splat(-INFINITY), odd = even
    cdef int64_t item = 0
    cdef int left
    while item + 2 * LANES <= length:
        even, odd = vmax(load(a + item), even), vmax(load(a + item + LANES), odd)
        item += 2 * LANES
    while item < length:
        left = min(length - item, <int64_t>LANES)
        even = vmax(first_lanes(load_part(a + item, left), left, even), even)
        item += LANES
    return max_lanes(vmax(even, odd))
