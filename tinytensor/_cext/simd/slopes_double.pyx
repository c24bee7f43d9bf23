"""The integrals of `operators/creation/reparameterization.py`, stopped once a tail has died out."""

from libc.math cimport exp
from libc.stdint cimport int64_t

from tinytensor._cext.dtypes cimport FLOAT64
from tinytensor._cext.elementwise cimport register_map
from tinytensor._cext.simd.instructions cimport any_lane
from tinytensor._cext.simd.maths cimport times_sign_of, vabs, vexp
from tinytensor._cext.simd.special cimport vexpm1, vlog, vlog1p
from tinytensor._cext.simd.vector cimport (
    LANES, less, load_upto, real, select, splat, store_upto, vec, vmin, vsqrt
)


cdef enum:
    NODES = 58

cdef double distances[NODES]
cdef double weights[NODES]
for _node in range(NODES):
    _time = (_node - 11) / 4.0
    distances[_node] = exp(_time - exp(-_time))
    weights[_node] = (1 + exp(-_time)) * distances[_node] / 4


cdef inline vec slope_of(bint is_beta, vec x, vec shape, vec digammas, vec total) noexcept nogil:
    cdef vec slope = shape - total * x if is_beta else shape - x
    cdef vec bend = total * x * (splat(1) - x) if is_beta else x
    cdef vec reach = times_sign_of(splat(1) / (vabs(slope) + vsqrt(bend) + splat(0.5)), -slope)
    cdef vec shrinking = select(less(reach, splat(0)), x, splat(1) - x)  # of a beta's two shares
    cdef vec score = vlog(x) + digammas, integral = splat(0), step, growth, height
    cdef int node
    for node in range(NODES):
        step = reach * splat(distances[node])
        if is_beta:
            growth = vmin(splat(0), step) - vlog1p(shrinking * vexpm1(-vabs(step)))
            height = total * growth - (total - shape) * step
        else:
            growth, height = step, shape * step - x * vexpm1(vmin(splat(700), step))
        if not any_lane(less(splat(-30), height)):
            break
        # Left to underflow, the lanes that are done would slow the others.
        height = select(less(height, splat(-100)), splat(-100), height)
        integral = integral + (score + growth) * vexp(height) * splat(weights[node])
    return x * reach * integral


cdef inline bint slopes(bint is_beta, char** data, int64_t count) noexcept nogil:
    cdef vec operands[4]
    cdef int64_t at
    cdef int place
    for at from 0 <= at < count by LANES:
        for place in range(4):  # a gamma has no total, so its last operand is read twice
            operands[place] = load_upto(<real*>data[1 + min(place, 2 + is_beta)] + at, count - at)
        store_upto(
            <real*>data[0] + at,
            slope_of(is_beta, operands[0], operands[1], operands[2], operands[3]), count - at,
        )
    return False


cdef bint gamma_slopes(char** data, int64_t count) noexcept nogil:
    return slopes(False, data, count)


cdef bint beta_slopes(char** data, int64_t count) noexcept nogil:
    return slopes(True, data, count)


register_map("gamma_slope", FLOAT64, gamma_slopes, 3, FLOAT64, 200)
register_map("beta_slope", FLOAT64, beta_slopes, 4, FLOAT64, 400)
