# Products so small that choosing blocks and packing would cost more than the arithmetic, and single
# dot products, for which there is nothing to block. Part of gemm.pyx.

cdef enum:
    TINY_STEPS = 96  # of the innermost loop; the blocked product's overhead is about this many


cdef inline bint fills_lanes(const Gemm* gemm) noexcept nogil:
    """Whether a row of B is best loaded as one vector."""
    return gemm.b.across == 1 and 1 < gemm.columns <= LANES


cdef inline bint is_along_depth(const Gemm* gemm) noexcept nogil:
    return gemm.a.across == 1 and gemm.b.down == 1 and gemm.depth >= LANES


cdef bint is_tiny(const Gemm* gemm) noexcept:
    cdef double steps = <double>gemm.rows * gemm.depth * (1 if fills_lanes(gemm) else gemm.columns)
    cdef bint one_dot = gemm.rows == 1 == gemm.columns and is_along_depth(gemm)
    return gemm.start == FROM_ZERO and (steps <= TINY_STEPS or one_dot)


cdef inline real dot(const real* a, const real* b, int64_t count) noexcept nogil:
    cdef vec total = splat(0), part, other
    cdef int64_t start, stop, k
    for start from 0 <= start < count by MOST_DOT_DEPTH:
        part, other, stop = splat(0), splat(0), min(start + MOST_DOT_DEPTH, count)
        for k from start <= k <= stop - 2 * LANES by 2 * LANES:
            part += load(a + k) * load(b + k)
            other += load(a + k + LANES) * load(b + k + LANES)
        for k from stop - (stop - start) % (2 * LANES) <= k < stop by LANES:
            part += load_upto(a + k, stop - k) * load_upto(b + k, stop - k)
        total += part + other
    return sum_lanes(total)


cdef inline void multiply_tiny(const Gemm* gemm) noexcept nogil:
    cdef int64_t i, j, k
    cdef vec sums
    cdef real total
    for i in range(gemm.rows):
        if fills_lanes(gemm):
            sums = splat(0)
            for k in range(gemm.depth):
                sums += splat(item(gemm.a, i, k)[0]) * load_upto(item(gemm.b, k, 0), gemm.columns)
            store_upto(item(gemm.c, i, 0), sums, gemm.columns)
            continue
        for j in range(gemm.columns):
            if is_along_depth(gemm):
                total = dot(item(gemm.a, i, 0), item(gemm.b, 0, j), gemm.depth)
            else:
                total = 0
                for k in range(gemm.depth):
                    total += item(gemm.a, i, k)[0] * item(gemm.b, k, j)[0]
            item(gemm.c, i, j)[0] = total


cdef void tiny_share(void* job, Share* share) noexcept nogil:
    """Finds a matrix by division only when the last dimension of the batch starts again."""
    cdef Gemm* whole = <Gemm*>job
    cdef Gemm gemm
    cdef int last = whole.batch_rank - 1
    cdef int64_t run = whole.batch_sizes[last] if last >= 0 else 1, task = share.start, stop
    while task < share.stop:
        gemm, stop = rectangle(whole, task), min(round_up(task + 1, run), share.stop)
        while True:
            multiply_tiny(&gemm)
            task += 1
            if task == stop:
                break
            gemm.a.data += gemm.a.batch_strides[last]
            gemm.b.data += gemm.b.batch_strides[last]
            gemm.c.data += gemm.c.batch_strides[last]
