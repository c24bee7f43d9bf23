# Written by tools/generate_stubs.py from the declared operators; run `make stubs` to update it.
# mypy: disable-error-code="override, overload-overlap, misc"

from collections.abc import Callable, Sequence
from typing import Any

from tinytensor._cext.dtypes import DType
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Number, Operand
from tinytensor.operators.declare import Ints
from tinytensor.operators.spatial.interpolation import Factors, Sizes

def adaptive_avg_pool1d(
    input: Tensor, output_size: int | Sequence[int | None], *, out: Any = None
) -> Tensor:
    """Average over windows chosen to give `output_size`, in which None keeps a size."""

def adaptive_avg_pool2d(
    input: Tensor, output_size: int | Sequence[int | None], *, out: Any = None
) -> Tensor:
    """Average over windows chosen to give `output_size`, in which None keeps a size."""

def adaptive_avg_pool3d(
    input: Tensor, output_size: int | Sequence[int | None], *, out: Any = None
) -> Tensor:
    """Average over windows chosen to give `output_size`, in which None keeps a size."""

def adaptive_max_pool1d(
    input: Tensor,
    output_size: int | Sequence[int | None],
    return_indices: bool = False,
    *,
    out: Any = None,
) -> Any:
    """The maxima of windows chosen to give `output_size`, in which None keeps a size."""

def adaptive_max_pool1d_with_indices(
    input: Tensor,
    output_size: int | Sequence[int | None],
    return_indices: bool = False,
    *,
    out: Any = None,
) -> tuple[Tensor, Tensor]:
    """Adaptive maxima and their flat positions, whatever `return_indices` says."""

def adaptive_max_pool2d(
    input: Tensor,
    output_size: int | Sequence[int | None],
    return_indices: bool = False,
    *,
    out: Any = None,
) -> Any:
    """The maxima of windows chosen to give `output_size`, in which None keeps a size."""

def adaptive_max_pool2d_with_indices(
    input: Tensor,
    output_size: int | Sequence[int | None],
    return_indices: bool = False,
    *,
    out: Any = None,
) -> tuple[Tensor, Tensor]:
    """Adaptive maxima and their flat positions, whatever `return_indices` says."""

def adaptive_max_pool3d(
    input: Tensor,
    output_size: int | Sequence[int | None],
    return_indices: bool = False,
    *,
    out: Any = None,
) -> Any:
    """The maxima of windows chosen to give `output_size`, in which None keeps a size."""

def adaptive_max_pool3d_with_indices(
    input: Tensor,
    output_size: int | Sequence[int | None],
    return_indices: bool = False,
    *,
    out: Any = None,
) -> tuple[Tensor, Tensor]:
    """Adaptive maxima and their flat positions, whatever `return_indices` says."""

def affine_grid(
    theta: Tensor, size: int | Ints, align_corners: bool | None = None, *, out: Any = None
) -> Tensor:
    """The grid with which `grid_sample` gives a result of shape `size`."""

def alpha_dropout(
    input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False, *, out: Any = None
) -> Tensor:
    """Dropout for networks of `selu`, which keeps a mean of 0 and a variance of 1."""

def avg_pool1d(
    input: Tensor,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = ...,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
    *,
    out: Any = None,
) -> Tensor:
    """The mean of each window. Padding is zeros, which count unless told not to."""

def avg_pool2d(
    input: Tensor,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = ...,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
    *,
    out: Any = None,
) -> Tensor:
    """The mean of each window. Padding is zeros, which count unless told not to."""

def avg_pool3d(
    input: Tensor,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = ...,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
    *,
    out: Any = None,
) -> Tensor:
    """The mean of each window. Padding is zeros, which count unless told not to."""

def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-05,
    *,
    out: Any = None,
) -> Tensor:
    """Normalise each channel over the batch and all positions."""

def bilinear(
    input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None, *, out: Any = None
) -> Tensor:
    """`x1 @ weight[k] @ x2 + bias[k]` for each k, over the last dimensions of the inputs."""

