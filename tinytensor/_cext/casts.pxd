from libc.stdint cimport int64_t

from tinytensor._cext.dtypes cimport Code
from tinytensor._cext.planner cimport Grid


# Copies a block from `source` to `target`, converting each item.
ctypedef void (*Cast)(Grid target, Grid source, int64_t rows, int64_t columns) noexcept nogil

cdef Cast find_cast(Code target, Code source) noexcept nogil
cdef void replace_cast(Code target, Code source, Cast cast) noexcept
