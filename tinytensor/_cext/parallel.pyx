"""The one OpenMP loop. Every kernel hands it a serial task and a range to split.

The split depends only on the work and the thread count, so equal calls give equal bits.
"""

from cython.parallel cimport prange
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

from tinytensor._cext cimport journal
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

cdef extern from * nogil:
    const int RELAXED "__ATOMIC_RELAXED"
    int64_t atomic_read "__atomic_load_n" (int64_t* counter, int order)
    int64_t atomic_add "__atomic_fetch_add" (int64_t* counter, int64_t step, int order)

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


# OpenMP threads spin while they wait for each other. When another process takes a core, a thread
# may spin through the very time slice that its partner needs, and a loop of microseconds takes
# milliseconds. So time lost that way is counted, and when it mounts up the calling thread runs all
# the shares itself for a while. The shares, and so the results, stay the same.

cdef double STALL = 0.0005  # seconds: a smaller loss is just a thread waking up
cdef double PATIENCE = 0.01  # seconds lost before we give up
cdef double FORGIVEN = 0.1  # the part of passing time that may be lost without consequence
cdef double RETREAT = 0.2  # seconds before threads are tried again

cdef double lost = 0, last_loss = 0, serial_until = 0


cdef inline double now() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return time.tv_sec + 1e-9 * time.tv_nsec


cdef void count_loss(double seconds, double time) noexcept:
    global lost, last_loss, serial_until
    lost = max(0.0, lost - FORGIVEN * (time - max(last_loss, serial_until))) + seconds
    last_loss = time
    if lost > PATIENCE:
        lost, serial_until = PATIENCE / 2, time + RETREAT


cdef bint claim(Share* share, int64_t* item) noexcept nogil:
    """Take the share's next item, or when those are done one from a share that has fallen behind.

    Cores differ in speed, by design or by what else runs. Use this for items that are long, and
    whose results do not depend on which share does them.
    """
    cdef Queue* queue
    cdef int turn
    if share.count == 1:
        item[0] = share.start
        share.start += 1
        return item[0] < share.stop
    for turn in range(share.count):
        queue = share.queues + (share.index + turn) % share.count
        if atomic_read(&queue.next, RELAXED) < queue.stop:
            item[0] = atomic_add(&queue.next, 1, RELAXED)
            if item[0] < queue.stop:
                return True
    return False


cdef inline int64_t first_item(int64_t items, int index, int shares) noexcept nogil:
    return index * (items // shares) + min(index, items % shares)


cdef inline void run_one(
    Task task, void* job, int64_t items, int index, int shares, char* scratch, Queue* queues
) noexcept nogil:
    cdef int64_t start = first_item(items, index, shares)
    cdef int64_t stop = first_item(items, index + 1, shares)
    cdef Share share = Share(start, stop, index, scratch, shares, queues)
    task(job, &share)


cdef int run_shares(Task task, void* job, int64_t items, int shares, size_t scratch=0) except -1:
    """Split range(items) evenly into `shares` parts, each with `scratch` bytes of its own."""
    cdef int index, team = thread_count
    cdef double start = now() if shares > 1 else 0, began, busy = 0, stop
    if items == 0:
        return 0
    if <double>scratch * shares >= 2.0 ** 62:
        raise RuntimeError(f"out of memory: cannot allocate {scratch} bytes for each thread")
    scratch = round_up(scratch, 64)
    cdef size_t nbytes = shares * (scratch + sizeof(Queue))
    cdef char* memory = acquire(nbytes)
    cdef Queue* queues = <Queue*>(memory + shares * scratch)
    for index in range(shares):
        queues[index].next = first_item(items, index, shares)
        queues[index].stop = first_item(items, index + 1, shares)
    cdef bint is_serial = shares == 1 or forked or start < serial_until
    if journal.listeners is not None:
        journal.note(("threads", 1 if is_serial else min(shares, team), journal.library_of(task)))
    if is_serial:
        with nogil:
            for index in range(shares):
                run_one(task, job, items, index, shares, memory, queues)
    else:
        with nogil:
            # Always the whole team: OpenMP ends and restarts threads when its size changes.
            for index in prange(shares, num_threads=team, schedule="static"):
                began = now()
                run_one(task, job, items, index, shares, memory + index * scratch, queues)
                busy += now() - began
            stop = now()
        if stop - start - busy > STALL:  # slower than one thread would have been
            count_loss(stop - start - busy, stop)
    release(memory, nbytes)
    return 0
