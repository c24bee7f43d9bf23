"""The CRC-32 of zip files, at the speed of memory, so that every load can afford to check it.

A message is a polynomial over GF(2), and its CRC depends only on its remainder by a fixed one. So
16 bytes may be *folded* onto those 64 bytes further on: multiplied by the remainder of x^512 and
added there. That shrinks any message to 64 bytes and a tail, which zlib finishes.
"""

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

import zlib


cdef extern from *:
    """
    typedef unsigned long long pair __attribute__((vector_size(16)));
    #ifdef __x86_64__
    #define can_fold() __builtin_cpu_supports("pclmul")
    #define carryless(halves, a, b) __asm__("pclmulqdq $" #halves ", %1, %0" : "+x"(a) : "x"(b))
    #else
    #define can_fold() 0
    #define carryless(halves, a, b)
    #endif
    static inline pair times_low(pair a, pair b) { carryless(0x00, a, b); return a; }
    static inline pair times_high(pair a, pair b) { carryless(0x11, a, b); return a; }
    """
    ctypedef uint64_t pair  # two 64-bit halves
    bint can_fold()
    pair times_low(pair a, pair b) nogil  # the product of the low halves, without carries
    pair times_high(pair a, pair b) nogil

cdef enum:
    LANES = 4
    STEP = 16 * LANES
    SHORT = 1024  # below this, zlib alone is as fast

cdef uint64_t[2] POWERS = [0x154442BD4, 0x1C6E41596]  # x^(512 + 32) and x^(512 - 32), bits reversed


cdef void fold(unsigned char* sums, const unsigned char* data, size_t steps) noexcept nogil:
    cdef pair lanes[LANES]
    cdef pair powers, following
    cdef size_t step
    cdef int lane
    memcpy(&powers, POWERS, 16)
    memcpy(lanes, sums, STEP)
    for step in range(1, steps):
        for lane in range(LANES):
            memcpy(&following, data + step * STEP + lane * 16, 16)
            following ^= times_low(lanes[lane], powers)
            lanes[lane] = following ^ times_high(lanes[lane], powers)
    memcpy(sums, lanes, STEP)


def crc32(data, uint32_t crc=0):
    """The same as `zlib.crc32`."""
    if len(data) < SHORT or not can_fold():
        return zlib.crc32(data, crc)
    cdef const unsigned char[::1] message = data
    cdef size_t steps = message.shape[0] // STEP, tail = message.shape[0] % STEP, place
    cdef unsigned char rest[2 * STEP]
    memcpy(rest, &message[0], STEP)
    for place in range(4):  # the CRC so far counts as part of the message
        rest[place] ^= (~crc >> 8 * place) & 0xFF
    with nogil:
        fold(rest, &message[0], steps)
    memcpy(rest + STEP, &message[0] + steps * STEP, tail)
    return zlib.crc32(rest[: STEP + tail], 0xFFFFFFFF)
