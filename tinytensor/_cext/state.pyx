"""The switches that belong to a thread: grad mode, inference mode and the handler stack.

Kernels run without the GIL and trust the shapes that were checked before. So each thread also shows
which operator it is in: its operands must keep their form, and memory must stay, until it ends.
"""

cimport cython
from libc.stdint cimport uint64_t

import threading


cdef extern from "Python.h":
    ctypedef struct PyThreadState
    PyThreadState* PyThreadState_Get()
    uint64_t PyThreadState_GetID(PyThreadState*)


@cython.final
cdef class ThreadState:
    def __cinit__(self):
        self.grad_enabled = self.overrides_enabled = True


@cython.final
@cython.no_gc
cdef class Membership:
    """Lists a state for as long as its thread exists, which in a forked child it does not."""

    cdef ThreadState state

    def __cinit__(self):
        self.state = ThreadState()
        states.append(self.state)

    def __dealloc__(self):
        if self.state in states:
            states.remove(self.state)


cdef list states = []
cdef object per_thread = threading.local()
cdef ThreadState latest = None
cdef uint64_t latest_thread = 0


cpdef ThreadState thread_state():
    """The calling thread's state. Every operator asks, so the last answer is kept at hand."""
    global latest, latest_thread
    cdef uint64_t thread = PyThreadState_GetID(PyThreadState_Get())
    if thread != latest_thread:
        own = per_thread.__dict__
        if not own:
            own["membership"] = Membership()
        latest, latest_thread = (<Membership>own["membership"]).state, thread
    return latest


cdef bint holds(tuple values, object tensor) noexcept:
    for value in values:
        if value is tensor or (type(value) is tuple and holds(<tuple>value, tensor)):
            return True
    return False


cdef bint is_used_elsewhere(object tensor) noexcept:
    """Whether `tensor` is an operand of an operator that another thread is running."""
    cdef ThreadState own = thread_state(), state
    for state in states:
        if state is not own and state.operands is not None and holds(state.operands, tensor):
            return True
    return False


cdef int keep_for_other_threads(object memory) except -1:
    """Keep `memory` alive until the operators that other threads are running have ended."""
    cdef ThreadState own = thread_state(), state
    for state in states:
        if state is not own and state.operands is not None:
            if state.kept is None:
                state.kept = []
            state.kept.append(memory)
    return 0
