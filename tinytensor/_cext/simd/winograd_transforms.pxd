"""The linear maps of Winograd's F(4, 3): 4 outputs of a 3-tap filter from 6 products, not 12.

A filter is a polynomial. Evaluate it at six points, multiply, and interpolate (Toom-Cook); the
points are 0, +-NEAR, +-FAR and infinity. NEAR and FAR are 5/8 and 3/2, in place of the usual 1 and
2: their powers stay closer to 1, so less is lost to rounding.

Each function maps a few vectors that lie `step` apart. Done along the columns and then the rows, it
gives the two-dimensional form: 16 outputs from 36 products, not 144.
"""

from tinytensor._cext.simd.vector cimport splat, vec


cdef inline vec near(int power) noexcept nogil:
    return splat(0.625 if power == 1 else 0.625 * 0.625 if power == 2 else 0.625 * 0.625 * 0.625)


cdef inline vec far(int power) noexcept nogil:
    return splat(1.5 if power == 1 else 1.5 * 1.5 if power == 2 else 1.5 * 1.5 * 1.5)


cdef inline void from_inputs(vec* to, const vec* d, int step) noexcept nogil:
    """6 to 6. The row of point p holds the coefficients of the product of (x - q) for q != p."""
    cdef vec both = near(2) * far(2), either = near(2) + far(2)
    cdef vec even = d[4 * step] - far(2) * d[2 * step], odd = d[3 * step] - far(2) * d[step]
    to[0] = d[4 * step] - either * d[2 * step] + both * d[0]
    to[step], to[2 * step] = even + near(1) * odd, even - near(1) * odd
    even, odd = d[4 * step] - near(2) * d[2 * step], d[3 * step] - near(2) * d[step]
    to[3 * step], to[4 * step] = even + far(1) * odd, even - far(1) * odd
    to[5 * step] = d[5 * step] - either * d[3 * step] + both * d[step]


# 1 / the product of (p - q) for q != p, at the points 0, +-NEAR and +-FAR.

cdef inline vec zero_weight() noexcept nogil:
    return splat(1) / (near(2) * far(2))


cdef inline vec near_weight() noexcept nogil:
    return splat(0.5) / (near(2) * (near(2) - far(2)))


cdef inline vec far_weight() noexcept nogil:
    return splat(0.5) / (far(2) * (far(2) - near(2)))


cdef inline void from_taps(vec* to, const vec* g, int step) noexcept nogil:
    """3 to 6: the filter's value at each point, times that point's weight."""
    cdef vec even = (g[0] + near(2) * g[2 * step]) * near_weight()
    cdef vec odd = g[step] * (near(1) * near_weight())
    to[0], to[step], to[2 * step] = g[0] * zero_weight(), even + odd, even - odd
    even, odd = (g[0] + far(2) * g[2 * step]) * far_weight(), g[step] * (far(1) * far_weight())
    to[3 * step], to[4 * step], to[5 * step] = even + odd, even - odd, g[2 * step]


cdef inline void to_taps(vec* g, const vec* m, int step) noexcept nogil:
    """6 to 3: the transpose of `from_taps`."""
    cdef vec near_sum = (m[step] + m[2 * step]) * near_weight()
    cdef vec far_sum = (m[3 * step] + m[4 * step]) * far_weight()
    g[0] = m[0] * zero_weight() + near_sum + far_sum
    g[step] = (m[step] - m[2 * step]) * (near(1) * near_weight())
    g[step] += (m[3 * step] - m[4 * step]) * (far(1) * far_weight())
    g[2 * step] = m[5 * step] + near(2) * near_sum + far(2) * far_sum


cdef inline void to_outputs(vec* y, const vec* m, int step) noexcept nogil:
    """6 to 4: output i sums the products, each times its point to the power i."""
    cdef vec near_sum = m[step] + m[2 * step], near_gap = m[step] - m[2 * step]
    cdef vec far_sum = m[3 * step] + m[4 * step], far_gap = m[3 * step] - m[4 * step]
    y[0] = m[0] + near_sum + far_sum
    y[step] = near(1) * near_gap + far(1) * far_gap
    y[2 * step] = near(2) * near_sum + far(2) * far_sum
    y[3 * step] = m[5 * step] + near(3) * near_gap + far(3) * far_gap


cdef inline void from_outputs(vec* to, const vec* y, int step) noexcept nogil:
    """4 to 6: the transpose of `to_outputs`."""
    cdef vec even = y[0] + near(2) * y[2 * step], odd = near(1) * y[step] + near(3) * y[3 * step]
    to[0], to[step], to[2 * step] = y[0], even + odd, even - odd
    even, odd = y[0] + far(2) * y[2 * step], far(1) * y[step] + far(3) * y[3 * step]
    to[3 * step], to[4 * step], to[5 * step] = even + odd, even - odd, y[3 * step]
