"""Special functions, under the names that SciPy gives them."""

# ruff: noqa: F401 (this file exists to export what it imports)

from tinytensor.operators.activations import sigmoid as expit
from tinytensor.operators.exponentials import erf, erfc, erfinv, exp2, expm1, log1p, logit, xlogy
from tinytensor.operators.rounding import round
from tinytensor.operators.softmax import log_softmax, softmax
from tinytensor.operators.special.bessel import (
    airy_ai,
    bessel_j0,
    bessel_j1,
    bessel_y0,
    bessel_y1,
    i0,
    i0e,
    i1,
    i1e,
    modified_bessel_i0,
    modified_bessel_i1,
    modified_bessel_k0,
    modified_bessel_k1,
    scaled_modified_bessel_k0,
    scaled_modified_bessel_k1,
    spherical_bessel_j0,
)
from tinytensor.operators.special.elementary import sinc
from tinytensor.operators.special.gamma import (
    digamma,
    igamma,
    igammac,
    lgamma,
    mvlgamma,
    polygamma,
    zeta,
)
from tinytensor.operators.special.polynomials import (
    chebyshev_polynomial_t,
    chebyshev_polynomial_u,
    chebyshev_polynomial_v,
    chebyshev_polynomial_w,
    hermite_polynomial_h,
    hermite_polynomial_he,
    laguerre_polynomial_l,
    legendre_polynomial_p,
    shifted_chebyshev_polynomial_t,
    shifted_chebyshev_polynomial_u,
    shifted_chebyshev_polynomial_v,
    shifted_chebyshev_polynomial_w,
)
from tinytensor.operators.special.probability import entr, erfcx, log_ndtr, ndtr, ndtri, xlog1py
from tinytensor.operators.statistics import logsumexp

gammainc, gammaincc, gammaln, multigammaln, psi = igamma, igammac, lgamma, mvlgamma, digamma
del igamma, igammac, lgamma, mvlgamma
