"""Lets `explain` hear what compiled code decides: which loop, how merged, on how many threads."""

from threading import get_ident

import os


cdef extern from "<dlfcn.h>":
    ctypedef struct Dl_info:
        const char* dli_fname

    int dladdr(void* address, Dl_info* info)

listeners = None


def listen(listener):
    """Have `listener(kind, *facts)` called for this thread's events. None ends that."""
    global listeners
    others = {thread: old for thread, old in (listeners or {}).items() if thread != get_ident()}
    listeners = (others or None) if listener is None else {**others, get_ident(): listener}


cdef void note(tuple event) noexcept:
    listener = (listeners or {}).get(get_ident())
    if listener is not None:
        listener(*event)


cdef str library_of(void* function):
    """The file that a function was loaded from, whose folder tells its SIMD build."""
    cdef Dl_info info
    return os.fsdecode(<bytes>info.dli_fname) if dladdr(function, &info) else ""
