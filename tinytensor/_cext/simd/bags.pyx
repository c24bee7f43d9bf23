"""Sums and maxima over bags of rows of a float32 table: see operators/spatial/bags.py."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memset

from tinytensor._cext.parallel cimport Share, parallel_for
from tinytensor._cext.simd.vector cimport (
    LANES, data, int_lane, ivec, less_equal, load_upto, not_equal, prefetch, real, select,
    select_int, splat, splat_int, store_upto, vec,
)
from tinytensor._cext.tensor cimport TensorBase, address_of


cdef enum:
    PARTS = 4  # vectors of a row that are summed in registers at once
    AHEAD = 8  # ids: enough to hide a row's way from memory


cdef struct Job:
    int64_t bags, width, count, skipped
    real* table
    real* sums
    int64_t* ids
    int64_t* bounds
    real* scales  # may be NULL
    int64_t* winners


cdef inline void sum_columns(
    const Job* job, int64_t bag, int64_t column, int parts, int64_t lanes
) noexcept nogil:
    cdef vec totals[PARTS]
    cdef vec scale
    cdef int64_t entry
    cdef int part
    for part in range(parts):
        totals[part] = splat(0)
    for entry in range(job.bounds[bag], job.bounds[bag + 1]):
        if job.ids[entry] != job.skipped:
            scale = splat(1 if job.scales == NULL else job.scales[entry])
            row = job.table + job.ids[entry] * job.width + column
            later = job.table + job.ids[min(entry + AHEAD, job.count - 1)] * job.width + column
            for part in range(parts):
                prefetch(later + part * LANES)
                totals[part] += scale * load_upto(row + part * LANES, lanes)
    for part in range(parts):
        store_upto(job.sums + bag * job.width + column + part * LANES, totals[part], lanes)


cdef void sum_bags(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef int64_t bag, column, whole = job.width - job.width % (PARTS * LANES)
    for bag in range(share.start, share.stop):
        for column from 0 <= column < whole by PARTS * LANES:
            sum_columns(&job, bag, column, PARTS, LANES)
        for column from whole <= column < job.width by LANES:
            sum_columns(&job, bag, column, 1, job.width - column)


cdef void spread_bags(void* context, Share* share) noexcept nogil:
    """A thread reads every id, and adds only to its own rows of the table."""
    cdef Job job = (<Job*>context)[0]
    cdef int64_t bag, entry, column, rows = share.stop - share.start
    cdef real scale
    memset(job.table + share.start * job.width, 0, rows * job.width * sizeof(real))
    for bag in range(job.bags):
        for entry in range(job.bounds[bag], job.bounds[bag + 1]):
            if share.start <= job.ids[entry] < share.stop and job.ids[entry] != job.skipped:
                scale = 1 if job.scales == NULL else job.scales[entry]
                row, total = job.table + job.ids[entry] * job.width, job.sums + bag * job.width
                for column in range(job.width):
                    row[column] += scale * total[column]


cdef void search_bags(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef int64_t bag, entry, column, lanes, j
    cdef vec best, value
    cdef ivec winners, better
    for bag in range(share.start, share.stop):
        for column from 0 <= column < job.width by LANES:
            best, winners = splat(-INFINITY), splat_int(0)
            lanes = min(job.width - column, <int64_t>LANES)
            for entry from job.bounds[bag + 1] > entry >= job.bounds[bag]:  # the first wins a tie
                if job.ids[entry] != job.skipped:
                    value = load_upto(job.table + job.ids[entry] * job.width + column, lanes)
                    better = less_equal(best, value) | not_equal(value, value)
                    best = select(better, value, best)
                    winners = select_int(better, splat_int(job.ids[entry]), winners)
            for j in range(lanes):
                job.winners[bag * job.width + column + j] = int_lane(winners, j)


def find_winners(
    TensorBase winners not None, TensorBase table not None, TensorBase ids not None,
    TensorBase bounds not None, int64_t skipped,
):
    """As for `add_up`, and the ids fit 32 bits."""
    cdef Job job = Job(
        winners.sizes[0], winners.sizes[1], ids.count, skipped, data(table), NULL,
        <int64_t*>address_of(ids), <int64_t*>address_of(bounds), NULL,
        <int64_t*>address_of(winners),
    )
    parallel_for(search_bags, &job, job.bags, ids.count * (4 + 0.5 * job.width), 0)


def add_up(
    TensorBase sums not None, TensorBase table not None, TensorBase ids not None,
    TensorBase bounds not None, TensorBase scales, int64_t skipped, bint backward,
):
    """Write `sums`, or going backward `table`. All are contiguous; `ids` and `bounds` are valid."""
    cdef Job job = Job(
        sums.sizes[0], sums.sizes[1], ids.count, skipped, data(table), data(sums),
        <int64_t*>address_of(ids), <int64_t*>address_of(bounds), data(scales), NULL,
    )
    cdef double cycles = ids.count * (4 + 0.3 * job.width)
    if backward:
        parallel_for(spread_bags, &job, table.sizes[0], cycles + 0.2 * table.count, 0)
    else:
        parallel_for(sum_bags, &job, job.bags, cycles, 0)
