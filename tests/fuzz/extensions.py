"""Valid calls of the domain operators, and of those on sparse, nested and quantized tensors.

Only dense tensors can be spoiled, so a call builds any other kind from its dense parts.
"""

import functools

import tinytensor as tt
from tinytensor.ao.nn import quantized
from tinytensor.contrib import fused, graph, lowbit, quantum, spiking, vision
from tinytensor.nn import functional as F


def values(*shape):
    return tt.arange(tt.Size(shape).numel()).view(shape).sin()


def each(module, names, *args):
    return [(getattr(module, name), *args) for name in names.split()]


def vision_calls():
    images, scores = values(2, 4, 6, 7), values(3)
    boxes = tt.tensor([[0.0, 0, 4, 4], [1, 1, 5, 4], [3, 2, 6, 6]])
    regions = tt.cat([tt.tensor([[0.0], [1], [1]]), boxes], 1)
    taps = values(2, 18, 4, 5), values(6, 2, 3, 3), values(6), (1, 1), (0, 0), (1, 1)
    return [
        (vision.nms, boxes, scores, 0.3),
        (vision.batched_nms, boxes, scores, tt.tensor([0, 1, 0]), 0.3),
        (vision.box_iou, boxes, boxes),
        *each(vision, "roi_align roi_pool ps_roi_align ps_roi_pool", images, regions, (2, 2), 1.0),
        (vision.deform_conv2d, images, *taps, values(2, 9, 4, 5)),
    ]


def graph_calls():
    rows, index = values(5, 3), tt.tensor([0, 0, 1, 2, 2])
    starts, neighbours = tt.tensor([0, 2, 3, 5]), tt.tensor([1, 2, 0, 0, 1])
    scatters = "scatter_sum scatter_mean scatter_mul scatter_min scatter_max"
    return [
        *each(graph, scatters, rows, index, 0, None, 4),
        *[(graph.segment_coo, rows, index, None, 4, kind) for kind in ("mean", "max")],
        *[(graph.segment_csr, rows, starts, None, kind) for kind in ("sum", "min")],
        *[(graph.spmm, starts, neighbours, values(5), values(3, 4), k) for k in ("sum", "max")],
        (graph.gather_coo, values(3, 3), index),
        (graph.gather_csr, values(3, 3), starts),
        (graph.ind2ptr, index, 3),
        (graph.ptr2ind, starts),
        (graph.random_walk, starts, neighbours, index, 4),
        (graph.neighbor_sample, starts, neighbours, tt.tensor([0, 2]), [2, 1]),
    ]


def fused_calls():
    x, heads, angles = values(3, 8), values(2, 3, 5, 8), values(6, 4)
    pairs = "add_relu fused_swiglu silu_mul squared_difference sum_abs_error sum_squared_error"
    return [
        *each(fused, "cot csc sec silu_and_mul swish", x),
        *each(fused, pairs, x, x),
        (fused.fused_mul_add, x, x, x),
        (fused.conv2d_relu, heads, values(4, 3, 2, 2), values(4)),
        (fused.rotary_embedding, heads, angles, angles, 1),
        (fused.fused_rope, heads, heads, angles, angles, 1),
        (fused.sample, x, 0.8, 5, 0.9),
    ]


def low_bit_layer(kind, weight, input, bits, group_size):
    model = tt.nn.Sequential(getattr(tt.nn, kind)(1, 1))
    model[0].weight, model[0].bias = tt.nn.Parameter(weight.detach()), None
    lowbit.quantize_weights(model, bits, group_size)
    return model(input)


def lowbit_calls():
    x, scales, zeros = values(4, 32), values(4, 2).abs() + 1, tt.ones(4, 2, dtype=tt.int32)
    layers = [("Linear", values(3, 32)), ("Embedding", tt.tensor([3, 0]))]
    return [
        *[(low_bit_layer, kind, x, input, bits, 32) for kind, input in layers for bits in (4, 8)],
        (lowbit.quantize_affine, x, (1, 16), scales, zeros, tt.int8),
        (lowbit.dequantize_affine, x.to(tt.int8), (1, 16), scales, zeros),
        (lowbit.choose_scale_float8, x, (1, 16), tt.float8_e4m3fn),
        (lowbit.quantize_affine_float8, x, scales, tt.float8_e4m3fn),
    ]