def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    *,
    out: Any = None,
) -> Tensor:
    """`-target * log(input) - (1 - target) * log(1 - input)`, with no logarithm below -100."""

def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
    *,
    out: Any = None,
) -> Tensor:
    """`binary_cross_entropy` of `sigmoid(input)`. `pos_weight` scales the term for a yes."""

def celu(input: Tensor, alpha: float = 1.0, inplace: bool = False, *, out: Any = None) -> Tensor:
    """Each element if it is positive, and otherwise `alpha * expm1(input / alpha)`."""

def celu_(input: Tensor, alpha: float = 1.0) -> Tensor:
    """`celu`, stored in place."""

def channel_shuffle(input: Tensor, groups: int, *, out: Any = None) -> Tensor:
    """Cut the channels into `groups`, and take one from each group in turn."""

def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: int | Ints = ...,
    padding: int | Ints | str = 0,
    dilation: int | Ints = ...,
    groups: int = 1,
    *,
    out: Any = None,
) -> Tensor:
    """Slide the filters in `weight`, (filters, channels / groups, *kernel), over the input."""

def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: int | Ints = ...,
    padding: int | Ints | str = 0,
    dilation: int | Ints = ...,
    groups: int = 1,
    *,
    out: Any = None,
) -> Tensor:
    """Slide the filters in `weight`, (filters, channels / groups, *kernel), over the input."""

def conv3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: int | Ints = ...,
    padding: int | Ints | str = 0,
    dilation: int | Ints = ...,
    groups: int = 1,
    *,
    out: Any = None,
) -> Tensor:
    """Slide the filters in `weight`, (filters, channels / groups, *kernel), over the input."""

def conv_tbc(
    input: Tensor, weight: Tensor, bias: Tensor, pad: int = 0, *, out: Any = None
) -> Tensor:
    """`conv1d` of (time, batch, channels), with a weight of (taps, channels, filters)."""

def conv_transpose1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: int | Ints = ...,
    padding: int | Ints = ...,
    output_padding: int | Ints = ...,
    groups: int = 1,
    dilation: int | Ints = ...,
    *,
    out: Any = None,
) -> Tensor:
    """The gradient of a convolution for its input, which spreads values out by `stride`."""

def conv_transpose2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: int | Ints = ...,
    padding: int | Ints = ...,
    output_padding: int | Ints = ...,
    groups: int = 1,
    dilation: int | Ints = ...,
    *,
    out: Any = None,
) -> Tensor:
    """The gradient of a convolution for its input, which spreads values out by `stride`."""

def conv_transpose3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: int | Ints = ...,
    padding: int | Ints = ...,
    output_padding: int | Ints = ...,
    groups: int = 1,
    dilation: int | Ints = ...,
    *,
    out: Any = None,
) -> Tensor:
    """The gradient of a convolution for its input, which spreads values out by `stride`."""

def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    *,
    out: Any = None,
) -> Tensor:
    """`1 - cosine` for pairs whose target is 1, and `max(0, cosine - margin)` for those at -1."""

def cosine_similarity(
    x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-08, *, out: Any = None
) -> Tensor:
    """The cosine of the angle between vectors along `dim`. A length counts as at least `eps`."""

def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
    *,
    out: Any = None,
) -> Tensor:
    """`nll_loss` of the `log_softmax` of logits, whose dimension 1 holds the classes."""

def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Any,
    target_lengths: Any,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
    *,
    out: Any = None,
) -> Tensor:
    """Minus the log-probability of all the alignments of each target with its input."""

def dropout(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False, *, out: Any = None
) -> Tensor:
    """While `training`, zero each element with probability `p`."""

def dropout1d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False, *, out: Any = None
) -> Tensor:
    """Zero whole channels of a (batch, channel, length) tensor. The batch may be left out."""

def dropout2d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False, *, out: Any = None
) -> Tensor:
    """Zero whole channels of a (batch, channel, height, width) tensor."""

def dropout3d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False, *, out: Any = None
) -> Tensor:
    """Zero whole channels of a (batch, channel, depth, height, width) tensor, or of one item."""

