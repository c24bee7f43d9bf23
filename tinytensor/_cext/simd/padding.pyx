"""Borders that show a tensor's own entries, a row at a time; and the gradient, for float32."""

from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from tinytensor._cext.parallel cimport Share, parallel_for
from tinytensor._cext.tensor cimport TensorBase, address_of


cdef enum:
    REFLECT, REPLICATE, CIRCULAR


cdef struct Axis:
    int64_t inputs, outputs, before


cdef struct Job:
    Axis deep, down, across
    int mode
    int64_t entry  # bytes: one item, or if the channels are last one for each of them
    char* input
    char* output


cdef inline int64_t shown(Axis axis, int64_t place, int mode) noexcept nogil:
    """The entry of the input that appears at a place in the output."""
    cdef int64_t last = axis.inputs - 1
    place -= axis.before
    if place < 0:
        return -place if mode == REFLECT else 0 if mode == REPLICATE else place + axis.inputs
    if place <= last:
        return place
    return 2 * last - place if mode == REFLECT else last if mode == REPLICATE else place - last - 1


cdef inline void move(char* output, char* input, int64_t nbytes, bint backward) noexcept nogil:
    cdef int64_t item
    if backward:
        for item in range(nbytes // 4):
            (<float*>input)[item] += (<float*>output)[item]
    elif nbytes == 4:  # a known size needs no call
        memcpy(output, input, 4)
    else:
        memcpy(output, input, nbytes)


cdef inline void move_row(const Job* job, char* output, char* input, bint backward) noexcept nogil:
    cdef Axis axis = job.across
    cdef int64_t entry = job.entry, place
    for place in range(axis.before):
        move(output + place * entry, input + shown(axis, place, job.mode) * entry, entry, backward)
    move(output + axis.before * entry, input, axis.inputs * entry, backward)
    for place in range(axis.before + axis.inputs, axis.outputs):
        move(output + place * entry, input + shown(axis, place, job.mode) * entry, entry, backward)


cdef inline void move_volumes(Job job, Share* share, bint backward) noexcept nogil:
    cdef int64_t row = job.across.inputs * job.entry, plane = job.down.inputs * row
    cdef int64_t padded_row = job.across.outputs * job.entry, volume, z, y
    cdef char* output = job.output + share.start * job.deep.outputs * job.down.outputs * padded_row
    for volume in range(share.start, share.stop):
        input = job.input + volume * job.deep.inputs * plane
        if backward:
            memset(input, 0, job.deep.inputs * plane)
        for z in range(job.deep.outputs):
            layer = input + shown(job.deep, z, job.mode) * plane
            for y in range(job.down.outputs):
                move_row(&job, output, layer + shown(job.down, y, job.mode) * row, backward)
                output += padded_row


cdef void forward_volumes(void* context, Share* share) noexcept nogil:
    move_volumes((<Job*>context)[0], share, False)


cdef void backward_volumes(void* context, Share* share) noexcept nogil:
    move_volumes((<Job*>context)[0], share, True)


def pad(
    TensorBase output not None, TensorBase input not None, before, str mode, bint channels_last,
    bint backward,
):
    """Write `output`, or going backward `input`. Neither has gaps, and no border is negative.

    `before` is the border ahead of each of the last 1 to 3 dimensions.
    """
    cdef Axis axes[3]
    cdef int rank = len(before), back, dim
    cdef int64_t channels = input.sizes[1] if channels_last else 1
    cdef int64_t volumes = input.count // channels
    for back in range(3):
        axes[back] = Axis(1, 1, 0)
    for back in range(rank):
        dim = input.rank - 1 - back
        axes[back] = Axis(input.sizes[dim], output.sizes[dim], before[rank - 1 - back])
        volumes //= input.sizes[dim]
    cdef Job job
    job.deep, job.down, job.across = axes[2], axes[1], axes[0]
    job.mode = {"reflect": REFLECT, "replicate": REPLICATE, "circular": CIRCULAR}[mode]
    job.entry = channels * input.dtype.itemsize
    job.input, job.output = address_of(input), address_of(output)
    parallel_for(backward_volumes if backward else forward_volumes, &job, volumes, output.count, 0)