def simulation_calls():
    state = values(2, 8).to(tt.complex64)
    return [
        (spiking.lif_seq, values(4, 2, 3), values(2, 3), 0.9, 0.5),
        (spiking.lif_step, values(2, 3), values(2, 3), 0.9, 0.5),
        (spiking.surrogate_grad, values(2, 3)),
        (quantum.apply_gate, state, values(4, 4).to(tt.complex64), [2, 0]),
        (quantum.marginal_probs, state, [2, 0]),
        (quantum.pauli_expectation, state, "XIY"),
        (quantum.state_probs, state),
    ]


def on_nested(function, rows, offsets, *args):
    return function(tt.nested.nested_tensor_from_jagged(rows, offsets), *args).values()


def nested_attention(batch, heads):
    split = batch.unflatten(-1, (heads, -1)).transpose(1, 2)
    return F.scaled_dot_product_attention(split, split, split)


def nested_calls():
    batch = values(7, 4), tt.tensor([0, 2, 2, 7])
    return [
        (on_nested, F.linear, *batch, values(3, 4)),
        (on_nested, F.layer_norm, *batch, [4]),
        (on_nested, F.softmax, *batch, 1),
        (on_nested, nested_attention, *batch, 2),
        (on_nested, lambda x, *rest: x.to_padded_tensor(*rest).to_sparse(), *batch, 0.5, (3, 6, 4)),
        (tt.nested.nested_tensor, [values(2, 3), values(4, 3)]),
        (tt.nested.narrow, values(2, 5, 3), 1, tt.tensor([0, 1]), tt.tensor([3, 2]), tt.jagged),
        (tt.nested.masked_select, values(2, 5), values(2, 5) > 0),
    ]


def on_sparse(function, layout, indices, stored, size, *args):
    if layout is tt.sparse_coo:
        matrix = tt.sparse_coo_tensor(indices, stored, size)
    else:
        matrix = tt.sparse_compressed_tensor(*indices, stored, size, layout=layout)
    return function(matrix, *args).to_dense()


def sparse_calls():
    compressed = [tt.tensor([0, 2, 3]), tt.tensor([0, 1, 1])]
    coo = tt.sparse_coo, tt.tensor([[0, 3, 0], [1, 2, 1]]), values(3), (4, 4)
    csr = tt.sparse_csr, [tt.tensor([0, 2, 2, 2, 3]), compressed[1]], values(3), (4, 4)
    blocks = [
        (kind, compressed, values(3, 2, 2), (4, 4)) for kind in (tt.sparse_bsr, tt.sparse_bsc)
    ]
    return [
        *[(on_sparse, tt.mm, *matrix, values(4, 17)) for matrix in (coo, csr, *blocks)],
        *[(on_sparse, lambda x: x @ x + x * x, *matrix) for matrix in (coo, csr)],
        *[(on_sparse, function, *coo, 1) for function in (tt.sparse.softmax, tt.sparse.sum)],
        (on_sparse, tt.index_select, *coo, 0, tt.tensor([3, 0, 0])),
        (on_sparse, tt.sparse.sampled_addmm, *csr, values(4, 3), values(3, 4)),
        (on_sparse, tt.Tensor.to_sparse_bsr, *csr, (2, 2)),
    ]


def on_quantized(function, input, scale, zero_point, *args):
    return function(tt.quantize_per_tensor(input, scale, zero_point, tt.quint8), *args).dequantize()


def with_weight(function, input, weight, *args):
    return function(input, tt.quantize_per_tensor(weight, 0.01, 0, tt.qint8), *args)


def quantized_calls():
    own = quantized.functional
    linear, conv = (functools.partial(with_weight, f) for f in (own.linear, own.conv2d))
    images = values(2, 4, 5, 6), 0.01, 128
    calls = [
        (linear, values(3, 17), 0.01, 128, values(5, 17), values(5), 0.1, 100),
        (conv, *images, values(6, 2, 3, 3), values(6), 1, 1, 1, 2),
        (conv, *images, values(4, 1, 3, 3), None, 2, 1, 1, 4),
        *each(own, "max_pool2d avg_pool2d", *images, 2, 1, 1),
        *each(own, "adaptive_avg_pool2d interpolate", *images, (3, 2)),
        (own.hardswish, *images, 0.1, 3),
    ]
    return [(on_quantized, *call) for call in calls]


FAMILIES = (
    *(vision_calls, graph_calls, fused_calls, lowbit_calls, simulation_calls),
    *(nested_calls, sparse_calls, quantized_calls),
)


def calls_of(family):
    """Pairs of a function and its arguments. What chooses the operator is bound, not spoiled."""
    for function, *args in family():
        count = 0
        while callable(args[count]) or isinstance(args[count], (str, tt.layout)):
            count += 1
        yield functools.partial(function, *args[:count]), tuple(args[count:])
