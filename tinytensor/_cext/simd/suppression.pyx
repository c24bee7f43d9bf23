"""Non-maximum suppression of boxes."""

from libc.math cimport INFINITY, nextafterf
from libc.stdint cimport int64_t

from tinytensor._cext.parallel cimport Share, parallel_for
from tinytensor._cext.simd.instructions cimport any_lane
from tinytensor._cext.simd.vector cimport (
    LANES, data, first_lanes, less, load_upto, real, splat, vec, vmax, vmin
)
from tinytensor._cext.tensor cimport TensorBase, address_of


cdef enum:
    LEFT, TOP, RIGHT, BOTTOM, AREA, FIELDS


cdef struct Job:
    int64_t count
    real threshold
    const real* boxes
    unsigned char* survives


cdef inline bint is_covered(
    const Job* job, const real* box, const real* kept, int64_t count
) noexcept nogil:
    """`kept` has a row for each field, so that a vector holds that field of several boxes."""
    cdef vec other[FIELDS]
    cdef vec width, height, shared, ratio
    cdef int64_t at
    cdef int field
    for at from 0 <= at < count by LANES:
        for field in range(FIELDS):
            other[field] = load_upto(kept + field * job.count + at, count - at)
        width = vmin(splat(box[RIGHT]), other[RIGHT]) - vmax(splat(box[LEFT]), other[LEFT])
        height = vmin(splat(box[BOTTOM]), other[BOTTOM]) - vmax(splat(box[TOP]), other[TOP])
        shared = vmax(width, splat(0)) * vmax(height, splat(0))
        ratio = shared / (other[AREA] + splat(box[AREA]) - shared)
        if any_lane(less(splat(job.threshold), first_lanes(ratio, count - at, splat(-INFINITY)))):
            return True
    return False


cdef void sift(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef real* kept = <real*>share.scratch
    cdef real box[FIELDS]
    cdef int64_t place, count = 0
    cdef int field
    for place in range(job.count):
        for field in range(AREA):
            box[field] = job.boxes[4 * place + field]
        box[AREA] = (box[RIGHT] - box[LEFT]) * (box[BOTTOM] - box[TOP])
        job.survives[place] = not is_covered(job, box, kept, count)
        if job.survives[place]:
            for field in range(FIELDS):
                kept[field * job.count + count] = box[field]
            count += 1


def find_survivors(TensorBase survives not None, TensorBase boxes not None, double threshold):
    """`boxes` are contiguous, the best first. Each gets a bool in `survives`."""
    if boxes.count != 4 * survives.count:
        raise ValueError("find_survivors: needs four coordinates for each result")
    cdef Job job = Job(survives.count, threshold, data(boxes), <unsigned char*>address_of(survives))
    if job.threshold > threshold:  # round down, so that a ratio exceeds both or neither
        job.threshold = nextafterf(job.threshold, -INFINITY)
    parallel_for(sift, &job, 1, 0, FIELDS * job.count * sizeof(real))
