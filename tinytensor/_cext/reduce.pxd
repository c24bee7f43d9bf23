from libc.stdint cimport int64_t

from tinytensor._cext.dtypes cimport Code


# Folds a block of items into running totals: one total for each row if the loop goes *across*, one
# for each column if it goes *down*. A row is contiguous, and the next one starts `down` bytes on.
# "squares" alone reads `centres`, which has one number for each total.
ctypedef void (*Fold)(
    char* totals, const double* centres, const char* data, int64_t down, int64_t rows,
    int64_t columns,
) noexcept nogil

cdef int register_fold(
    str name, Code item, Code total, object start, Fold across, Fold down, double cycles
) except -1
