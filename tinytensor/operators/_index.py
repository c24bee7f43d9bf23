"""The names in each subfolder. `make stubs` writes this file."""

FUNCTIONS: dict[str, str] = {
    "arranging": """
        alias_copy as_strided_copy as_strided_scatter block_diag cartesian_prod combinations
        detach_copy diagflat diagonal_copy expand_copy narrow_copy nonzero_static permute_copy put
        select_copy slice_copy split_copy split_with_sizes_copy squeeze_copy t_copy transpose_copy
        unbind_copy unfold_copy unravel_index unsafe_chunk unsafe_split unsafe_split_with_sizes
        unsqueeze_copy view_as_complex_copy view_as_real_copy view_copy
    """,
    "contractions": """
        addr bilinear chain_matmul cross einsum inner kron tensordot
    """,
    "creation": """
        _dirichlet_grad _sample_dirichlet _standard_gamma _standard_gamma_grad bartlett_window
        binomial blackman_window empty_permuted hamming_window hann_window kaiser_window poisson
        range tril_indices triu_indices vander
    """,
    "criteria": """
        binary_cross_entropy_with_logits cosine_embedding_loss ctc_loss hinge_embedding_loss kl_div
        margin_ranking_loss poisson_nll_loss triplet_margin_loss
    """,
    "dense_layers": """
        _pack_padded_sequence _packed_layers _pad_packed_sequence _weight_norm alpha_dropout
        alpha_dropout_ feature_alpha_dropout feature_alpha_dropout_ feature_dropout feature_dropout_
        hardshrink native_dropout norm_except_dim prelu rrelu rrelu_
    """,
    "distances": """
        cdist pdist
    """,
    "everyday": """
        _foreach_abs _foreach_abs_ _foreach_acos _foreach_acos_ _foreach_add _foreach_add_
        _foreach_addcdiv _foreach_addcdiv_ _foreach_addcmul _foreach_addcmul_ _foreach_asin
        _foreach_asin_ _foreach_atan _foreach_atan_ _foreach_ceil _foreach_ceil_ _foreach_clamp_max
        _foreach_clamp_max_ _foreach_clamp_min _foreach_clamp_min_ _foreach_clone _foreach_copy_
        _foreach_cos _foreach_cos_ _foreach_cosh _foreach_cosh_ _foreach_div _foreach_div_
        _foreach_erf _foreach_erf_ _foreach_erfc _foreach_erfc_ _foreach_exp _foreach_exp_
        _foreach_expm1 _foreach_expm1_ _foreach_floor _foreach_floor_ _foreach_frac _foreach_frac_
        _foreach_lerp _foreach_lerp_ _foreach_lgamma _foreach_lgamma_ _foreach_log _foreach_log10
        _foreach_log10_ _foreach_log1p _foreach_log1p_ _foreach_log2 _foreach_log2_ _foreach_log_
        _foreach_max _foreach_maximum _foreach_maximum_ _foreach_minimum _foreach_minimum_
        _foreach_mm _foreach_mul _foreach_mul_ _foreach_neg _foreach_neg_ _foreach_norm _foreach_pow
        _foreach_pow_ _foreach_powsum _foreach_reciprocal _foreach_reciprocal_ _foreach_round
        _foreach_round_ _foreach_rsqrt _foreach_rsqrt_ _foreach_sigmoid _foreach_sigmoid_
        _foreach_sign _foreach_sign_ _foreach_sin _foreach_sin_ _foreach_sinh _foreach_sinh_
        _foreach_sqrt _foreach_sqrt_ _foreach_sub _foreach_sub_ _foreach_tan _foreach_tan_
        _foreach_tanh _foreach_tanh_ _foreach_trunc _foreach_trunc_ _foreach_zero_ get_device
        is_distributed is_inference is_same_size is_signed
    """,
    "linalg": """
        cholesky cholesky_inverse cholesky_solve det frobenius_norm geqrf inverse lobpcg logdet lu
        lu_solve lu_unpack matrix_exp matrix_power nuclear_norm orgqr ormqr pca_lowrank pinverse qr
        slogdet svd svd_lowrank triangular_solve
    """,
    "quantized": """
        _empty_affine_quantized _int_mm _make_per_channel_quantized_tensor
        _make_per_tensor_quantized_tensor dequantize fake_quantize_per_channel_affine
        fake_quantize_per_tensor_affine fused_moving_avg_obs_fake_quant int_repr q_per_channel_axis
        q_per_channel_scales q_per_channel_zero_points q_scale q_zero_point quantize_per_channel
        quantize_per_tensor quantize_per_tensor_dynamic
    """,
    "searching": """
        bucketize cummax cummin isin logcumsumexp mode nanquantile quantile searchsorted
    """,
    "sparse": """
        _convert_indices_from_coo_to_csr _convert_indices_from_csr_to_coo dsmm hsmm hspmm
        resize_as_sparse_ smm sparse_bsc_tensor sparse_bsr_tensor sparse_compressed_tensor
        sparse_coo_tensor sparse_csc_tensor sparse_csr_tensor spmm sspaddmm
    """,
    "spatial": """
        adaptive_max_pool1d affine_grid_generator batch_norm batch_norm_update_stats channel_shuffle
        conv_tbc convolution embedding embedding_bag embedding_renorm_ grid_sampler grid_sampler_2d
        grid_sampler_3d instance_norm max_pool1d_with_indices native_batch_norm
        native_channel_shuffle native_group_norm native_layer_norm pixel_shuffle pixel_unshuffle
    """,
    "special": """
        deg2rad deg2rad_ digamma float_power frexp gcd gcd_ heaviside i0 i0_ igamma igammac isreal
        lcm lcm_ ldexp ldexp_ lgamma logaddexp2 mvlgamma nextafter polygamma rad2deg rad2deg_ sinc
        sinc_
    """,
    "spectral": """
        istft stft
    """,
    "summaries": """
        _segment_reduce bincount corrcoef cov cumulative_trapezoid gradient histc histogram
        histogramdd index_reduce renorm scatter_reduce segment_reduce trapezoid trapz
    """,
}

