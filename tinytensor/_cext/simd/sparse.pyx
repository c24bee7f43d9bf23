"""A sparse matrix times a dense one, and its gradients: see operators/sparse/_kernels.py.

Each function returns False if it met an index that is out of range.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memset

from tinytensor._cext.entries cimport Index, at, index_of, is_outside
from tinytensor._cext.parallel cimport (
    Share, Task, claim, count_shares, divide_up, parallel_for, run_shares
)
from tinytensor._cext.simd.vector cimport (
    LANES, REGISTERS, data, int_lane, ivec, less_equal, load, load_upto, not_equal, prefetch, real,
    select, select_int, splat, splat_int, store_upto, sum_lanes, vec,
)
from tinytensor._cext.tensor cimport TensorBase, is_row_major


# Rows that are shorter than a `vec`. Cython takes `items` for one float, as it does a `vec`.
cdef extern from "vector.h":
    """
    #define SHORT_VECTOR(n) __attribute__((vector_size(n * sizeof(real)), packed))
    typedef struct { real items; } single;
    typedef struct { real items SHORT_VECTOR(2); } pair;
    typedef struct { real items SHORT_VECTOR(4); } quartet;
    typedef struct { real items SHORT_VECTOR(8); } octet;
    """
    ctypedef struct single:
        real items
    ctypedef struct pair:
        real items
    ctypedef struct quartet:
        real items
    ctypedef struct octet:
        real items

ctypedef fused narrow:
    single
    pair
    quartet
    octet

cdef enum:
    PARTS = 8  # vectors of a row that are summed in registers at once
    LONG = 16  # entries: in a shorter row, a second loop costs more than it saves
    AHEAD = 12  # entries: enough to hide a row's way from memory
    STRETCH = 512  # entries that are summed on their own, so that a long row's error stays small
    PIECES = 8  # for each thread, so that one that meets long rows can leave work to the others
    SAMPLES = 128  # entries that show how the rest are spread over the rows
    NEAR = 1 << 19  # bytes: a smaller matrix stays in L2, and needs no prefetching


cdef struct Job:
    Index rows  # for each entry its row, or for each row its first entry
    Index columns
    real* values  # one for each entry
    real* tall  # `height` by `width`, with a row for each row of the sparse matrix
    real* deep  # `depth` by `width`, with a row for each of its columns
    int64_t count, height, depth, width
    bint is_far
    bint* broken
    int64_t pieces
    int64_t* winners
    real sign
    int64_t block_height, block_width


cdef Index checked(TensorBase vector, int64_t count) except *:
    return index_of(vector, count)  # not inline, since this file is compiled six times


cdef int start_job(
    Job* job, TensorBase tall, TensorBase values, TensorBase deep, bint* broken
) except -1:
    """Fills in all but the indices."""
    cdef TensorBase operand
    for operand in (tall, values, deep):
        if not is_row_major(operand) or operand.dtype.itemsize != sizeof(real):
            raise RuntimeError("expected contiguous operands of one floating-point dtype")
    if tall.rank != 2 or deep.rank != 2 or tall.sizes[1] != deep.sizes[1]:
        raise RuntimeError("expected two matrices of one width")
    job.count = values.count
    job.values, job.tall, job.deep = data(values), data(tall), data(deep)
    job.height, job.depth, job.width = tall.sizes[0], deep.sizes[0], deep.sizes[1]
    job.is_far, job.broken, job.winners = deep.count * sizeof(real) > NEAR, broken, NULL
    return 0


cdef inline double cycles_of(const Job* job) noexcept:
    return (job.count + job.height) * (2 + 0.15 * job.width)


cdef inline size_t unchecked_row(const Job* job, const real* matrix, int64_t row) noexcept nogil:
    """An address that is only good for prefetching."""
    return <size_t>matrix + <size_t>row * job.width * sizeof(real)


cdef inline size_t later_row(const Job* job, int64_t entry) noexcept nogil:
    return unchecked_row(job, job.deep, at(job.columns, min(entry + AHEAD, job.count - 1)))


cdef inline void prefetch_row(const Job* job, size_t address) noexcept nogil:
    cdef int64_t offset, nbytes = job.width * sizeof(real)
    for offset from 0 <= offset < nbytes by 64:
        prefetch(<void*>(address + offset))


# Compressed rows. A thread makes whole rows of the result, each in registers.

cdef int64_t first_row(const Job* job, int64_t piece) noexcept nogil:
    """Pieces have equal shares of the entries and rows together, however the entries are spread."""
    cdef int64_t low = 0, high = job.height, middle
    cdef int64_t goal = (job.count + job.height) // job.pieces * piece
    if piece == 0 or piece == job.pieces:
        return job.height if piece else 0
    while low < high:
        middle = (low + high) // 2
        if at(job.rows, middle) + middle < goal:
            low = middle + 1
        else:
            high = middle
    return low


# Some entries in L1, checked already, so that the loops over them have nothing else to decide.
cdef struct Stretch:
    int64_t offsets[STRETCH + AHEAD]  # of each entry's row in the dense matrix
    int64_t ends[STRETCH + 1]  # of each row of the result, counted from the first entry here
    int64_t rows
    real* values
    real* out
    bint continues  # whether the first row began in the stretch before


cdef bint stage_columns(const Job* job, int64_t* offsets, int64_t first) noexcept nogil:
    cdef Index columns = job.columns
    cdef int64_t count = min(job.count - first, <int64_t>(STRETCH + AHEAD))
    cdef int64_t entry, column, width = job.width, last = job.depth - 1, signs = 0
    for entry in range(count):
        column = at(columns, first + entry)
        signs |= column | (last - column)
        offsets[entry] = column * width
    for entry in range(count, min(count + AHEAD, <int64_t>(STRETCH + AHEAD))):
        offsets[entry] = 0
    return signs >= 0


cdef inline void add_term(
    narrow* total, const real* deep, const Stretch* stretch, const real* values, int64_t entry
) noexcept nogil:
    total.items += (<narrow*>(deep + stretch.offsets[entry])).items * values[entry]


cdef inline void sum_narrow(const narrow* deep, const Stretch* stretch) noexcept nogil:
    """Each row of `deep` and of the result is one `narrow`."""
    cdef narrow* out = <narrow*>stretch.out
    cdef narrow zero, earlier, total, side
    cdef const real* values = stretch.values
    cdef int64_t row, stop, step, entry = 0
    memset(&zero, 0, sizeof(narrow))
    earlier = out[0] if stretch.continues else zero
    for row in range(stretch.rows):
        total, stop = zero, stretch.ends[row]
        while stop - entry >= LONG:  # sums of 4 on the side, which need not wait for the total
            side = zero
            for step in range(4):
                add_term[narrow](&side, <real*>deep, stretch, values, entry + step)
            total.items += side.items
            entry += 4
        while entry < stop:
            add_term[narrow](&total, <real*>deep, stretch, values, entry)
            entry += 1
        out[row] = total
    out.items += earlier.items


cdef inline int64_t lanes_in(int part, int parts, int64_t last) noexcept nogil:
    return last if part == parts - 1 else <int64_t>LANES


cdef inline void add_entry(
    vec* totals, const real* deep, const int64_t* offset, real value, int parts, int64_t lanes,
    bint is_far,
) noexcept nogil:
    cdef int part
    for part in range(parts):
        if is_far:
            prefetch(deep + offset[AHEAD] + part * LANES)
        source = deep + offset[0] + part * LANES
        totals[part] += splat(value) * load_upto(source, lanes_in(part, parts, lanes))


cdef inline void sum_panel(
    const Job* job, const Stretch* stretch, int64_t left, int parts
) noexcept nogil:
    """`parts` vectors of each row, from column `left`. The last may be cut short."""
    cdef vec totals[PARTS]
    cdef vec others[PARTS]
    cdef const real* deep = job.deep + left
    cdef const real* values = stretch.values
    cdef const int64_t* offsets = <int64_t*>stretch.offsets
    cdef real* out = stretch.out + left
    cdef int64_t row, stop, kept, entry = 0
    cdef int64_t width = job.width, lanes = width - left - (parts - 1) * LANES
    cdef bint is_far = job.is_far
    cdef int part
    for row in range(stretch.rows):
        for part in range(parts):
            totals[part] = others[part] = splat(0)
        stop = stretch.ends[row]
        while parts <= 2 and stop - entry >= LONG:  # few sums would each wait for their last step
            add_entry(totals, deep, offsets + entry, values[entry], parts, lanes, is_far)
            add_entry(others, deep, offsets + entry + 1, values[entry + 1], parts, lanes, is_far)
            entry += 2
        while entry < stop:
            add_entry(totals, deep, offsets + entry, values[entry], parts, lanes, is_far)
            entry += 1
        for part in range(parts):
            target, kept = out + row * width + part * LANES, lanes_in(part, parts, lanes)
            if row == 0 and stretch.continues:
                others[part] += load_upto(target, kept)
            store_upto(target, totals[part] + others[part], kept)


cdef void sum_stretch(const Job* job, const Stretch* stretch) noexcept nogil:
    cdef int64_t left = job.width, parts
    if job.width == 1:
        sum_narrow[single](<single*>job.deep, stretch)
    elif job.width == 2:
        sum_narrow[pair](<pair*>job.deep, stretch)
    elif job.width == 4:
        sum_narrow[quartet](<quartet*>job.deep, stretch)
    elif job.width == 8 < LANES:
        sum_narrow[octet](<octet*>job.deep, stretch)
    else:
        left = 0
    while left < job.width:
        parts = divide_up(job.width - left, LANES)
        if parts >= PARTS:
            sum_panel(job, stretch, left, PARTS)
        elif parts >= 4:
            sum_panel(job, stretch, left, 4)
        elif parts == 3:
            sum_panel(job, stretch, left, 3)
        elif parts == 2:
            sum_panel(job, stretch, left, 2)
        else:
            sum_panel(job, stretch, left, 1)
        left += (PARTS if parts >= PARTS else 4) * LANES


cdef bint sum_piece(const Job* job, int64_t row, int64_t last) noexcept nogil:
    cdef Stretch stretch
    cdef Index starts = job.rows
    cdef int64_t first = at(starts, row), rows, most, length, before, end = 0
    stretch.continues = False
    while row < last:
        if is_outside(first, job.count + 1) or not stage_columns(job, stretch.offsets, first):
            return False
        length = min(job.count - first, <int64_t>STRETCH)
        rows, most, before = 0, min(last - row, <int64_t>STRETCH), 0
        while rows < most:
            end = at(starts, row + rows + 1) - first
            if not before <= end <= length:
                break
            stretch.ends[rows] = before = end
            rows += 1
        if rows < most:  # the next row goes on past this stretch
            if not length < end <= job.count - first:
                return False
            stretch.ends[rows] = before = length
        stretch.rows = rows + (rows < most)
        stretch.values, stretch.out = job.values + first, job.tall + row * job.width
        sum_stretch(job, &stretch)
        row, first, stretch.continues = row + rows, first + before, rows < most
    return True


cdef void sum_rows(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef int64_t piece
    while claim(share, &piece):
        if not sum_piece(job, first_row(job, piece), first_row(job, piece + 1)):
            job.broken[0] = True


cdef inline void search_panel(
    const Job* job, int64_t row, const int64_t* span, int64_t left, int64_t lanes
) noexcept nogil:
    cdef vec best = splat(-INFINITY), value
    cdef ivec winners = splat_int(0), better
    cdef int64_t entry, column, place = row * job.width + left
    cdef int lane
    for entry from span[1] > entry >= span[0]:  # the first wins a tie
        column = at(job.columns, entry)
        if is_outside(column, job.depth):
            job.broken[0] = True
            return
        value = load_upto(job.deep + column * job.width + left, lanes)
        value *= splat(job.sign * job.values[entry])
        better = less_equal(best, value) | not_equal(value, value)
        best = select(better, value, best)
        winners = select_int(better, splat_int(entry), winners)
    store_upto(job.tall + place, best * splat(job.sign) if span[0] < span[1] else splat(0), lanes)
    if job.winners != NULL:
        for lane in range(lanes):
            job.winners[place + lane] = int_lane(winners, lane)


cdef void search_rows(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef int64_t piece, row, left, entry
    cdef int64_t span[2]
    while claim(share, &piece):
        for row in range(first_row(&job, piece), first_row(&job, piece + 1)):
            span[0], span[1] = at(job.rows, row), at(job.rows, row + 1)
            if not 0 <= span[0] <= span[1] <= job.count:
                job.broken[0] = True
                return
            for entry in range(span[0], span[1] if job.is_far else span[0]):
                prefetch_row(&job, later_row(&job, entry))
            for left from 0 <= left < job.width by LANES:
                search_panel(&job, row, span, left, min(job.width - left, <int64_t>LANES))


include "sparse_blocks.pxi"


def by_rows(
    TensorBase out not None, TensorBase starts not None, TensorBase columns not None,
    TensorBase values not None, TensorBase dense not None, int sign=0, TensorBase winners=None,
):
    """The sum of each row's products; with a `sign` of 1 their maximum, and with -1 their minimum.

    `winners` is a flat int64 tensor that then gets the entry behind each item of `out`. For the
    sum, the values may be blocks, and the indices then count those.
    """
    cdef bint broken = False
    cdef Task task = search_rows if sign else sum_rows
    cdef Job job
    start_job(&job, out, values, dense, &broken)
    cdef double cycles = cycles_of(&job)
    if values.rank == 3:
        job.block_height, job.block_width = values.sizes[1], values.sizes[2]
        if sign or job.block_height == 0 or job.block_width == 0:
            raise RuntimeError("expected a sum, and blocks that are not empty")
        job.height, job.depth = job.height // job.block_height, job.depth // job.block_width
        job.count, task = values.sizes[0], sum_block_rows
    job.rows, job.columns = checked(starts, job.height + 1), checked(columns, job.count)
    cdef int shares = count_shares(job.height, cycles)
    job.pieces, job.sign = 1 if shares == 1 else shares * PIECES, sign
    if winners is not None:
        if not checked(winners, out.count).is_wide:
            raise TypeError("expected room for int64 winners")
        job.winners = <int64_t*>data(winners)
    run_shares(task, &job, job.pieces, shares)
    return not broken and at(job.rows, 0) == 0 and at(job.rows, job.height) == job.count


# Entries in any order.

cdef inline void add_row(
    real* target, const real* source, real value, int64_t width
) noexcept nogil:
    cdef vec scale = splat(value)
    cdef int64_t left, lanes
    if width < 4:  # a masked store makes the next load of that row wait
        for left in range(width):
            target[left] += value * source[left]
        return
    for left from 0 <= left < width by LANES:
        lanes = width - left
        store_upto(
            target + left,
            load_upto(target + left, lanes) + scale * load_upto(source + left, lanes),
            lanes,
        )


cdef int64_t first_owned(const Job* job, int index, int shares) noexcept nogil:
    """As `first_row`, going by a sample of the entries."""
    cdef int64_t low = 0, high = job.height, middle, before, turn
    cdef int64_t goal = (job.count + job.height) // shares * index, gap = job.count // SAMPLES
    if index == 0 or index == shares:
        return job.height if index else 0
    while low < high:
        middle, before = (low + high) // 2, 0
        for turn in range(<int64_t>SAMPLES if gap else 0):
            before += gap * (at(job.rows, turn * gap) < middle)
        if before + middle < goal:
            low = middle + 1
        else:
            high = middle
    return low


cdef void add_entries(void* context, Share* share) noexcept nogil:
    """A thread reads every entry, and keeps those that fall in its own rows of the result."""
    cdef Job job = (<Job*>context)[0]
    cdef int64_t entries[STRETCH]
    cdef int64_t rows[STRETCH]
    cdef int64_t first, entry, row, column, kept, place
    cdef int64_t top = first_owned(&job, share.index, share.count)
    cdef int64_t owned = max(first_owned(&job, share.index + 1, share.count) - top, 0)
    cdef bint broken = False
    cdef bint is_far = job.is_far or owned * job.width * sizeof(real) > NEAR
    memset(job.tall + top * job.width, 0, owned * job.width * sizeof(real))
    for first from 0 <= first < job.count by STRETCH:
        kept = 0
        for entry in range(first, min(first + STRETCH, job.count)):
            row = at(job.rows, entry)
            entries[kept], rows[kept] = entry, row
            kept += not is_outside(row - top, owned)
            broken |= is_outside(row, job.height)
        for place in range(kept):
            column = at(job.columns, entries[place])
            if is_outside(column, job.depth):
                broken = True
                break
            if is_far and place + AHEAD < kept:
                entry = entries[place + AHEAD]
                prefetch_row(&job, unchecked_row(&job, job.tall, rows[place + AHEAD]))
                prefetch_row(&job, unchecked_row(&job, job.deep, at(job.columns, entry)))
            add_row(
                job.tall + rows[place] * job.width, job.deep + column * job.width,
                job.values[entries[place]], job.width,
            )
    if broken:
        job.broken[0] = True


def by_entries(
    TensorBase out not None, TensorBase rows not None, TensorBase columns not None,
    TensorBase values not None, TensorBase dense not None,
):
    cdef bint broken = False
    cdef Job job
    start_job(&job, out, values, dense, &broken)
    job.rows, job.columns = checked(rows, job.count), checked(columns, job.count)
    parallel_for(add_entries, &job, job.height, cycles_of(&job), 0)
    return not broken and (job.height > 0 or job.count == 0)


cdef inline real dot(const real* first, const real* second, int64_t width) noexcept nogil:
    cdef vec even = splat(0), odd = splat(0)
    cdef int64_t left, pairs = width - width % (2 * LANES)
    if width == 1:
        return first[0] * second[0]
    for left from 0 <= left < pairs by 2 * LANES:
        even += load(first + left) * load(second + left)
        odd += load(first + left + LANES) * load(second + left + LANES)
    for left from pairs <= left < width by LANES:
        even += load_upto(first + left, width - left) * load_upto(second + left, width - left)
    return sum_lanes(even + odd)


cdef void dot_entries(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef int64_t entry, row, column
    for entry in range(share.start, share.stop):
        row, column = at(job.rows, entry), at(job.columns, entry)
        if is_outside(row, job.height) or is_outside(column, job.depth):
            job.broken[0] = True
            return
        if job.is_far:
            prefetch_row(&job, later_row(&job, entry))
        first, second = job.tall + row * job.width, job.deep + column * job.width
        job.values[entry] = dot(first, second, job.width)


def sample(
    TensorBase out not None, TensorBase rows not None, TensorBase columns not None,
    TensorBase left not None, TensorBase right not None,
):
    cdef bint broken = False
    cdef Job job
    start_job(&job, left, out, right, &broken)
    job.rows, job.columns = checked(rows, job.count), checked(columns, job.count)
    parallel_for(dot_entries, &job, job.count, cycles_of(&job), 0)
    return not broken