def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False, *, out: Any = None) -> Tensor:
    """Each element if it is positive, and otherwise `alpha * expm1(input)`."""

def elu_(input: Tensor, alpha: float = 1.0, scale: float = 1.0, input_scale: float = 1.0) -> Tensor:
    """`elu`, stored in place."""

def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
    *,
    out: Any = None,
) -> Tensor:
    """The row of `weight` for each integer in `input`."""

def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
    *,
    out: Any = None,
) -> Tensor:
    """The "sum", "mean" or "max" of each bag of rows of `weight`. An empty bag gives zeros."""

def feature_alpha_dropout(
    input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False, *, out: Any = None
) -> Tensor:
    """`alpha_dropout` of whole channels of a (batch, channel, ...) tensor."""

def fold(
    input: Tensor,
    output_size: int | Ints,
    kernel_size: int | Ints,
    dilation: int | Ints = ...,
    padding: int | Ints = ...,
    stride: int | Ints = ...,
    *,
    out: Any = None,
) -> Tensor:
    """Put columns like those of `unfold` back into an image, adding where windows overlap."""

def fractional_max_pool2d(
    input: Tensor,
    kernel_size: int | Ints,
    output_size: int | Ints | None = None,
    output_ratio: float | Sequence[float] | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
    *,
    out: Any = None,
) -> Any:
    """The maxima of windows at random steps, giving `output_size` or a part of the input's."""

def fractional_max_pool2d_with_indices(
    input: Tensor,
    kernel_size: int | Ints,
    output_size: int | Ints | None = None,
    output_ratio: float | Sequence[float] | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
    *,
    out: Any = None,
) -> tuple[Tensor, Tensor]:
    """Fractional maxima and their flat positions, whatever `return_indices` says."""

def fractional_max_pool3d(
    input: Tensor,
    kernel_size: int | Ints,
    output_size: int | Ints | None = None,
    output_ratio: float | Sequence[float] | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
    *,
    out: Any = None,
) -> Any:
    """The maxima of windows at random steps, giving `output_size` or a part of the input's."""

def fractional_max_pool3d_with_indices(
    input: Tensor,
    kernel_size: int | Ints,
    output_size: int | Ints | None = None,
    output_ratio: float | Sequence[float] | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
    *,
    out: Any = None,
) -> tuple[Tensor, Tensor]:
    """Fractional maxima and their flat positions, whatever `return_indices` says."""

def gaussian_nll_loss(
    input: Tensor,
    target: Tensor,
    var: Operand,
    full: bool = False,
    eps: float = 1e-06,
    reduction: str = "mean",
    *,
    out: Any = None,
) -> Tensor:
    """`(log(var) + (input - target) ** 2 / var) / 2`. `full` adds the constant term."""

def gelu(input: Tensor, *, approximate: str = "none", out: Any = None) -> Tensor:
    """Each element times the normal distribution function of it, or the "tanh" estimate of that."""

def glu(input: Tensor, dim: int = -1, *, out: Any = None) -> Tensor:
    """The first half of `input` along `dim`, times the sigmoid of the second half."""

def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
    *,
    out: Any = None,
) -> Tensor:
    """Interpolate the input at each point (x, y) or (x, y, z) in the last dimension of `grid`."""

def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-05,
    cudnn_enabled: bool = True,
    *,
    out: Any = None,
) -> Tensor:
    """Normalise each sample over each of `num_groups` equal groups of its channels."""

def grouped_mm(
    mat_a: Tensor,
    mat_b: Tensor,
    *,
    offs: Tensor | None = None,
    bias: Tensor | None = None,
    out_dtype: type | DType | None = None,
    out: Any = None,
) -> Tensor:
    """One matrix product for each group, as in a mixture of experts."""

def gumbel_softmax(
    logits: Tensor,
    tau: Operand = 1,
    hard: bool = False,
    eps: float = 1e-10,
    dim: int = -1,
    *,
    out: Any = None,
) -> Tensor:
    """A differentiable draw from `softmax(logits)`, which nears one-hot as `tau` nears 0."""

