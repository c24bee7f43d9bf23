"""The cpu's `random`: turns the twister's words into samples, as PyTorch does for the same seed.

Elements are filled in the order of memory. The stream is serial, and the GIL is held throughout,
so threads that share a generator take turns.
"""

from libc.math cimport M_PI, cos, fma, log, log1p, sin, sqrt
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from tinytensor._cext cimport journal
from tinytensor._cext.casts cimport find_cast
from tinytensor._cext.dtypes cimport BFLOAT16, BOOL, Code, FLOAT16, FLOAT32, FLOAT64, INT64
from tinytensor._cext.planner cimport Grid, Plan, add_tensor, simplify, start_plan, walk
from tinytensor._cext.samplers cimport (
    Source, next_binomial, next_gamma, next_normal, next_poisson
)
from tinytensor._cext.scalars cimport from_bfloat16, from_float16, to_bfloat16, to_float16
from tinytensor._cext.simd.twister cimport (
    BATCH, STATE_WORDS, Twister, draw_doubles, draw_flags, draw_floats, draw_words, joined,
    make_normal, seed_twister,
)
from tinytensor._cext.tensor cimport TensorBase, address_of, is_row_major


cdef class Stream:
    """The state behind a `Generator`."""

    cdef Source source

    def __cinit__(self):
        seed_twister(&self.source.twister, 0)

    def _restart(self, uint32_t seed):
        seed_twister(&self.source.twister, seed)
        self.source.has_spare = False

    def _draw(self, int64_t count):
        """The next `count` 32-bit words."""
        cdef bytearray words = bytearray(4 * count)
        draw_words(&self.source.twister, <uint32_t*><char*>words, count)
        return words

    def _get_words(self):
        return self.source.twister.words, self.source.twister.position

    def _set_words(self, words, int position):
        if len(words) != STATE_WORDS or not 0 <= position <= STATE_WORDS:
            raise RuntimeError("set_state: this is not the state of a Mersenne Twister")
        self.source.twister.words, self.source.twister.position = words, position

    @property
    def _spare_normal(self):
        return self.source.spare if self.source.has_spare else None

    @_spare_normal.setter
    def _spare_normal(self, value):
        self.source.spare, self.source.has_spare = value or 0.0, value is not None


ctypedef void (*Sampler)(Job* job, void* out, int count) noexcept nogil

cdef struct Job:
    Source* source
    Sampler sampler
    Code made  # the dtype that the sampler makes
    Code wanted
    double first, second  # the distribution's parameters
    uint64_t low, span  # those of `integers`, where a span of 0 stands for 2^64


cdef inline int size_of(Code code) noexcept nogil:
    return 1 if code == BOOL else 4 if code == FLOAT32 else 8


cdef inline void store(Job* job, Grid target, void* samples, int count) noexcept nogil:
    find_cast(job.wanted, job.made)(target, Grid(<char*>samples, size_of(job.made), 0), 1, count)


cdef void fill_block(void* context, Grid* grids, int64_t rows, int64_t columns) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef double samples[BATCH]
    cdef Grid target = grids[0]
    cdef int64_t row, column
    cdef int count
    for row in range(rows):
        for column from 0 <= column < columns by BATCH:
            count = <int>min(<int64_t>BATCH, columns - column)
            target.data = grids[0].data + row * target.down + column * target.across
            if job.made == job.wanted and target.across == size_of(job.made):
                job.sampler(job, target.data, count)
            else:
                job.sampler(job, samples, count)
                store(job, target, samples, count)


cdef void fill(TensorBase out, Stream stream, Job* job, Sampler sampler, Code made) noexcept:
    cdef Plan plan
    job.source, job.sampler, job.made, job.wanted = &stream.source, sampler, made, out.dtype.code
    if out.count:
        journal.note_kernel("twister", "words", out.dtype, <void*>draw_words)
        start_plan(&plan, out.rank, out.sizes)
        add_tensor(&plan, out)
        simplify(&plan)
        walk(&plan, 0, plan.count, fill_block, job)


