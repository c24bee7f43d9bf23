"""3 x 3 convolution with a quarter of the multiplications. winograd_transforms.pxd has the algebra.

The output is cut into tiles of 4 x 4. Each tile's 6 x 6 inputs, and each filter, become values at
36 *points*, and at each point the sum over channels is one matrix product:

    products[point][tile, filter] = inputs[point][tile, channel] @ filters[point][channel, filter]

The lanes hold channels, so each strip of an image is transposed on its way in and out. A task
transforms only what it is about to multiply, and so works within the cache.
"""

from libc.stdint cimport int64_t

from tinytensor._cext.parallel cimport Share, claim, count_shares, divide_up, round_up, run_shares
from tinytensor._cext.simd.gathered cimport gather_rows, scatter_rows
from tinytensor._cext.simd.gemm cimport multiply
from tinytensor._cext.simd.product cimport (
    FROM_C, FROM_ZERO, PANEL, Product, fill_offsets, set_a, set_b, set_c
)
from tinytensor._cext.simd.vector cimport (
    LANES, data, load, load_upto, real, splat, store, sum_lanes, vec
)
from tinytensor._cext.simd.winograd_transforms cimport (
    from_inputs, from_outputs, from_taps, to_outputs, to_taps
)
from tinytensor._cext.tensor cimport TensorBase


cdef enum:
    POINTS = 36
    WIDTH = 64  # channels or filters at a time; every buffer has rows of this length
    TILES = 24  # in a block, whose inputs and products then take less than half of a 1 MB L2
    MOST_TILES = 64  # one larger block is better than two, as the filters need not be kept
    MOST_ROWS = 6 * (4 * MOST_TILES + 2)  # the inputs of the longest strip
    # One point's matrix. The extra cache line keeps the 36 of them from sharing a cache set.
    PLANE = WIDTH * WIDTH + 16
    KEPT_CHANNELS = 8 * WIDTH  # up to here, a task's transformed filters serve the next task too

cdef real zeros[WIDTH]


cdef struct Images:
    real* data
    int64_t channels, height, width
    int64_t next_image, next_channel, down, across


cdef struct Job:
    Images input, output
    real* weight
    int64_t next_filter, next_channel, next_tap  # of the weight
    bint flipped
    const real* bias
    int64_t top_padding, left_padding
    int64_t tiles_down, tiles_across, tiles
    int64_t block_tiles
    int64_t splits, next_split  # for the weight's gradient: parts of the tiles, summed apart
    bint finite


# A share's working memory. The first three hold a matrix for each point.
cdef struct Buffers:
    real* inputs
    real* outputs
    real* filters
    int64_t tile_plane  # from one point to the next in `inputs` and `outputs`
    real* rows  # taps or pixels on their way from or to a tensor
    int64_t* offsets  # where in the tensor each of those rows lies
    int64_t* steps


cdef struct Tile:
    int64_t image, top, left


