"""The names in each subfolder. `make stubs` writes this file."""

FUNCTIONS: dict[str, str] = {
    "arranging": """
        alias_copy as_strided_copy as_strided_scatter block_diag cartesian_prod combinations
        detach_copy diagflat diagonal_copy expand_copy narrow_copy nonzero_static permute_copy put
        renorm select_copy slice_copy split_copy split_with_sizes_copy squeeze_copy t_copy
        transpose_copy unbind_copy unfold_copy unravel_index unsafe_chunk unsafe_split
        unsafe_split_with_sizes unsqueeze_copy view_as_complex_copy view_as_real_copy view_copy
    """,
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
    "searching": """
        bucketize cummax cummin isin logcumsumexp mode nanquantile quantile searchsorted
    """,
    "special": """
        digamma frexp gcd gcd_ lcm lcm_ ldexp ldexp_ lgamma mvlgamma nextafter polygamma
    """,
    "summaries": """
        bincount corrcoef cov cumulative_trapezoid gradient histc histogram histogramdd index_reduce
        scatter_reduce segment_reduce trapezoid trapz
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
    "arranging": """
        as_strided_scatter diagflat fill_diagonal_ narrow_copy nonzero_static put put_ renorm
        renorm_ unsafe_chunk unsafe_split unsafe_split_with_sizes
    """,
    "contractions": """
        addr addr_ cross inner kron
    """,
    "creation": """
        cauchy_ geometric_ log_normal_
    """,
    "searching": """
        cummax cummin logcumsumexp mode nanquantile quantile
    """,
    "special": """
        digamma digamma_ frexp gcd gcd_ lcm lcm_ ldexp ldexp_ lgamma lgamma_ mvlgamma mvlgamma_
        nextafter nextafter_ polygamma polygamma_
    """,
    "summaries": """
        bincount corrcoef cov histc histogram index_reduce index_reduce_ scatter_reduce
        scatter_reduce_
    """,
}
