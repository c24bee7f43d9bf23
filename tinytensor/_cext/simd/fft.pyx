"""Fast Fourier transforms of many lines at once, one line in each lane.

So the arithmetic is the textbook's, with vectors for numbers. A transform of `radix * part` points
is `radix` transforms of `part` points, and then a pass of butterflies that combines them in place.
For that, points are loaded in digit-reversed order. The inverse conjugates on the way in and out.

A real line of 2m samples is read as m complex points, whose transform `untangle` makes into its.
"""

from libc.stdint cimport int64_t

from tinytensor._cext.parallel cimport Share, divide_up, parallel_for
from tinytensor._cext.simd.vector cimport (
    LANES, data, evens, load_upto, odds, prefetch_far, real, splat, store_upto, transpose_block,
    vec, zip_high, zip_low,
)
from tinytensor._cext.tensor cimport TensorBase, address_of


cdef enum:
    MOST_RADIX = 127  # a butterfly's work grows with the square of its radix
    MOST_PAIRS = MOST_RADIX // 2
    BLOCK_POINTS = LANES // 2  # in one square of a transpose
    CACHED_POINTS = 16384 // (8 * LANES)  # these stay in L1 from one pass to the next

cdef enum:
    COMPLEX_LINES, FROM_REAL, TO_REAL

LARGEST_RADIX = MOST_RADIX


cdef struct Point:
    vec re, im


cdef struct Job:
    real* target
    const real* source
    int64_t outer, inner  # the lines run along the middle of (outer, length, inner)
    int64_t source_length, target_length  # in points
    int64_t points
    const int64_t* places  # where each point is loaded to
    const int64_t* radices  # from the last pass to the first
    int passes
    const real* roots  # exp(-2 pi i k / root_count), as pairs
    int64_t root_count
    int kind
    real sign, scale


cdef inline Point point(vec re, vec im) noexcept nogil:
    cdef Point result
    result.re, result.im = re, im
    return result


cdef inline Point plus(Point a, Point b) noexcept nogil:
    return point(a.re + b.re, a.im + b.im)


cdef inline Point minus(Point a, Point b) noexcept nogil:
    return point(a.re - b.re, a.im - b.im)


cdef inline Point times_i(Point a) noexcept nogil:
    return point(-a.im, a.re)


cdef inline Point conjugate(Point a) noexcept nogil:
    return point(a.re, -a.im)


cdef inline Point turn(Point a, const real* roots, int64_t k) noexcept nogil:
    cdef vec re = splat(roots[2 * k]), im = splat(roots[2 * k + 1])
    return point(a.re * re - a.im * im, a.re * im + a.im * re) if k else a