cdef inline float rounded(float value, Code code) noexcept nogil:
    return from_float16(to_float16(value)) if code == FLOAT16 else from_bfloat16(to_bfloat16(value))


cdef void uniform_floats(Job* job, void* out, int count) noexcept nogil:
    cdef float* values = <float*>out
    cdef int place
    draw_floats(&job.source.twister, values, count, job.first, job.second)
    if job.wanted == FLOAT16 or job.wanted == BFLOAT16:  # rounding must not reach the upper bound
        for place in range(count):
            if rounded(values[place], job.wanted) == rounded(job.second, job.wanted):
                values[place] = job.first


cdef void uniform_doubles(Job* job, void* out, int count) noexcept nogil:
    cdef double* values = <double*>out
    cdef int place
    draw_doubles(&job.source.twister, values, count)
    if job.first != 0 or job.second != 1:
        for place in range(count):
            values[place] = fma(values[place], job.second - job.first, job.first)
            if values[place] == job.second:
                values[place] = job.first


def uniform(TensorBase out not None, Stream stream not None, double low, double high):
    cdef Job job
    job.first, job.second = low, high
    if out.dtype.code == FLOAT64:
        fill(out, stream, &job, uniform_doubles, FLOAT64)
    else:
        fill(out, stream, &job, uniform_floats, FLOAT32)


cdef void normal_singles(Job* job, void* out, int count) noexcept nogil:
    cdef int place
    for place in range(count):
        (<double*>out)[place] = next_normal(job.source) * job.second + job.first


cdef void normal_blocks(Job* job, void* out, int count) noexcept nogil:
    """`count` is a multiple of 16."""
    cdef double* values = <double*>out
    cdef double radius, angle
    cdef int block, place
    if job.made == FLOAT32:
        draw_floats(&job.source.twister, <float*>out, count, 0, 1)
        make_normal(<float*>out, count, job.first, job.second)
        return
    draw_doubles(&job.source.twister, values, count)
    for block in range(0, count, 16):
        for place in range(block, block + 8):
            radius, angle = sqrt(-2 * log(1 - values[place])), 2 * M_PI * values[place + 8]
            values[place] = radius * cos(angle) * job.second + job.first
            values[place + 8] = radius * sin(angle) * job.second + job.first


