"""The one OpenMP loop. Every kernel hands it a serial task and a range to split.

The split depends only on the work and the thread count, so equal calls give equal bits.
"""

from cython.parallel cimport prange

from tinytensor._cext.allocator cimport acquire, release


cdef extern from *:
    """
    #ifdef _OPENMP
    #define BUILT_WITH_OPENMP 1
    #else
    #define BUILT_WITH_OPENMP 0
    #endif
    """
    const bint BUILT_WITH_OPENMP

HAS_OPENMP = BUILT_WITH_OPENMP
cdef int thread_count = 1
cdef bint forked = False


def get_num_threads():
    """The most threads that one cpu operator uses."""
    return thread_count


def use_threads(int count):
    global thread_count
    thread_count = count if BUILT_WITH_OPENMP else 1


def after_fork():
    """OpenMP would wait forever for threads that did not come along into the child."""
    global thread_count, forked
    thread_count, forked = 1, True


cdef int count_shares(int64_t items, double cycles) noexcept:
    """How many threads are worth waking."""
    return <int>max(1.0, min(cycles / GRAIN, <double>items, <double>thread_count))


cdef inline void run_one(
    Task task, void* job, int64_t items, int index, int shares, char* scratch
) noexcept nogil:
    cdef Share share
    cdef int64_t each = items // shares, extra = items % shares
    share.start = index * each + min(index, extra)
    share.stop = share.start + each + (index < extra)
    share.index, share.scratch = index, scratch
    task(job, &share)


cdef int run_shares(Task task, void* job, int64_t items, int shares, size_t scratch=0) except -1:
    """Split range(items) evenly into `shares` parts, each with `scratch` bytes of its own."""
    cdef int index
    if items == 0:
        return 0
    scratch = round_up(scratch, 64)
    cdef char* memory = acquire(shares * scratch) if scratch else NULL
    if shares == 1 or forked:
        with nogil:
            for index in range(shares):
                run_one(task, job, items, index, shares, memory + index * scratch)
    else:
        for index in prange(shares, nogil=True, num_threads=shares, schedule="static"):
            run_one(task, job, items, index, shares, memory + index * scratch)
    if scratch:
        release(memory, shares * scratch)
    return 0
