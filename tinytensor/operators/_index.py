"""The names in each subfolder. `make stubs` writes this file."""

FUNCTIONS: dict[str, str] = {
    "creation": """
        _dirichlet_grad _sample_dirichlet _standard_gamma _standard_gamma_grad binomial poisson
    """,
    "special": """
        digamma frexp gcd gcd_ lcm lcm_ ldexp ldexp_ lgamma mvlgamma nextafter polygamma
    """,
}

NN_FUNCTIONS: dict[str, str] = {
    "spatial": """
        interpolate upsample upsample_bilinear upsample_nearest
    """,
}

METHODS: dict[str, str] = {
    "creation": """
        cauchy_ geometric_ log_normal_
    """,
    "special": """
        digamma digamma_ frexp gcd gcd_ lcm lcm_ ldexp ldexp_ lgamma lgamma_ mvlgamma mvlgamma_
        nextafter nextafter_ polygamma polygamma_
    """,
}
