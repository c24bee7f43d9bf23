"""Between float32 and 8-bit codes, in one pass: see operators/quantized/codes.py."""

from libc.stdint cimport int64_t, uint8_t

from tinytensor._cext.parallel cimport Share, Task, divide_up, parallel_for
from tinytensor._cext.simd.bytes cimport (
    Grid, encode, load_bytes, load_bytes_part, nearest, read_grid, store_bytes_upto,
)
from tinytensor._cext.simd.instructions cimport vfma
from tinytensor._cext.simd.vector cimport (
    LANES, ivec, load_upto, max_lanes, real, splat, splat_int, store_upto, sum_lanes, to_real, vec,
    vmax, vmin,
)
from tinytensor._cext.tensor cimport TensorBase, address_of, is_row_major


cdef struct Codes:
    uint8_t* start
    Grid grid
    int flip  # 128 for signed codes: flipping that bit adds 128, and makes them unsigned

cdef struct Job:
    int64_t count
    real* values
    Codes result, first, second


cdef Codes read_codes(TensorBase codes, object grid, int64_t count) except *:
    if codes.dtype.itemsize != 1 or codes.count != count:
        raise ValueError("codes: expected one byte for each element")
    cdef Codes found
    found.start, found.grid = <uint8_t*>address_of(codes), read_grid(grid)
    found.flip = 128 if codes.dtype.is_signed else 0
    return found


cdef real* read_values(TensorBase values) except? NULL:
    if values.dtype.itemsize != sizeof(real):
        raise ValueError("codes: expected float32 values")
    return <real*>address_of(values)


cdef inline vec decode(const Codes* codes, int64_t at, int64_t count) noexcept nogil:
    cdef const uint8_t* source = codes.start + at
    cdef ivec found = load_bytes(source) if count >= LANES else load_bytes_part(source, <int>count)
    found = (found ^ splat_int(codes.flip)) - splat_int(codes.grid.zero_point + codes.flip)
    return to_real(found) * splat(codes.grid.scale)


cdef void encode_share(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef Grid grid = job.result.grid
    cdef int64_t at
    cdef vec steps
    for at from share.start * LANES <= at < share.stop * LANES by LANES:
        steps = load_upto(job.values + at, job.count - at)
        steps = vfma(steps, splat(grid.inverse), splat(grid.zero_point))
        store_bytes_upto(job.result.start + at, nearest(steps, grid.low, grid.high), job.count - at)


cdef void decode_share(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef int64_t at
    for at from share.start * LANES <= at < share.stop * LANES by LANES:
        store_upto(job.values + at, decode(&job.first, at, job.count - at), job.count - at)


cdef void add_share(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef int64_t at
    cdef vec total
    for at from share.start * LANES <= at < share.stop * LANES by LANES:
        total = decode(&job.first, at, job.count - at) + decode(&job.second, at, job.count - at)
        store_bytes_upto(job.result.start + at, encode(total, &job.result.grid), job.count - at)


cdef int run(Task task, Job* job) except -1:
    return parallel_for(task, job, divide_up(job.count, LANES), 0.3 * job.count, 0)


def encode_all(TensorBase codes not None, TensorBase values not None, grid):
    """The tensors of each function here have one layout, without gaps."""
    cdef Job job
    job.count, job.values = values.count, read_values(values)
    job.result = read_codes(codes, grid, job.count)
    run(encode_share, &job)


def extremes(TensorBase values not None):
    """The least and the greatest of the values and 0. The second is NaN unless all are finite."""
    if not is_row_major(values):
        raise ValueError("extremes: expected contiguous values")
    cdef const real* start = read_values(values)
    cdef vec found, least = splat(0), most = splat(0), any_nan = splat(0)
    cdef int64_t at
    for at from 0 <= at < values.count by LANES:
        found = load_upto(start + at, values.count - at)
        least, most, any_nan = vmin(least, found), vmax(most, found), any_nan + (found - found)
    return -max_lanes(-least), max_lanes(most) + sum_lanes(any_nan)


def decode_all(TensorBase values not None, TensorBase codes not None, grid):
    cdef Job job
    job.count, job.values = values.count, read_values(values)
    job.first = read_codes(codes, grid, job.count)
    run(decode_share, &job)


def add(
    TensorBase result not None, grid, TensorBase first not None, first_grid,
    TensorBase second not None, second_grid,
):
    cdef Job job
    job.count = result.count
    job.result = read_codes(result, grid, job.count)
    job.first = read_codes(first, first_grid, job.count)
    job.second = read_codes(second, second_grid, job.count)
    run(add_share, &job)
