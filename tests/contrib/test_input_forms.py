"""Each natural spelling of an argument gives what the plainest one does."""

import numpy
import pytest

import tinytensor as tt
from tests.contrib.support import DEVICES, close, random
from tinytensor.contrib import fused, graph, lowbit, quantum, spiking, vision

devices = pytest.mark.parametrize("device", DEVICES)


@devices
def test_wires_gates_and_words(device):
    state, gate = random(8, dtype=tt.cdouble).to(device), random(4, 4, dtype=tt.cdouble)
    expected = quantum.apply_gate(state, gate.to(device), (2, 0))
    for wires in (tt.tensor([2, 0]), numpy.array([2, 0]), range(2, -1, -2)):
        close(quantum.apply_gate(state, gate.tolist(), wires), expected, 1e-14)
    assert quantum.apply_gate(state.cfloat(), gate.numpy(), [0, 1]).dtype is tt.cfloat
    for word in ("xiz", ["X", "I", "Z"], {2: "Z", 0: "X"}):
        close(quantum.pauli_expectation(state, word), quantum.pauli_expectation(state, "XIZ"))
    assert quantum.marginal_probs(tt.tensor([0, 1, 0, 0]), tt.tensor(1)).tolist() == [0, 1]


@devices
def test_lists_of_nodes_and_edges(device):
    rowptr, col, x = [0, 1, 2, 2], [1, 2], tt.tensor([1.0, 2, 4], device=device)
    assert graph.random_walk(rowptr, tt.tensor(col, device=device), 0, 3).tolist() == [[0, 1, 2, 2]]
    assert graph.neighbor_sample(rowptr, col, [0], tt.tensor([1, 1])).node_id.tolist() == [0, 1, 2]
    assert graph.neighbor_sample(rowptr, col, [], 2).node_id.tolist() == []
    assert graph.ind2ptr(graph.ptr2ind(rowptr), 3).tolist() == rowptr
    assert graph.spmm(rowptr, col, [3, 2], x).tolist() == [6, 8, 0]
    assert graph.spmm(rowptr, col, x[:2] / 2, x.long()).tolist() == [1, 4, 0]
    assert graph.scatter_sum(x, numpy.array([1, 0, 1])).tolist() == [2, 5]
    assert graph.gather_csr(graph.segment_csr(x, [0, 2, 3]), [0, 2, 3]).tolist() == [3, 3, 4]


@pytest.mark.parametrize("reduce", ["sum", "mean", "max"])
def test_no_pointers_mean_no_segments(reduce):
    x = tt.ones(0, 3, requires_grad=True)
    for result in (graph.segment_csr(x, [], reduce=reduce), graph.gather_csr(x, [])):
        assert result.shape == tt.autograd.grad(result.sum(), x)[0].shape == (0, 3)


def test_tables_for_each_sequence_are_not_taken_for_heads():
    x, angles = random(2, 2, 3, 4), random(2, 3, 2)
    expected = [fused.rotary_embedding(x[i], angles[i].cos(), angles[i].sin()) for i in range(2)]
    close(fused.rotary_embedding(x, angles.cos(), angles.sin()), tt.stack(expected))


def test_none_leaves_out_a_step_of_sampling():
    tt.manual_seed(0)
    assert set(fused.sample(tt.zeros(200, 3), top_k=None, top_p=None).tolist()) == {0, 1, 2}


def test_neurons_take_spikes_and_a_shared_current():
    spikes, v = spiking.lif_seq(tt.tensor([True, False, True]), None, 0.5, 1.25)
    assert (spikes.tolist(), v.item()) == ([0, 0, 1], 0)
    spikes, v = spiking.lif_step(tt.tensor(0.5), tt.tensor([0.0, 1]), 1, 1)
    assert (spikes.tolist(), v.tolist()) == ([0, 1], [0.5, 0.5])


@devices
def test_scales_as_numbers_lists_and_vectors(device):
    x = tt.tensor([[1.0, 2, 4, 8], [3, 6, 12, 24]], device=device)
    codes = lowbit.quantize_affine(x, (1, 4), [1, 3], 1, tt.int8)
    assert codes.tolist() == [[2, 3, 5, 9]] * 2
    assert lowbit.dequantize_affine(codes, (1, 4), [1, 3], [1, 1]).equal(x)
    assert lowbit.dequantize_affine(codes, (2, 4), 0.5).equal(codes / 2)
    by_row = lowbit.choose_scale_float8(x, (1, 4), tt.float8_e5m2)
    for scale, shaped in [(by_row[:, 0], by_row), (x[0], x[:1]), (2, x[0, 1])]:
        codes = lowbit.quantize_affine_float8(x, scale, tt.float8_e5m2)
        assert codes.equal(lowbit.quantize_affine_float8(x, shaped, tt.float8_e5m2))
        close(lowbit.dequantize_affine_float8(codes, scale, tt.float32), codes.float() * shaped)


@pytest.mark.kernel
@pytest.mark.parametrize("dtype", [tt.float64, tt.int32])
def test_boxes_of_any_real_dtype(dtype):
    corners = (random(60, 2, 2).abs() * 20).cumsum(1).flatten(1).to(dtype)
    expected = vision.nms(corners.double().to("reference"), random(60).to("reference"), 0.2)
    assert 1 < len(expected) < 60
    assert vision.nms(corners, random(60), 0.2).tolist() == expected.tolist()
