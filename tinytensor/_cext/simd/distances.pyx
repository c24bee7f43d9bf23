"""Distances of order 1, 2 and infinity from each of some points to each of some others.

The others come transposed, so that a vector holds one coordinate of several of them.
"""

from libc.stdint cimport int64_t

from tinytensor._cext.parallel cimport Share, parallel_for
from tinytensor._cext.simd.vector cimport (
    LANES, data, equal, first_lanes, less, load_upto, not_equal, real, select, splat, store_upto,
    sum_lanes, vec, vmax, vsqrt,
)
from tinytensor._cext.tensor cimport TensorBase


cdef enum:
    LARGEST = 0  # stands for the order infinity
    VECTORS = 4  # sums side by side, since each must wait for its last step


cdef struct Job:
    real* out
    const real* points  # (batch, rows, depth)
    const real* others  # (batch, depth, columns)
    const real* weights  # (batch, rows, columns), as are the distances
    const real* distances
    int64_t rows, columns, depth
    int order


cdef inline vec add_term(vec total, vec difference, int order) noexcept nogil:
    if order == 2:
        return total + difference * difference
    cdef vec size = vmax(-difference, difference)
    return total + size if order == 1 else select(not_equal(size, size), size, vmax(size, total))


cdef inline void measure(
    const Job* job, int64_t row, int64_t left, int64_t count, int vectors, int order
) noexcept nogil:
    """From one point to `vectors` vectors of others, of which each has `count` lanes."""
    cdef const real* point = job.points + row * job.depth
    cdef const real* others = job.others + row // job.rows * job.depth * job.columns + left
    cdef real* out = job.out + row * job.columns + left
    cdef vec totals[VECTORS]
    cdef vec difference
    cdef int64_t k
    cdef int j
    for j in range(vectors):
        totals[j] = splat(0)
    for k in range(job.depth):
        for j in range(vectors):
            difference = splat(point[k]) - load_upto(others + k * job.columns + j * LANES, count)
            totals[j] = add_term(totals[j], difference, order)
    for j in range(vectors):
        store_upto(out + j * LANES, vsqrt(totals[j]) if order == 2 else totals[j], count)


cdef inline void measure_rows(const Job* job, const Share* share, int order) noexcept nogil:
    cdef int64_t row, left, whole = job.columns - job.columns % (VECTORS * LANES)
    for row in range(share.start, share.stop):
        for left from 0 <= left < whole by VECTORS * LANES:
            measure(job, row, left, LANES, VECTORS, order)
        for left from whole <= left < job.columns by LANES:
            measure(job, row, left, job.columns - left, 1, order)


cdef void forward_share(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    if job.order == 1:
        measure_rows(&job, share, 1)
    elif job.order == 2:
        measure_rows(&job, share, 2)
    else:
        measure_rows(&job, share, LARGEST)


cdef inline vec pull(const Job* job, int64_t at, int64_t count, vec difference) noexcept nogil:
    cdef vec weight = load_upto(job.weights + at, count), zero = splat(0)
    if job.order == 2:
        return weight * difference
    if job.order == LARGEST:
        weight = select(
            equal(vmax(-difference, difference), load_upto(job.distances + at, count)), weight, zero
        )
    return select(less(zero, difference), weight, select(less(difference, zero), -weight, zero))


cdef void backward_share(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef int64_t row, k, left, count
    cdef const real* others
    cdef vec total, coordinate, difference
    for row in range(share.start, share.stop):
        for k in range(job.depth):
            others = job.others + (row // job.rows * job.depth + k) * job.columns
            total, coordinate = splat(0), splat(job.points[row * job.depth + k])
            for left from 0 <= left < job.columns by LANES:
                count = job.columns - left
                difference = coordinate - load_upto(others + left, count)
                difference = first_lanes(difference, count, splat(0))
                total += pull(&job, row * job.columns + left, count, difference)
            job.out[row * job.depth + k] = sum_lanes(total)


def run(
    TensorBase out not None, TensorBase points not None, TensorBase others not None, double p,
    TensorBase weights=None, TensorBase distances=None,
):
    """The distances, or given `weights` the gradient of `points`. All are contiguous, none empty.

    A weight is the gradient of a distance, and for order 2 is already divided by that distance.
    """
    cdef int last = points.rank - 1
    cdef Job job = Job(
        data(out), data(points), data(others), data(weights), data(distances),
        points.sizes[last - 1], others.sizes[last], points.sizes[last],
        <int>p if p <= 2 else LARGEST,
    )
    cdef double cycles = 2.0 * points.count * job.columns / LANES
    cdef int64_t rows = points.count // job.depth
    parallel_for(forward_share if weights is None else backward_share, &job, rows, cycles, 0)