def normal(TensorBase out not None, Stream stream not None, double mean, double std):
    cdef Job job
    cdef uint32_t skipped[32]
    cdef int rest = out.count % 16, itemsize = out.dtype.itemsize
    cdef Grid target = Grid(address_of(out), itemsize, 0)
    job.first, job.second = mean, std
    if out.count < 16 or not is_row_major(out):
        fill(out, stream, &job, normal_singles, FLOAT64)
        return
    journal.note_kernel("twister", "words", out.dtype, <void*>draw_words)
    job.source, job.sampler, job.wanted = &stream.source, normal_blocks, out.dtype.code
    job.made = FLOAT64 if job.wanted == FLOAT64 else FLOAT32
    fill_block(&job, &target, 1, out.count - rest)
    if rest:  # the last 16 elements are made anew, as a block of their own
        if job.made == job.wanted:
            draw_words(&job.source.twister, skipped, rest * itemsize // 4)
        target.data += (out.count - 16) * itemsize
        fill_block(&job, &target, 1, 16)


cdef void narrow_integers(Job* job, void* out, int count) noexcept nogil:
    cdef uint32_t words[BATCH]
    cdef int place
    draw_words(&job.source.twister, words, count)
    for place in range(count):
        (<uint64_t*>out)[place] = job.low + words[place] % <uint32_t>job.span


cdef void wide_integers(Job* job, void* out, int count) noexcept nogil:
    cdef uint32_t words[2 * BATCH]
    cdef uint64_t draw
    cdef int place
    draw_words(&job.source.twister, words, 2 * count)
    for place in range(count):
        draw = joined(words + 2 * place)
        (<uint64_t*>out)[place] = job.low + draw % job.span if job.span else draw


def integers(TensorBase out not None, Stream stream not None, int64_t low, high, bint wide):
    cdef Job job
    job.low, job.span = <uint64_t>low, (high - low) & 0xFFFFFFFFFFFFFFFF
    fill(out, stream, &job, wide_integers if wide else narrow_integers, INT64)


cdef void flags(Job* job, void* out, int count) noexcept nogil:
    draw_flags(&job.source.twister, <uint8_t*>out, count, job.first)


def bernoulli(TensorBase out not None, Stream stream not None, double chance):
    cdef Job job
    job.first = chance
    fill(out, stream, &job, flags, BOOL)


cdef void waiting_times(Job* job, void* out, int count) noexcept nogil:
    cdef double* values = <double*>out
    cdef int place
    draw_doubles(&job.source.twister, values, count)
    for place in range(count):
        values[place] = -1 / job.first * log1p(-values[place])


def exponential(TensorBase out not None, Stream stream not None, double rate):
    cdef Job job
    job.first = rate
    fill(out, stream, &job, waiting_times, FLOAT64)


def shuffle(TensorBase out not None, Stream stream not None, bint wide):
    """The Fisher-Yates shuffle."""
    cdef uint32_t words[2 * BATCH]
    cdef int64_t* items = <int64_t*>address_of(out)
    cdef int64_t first, place, other
    cdef int count, step
    cdef uint64_t left
    for first from 0 <= first < out.count - 1 by BATCH:
        count = <int>min(<int64_t>BATCH, out.count - 1 - first)
        draw_words(&stream.source.twister, words, 2 * count if wide else count)
        for step in range(count):
            place = first + step
            left = out.count - place
            other = place + (joined(words + 2 * step) if wide else words[step]) % left
            items[place], items[other] = items[other], items[place]


ctypedef fused weight:
    float
    double


cdef void choose(
    Twister* twister, weight* sums, int64_t length, int64_t* out, int64_t count
) noexcept:
    """Draw from one row of weights, which become their normalised running sums."""
    cdef int64_t place, low, high, middle
    cdef double target
    for place in range(1, length):
        sums[place] += sums[place - 1]
    for place in range(length):
        sums[place] /= sums[length - 1]
    for place in range(count):
        draw_doubles(twister, &target, 1)
        low, high = 0, length - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if sums[middle] < target else (low, middle)
        out[place] = low


def categorical(TensorBase out not None, Stream stream not None, TensorBase weights not None):
    cdef Twister* twister = &stream.source.twister
    cdef int64_t row, length = weights.sizes[1], count = out.sizes[1]
    cdef int64_t* choices = <int64_t*>address_of(out)
    for row in range(out.sizes[0]):
        if weights.dtype.code == FLOAT32:
            choose(twister, <float*>address_of(weights) + row * length, length, choices, count)
        else:
            choose(twister, <double*>address_of(weights) + row * length, length, choices, count)
        choices += count


cdef inline double* doubles(TensorBase tensor) noexcept:
    return <double*>address_of(tensor)


def gamma(TensorBase out not None, Stream stream not None, TensorBase shapes not None):
    cdef int64_t place
    for place in range(out.count):
        doubles(out)[place] = next_gamma(&stream.source, doubles(shapes)[place])


def poisson(TensorBase out not None, Stream stream not None, TensorBase rates not None):
    cdef int64_t place
    for place in range(out.count):
        doubles(out)[place] = next_poisson(&stream.source, doubles(rates)[place])


def binomial(
    TensorBase out not None, Stream stream not None, TensorBase counts not None,
    TensorBase chances not None,
):
    cdef int64_t place
    for place in range(out.count):
        doubles(out)[place] = next_binomial(
            &stream.source, doubles(counts)[place], doubles(chances)[place]
        )
