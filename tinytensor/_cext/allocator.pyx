"""A bounded cache of 64-byte aligned host memory.

A training step frees and asks for the same sizes again and again. Memory fresh from the system
costs a page fault every 4 KB, which is slower than most kernels, so freed blocks wait here in one
stack per size class. The GIL is the lock.
"""

from libc.stdlib cimport free
from posix.stdlib cimport posix_memalign


cdef extern from *:
    """
    #include <sys/mman.h>
    #ifdef MADV_HUGEPAGE
    #define ask_for_huge_pages(block, nbytes) madvise(block, nbytes, MADV_HUGEPAGE)
    #else
    #define ask_for_huge_pages(block, nbytes)
    #endif
    #ifndef EXACT_BLOCKS
    #define EXACT_BLOCKS 0
    #endif
    """
    const bint EXACT_BLOCKS  # no cache and no rounding up, so that ASan sees every stray access
    void ask_for_huge_pages(void* block, size_t nbytes)
    int leading_zeros "__builtin_clzll" (unsigned long long) nogil

cdef enum:
    ALIGNMENT = 64  # a cache line, and the widest vector
    STEPS = 8  # size classes per doubling, so rounding up wastes at most an eighth
    CLASSES = 64 * STEPS
    HUGE_PAGE = 2 << 20  # takes one fault and one TLB entry, where small pages take 512
    CACHE_LIMIT = 256 << 20

cdef char* stacks[CLASSES]  # a waiting block holds the address of the one below it
cdef size_t cached_bytes = 0
cdef size_t used_bytes = 0


def bytes_in_use():
    """What tensors and running kernels have asked for and not yet given back."""
    return used_bytes


cdef inline int size_class(size_t nbytes) noexcept:
    cdef size_t last = max(nbytes, <size_t>ALIGNMENT) - 1
    cdef int shift = 60 - leading_zeros(last)  # keeps the four leading bits
    return shift * STEPS + (last >> shift) - STEPS


cdef inline size_t class_bytes(int index) noexcept:
    return <size_t>(STEPS + index % STEPS + 1) << (index // STEPS)


cdef inline char* pop(int index) noexcept:
    global cached_bytes
    cdef char* block = stacks[index]
    stacks[index] = (<char**>block)[0]
    cached_bytes -= class_bytes(index)
    return block


cdef void trim(size_t limit) noexcept:
    """Give blocks back to the system, largest first, until at most `limit` bytes wait."""
    cdef int index = CLASSES - 1
    while cached_bytes > limit:
        if stacks[index] == NULL:
            index -= 1
        else:
            free(pop(index))


cdef char* fresh_block(size_t nbytes, int index) except NULL:
    cdef void* block = NULL
    cdef size_t length = nbytes if EXACT_BLOCKS else class_bytes(index)
    cdef size_t alignment = HUGE_PAGE if length >= HUGE_PAGE else ALIGNMENT
    if posix_memalign(&block, alignment, length) != 0:
        trim(0)
        if posix_memalign(&block, alignment, length) != 0:
            raise RuntimeError(f"out of memory: cannot allocate {nbytes} bytes on the cpu")
    if length >= HUGE_PAGE:
        ask_for_huge_pages(block, length - length % HUGE_PAGE)
    return <char*>block


cdef char* acquire(size_t nbytes) except NULL:
    global used_bytes
    cdef int index = size_class(min(nbytes, <size_t>1 << 63))  # a larger class would wrap to 0
    cdef char* block = pop(index) if stacks[index] != NULL else fresh_block(nbytes, index)
    used_bytes += nbytes
    return block


cdef void release(char* block, size_t nbytes) noexcept:
    global cached_bytes, used_bytes
    used_bytes -= nbytes
    if EXACT_BLOCKS:
        free(block)
        return
    cdef int index = size_class(nbytes)
    (<char**>block)[0] = stacks[index]
    stacks[index] = block
    cached_bytes += class_bytes(index)
    if cached_bytes > CACHE_LIMIT:
        trim(CACHE_LIMIT)
