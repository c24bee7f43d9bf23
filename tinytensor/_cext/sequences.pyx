"""The cpu's `arange`."""

from libc.stdint cimport int64_t

from tinytensor._cext.casts cimport Cast, find_cast
from tinytensor._cext.dtypes cimport FLOAT64, INT64
from tinytensor._cext.parallel cimport Share, parallel_for
from tinytensor._cext.planner cimport Grid
from tinytensor._cext.tensor cimport TensorBase, address_of


cdef enum:
    BATCH = 512  # items that are formed in 64 bits, then cast; they stay in L1

ctypedef fused wide:
    int64_t
    double

cdef struct Job:
    Grid out
    Cast cast
    bint exact
    bint direct  # a contiguous int64 result, the usual kind, needs no cast
    int64_t integers[2]  # start and step
    double reals[2]


cdef void count(Job* job, Share* share, wide start, wide step) noexcept nogil:
    cdef wide values[BATCH]
    cdef int64_t first, length
    cdef int place
    cdef Grid target = job.out
    for first from share.start <= first < share.stop by BATCH:
        length = min(<int64_t>BATCH, share.stop - first)
        for place in range(<int>length):
            values[place] = start + (<wide>first + place) * step
        target.data = job.out.data + first * job.out.across
        job.cast(target, Grid(<char*>values, sizeof(wide), 0), 1, length)


cdef void count_share(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef int64_t* items = <int64_t*>job.out.data
    cdef int64_t step = job.integers[1], value = job.integers[0] + share.start * step, place
    if job.direct:
        for place in range(share.start, share.stop):
            items[place] = value
            value += step
    elif job.exact:
        count[int64_t](job, share, job.integers[0], job.integers[1])
    else:
        count[double](job, share, job.reals[0], job.reals[1])


def arange(TensorBase out not None, start, step):
    cdef Job job
    job.exact = isinstance(start, int) and isinstance(step, int)
    job.direct = job.exact and out.dtype.code == INT64 and out.strides[0] == 1
    if job.exact:
        job.integers = [start, step]
    else:
        job.integers = [0, 0]
        job.reals = [start, step]
    job.out = Grid(address_of(out), out.strides[0] * out.dtype.itemsize, 0)
    job.cast = find_cast(out.dtype.code, INT64 if job.exact else FLOAT64)
    parallel_for(count_share, &job, out.count, 1.5 * out.count, 0)
