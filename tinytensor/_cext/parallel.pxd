from libc.stdint cimport int64_t


cdef enum:
    GRAIN = 8192  # cycles: waking a thread and waiting for it costs about this much

# The items of a share that nobody has claimed yet. It has a cache line to itself.
cdef struct Queue:
    int64_t next
    int64_t stop
    int64_t padding[6]

# One thread's part of a loop. A task works from `start` to `stop`, or else uses `claim`.
cdef struct Share:
    int64_t start
    int64_t stop
    int index
    char* scratch  # this share's own working memory, 64-byte aligned
    int count
    Queue* queues

ctypedef void (*Task)(void* job, Share* share) noexcept nogil

cdef int count_shares(int64_t items, double cycles) noexcept
cdef int run_shares(Task task, void* job, int64_t items, int shares, size_t scratch=*) except -1
cdef bint claim(Share* share, int64_t* item) noexcept nogil


cdef inline int parallel_for(
    Task task, void* job, int64_t items, double cycles, size_t scratch
) except -1:
    """Run `task` over range(items), which is about `cycles` of work in all for one core."""
    cdef Share whole = Share(0, items, 0, NULL, 1, NULL)
    if cycles < GRAIN and scratch == 0 and items > 0:  # not even worth releasing the GIL
        task(job, &whole)
        return 0
    return run_shares(task, job, items, count_shares(items, cycles), scratch)


cdef inline int64_t divide_up(int64_t total, int64_t step) noexcept nogil:
    return (total + step - 1) // step


cdef inline int64_t round_up(int64_t total, int64_t step) noexcept nogil:
    return divide_up(total, step) * step