def hardshrink(input: Tensor, lambd: float = 0.5, *, out: Any = None) -> Tensor:
    """0 in place of each element that is within `lambd` of 0."""

def hardsigmoid(input: Tensor, inplace: bool = False, *, out: Any = None) -> Tensor:
    """A line from 0 at -3 to 1 at 3, and flat outside."""

def hardswish(input: Tensor, inplace: bool = False, *, out: Any = None) -> Tensor:
    """`input * hardsigmoid(input)`."""

def hardtanh(
    input: Tensor,
    min_val: float = -1.0,
    max_val: float = 1.0,
    inplace: bool = False,
    *,
    out: Any = None,
) -> Tensor:
    """Each element clamped to [min_val, max_val]."""

def hardtanh_(input: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Tensor:
    """`hardtanh`, stored in place."""

def hinge_embedding_loss(
    input: Tensor,
    target: Tensor,
    margin: float = 1.0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    *,
    out: Any = None,
) -> Tensor:
    """A distance where the target is 1, and what it lacks of `margin` where the target is -1."""

def huber_loss(
    input: Tensor,
    target: Tensor,
    reduction: str = "mean",
    delta: float = 1.0,
    weight: Tensor | None = None,
    *,
    out: Any = None,
) -> Tensor:
    """Half the squared error up to an error of `delta`, and its tangent from there on."""

def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-05,
    *,
    out: Any = None,
) -> Tensor:
    """Normalise each channel of each sample over its positions."""

def interpolate(
    input: Tensor,
    size: Sizes = None,
    scale_factor: Factors = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
    *,
    out: Any = None,
) -> Tensor:
    """Resize the dimensions after the batch and the channels, to `size` or by `scale_factor`."""

def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
    *,
    out: Any = None,
) -> Tensor:
    """`target * (log(target) - input)`, where `input` holds log-probabilities."""

def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
    *,
    out: Any = None,
) -> Tensor:
    """The absolute error. With `weight`, the mean is a weighted one."""

def layer_norm(
    input: Tensor,
    normalized_shape: int | Ints,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-05,
    cudnn_enable: bool = True,
    *,
    out: Any = None,
) -> Tensor:
    """Normalise over the last dimensions, whose sizes `normalized_shape` gives."""

def leaky_relu(
    input: Tensor, negative_slope: float = 0.01, inplace: bool = False, *, out: Any = None
) -> Tensor:
    """Each element if it is positive, and otherwise `negative_slope` times it."""

def leaky_relu_(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    """`leaky_relu`, stored in place."""

def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None, *, out: Any = None) -> Tensor:
    """`input @ weight.T + bias`, over the last dimension of `input`."""

def linear_cross_entropy(
    input: Tensor,
    linear_weight: Tensor,
    target: Tensor,
    *,
    linear_bias: Tensor | None = None,
    weight: Tensor | None = None,
    reduction: str = "mean",
    ignore_index: int | None = None,
    label_smoothing: float = 0.0,
    options: Any = None,
    out: Any = None,
) -> Tensor:
    """`cross_entropy` of `linear(input, linear_weight, linear_bias)`."""

def local_response_norm(
    input: Tensor,
    size: int,
    alpha: float = 0.0001,
    beta: float = 0.75,
    k: float = 1.0,
    *,
    out: Any = None,
) -> Tensor:
    """Divide by `(k + alpha * m) ** beta`, for the mean square `m` of `size` channels nearby."""

def log_softmax(
    input: Tensor,
    dim: int | None = None,
    _stacklevel: int = 3,
    dtype: type | DType | None = None,
    *,
    out: Any = None,
) -> Tensor:
    """`tinytensor.log_softmax`."""

def logsigmoid(input: Tensor, *, out: Any = None) -> Tensor:
    """`log(sigmoid(input))`, which stays finite where `sigmoid` underflows."""

def lp_pool1d(
    input: Tensor,
    norm_type: float,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    ceil_mode: bool = False,
    *,
    out: Any = None,
) -> Tensor:
    """Raise each window's entries to the power `norm_type`, add them up and take the root."""

