"""`grid_sample` for float32, forward and backward. operators/spatial/warping.py is its composite.

Points are taken a block at a time, with the lanes along the points. The places and weights of their
neighbours are worked out once, and then serve every channel.
"""

from libc.stdint cimport int64_t
from libc.string cimport memset

from tinytensor._cext.parallel cimport Share, divide_up, parallel_for
from tinytensor._cext.simd.maths cimport vabs
from tinytensor._cext.simd.vector cimport (
    LANES, bits, data, from_bits, ivec, lane_int, less, less_equal, load, load_upto, real,
    select, splat, splat_int, store, store_upto, to_int, to_real, vec, vmax, vmin,
)
from tinytensor._cext.tensor cimport TensorBase


cdef enum:
    ZEROS, BORDER, REFLECTION


cdef enum:
    BLOCK = 128  # points: their neighbours fill about half of L1 at most


cdef struct Job:
    int rank, reach, neighbours  # `reach` along each axis is 1, 2 or 4, by the mode
    int padding
    bint align_corners
    int64_t sizes[3]  # in the grid's order, so the last dimension comes first
    int64_t channels, plane, points, blocks  # all but `plane` for one sample
    real* input
    real* grid
    real* output  # going backward, its gradient
    real* grad_input  # either may be NULL
    real* grad_grid


cdef struct Neighbour:  # one of each point in a block
    lane_int places[BLOCK]  # 0 if it is outside
    lane_int inside[BLOCK]
    real weights[BLOCK]
    real slopes[3][BLOCK]
    real values[BLOCK]  # those of one channel; or going backward, summed with the gradient


cdef inline vec vfloor(vec x) noexcept nogil:
    cdef vec whole = to_real(to_int(x))
    whole = select(less(x, whole), whole - splat(1), whole)
    return select(less(vabs(x), splat(2.0 ** 23)), whole, x)


cdef inline vec bring_inside(const Job* job, vec place, real size, vec* slope) noexcept nogil:
    cdef real low = 0 if job.align_corners else -0.5, span = size - job.align_corners
    cdef vec period = splat(2 * span)
    if job.padding == ZEROS:
        return place
    if job.padding == REFLECTION and span > 0:
        place -= splat(low)
        slope[0], place = select(less(place, splat(0)), -slope[0], slope[0]), vabs(place)
        place -= vfloor(place / period) * period
        slope[0] = select(less(splat(span), place), -slope[0], slope[0])
        place = vmin(place, period - place) + splat(low)
    slope[0] = select(less(splat(0), place) & less(place, splat(size - 1)), slope[0], splat(0))
    return vmin(vmax(place, splat(0)), splat(size - 1))


