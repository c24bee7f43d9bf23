from libc.stdint cimport int64_t

from tinytensor._cext.dtypes cimport Code
from tinytensor._cext.planner cimport Grid


# Some lines of an input and of its results. Each line is contiguous; the next is `down` bytes on.
cdef struct Lines:
    Grid input
    Grid values
    Grid indices  # int64
    int64_t count
    int64_t length  # of an input line
    int64_t wanted  # the length of a result line
    int64_t rank  # for a selection: the place in sorted order that it looks for
    char* scratch

ctypedef void (*LineLoop)(Lines* lines) noexcept nogil

# `cycles` and `scratch` (in bytes) are for each item of a line.
cdef int register_lines(str name, Code dtype, LineLoop loop, double cycles, int scratch=*) except -1