def lp_pool2d(
    input: Tensor,
    norm_type: float,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    ceil_mode: bool = False,
    *,
    out: Any = None,
) -> Tensor:
    """Raise each window's entries to the power `norm_type`, add them up and take the root."""

def lp_pool3d(
    input: Tensor,
    norm_type: float,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    ceil_mode: bool = False,
    *,
    out: Any = None,
) -> Tensor:
    """Raise each window's entries to the power `norm_type`, add them up and take the root."""

def margin_ranking_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    *,
    out: Any = None,
) -> Tensor:
    """`max(0, margin - target * (input1 - input2))`: a target of 1 ranks `input1` higher."""

def max_pool1d(
    input: Tensor,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = ...,
    dilation: int | Ints = ...,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    out: Any = None,
) -> Any:
    """The maximum of each window, and with `return_indices` also its flat position."""

def max_pool1d_with_indices(
    input: Tensor,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = ...,
    dilation: int | Ints = ...,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    out: Any = None,
) -> tuple[Tensor, Tensor]:
    """The maximum of each window and its flat position, whatever `return_indices` says."""

def max_pool2d(
    input: Tensor,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = ...,
    dilation: int | Ints = ...,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    out: Any = None,
) -> Any:
    """The maximum of each window, and with `return_indices` also its flat position."""

def max_pool2d_with_indices(
    input: Tensor,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = ...,
    dilation: int | Ints = ...,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    out: Any = None,
) -> tuple[Tensor, Tensor]:
    """The maximum of each window and its flat position, whatever `return_indices` says."""

def max_pool3d(
    input: Tensor,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = ...,
    dilation: int | Ints = ...,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    out: Any = None,
) -> Any:
    """The maximum of each window, and with `return_indices` also its flat position."""

def max_pool3d_with_indices(
    input: Tensor,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = ...,
    dilation: int | Ints = ...,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    out: Any = None,
) -> tuple[Tensor, Tensor]:
    """The maximum of each window and its flat position, whatever `return_indices` says."""

def max_unpool1d(
    input: Tensor,
    indices: Tensor,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = ...,
    output_size: int | Ints | None = None,
    *,
    out: Any = None,
) -> Tensor:
    """Put each value back where max pooling found it, with zeros in between."""

def max_unpool2d(
    input: Tensor,
    indices: Tensor,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = ...,
    output_size: int | Ints | None = None,
    *,
    out: Any = None,
) -> Tensor:
    """Put each value back where max pooling found it, with zeros in between."""

def max_unpool3d(
    input: Tensor,
    indices: Tensor,
    kernel_size: int | Ints,
    stride: int | Ints | None = None,
    padding: int | Ints = ...,
    output_size: int | Ints | None = None,
    *,
    out: Any = None,
) -> Tensor:
    """Put each value back where max pooling found it, with zeros in between."""

def mish(input: Tensor, inplace: bool = False, *, out: Any = None) -> Tensor:
    """`input * tanh(softplus(input))`."""

def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
    *,
    out: Any = None,
) -> Tensor:
    """The squared error. With `weight`, the mean is a weighted one."""

def multi_head_attention_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: Tensor | None,
    in_proj_bias: Tensor | None,
    bias_k: Tensor | None,
    bias_v: Tensor | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: Tensor,
    out_proj_bias: Tensor | None,
    training: bool = True,
    key_padding_mask: Tensor | None = None,
    need_weights: bool = True,
    attn_mask: Tensor | None = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: Tensor | None = None,
    k_proj_weight: Tensor | None = None,
    v_proj_weight: Tensor | None = None,
    static_k: Tensor | None = None,
    static_v: Tensor | None = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
    *,
    out: Any = None,
) -> tuple[Tensor, Tensor | None]:
    """What `nn.MultiheadAttention` computes, for (length, [batch,] width) inputs."""

def multi_margin_loss(
    input: Tensor,
    target: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    *,
    out: Any = None,
) -> Tensor:
    """`max(0, margin - right + wrong) ** p`, summed over the wrong classes and divided by all."""