cdef inline void weigh(
    int reach, int which, vec fraction, vec* weight, vec* slope
) noexcept nogil:
    """The weight of one neighbour along an axis, and its slope with respect to the point."""
    cdef real side = 1 if 2 * which < reach else -1
    cdef vec x = splat(side) * (fraction - splat(which - (reach - 1) // 2))  # the distance
    if reach == 1:
        weight[0], slope[0] = splat(1), splat(0)
    elif reach == 2:
        weight[0], slope[0] = splat(1) - x, splat(-side)
    elif 1 <= which <= 2:  # the two pieces of Keys' cubic, whose slope at 1 is -0.75
        weight[0] = (splat(1.25) * x - splat(2.25)) * x * x + splat(1)
        slope[0] = (splat(3.75) * x - splat(4.5)) * x * splat(side)
    else:
        weight[0] = splat(-0.75) * (x - splat(1)) * (x - splat(2)) * (x - splat(2))
        slope[0] = splat(-0.75 * side) * (x - splat(2)) * (splat(3) * x - splat(4))


cdef inline void along_axis(
    const Job* job, vec coordinate, real size, vec* places, vec* weights, vec* slopes
) noexcept nogil:
    cdef vec scale = splat((size - job.align_corners) / 2), slope = scale, unused = scale, before
    cdef vec place = (coordinate + splat(1)) * scale - splat(0 if job.align_corners else 0.5)
    cdef int which
    if job.reach < 4:
        place = bring_inside(job, place, size, &slope)
    if job.reach == 1:  # a sum this large has no bits for a fraction, so it rounds
        before = (place + splat(1.5 * 2.0 ** 23)) - splat(1.5 * 2.0 ** 23)
        before = select(less(place, splat(2.0 ** 22)), before, vfloor(place + splat(0.5)))
    else:
        before = vfloor(place)
    for which in range(job.reach):
        places[which] = before + splat(which - (job.reach - 1) // 2)
        if job.reach == 4:
            places[which] = bring_inside(job, places[which], size, &unused)
        weigh(job.reach, which, place - before, weights + which, slopes + which)
        slopes[which] *= slope


cdef inline void locate(
    const Job* job, Neighbour* near, const real* grid, int count
) noexcept nogil:
    cdef real coordinates[3][BLOCK]
    cdef vec places[3][4]
    cdef vec weights[3][4]
    cdef vec slopes[3][4]
    cdef vec factors[3]
    cdef vec weight, place
    cdef ivec flat, inside
    cdef int axis, point, neighbour, which, other, bits_each = job.reach // 2
    cdef int64_t stride
    for axis in range(job.rank):
        for point in range(count):
            coordinates[axis][point] = grid[point * job.rank + axis]
    for point from 0 <= point < count by LANES:
        for axis in range(job.rank):
            place = load_upto(coordinates[axis] + point, count - point)
            along_axis(job, place, job.sizes[axis], places[axis], weights[axis], slopes[axis])
        for neighbour in range(job.neighbours):
            weight, flat, inside, stride = splat(1), splat_int(0), splat_int(-1), 1
            for axis in range(job.rank):
                which = (neighbour >> (axis * bits_each)) & (job.reach - 1)
                place = places[axis][which]
                inside &= less_equal(splat(0), place) & less(place, splat(job.sizes[axis]))
                flat += to_int(place) * splat_int(stride)
                if job.grad_grid != NULL:
                    for other in range(axis):
                        factors[other] *= weights[axis][which]
                    factors[axis] = weight * slopes[axis][which]
                weight, stride = weight * weights[axis][which], stride * job.sizes[axis]
            store(<real*>near[neighbour].places + point, from_bits(flat & inside))
            store(<real*>near[neighbour].inside + point, from_bits(inside))
            store(near[neighbour].weights + point, weight)
            if job.grad_grid != NULL:
                for axis in range(job.rank):
                    store(near[neighbour].slopes[axis] + point, factors[axis])


cdef void find_neighbours(
    const Job* job, Neighbour* near, const real* grid, int count
) noexcept nogil:
    cdef Job known = job[0]
    if job.rank == 2 and job.reach == 2:  # the commonest case, compiled with its loops unrolled
        known.rank, known.reach, known.neighbours = 2, 2, 4
        locate(&known, near, grid, count)
    else:
        locate(&known, near, grid, count)


cdef inline void fetch(
    real* values, const Neighbour* near, const real* plane, int count
) noexcept nogil:
    cdef int point
    for point in range(count):
        values[point] = plane[near.places[point]]


cdef inline vec if_inside(const Neighbour* near, int point, vec value) noexcept nogil:
    return from_bits(bits(value) & bits(load(<const real*>near.inside + point)))


cdef void forward_blocks(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef Neighbour* near = <Neighbour*>share.scratch
    cdef int64_t item, sample, first, plane
    cdef int count, point, n
    cdef vec total, value
    for item in range(share.start, share.stop):
        sample, first = item // job.blocks, item % job.blocks * BLOCK
        count = min(job.points - first, <int64_t>BLOCK)
        find_neighbours(&job, near, job.grid + (sample * job.points + first) * job.rank, count)
        for plane in range(sample * job.channels, (sample + 1) * job.channels):
            for n in range(job.neighbours):
                fetch(near[n].values, near + n, job.input + plane * job.plane, count)
            for point from 0 <= point < count by LANES:
                total = splat(0)
                for n in range(job.neighbours):
                    value = if_inside(near + n, point, load(near[n].values + point))
                    total += value * load(near[n].weights + point)
                store_upto(job.output + plane * job.points + first + point, total, count - point)


cdef void backward_block(
    const Job* job, Neighbour* near, int64_t sample, int64_t first, int count
) noexcept nogil:
    cdef real buffer[BLOCK]
    cdef int64_t plane
    cdef int point, n, axis
    cdef vec total, value
    for n in range(job.neighbours):
        memset(near[n].values, 0, sizeof(buffer))
    for plane in range(sample * job.channels, (sample + 1) * job.channels):
        grad = job.output + plane * job.points + first
        for n in range(job.neighbours):
            if job.grad_input != NULL:
                target = job.grad_input + plane * job.plane
                for point in range(count):
                    if near[n].inside[point]:
                        target[near[n].places[point]] += grad[point] * near[n].weights[point]
            if job.grad_grid != NULL:
                fetch(buffer, near + n, job.input + plane * job.plane, count)
                for point in range(count):
                    near[n].values[point] += grad[point] * buffer[point]
    for axis in range(job.rank if job.grad_grid != NULL else 0):
        for point from 0 <= point < count by LANES:
            total = splat(0)
            for n in range(job.neighbours):
                value = if_inside(near + n, point, load(near[n].values + point))
                total += value * load(near[n].slopes[axis] + point)
            store(buffer + point, total)
        for point in range(count):
            job.grad_grid[(sample * job.points + first + point) * job.rank + axis] = buffer[point]


cdef void backward_samples(void* context, Share* share) noexcept nogil:
    """Any point may add to any place of its sample, so one thread has the whole sample."""
    cdef Job job = (<Job*>context)[0]
    cdef Neighbour* near = <Neighbour*>share.scratch
    cdef int64_t sample, first, items = job.channels * job.plane
    cdef int count
    for sample in range(share.start, share.stop):
        if job.grad_input != NULL:
            memset(job.grad_input + sample * items, 0, items * sizeof(real))
        for first from 0 <= first < job.points by BLOCK:
            count = min(job.points - first, <int64_t>BLOCK)
            find_neighbours(&job, near, job.grid + (sample * job.points + first) * job.rank, count)
            backward_block(&job, near, sample, first, count)


def grid_sample(
    TensorBase output not None, TensorBase input not None, TensorBase grid not None, str mode,
    str padding, bint align_corners, tuple gradients=None,
):
    """Write `output`; or read it as a gradient, and write the `gradients` that are not None.

    All are contiguous. float32 can count along each axis, and int32 through a plane.
    """
    cdef Job job
    cdef int axis
    job.rank, job.reach = input.rank - 2, {"nearest": 1, "bilinear": 2, "bicubic": 4}[mode]
    job.padding = {"zeros": ZEROS, "border": BORDER, "reflection": REFLECTION}[padding]
    job.align_corners, job.channels = align_corners, input.sizes[1]
    job.plane = job.neighbours = 1
    for axis in range(job.rank):
        job.sizes[axis] = input.sizes[input.rank - 1 - axis]
        job.plane, job.neighbours = job.plane * job.sizes[axis], job.neighbours * job.reach
    job.points = grid.count // (grid.sizes[0] * job.rank)
    job.blocks = divide_up(job.points, BLOCK)
    job.input, job.grid, job.output = data(input), data(grid), data(output)
    job.grad_input = job.grad_grid = NULL
    cdef double cycles = 2.0 * job.neighbours * (output.count + grid.count)
    cdef size_t scratch = job.neighbours * sizeof(Neighbour)
    if gradients is None:
        parallel_for(forward_blocks, &job, grid.sizes[0] * job.blocks, cycles, scratch)
    else:
        job.grad_input, job.grad_grid = data(gradients[0]), data(gradients[1])
        parallel_for(backward_samples, &job, grid.sizes[0], 2 * cycles, scratch)
