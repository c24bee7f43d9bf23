"""A window that slides over one channel at a time, as in depthwise convolution and pooling.

Each plane is first copied to a *stage* that has its padding around it, and in which a row's columns
are dealt out into `stride` phases. There, one tap of LANES neighbouring outputs is one plain load:

    a b c d e f g    with padding 1 and stride 2    . b d f | a c e g
"""

from libc.stdint cimport int64_t

from tinytensor._cext.parallel cimport divide_up, round_up
from tinytensor._cext.simd.vector cimport (
    LANES, evens, load_upto, odds, real, splat, store, store_upto, vec, zip_high, zip_low
)


cdef enum:
    TOGETHER = 4  # vectors of outputs at a time, so that their sums do not wait for each other


cdef struct Slide:  # along one dimension
    int64_t kernel, stride, padding, dilation, inputs, outputs


# One vector of outputs.
cdef struct Spot:
    int64_t staged  # where its first tap is
    int64_t output
    int64_t count


cdef struct Stage:
    Slide down, across
    int64_t pitch  # of one phase of one row
    int64_t items, tap_count, spot_count
    real* data
    int64_t* taps
    Spot* spots  # followed by empty ones, up to a multiple of TOGETHER


cdef inline Slide slide_of(object window, int dim):
    """Dimension -1 or -2 of a Window. A window over one dimension has a single row."""
    if len(window.kernel) < -dim:
        return Slide(1, 1, 0, 1, 1, 1)
    dim += len(window.kernel)
    return Slide(
        window.kernel[dim], window.stride[dim], window.padding[dim], window.dilation[dim],
        window.input_size[dim], window.output_size[dim],
    )


cdef inline size_t plan_stage(Stage* stage, object window) except 0:
    """Returns the bytes of scratch memory that `open_stage` needs."""
    cdef Slide down = slide_of(window, -2), across = slide_of(window, -1)
    cdef int64_t read = round_up(across.outputs, LANES)
    read += (across.kernel - 1) * across.dilation // across.stride
    cdef int64_t rows = (down.outputs - 1) * down.stride + (down.kernel - 1) * down.dilation + 1
    stage.down, stage.across = down, across
    stage.pitch = max(read, divide_up(across.padding + across.inputs, across.stride))
    rows = max(rows, down.padding + down.inputs)
    stage.items = round_up(rows * across.stride * stage.pitch, LANES)
    stage.tap_count = down.kernel * across.kernel
    stage.spot_count = down.outputs * divide_up(across.outputs, LANES)
    return (
        stage.items * sizeof(real) + stage.tap_count * sizeof(int64_t)
        + (stage.spot_count + TOGETHER) * sizeof(Spot)
    )


cdef inline int64_t place_of(const Stage* stage, int64_t row, int64_t column) noexcept nogil:
    """Where an item of the padded plane is staged."""
    cdef int64_t stride = stage.across.stride
    return (row * stride + column % stride) * stage.pitch + column // stride


cdef inline void clear_stage(Stage* stage, real value) noexcept nogil:
    cdef int64_t item
    for item from 0 <= item < stage.items by LANES:
        store(stage.data + item, splat(value))


cdef inline void open_stage(Stage* stage, char* scratch, real padding) noexcept nogil:
    cdef Slide down = stage.down, across = stage.across
    cdef int64_t row, column, spot = 0
    stage.data = <real*>scratch
    stage.taps = <int64_t*>(stage.data + stage.items)
    stage.spots = <Spot*>(stage.taps + stage.tap_count)
    clear_stage(stage, padding)
    for row in range(down.kernel):
        for column in range(across.kernel):
            stage.taps[row * across.kernel + column] = place_of(
                stage, row * down.dilation, column * across.dilation
            )
    for row in range(down.outputs):
        for column from 0 <= column < across.outputs by LANES:
            stage.spots[spot].staged = row * down.stride * across.stride * stage.pitch + column
            stage.spots[spot].output = row * across.outputs + column
            stage.spots[spot].count = min(<int64_t>LANES, across.outputs - column)
            spot += 1
    for spot in range(stage.spot_count, stage.spot_count + TOGETHER):
        stage.spots[spot].staged = stage.spots[spot].output = stage.spots[spot].count = 0


cdef inline void move_plane(const Stage* stage, real* plane, bint to_stage) noexcept nogil:
    """Copy a plane to the stage, or back."""
    cdef int64_t width = stage.across.inputs, stride = stage.across.stride, row, column, left
    cdef real* even = stage.data + place_of(stage, stage.down.padding, stage.across.padding)
    cdef real* odd = stage.data + place_of(stage, stage.down.padding, stage.across.padding + 1)
    cdef int64_t step = stride * stage.pitch
    cdef real* staged
    cdef vec low, high
    for row in range(stage.down.inputs):
        if stride == 1:
            for column from 0 <= column < width by LANES:
                left = width - column
                if to_stage:
                    store_upto(even + column, load_upto(plane + column, left), left)
                else:
                    store_upto(plane + column, load_upto(even + column, left), left)
        elif stride == 2:
            for column from 0 <= column < width by 2 * LANES:
                left = width - column
                if to_stage:
                    low = load_upto(plane + column, left)
                    high = load_upto(plane + column + LANES, max(left - LANES, 0))
                    store_upto(even + (column >> 1), evens(low, high), (left + 1) >> 1)
                    store_upto(odd + (column >> 1), odds(low, high), left >> 1)
                else:
                    low = load_upto(even + (column >> 1), (left + 1) >> 1)
                    high = load_upto(odd + (column >> 1), left >> 1)
                    store_upto(plane + column, zip_low(low, high), left)
                    store_upto(plane + column + LANES, zip_high(low, high), max(left - LANES, 0))
        else:
            for left in range(min(stride, width)):  # one phase at a time
                staged = stage.data + place_of(
                    stage, stage.down.padding + row, stage.across.padding + left
                )
                for column from left <= column < width by stride:
                    if to_stage:
                        staged[0] = plane[column]
                    else:
                        plane[column] = staged[0]
                    staged += 1
        plane, even, odd = plane + width, even + step, odd + step
