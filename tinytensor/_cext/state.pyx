"""The switches that belong to a thread: grad mode, inference mode and the handler stack."""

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


cdef object per_thread = threading.local()
cdef ThreadState latest = None
cdef uint64_t latest_thread = 0


cpdef ThreadState thread_state():
    """The calling thread's state. Every operator asks, so the last answer is kept at hand."""
    global latest, latest_thread
    cdef uint64_t thread = PyThreadState_GetID(PyThreadState_Get())
    if thread != latest_thread:
        state = per_thread.__dict__.setdefault("state", ThreadState())
        latest, latest_thread = state, thread
    return latest
