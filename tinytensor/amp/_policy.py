"""What autocast does to each operator, by device type. The rest run in the dtypes that they get."""

from __future__ import annotations

LOW = "low"  # runs in the autocast dtype
FULL = "full"  # runs in float32
ACCUMULATE = "accumulate"  # runs in float32, unless the call names a dtype
WIDEST = "widest"  # runs in the widest dtype among its inputs
CONTRACTING = "contracting"  # an einsum: LOW if it sums products, and otherwise left alone
OPEN = "open"  # is a composite, whose parts follow their own rules
UNSAFE = "unsafe"  # is refused


def _rules(**names: str) -> dict[str, str]:
    return {name: rule for rule, listed in names.items() for name in listed.split()}


_EVERYWHERE = _rules(
    low="""
        _foreach_mm addbmm addmm baddbmm bmm chain_matmul conv1d conv2d conv3d conv_tbc
        conv_transpose1d conv_transpose2d conv_transpose3d inner linalg_multi_dot linalg_vecdot
        linear lstm matmul mm prelu rnn_relu rnn_relu_cell rnn_tanh rnn_tanh_cell
        scaled_dot_product_attention sparse_addmm sparse_mm spmm tensordot
    """,
    full="""
        binary_cross_entropy_with_logits cdist cosine_embedding_loss cross_entropy
        hinge_embedding_loss huber_loss kl_div l1_loss margin_ranking_loss mse_loss
        multi_margin_loss multilabel_margin_loss nll_loss poisson_nll_loss smooth_l1_loss
        soft_margin_loss triplet_margin_loss
    """,
    open="matrix_power multi_head_attention_forward triplet_margin_with_distance_loss",
)

_CPU = _rules(
    contracting="einsum",
    full="""
        adaptive_avg_pool3d adaptive_max_pool3d adaptive_max_pool3d_with_indices avg_pool3d
        binary_cross_entropy cholesky cholesky_inverse cholesky_solve ctc_loss fft_fft fft_fft2
        fft_fftn fft_hfft fft_ifft fft_ifft2 fft_ifftn fft_ihfft fft_irfft fft_irfft2 fft_irfftn
        fft_rfft fft_rfft2 fft_rfftn fractional_max_pool2d fractional_max_pool2d_with_indices
        fractional_max_pool3d fractional_max_pool3d_with_indices geqrf grid_sample grid_sampler
        inverse linalg_cholesky linalg_cholesky_ex linalg_cond linalg_eig linalg_eigh linalg_eigvals
        linalg_eigvalsh linalg_householder_product linalg_inv linalg_inv_ex linalg_lstsq
        linalg_matrix_rank linalg_qr linalg_solve linalg_svd linalg_svdvals linalg_tensorinv
        linalg_tensorsolve lp_pool3d lu lu_solve max_pool3d max_unpool1d max_unpool2d max_unpool3d
        nanquantile orgqr ormqr pinverse polar prod qr quantile stft svd trace triangular_solve
        view_as_complex view_as_complex_copy
    """,
    widest="cat gru gru_cell index_copy lstm_cell stack",
)

_CUDA = _rules(
    low="addmv addr convolution einsum gru gru_cell lstm_cell mv",
    full="""
        acos asin cosh cosine_similarity dist erfinv exp expm1 group_norm interpolate layer_norm log
        log10 log1p log2 logsumexp normalize pdist pow reciprocal renorm rms_norm rsqrt sinh
        softplus tan
    """,
    accumulate="""
        cumprod cumsum linalg_matrix_norm linalg_vector_norm log_softmax norm prod softmax softmin
        sum
    """,
    widest="""
        addcdiv addcmul atan2 bilinear cross dot grid_sample index_put scatter_add vdot
    """,
    unsafe="binary_cross_entropy",
)

RULES = {"cpu": _EVERYWHERE | _CPU, "reference": _EVERYWHERE | _CPU, "cuda": _EVERYWHERE | _CUDA}