cdef inline void butterfly(
    const real* roots, Point* x, int64_t part, int64_t angle, int64_t unit, int radix
) noexcept nogil:
    """Turn point r by root `r * angle`, and transform them. Root `unit` is 1 / radix turns."""
    cdef Point sums[MOST_PAIRS]
    cdef Point differences[MOST_PAIRS]
    cdef Point first = x[0], a, b, even, odd
    cdef vec cosine, sine
    cdef int r, q, k
    if radix == 2:
        a = turn(x[part], roots, angle)
        x[0], x[part] = plus(first, a), minus(first, a)
        return
    if radix == 4:
        a, b = turn(x[part], roots, angle), turn(x[3 * part], roots, 3 * angle)
        even, odd = turn(x[2 * part], roots, 2 * angle), times_i(minus(a, b))
        first, even, a = plus(first, even), minus(first, even), plus(a, b)
        x[0], x[2 * part] = plus(first, a), minus(first, a)
        x[part], x[3 * part] = minus(even, odd), plus(even, odd)
        return
    # Points r and radix - r meet conjugate roots, so their sum takes the cosine.
    even = first
    for r in range(radix // 2):
        a = turn(x[(r + 1) * part], roots, (r + 1) * angle)
        b = turn(x[(radix - 1 - r) * part], roots, (radix - 1 - r) * angle)
        sums[r], differences[r] = plus(a, b), minus(a, b)
        even = plus(even, sums[r])
    x[0] = even
    for q in range(1, radix // 2 + 1):
        even, odd, k = first, point(splat(0), splat(0)), 0
        for r in range(radix // 2):
            k += q if k + q < radix else q - radix
            cosine, sine = splat(roots[2 * k * unit]), splat(roots[2 * k * unit + 1])
            even = plus(even, point(sums[r].re * cosine, sums[r].im * cosine))
            odd = plus(odd, point(differences[r].re * sine, differences[r].im * sine))
        x[q * part], x[(radix - q) * part] = plus(even, times_i(odd)), minus(even, times_i(odd))


cdef inline void butterflies(
    const Job* job, Point* x, int64_t count, int64_t part, int radix
) noexcept nogil:
    cdef int64_t step = job.root_count // (radix * part), start, k
    cdef const real* roots = job.roots
    for start from 0 <= start < count by radix * part:
        butterfly(roots, x + start, part, 0, step * part, radix)
        for k in range(1, part):
            butterfly(roots, x + start + k, part, k * step, step * part, radix)


cdef void combine(const Job* job, Point* x, int64_t count, int64_t part, int radix) noexcept nogil:
    """One pass over `count` points. A constant radix lets the compiler unroll its butterfly."""
    if radix == 4:
        butterflies(job, x, count, part, 4)
    elif radix == 2:
        butterflies(job, x, count, part, 2)
    elif radix == 3:
        butterflies(job, x, count, part, 3)
    elif radix == 5:
        butterflies(job, x, count, part, 5)
    else:
        butterflies(job, x, count, part, radix)


cdef void transform(const Job* job, Point* x, int64_t count, int level) noexcept nogil:
    cdef int64_t part = 1, r
    cdef int each
    if count <= CACHED_POINTS:
        for each in reversed(range(level, job.passes)):
            combine(job, x, count, part, job.radices[each])
            part *= job.radices[each]
        return
    part = count // job.radices[level]
    for r in range(job.radices[level]):
        transform(job, x + r * part, part, level + 1)
    combine(job, x, count, part, job.radices[level])


cdef inline void untangle(const Job* job, Point* x, bint reordered) noexcept nogil:
    """With m points, Z[k] and Z[m - k] hold the even and the odd samples' transforms, mixed.

    This gives twice the real line's transform. Applied to conjugates, it is its own inverse.
    """
    cdef int64_t k, low, high
    cdef Point even, odd
    for k in range(job.points // 2 + 1):
        low, high = k, job.points - k
        if reordered:
            low, high = job.places[low], job.places[high]
        even = plus(x[low], conjugate(x[high]))
        odd = times_i(turn(minus(x[low], conjugate(x[high])), job.roots, k))
        x[low], x[high] = minus(even, odd), conjugate(plus(even, odd))


cdef inline void load_rows(const Job* job, Point* x, int64_t top, int64_t lines) noexcept nogil:
    """Transposed, rows of (re, im) pairs are points."""
    cdef Point block[BLOCK_POINTS]
    cdef int64_t width = 2 * job.source_length, column, k, line
    cdef const real* source = job.source + top * width
    for k in range(BLOCK_POINTS):  # lanes without a line must not hold slow denormals
        block[k] = point(splat(0), splat(0))
    for column from 0 <= column < width by LANES:
        for line in range(LANES):  # the next lines, which follow in memory
            prefetch_far(source + LANES * (width + column + line))
        transpose_block(<real*>block, LANES, source + column, width, lines, width - column)
        for k in range(min(width - column, <int64_t>LANES) // 2):
            x[job.places[column // 2 + k]] = point(block[k].re, block[k].im * splat(job.sign))


cdef inline void store_rows(const Job* job, Point* x, int64_t top, int64_t lines) noexcept nogil:
    cdef int64_t width = 2 * job.target_length, column, k, line
    cdef real* target = job.target + top * width
    for column from 0 <= column < width by LANES:
        for k in range(column // 2, min(column + LANES, width) // 2):
            x[k] = point(x[k].re * splat(job.scale), x[k].im * splat(job.scale * job.sign))
        for line in range(LANES):
            prefetch_far(target + LANES * (width + column + line))
        transpose_block(
            target + column, width, <real*>(x + column // 2), LANES, width - column, lines
        )


cdef void rows_share(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef Point* x = <Point*>share.scratch
    cdef int64_t task, lines
    for task in range(share.start, share.stop):
        lines = min(job.outer - task * LANES, <int64_t>LANES)
        load_rows(&job, x, task * LANES, lines)
        if job.kind == TO_REAL:
            x[0].im = x[job.points].im = splat(0)
            untangle(&job, x, True)
        transform(&job, x, job.points, 0)
        if job.kind == FROM_REAL:
            x[job.points] = x[0]
            untangle(&job, x, False)
        store_rows(&job, x, task * LANES, lines)


cdef void columns_share(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef Point* x = <Point*>share.scratch
    cdef int64_t groups = divide_up(job.inner, LANES), stride = 2 * job.inner
    cdef int64_t task, left, start, count, rest, k, at
    cdef vec low, high, re, im
    for task in range(share.start, share.stop):
        left = task % groups * LANES
        start, count = task // groups * job.points * stride + 2 * left, stride - 2 * left
        rest = max(count - LANES, <int64_t>0)
        for k in range(job.points):
            at = start + k * stride
            prefetch_far(job.source + at + 8 * stride)
            prefetch_far(job.source + at + 8 * stride + LANES)
            low, high = load_upto(job.source + at, count), load_upto(job.source + at + LANES, rest)
            x[job.places[k]] = point(evens(low, high), odds(low, high) * splat(job.sign))
        transform(&job, x, job.points, 0)
        for k in range(job.points):
            at = start + k * stride
            prefetch_far(job.target + at + 8 * stride)
            prefetch_far(job.target + at + 8 * stride + LANES)
            re, im = x[k].re * splat(job.scale), x[k].im * splat(job.scale * job.sign)
            store_upto(job.target + at, zip_low(re, im), count)
            store_upto(job.target + at + LANES, zip_high(re, im), rest)


def run(
    TensorBase out not None, TensorBase input not None, int dim, TensorBase places not None,
    TensorBase radices not None, TensorBase roots not None, bint inverse, double scale,
):
    """Transform along `dim`. Both tensors are contiguous and not empty, and may be the same.

    If one of them is real, `dim` is its last dimension and has an even size, and the other holds
    half the spectrum. `places` ends with one entry more, for that half's last point.
    """
    cdef Job job
    cdef int each
    cdef bint from_real = not input.dtype.is_complex, to_real = not out.dtype.is_complex
    job.target, job.source, job.inner = data(out), data(input), 1
    for each in range(dim + 1, input.rank):
        job.inner *= input.sizes[each]
    job.outer = input.count // (input.sizes[dim] * job.inner)
    job.source_length, job.target_length = input.sizes[dim] >> from_real, out.sizes[dim] >> to_real
    job.points, job.places = places.count - 1, <int64_t*>address_of(places)
    job.radices, job.passes = <int64_t*>address_of(radices), radices.count
    job.roots, job.root_count = data(roots), roots.count
    job.kind = FROM_REAL if from_real else TO_REAL if to_real else COMPLEX_LINES
    job.sign, job.scale = -1 if inverse else 1, scale / 2 if from_real else scale
    cdef double cycles = <double>job.outer * job.inner * job.points * (job.passes + 2) * 8 / LANES
    cdef size_t scratch = (job.points + 1) * sizeof(Point)
    if job.inner == 1:
        parallel_for(rows_share, &job, divide_up(job.outer, LANES), cycles, scratch)
    else:
        parallel_for(columns_share, &job, job.outer * divide_up(job.inner, LANES), cycles, scratch)