def multilabel_margin_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    *,
    out: Any = None,
) -> Tensor:
    """`max(0, 1 - right + wrong)` over all such pairs of scores, divided by the number of classes."""

def multilabel_soft_margin_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    *,
    out: Any = None,
) -> Tensor:
    """`binary_cross_entropy_with_logits`, averaged over the last dimension first."""

def native_channel_shuffle(input: Tensor, groups: int, *, out: Any = None) -> Tensor:
    """Cut the channels into `groups`, and take one from each group in turn."""

def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    *,
    out: Any = None,
) -> Tensor:
    """Minus the log-probability that `input` gives each sample's `target` class."""

def normalize(
    input: Tensor,
    p: float = 2.0,
    dim: int | Ints | None = ...,
    eps: float = 1e-12,
    *,
    out: Any = None,
) -> Tensor:
    """Divide each vector along `dim` by its p-norm, or by `eps` if that is larger."""

def one_hot(input: Tensor, num_classes: int = -1, *, out: Any = None) -> Tensor:
    """A new last dimension that is 1 at each class and 0 elsewhere. -1 counts up to the largest."""

def pad(
    input: Tensor,
    pad: int | Ints,
    mode: str = "constant",
    value: Number | None = None,
    *,
    out: Any = None,
) -> Tensor:
    """Add borders to the last dimensions, or with negative amounts remove them."""

def pairwise_distance(
    x1: Tensor,
    x2: Tensor,
    p: float = 2.0,
    eps: float = 1e-06,
    keepdim: bool = False,
    *,
    out: Any = None,
) -> Tensor:
    """The p-norm of `x1 - x2 + eps` along the last dimension."""

def pdist(input: Tensor, p: float = 2.0, *, out: Any = None) -> Tensor:
    """The p-norm of `input[i] - input[j]` for every i < j, in row-major order."""

def pixel_shuffle(input: Tensor, upscale_factor: int, *, out: Any = None) -> Tensor:
    """Spread each run of `upscale_factor ** 2` channels over a square of pixels."""

def pixel_unshuffle(input: Tensor, downscale_factor: int, *, out: Any = None) -> Tensor:
    """Stack each square of pixels, `downscale_factor` on a side, along the channels."""

def poisson_nll_loss(
    input: Tensor,
    target: Tensor,
    log_input: bool = True,
    full: bool = False,
    size_average: bool | None = None,
    eps: float = 1e-08,
    reduce: bool | None = None,
    reduction: str = "mean",
    *,
    out: Any = None,
) -> Tensor:
    """`rate - target * log(rate)`. `full` adds Stirling's estimate of `log(target!)`."""

def prelu(input: Tensor, weight: Tensor, *, out: Any = None) -> Tensor:
    """`leaky_relu` whose slope is `weight`: one number, or one for each index of dimension 1."""

def relu(input: Tensor, inplace: bool = False, *, out: Any = None) -> Tensor:
    """Each element if it is positive or NaN, and otherwise 0."""

def relu6(input: Tensor, inplace: bool = False, *, out: Any = None) -> Tensor:
    """Each element clamped to [0, 6]."""

def relu_(input: Tensor) -> Tensor:
    """`relu`, stored in place."""

def rms_norm(
    input: Tensor,
    normalized_shape: int | Ints,
    weight: Tensor | None = None,
    eps: float | None = None,
    *,
    out: Any = None,
) -> Tensor:
    """Divide by the root mean square over the last dimensions. `eps` defaults to one rounding."""

def rrelu(
    input: Tensor,
    lower: float = 0.125,
    upper: float = 0.3333333333333333,
    training: bool = False,
    inplace: bool = False,
    *,
    out: Any = None,
) -> Tensor:
    """`leaky_relu` with slopes drawn between `lower` and `upper`; their mean unless `training`."""

def rrelu_(
    input: Tensor,
    lower: float = 0.125,
    upper: float = 0.3333333333333333,
    training: bool = False,
    generator: Any = None,
) -> Tensor:
    """`rrelu`, stored in place."""