cdef inline Tile tile_at(const Job* job, int64_t number) noexcept nogil:
    cdef int64_t row = number // job.tiles_across
    return Tile(row // job.tiles_down, row % job.tiles_down * 4, number % job.tiles_across * 4)


cdef size_t lay_out(Buffers* buffers, const Job* job, char* scratch, int64_t kept) noexcept nogil:
    """Returns the bytes used. `kept` is how many sets of transformed filters there are."""
    buffers.tile_plane = job.block_tiles * WIDTH + 16
    buffers.inputs = <real*>scratch
    buffers.outputs = buffers.inputs + POINTS * buffers.tile_plane
    buffers.filters = buffers.outputs + POINTS * buffers.tile_plane
    buffers.rows = buffers.filters + kept * POINTS * PLANE
    buffers.offsets = <int64_t*>(buffers.rows + MOST_ROWS * WIDTH)
    buffers.steps = buffers.offsets + MOST_ROWS
    return <char*>(buffers.steps + WIDTH) - scratch


cdef inline int64_t strip_from(const Job* job, Tile tile, int64_t most) noexcept nogil:
    """How many tiles from this one lie side by side."""
    return min(most, job.tiles_across - tile.left // 4)


cdef void list_pixels(
    int64_t* offsets, Images images, int64_t top, int64_t left, int64_t height, int64_t width
) noexcept nogil:
    cdef int64_t y, x
    for y in range(height):
        for x in range(width):
            offsets[y * width + x] = (top + y) * images.down + (left + x) * images.across


cdef Images open_strip(
    const Buffers* buffers, Images images, Tile corner, int64_t height, int64_t width,
    int64_t channel,
) noexcept nogil:
    """One image from `channel` on, with its channels last: a copy of this patch if need be."""
    cdef int64_t top = max(corner.top, 0), left = max(corner.left, 0)
    images.data += corner.image * images.next_image + channel * images.next_channel
    images.channels = min(<int64_t>WIDTH, images.channels - channel)
    height = min(corner.top + height, images.height) - top
    width = min(corner.left + width, images.width) - left
    if images.next_channel != 1 and height > 0 and width > 0:
        list_pixels(buffers.offsets, images, top, left, height, width)
        gather_rows(
            buffers.rows, WIDTH, images.data, buffers.offsets, height * width, images.next_channel,
            images.channels,
        )
        images.down, images.across = width * WIDTH, WIDTH
        images.data = buffers.rows - top * images.down - left * images.across
    return images


cdef inline void transform_tile(
    real* target, int64_t plane, const Images* image, int64_t top, int64_t left, bint is_input
) noexcept nogil:
    cdef int side = 6 if is_input else 4, i, j
    cdef const real* pixels[6][6]
    cdef vec values[6][6]
    cdef vec halfway[6][6]
    cdef int64_t lane
    for i in range(side):
        for j in range(side):
            pixels[i][j] = zeros
            if 0 <= top + i < image.height and 0 <= left + j < image.width:
                pixels[i][j] = image.data + (top + i) * image.down + (left + j) * image.across
    for lane from 0 <= lane < image.channels by LANES:
        for j in range(side):
            for i in range(side):
                values[i][j] = load_upto(pixels[i][j] + lane, image.channels - lane)
            if is_input:
                from_inputs(&halfway[0][j], &values[0][j], 6)
            else:
                from_outputs(&halfway[0][j], &values[0][j], 6)
        for i in range(6):
            if is_input:
                from_inputs(values[i], halfway[i], 1)
            else:
                from_outputs(values[i], halfway[i], 1)
            for j in range(6):
                store(target + (6 * i + j) * plane + lane, values[i][j])


cdef void transform_tiles(
    const Job* job, const Buffers* buffers, int64_t first, int64_t count, int64_t channel,
    bint are_inputs,
) noexcept nogil:
    """Fill [point][tile, channel] for WIDTH channels of the input, or of the output's gradient."""
    cdef int64_t done = 0, border = 2 if are_inputs else 0, strip, place, x
    cdef real* target = buffers.inputs if are_inputs else buffers.outputs
    cdef Images image
    cdef Tile tile
    while done < count:
        tile = tile_at(job, first + done)
        strip = strip_from(job, tile, count - done)
        if are_inputs:
            tile.top, tile.left = tile.top - job.top_padding, tile.left - job.left_padding
        image = job.input if are_inputs else job.output
        image = open_strip(buffers, image, tile, 4 + border, 4 * strip + border, channel)
        for place in range(strip):
            to, x = target + (done + place) * WIDTH, tile.left + 4 * place
            if are_inputs:  # a constant argument gives each kind its own unrolled code
                transform_tile(to, buffers.tile_plane, &image, tile.top, x, True)
            else:
                transform_tile(to, buffers.tile_plane, &image, tile.top, x, False)
        done += strip


cdef inline int64_t tap_row(const Job* job, int64_t channel, int tap, int64_t count) noexcept nogil:
    """The rows of taps are in the weight's own order, so that they move in long runs."""
    return tap * count + channel if job.next_channel == 1 else channel * 9 + tap


cdef void list_taps(const Job* job, int64_t* offsets, int64_t first, int64_t count) noexcept nogil:
    cdef int64_t channel
    cdef int tap
    for channel in range(count):
        for tap in range(9):
            offsets[tap_row(job, channel, tap, count)] = (
                (first + channel) * job.next_channel + tap * job.next_tap
            )


cdef void transform_filters(
    const Job* job, const Buffers* buffers, real* target, int64_t front, int64_t depth,
    int64_t left, int64_t columns,
) noexcept nogil:
    """target[point][channel, filter], for `depth` channels and `columns` filters."""
    cdef vec values[6][6]
    cdef vec halfway[6][6]
    cdef int64_t first, count, channel, lane, row
    cdef int i, j, tap
    for first from 0 <= first < depth by LANES:  # so few channels at a time that they stay in L1
        count = min(<int64_t>LANES, depth - first)
        list_taps(job, buffers.offsets, front + first, count)
        gather_rows(
            buffers.rows, WIDTH, job.weight + left * job.next_filter, buffers.offsets, 9 * count,
            job.next_filter, columns,
        )
        for channel in range(count):
            for lane from 0 <= lane < columns by LANES:
                for j in range(3):
                    for i in range(3):
                        tap = 8 - 3 * i - j if job.flipped else 3 * i + j
                        row = tap_row(job, channel, tap, count)
                        values[i][j] = load(buffers.rows + row * WIDTH + lane)
                    from_taps(&halfway[0][j], &values[0][j], 6)
                to = target + (first + channel) * WIDTH + lane
                for i in range(6):
                    from_taps(values[i], halfway[i], 1)
                    for j in range(6):
                        store(to + (6 * i + j) * PLANE, values[i][j])


cdef inline void load_points(vec* values, const real* source, int64_t plane) noexcept nogil:
    cdef int point
    for point in range(POINTS):
        values[point] = load(source + point * plane)


cdef bint store_strip(
    const Job* job, const Buffers* buffers, int64_t number, Tile tile, int64_t count, int64_t left,
    int64_t columns,
) noexcept nogil:
    """Finish `count` tiles that lie side by side. Returns whether every output is finite."""
    cdef Images output = job.output
    cdef int64_t height = min(4, output.height - tile.top)
    cdef int64_t width = min(4 * count, output.width - tile.left), place, lane
    cdef vec values[6][6]
    cdef vec halfway[6][6]
    cdef vec bias, check = splat(0)
    cdef int i, j
    for place in range(count):
        for lane from 0 <= lane < columns by LANES:
            bias = load_upto(job.bias + left + lane, columns - lane) if job.bias else splat(0)
            products = buffers.outputs + (number + place) * WIDTH + lane
            to = buffers.rows + 4 * place * WIDTH + lane
            load_points(values[0], products, buffers.tile_plane)
            for j in range(6):
                to_outputs(&halfway[0][j], &values[0][j], 6)
            for i in range(4):
                to_outputs(values[i], halfway[i], 1)
                for j in range(4):
                    if i < height and 4 * place + j < width:
                        store(to + (i * width + j) * WIDTH, values[i][j] + bias)
                check += ((values[i][0] + values[i][1]) + (values[i][2] + values[i][3])) * splat(0)
    list_pixels(buffers.offsets, output, tile.top, tile.left, height, width)
    output.data += tile.image * output.next_image + left * output.next_channel
    scatter_rows(
        buffers.rows, WIDTH, output.data, buffers.offsets, height * width, output.next_channel,
        columns,
    )
    return sum_lanes(check) == 0


cdef inline void multiply_point(
    Product* product, const real* b, int64_t depth, int64_t columns, real* c, bint adds
) noexcept nogil:
    cdef int64_t left, padded = round_up(columns, LANES)
    for left from 0 <= left < padded by PANEL:
        set_b(product, b + left, depth, min(<int64_t>PANEL, padded - left), WIDTH)
        set_c(product, c + left, WIDTH, FROM_C if adds else FROM_ZERO)
        multiply(product)


cdef inline int64_t kept_sets(const Job* job) noexcept nogil:
    if job.tiles <= job.block_tiles or job.input.channels > KEPT_CHANNELS:
        return 1
    return divide_up(job.input.channels, WIDTH)


cdef void output_share(void* context, Share* share) noexcept nogil:
    """A task is a block of tiles for WIDTH filters."""
    cdef Job* job = <Job*>context
    cdef int64_t blocks = divide_up(job.tiles, job.block_tiles), kept = kept_sets(job)
    cdef int64_t task, first, count, left, columns, front, depth, point, number, strip
    cdef int64_t kept_for = -1
    cdef bint keeps = kept * WIDTH >= job.input.channels
    cdef Buffers buffers
    cdef Product product
    cdef Tile tile
    lay_out(&buffers, job, share.scratch, kept)
    fill_offsets(buffers.steps, WIDTH, 1)
    while claim(share, &task):
        first, left = task % blocks * job.block_tiles, task // blocks * WIDTH
        count = min(job.block_tiles, job.tiles - first)
        columns = min(<int64_t>WIDTH, job.output.channels - left)
        for front from 0 <= front < job.input.channels by WIDTH:
            depth = min(<int64_t>WIDTH, job.input.channels - front)
            filters = buffers.filters + front // WIDTH % kept * POINTS * PLANE
            if not keeps or left != kept_for:
                transform_filters(job, &buffers, filters, front, depth, left, columns)
            transform_tiles(job, &buffers, first, count, front, True)
            for point in range(POINTS):
                inputs = buffers.inputs + point * buffers.tile_plane
                set_a(&product, inputs, count, WIDTH, buffers.steps)
                multiply_point(
                    &product, filters + point * PLANE, depth, columns,
                    buffers.outputs + point * buffers.tile_plane, front > 0,
                )
        kept_for, number = left, 0
        while number < count:
            tile = tile_at(job, first + number)
            strip = strip_from(job, tile, count - number)
            if not store_strip(job, &buffers, number, tile, strip, left, columns):
                job.finite = False
            number += strip


cdef bint store_filters(
    const Job* job, const Buffers* buffers, real* weight, int64_t front, int64_t depth,
    int64_t columns,
) noexcept nogil:
    """The transpose of `transform_filters`. Returns whether every tap is finite."""
    cdef vec values[6][6]
    cdef vec halfway[6][6]
    cdef vec check = splat(0)
    cdef int64_t first, count, channel, lane, row
    cdef int i, j
    for first from 0 <= first < depth by LANES:
        count = min(<int64_t>LANES, depth - first)
        for channel in range(count):
            for lane from 0 <= lane < columns by LANES:
                load_points(values[0], buffers.filters + (first + channel) * WIDTH + lane, PLANE)
                for j in range(6):
                    to_taps(&halfway[0][j], &values[0][j], 6)
                for i in range(3):
                    to_taps(values[i], halfway[i], 1)
                    for j in range(3):
                        row = tap_row(job, channel, 3 * i + j, count)
                        store(buffers.rows + row * WIDTH + lane, values[i][j])
                    check += (values[i][0] + values[i][1] + values[i][2]) * splat(0)
        list_taps(job, buffers.offsets, front + first, count)
        scatter_rows(
            buffers.rows, WIDTH, weight, buffers.offsets, 9 * count, job.next_filter, columns
        )
    return sum_lanes(check) == 0


cdef void weight_share(void* context, Share* share) noexcept nogil:
    """The same products, summed over tiles. A task is WIDTH channels by WIDTH filters."""
    cdef Job* job = <Job*>context
    cdef int64_t fronts = divide_up(job.input.channels, WIDTH)
    cdef int64_t lefts = divide_up(job.output.channels, WIDTH)
    cdef int64_t task, split, start, stop, first, count, left, columns, front, depth, point
    cdef int64_t kept_for = -1
    cdef Buffers buffers
    cdef Product product
    lay_out(&buffers, job, share.scratch, 1)
    fill_offsets(buffers.steps, MOST_TILES, WIDTH)
    while claim(share, &task):
        front, left = task % fronts * WIDTH, task // fronts % lefts * WIDTH
        split = task // fronts // lefts
        start, stop = job.tiles * split // job.splits, job.tiles * (split + 1) // job.splits
        depth = min(<int64_t>WIDTH, job.input.channels - front)
        columns = min(<int64_t>WIDTH, job.output.channels - left)
        for first from start <= first < stop by job.block_tiles:
            count = min(job.block_tiles, stop - first)
            transform_tiles(job, &buffers, first, count, front, True)
            if count < stop - start or task // fronts != kept_for:  # else it is still there
                transform_tiles(job, &buffers, first, count, left, False)
            for point in range(POINTS):
                inputs = buffers.inputs + point * buffers.tile_plane
                set_a(&product, inputs, depth, 1, buffers.steps)
                multiply_point(
                    &product, buffers.outputs + point * buffers.tile_plane, count, columns,
                    buffers.filters + point * PLANE, first > start,
                )
        kept_for = task // fronts
        weight = job.weight + split * job.next_split + left * job.next_filter
        if not store_filters(job, &buffers, weight, front, depth, columns):
            job.finite = False


cdef Images images_of(TensorBase tensor):
    return Images(
        data(tensor), tensor.sizes[1], tensor.sizes[2], tensor.sizes[3],
        tensor.strides[0], tensor.strides[1], tensor.strides[2], tensor.strides[3],
    )


cdef Job describe(TensorBase input, TensorBase weight, TensorBase output, tuple padding):
    cdef Job job
    job.input, job.output, job.weight = images_of(input), images_of(output), data(weight)
    job.next_filter, job.next_channel = weight.strides[0], weight.strides[1]
    job.next_tap, job.finite = weight.strides[3], True
    job.top_padding, job.left_padding = padding
    job.tiles_down = divide_up(job.output.height, 4)
    job.tiles_across = divide_up(job.output.width, 4)
    job.tiles = input.sizes[0] * job.tiles_down * job.tiles_across
    return job


cdef double cycles_of(const Job* job) noexcept:
    return <double>job.tiles * POINTS * job.input.channels * job.output.channels / LANES


# The transforms mix a tile's pixels, so one infinity would spoil outputs that it should not reach.
# Both functions return whether their result is finite; if it is not, the caller starts over.

def find_output(
    TensorBase input not None, TensorBase weight not None, TensorBase output not None, bias,
    tuple padding not None, bint flipped,
):
    """The 9 taps of `weight` must be evenly spaced in memory."""
    cdef Job job = describe(input, weight, output, padding)
    cdef Buffers buffers
    cdef int64_t lefts = divide_up(job.output.channels, WIDTH), blocks = 1
    cdef int shares = count_shares(lefts * divide_up(job.tiles, 12), cycles_of(&job))
    job.bias, job.flipped = data(bias), flipped
    if job.tiles > MOST_TILES or lefts % shares:
        blocks = round_up(divide_up(job.tiles, TILES), shares)
    job.block_tiles = min(round_up(divide_up(job.tiles, blocks), 6), <int64_t>MOST_TILES)
    cdef int64_t tasks = lefts * divide_up(job.tiles, job.block_tiles)
    cdef size_t scratch = lay_out(&buffers, &job, NULL, kept_sets(&job))
    run_shares(output_share, &job, tasks, min(<int64_t>shares, tasks), scratch)
    return job.finite


def count_splits(int64_t tiles, int64_t channels, int64_t filters):
    """Into how many parts to cut the tiles, so that every thread has a task."""
    cdef int shares = count_shares(divide_up(tiles, MOST_TILES), <double>tiles * channels * filters)
    return divide_up(shares, divide_up(channels, WIDTH) * divide_up(filters, WIDTH))


def find_weight(
    TensorBase input not None, TensorBase parts not None, TensorBase output not None,
    tuple padding not None,
):
    """`parts` is `count_splits` weights, one after another."""
    cdef Job job = describe(input, parts, output, padding)
    cdef Buffers buffers
    job.splits = parts.sizes[0] // job.output.channels
    job.next_split = job.output.channels * job.next_filter
    cdef int64_t each = divide_up(job.tiles, job.splits)
    job.block_tiles = divide_up(each, divide_up(each, MOST_TILES))
    cdef int64_t tasks = job.splits * divide_up(job.input.channels, WIDTH)
    tasks *= divide_up(job.output.channels, WIDTH)
    cdef size_t scratch = lay_out(&buffers, &job, NULL, 1)
    run_shares(weight_share, &job, tasks, count_shares(tasks, cycles_of(&job)), scratch)
    return job.finite
