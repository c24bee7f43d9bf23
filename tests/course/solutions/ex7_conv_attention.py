import math

import tinytensor as tt


def patches(images, kernel, stride):
    batch, channels, height, width = images.shape
    *_, down, across = images.stride()
    outputs = (height - kernel[0]) // stride[0] + 1, (width - kernel[1]) // stride[1] + 1
    strides = (*images.stride(), stride[0] * down, stride[1] * across)
    return images.as_strided((batch, channels, *kernel, *outputs), strides)


def conv2d(images, weight, bias, stride, pad):
    padded = tt.nn.functional.pad(images, (pad[1], pad[1], pad[0], pad[0]))
    windows = patches(padded, weight.shape[2:], stride)
    output = weight.flatten(1) @ windows.flatten(4).flatten(1, 3)
    output = output.unflatten(2, windows.shape[4:])
    return output if bias is None else output + bias[:, None, None]


def scores_of(query, key, causal, scale, first_key):
    scores = query @ key.mT * scale
    if not causal:
        return scores
    future = first_key + tt.arange(key.size(-2)) > tt.arange(query.size(-2))[:, None]
    return scores.masked_fill(future, -math.inf)


def attention(query, key, value, causal, scale):
    return scores_of(query, key, causal, scale, 0).softmax(-1) @ value


def tiled_attention(query, key, value, causal, scale, block):
    highest, total, output = query.new_tensor(-math.inf), 0, 0
    for first in range(0, key.size(-2), block):
        scores = scores_of(query, key[..., first : first + block, :], causal, scale, first)
        # Every query sees key 0, so from the first block on this is finite.
        higher = tt.maximum(highest, scores.amax(-1, keepdim=True))
        shrink, powers = (highest - higher).exp(), (scores - higher).exp()
        total = total * shrink + powers.sum(-1, keepdim=True)
        output = output * shrink + powers @ value[..., first : first + block, :]
        highest = higher
    return output / total


def attention_kernel(query, key, value, mask, causal, scale):
    if mask is not None:
        return NotImplemented
    return tiled_attention(query, key, value, causal, scale, 4), None