NN_FUNCTIONS: dict[str, str] = {
    "contractions": """
        bilinear grouped_mm
    """,
    "criteria": """
        cosine_embedding_loss ctc_loss gaussian_nll_loss hinge_embedding_loss linear_cross_entropy
        margin_ranking_loss multi_margin_loss multilabel_margin_loss multilabel_soft_margin_loss
        poisson_nll_loss soft_margin_loss triplet_margin_loss triplet_margin_with_distance_loss
    """,
    "dense_layers": """
        alpha_dropout feature_alpha_dropout gumbel_softmax hardshrink multi_head_attention_forward
        prelu rrelu rrelu_ softshrink
    """,
    "distances": """
        pdist
    """,
    "spatial": """
        adaptive_max_pool1d adaptive_max_pool1d_with_indices adaptive_max_pool2d
        adaptive_max_pool2d_with_indices adaptive_max_pool3d adaptive_max_pool3d_with_indices
        affine_grid channel_shuffle conv_tbc embedding_bag fold fractional_max_pool2d
        fractional_max_pool2d_with_indices fractional_max_pool3d fractional_max_pool3d_with_indices
        grid_sample instance_norm interpolate local_response_norm lp_pool1d lp_pool2d lp_pool3d
        max_pool1d_with_indices max_pool2d_with_indices max_pool3d_with_indices max_unpool1d
        max_unpool2d max_unpool3d native_channel_shuffle pixel_shuffle pixel_unshuffle unfold
        upsample upsample_bilinear upsample_nearest
    """,
}

METHODS: dict[str, str] = {
    "arranging": """
        as_strided_scatter diagflat fill_diagonal_ narrow_copy nonzero_static put put_ unsafe_chunk
        unsafe_split unsafe_split_with_sizes
    """,
    "contractions": """
        addr addr_ cross inner kron
    """,
    "creation": """
        cauchy_ geometric_ log_normal_
    """,
    "dense_layers": """
        hardshrink prelu
    """,
    "everyday": """
        apply_ dim_order is_distributed is_same_size is_set_to map2_ map_
    """,
    "linalg": """
        cholesky cholesky_inverse cholesky_solve det geqrf inverse logdet lu lu_solve matrix_exp
        matrix_power orgqr ormqr pinverse qr slogdet svd triangular_solve
    """,
    "quantized": """
        dequantize int_repr q_per_channel_axis q_per_channel_scales q_per_channel_zero_points
        q_scale q_zero_point qscheme
    """,
    "searching": """
        cummax cummin logcumsumexp mode nanquantile quantile
    """,
    "sparse": """
        _coalesced_ _indices _nnz _values ccol_indices coalesce col_indices crow_indices indices
        is_coalesced resize_as_sparse_ row_indices smm sparse_mask sparse_resize_
        sparse_resize_and_clear_ sspaddmm to_sparse to_sparse_bsc to_sparse_bsr to_sparse_coo
        to_sparse_csc to_sparse_csr values
    """,
    "special": """
        deg2rad deg2rad_ digamma digamma_ float_power float_power_ frexp gcd gcd_ heaviside
        heaviside_ i0 i0_ igamma igamma_ igammac igammac_ isreal lcm lcm_ ldexp ldexp_ lgamma
        lgamma_ logaddexp2 mvlgamma mvlgamma_ nextafter nextafter_ polygamma polygamma_ rad2deg
        rad2deg_ sinc sinc_
    """,
    "spectral": """
        istft stft
    """,
    "summaries": """
        bincount corrcoef cov histc histogram index_reduce index_reduce_ renorm renorm_
        scatter_reduce scatter_reduce_
    """,
}
