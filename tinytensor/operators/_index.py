"""The names in each subfolder. `make stubs` writes this file."""

FUNCTIONS: dict[str, str] = {
    "contractions": """
        addr bilinear chain_matmul cross einsum inner kron tensordot
    """,
    "creation": """
        _dirichlet_grad _sample_dirichlet _standard_gamma _standard_gamma_grad binomial poisson
    """,
    "distances": """
        cdist pdist
    """,
    "linalg": """
        frobenius_norm nuclear_norm
    """,
    "special": """
        digamma frexp gcd gcd_ lcm lcm_ ldexp ldexp_ lgamma mvlgamma nextafter polygamma
    """,
}

NN_FUNCTIONS: dict[str, str] = {
    "contractions": """
        bilinear grouped_mm
    """,
    "distances": """
        pdist
    """,
    "spatial": """
        interpolate upsample upsample_bilinear upsample_nearest
    """,
}

METHODS: dict[str, str] = {
    "contractions": """
        addr addr_ cross inner kron
    """,
    "creation": """
        cauchy_ geometric_ log_normal_
    """,
    "special": """
        digamma digamma_ frexp gcd gcd_ lcm lcm_ ldexp ldexp_ lgamma lgamma_ mvlgamma mvlgamma_
        nextafter nextafter_ polygamma polygamma_
    """,
}