def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
    out: Any = None,
) -> Tensor:
    """`softmax(query @ key.mT * scale + attn_mask) @ value`; `scale` defaults to width ** -0.5."""

def selu(input: Tensor, inplace: bool = False, *, out: Any = None) -> Tensor:
    """`elu`, with the constants under which a layer keeps a mean of 0 and a variance of 1."""

def selu_(input: Tensor) -> Tensor:
    """`selu`, stored in place."""

def sigmoid(input: Tensor, *, out: Any = None) -> Tensor:
    """`1 / (1 + exp(-input))`."""

def sigmoid_(input: Tensor) -> Tensor:
    """`sigmoid`, stored in place."""

def silu(input: Tensor, inplace: bool = False, *, out: Any = None) -> Tensor:
    """`input * sigmoid(input)`."""

def smooth_l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    beta: float = 1.0,
    *,
    out: Any = None,
) -> Tensor:
    """`huber_loss` with `delta=beta`, divided by `beta`. It becomes `l1_loss` as `beta` nears 0."""

def soft_margin_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    *,
    out: Any = None,
) -> Tensor:
    """`log(1 + exp(-target * input))`, for targets of 1 and -1."""

def softmax(
    input: Tensor,
    dim: int | None = None,
    _stacklevel: int = 3,
    dtype: type | DType | None = None,
    *,
    out: Any = None,
) -> Tensor:
    """`tinytensor.softmax`."""

def softmin(
    input: Tensor,
    dim: int | None = None,
    _stacklevel: int = 3,
    dtype: type | DType | None = None,
    *,
    out: Any = None,
) -> Tensor:
    """The softmax of `-input`."""

def softplus(
    input: Tensor, beta: float = 1.0, threshold: float = 20.0, *, out: Any = None
) -> Tensor:
    """`log(1 + exp(beta * input)) / beta`; `input` itself where `beta * input > threshold`."""

def softshrink(input: Tensor, lambd: float = 0.5, *, out: Any = None) -> Tensor:
    """Each element moved `lambd` towards 0, and no further."""

def softsign(input: Tensor, *, out: Any = None) -> Tensor:
    """`input / (1 + abs(input))`."""

def tanh(input: Tensor, *, out: Any = None) -> Tensor:
    """The hyperbolic tangent of each element."""

def tanh_(input: Tensor) -> Tensor:
    """`tanh`, stored in place."""

def tanhshrink(input: Tensor, *, out: Any = None) -> Tensor:
    """`input - tanh(input)`."""

def threshold(
    input: Tensor, threshold: float, value: float, inplace: bool = False, *, out: Any = None
) -> Tensor:
    """`value` in place of each element that is at most `threshold`."""

def threshold_(input: Tensor, threshold: float, value: float) -> Tensor:
    """`threshold`, stored in place."""

def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-06,
    swap: bool = False,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    *,
    out: Any = None,
) -> Tensor:
    """`triplet_margin_with_distance_loss` under `pairwise_distance` with `p` and `eps`."""

def triplet_margin_with_distance_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    *,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
    out: Any = None,
) -> Tensor:
    """By how much `negative` fails to be `margin` further from `anchor` than `positive` is."""

def unfold(
    input: Tensor,
    kernel_size: int | Ints,
    dilation: int | Ints = ...,
    padding: int | Ints = ...,
    stride: int | Ints = ...,
    *,
    out: Any = None,
) -> Tensor:
    """Copy each window of an image to a column: ([batch,] channels * taps, windows)."""

def upsample(
    input: Tensor,
    size: Sizes = None,
    scale_factor: Factors = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    *,
    out: Any = None,
) -> Tensor:
    """An old name for `interpolate`."""

def upsample_bilinear(
    input: Tensor, size: Sizes = None, scale_factor: Factors = None, *, out: Any = None
) -> Tensor:
    """An old name for `interpolate` in bilinear mode, with the corners aligned."""

def upsample_nearest(
    input: Tensor, size: Sizes = None, scale_factor: Factors = None, *, out: Any = None
) -> Tensor:
    """An old name for `interpolate` in nearest mode."""
