"""Tools that act on a model's parameters, and on batches of sequences."""

# ruff: noqa: F401 (this file exists to export what it imports)

from typing import TYPE_CHECKING as _TYPE_CHECKING

from tinytensor._lazy import offer as _offer
from tinytensor.nn.utils.clip_grad import (
    clip_grad_norm,
    clip_grad_norm_,
    clip_grad_value_,
    clip_grads_with_norm_,
    get_total_norm,
)
from tinytensor.nn.utils.convert_parameters import parameters_to_vector, vector_to_parameters
from tinytensor.nn.utils.fusion import (
    fuse_conv_bn_eval,
    fuse_conv_bn_weights,
    fuse_linear_bn_eval,
    fuse_linear_bn_weights,
)
from tinytensor.nn.utils.init import skip_init
from tinytensor.nn.utils.memory_format import (
    convert_conv2d_weight_memory_format,
    convert_conv3d_weight_memory_format,
)
from tinytensor.nn.utils.spectral_norm import remove_spectral_norm, spectral_norm
from tinytensor.nn.utils.weight_norm import remove_weight_norm, weight_norm

if _TYPE_CHECKING:
    from tinytensor.nn.utils import parametrizations, parametrize, prune, rnn, stateless

_offer(globals(), modules=("parametrizations", "parametrize", "prune", "rnn", "stateless"))
