"""contrib on a device whose memory the host cannot read."""

import pytest

import tinytensor as tt
from tests.contrib.support import close, random
from tinytensor.contrib import fused, graph, quantum, spiking, vision

ROIS = [[0, 1.2, 0.4, 6.1, 5], [0, 1.5, 0.5, 6, 5], [0, -2, 3, 3, 9]]
CALLS = {
    "roi_align": lambda x, ints: vision.roi_align(x, x.new_tensor(ROIS), 2),
    "roi_pool": lambda x, ints: vision.roi_pool(x, [x.new_tensor(ROIS)[:, 1:]], 2),
    "nms": lambda x, ints: x[0, vision.nms(x.new_tensor(ROIS)[:, 1:], x[0, :3, 0, 0], 0.5)],
    "deform_conv2d": lambda x, ints: vision.deform_conv2d(x, x[:, :2], x[..., :1, :1]),
    "scatter_max": lambda x, ints: graph.scatter_max(x, ints([2, 0, 2, 2]), 1)[0],
    "segment_csr": lambda x, ints: graph.segment_csr(x[0], ints([0, 3, 3, 4]), reduce="mean"),
    "spmm": lambda x, ints: graph.spmm(ints([0, 2, 3]), ints([5, 1, 1]), x[0, 0, 0, :3], x),
    "neighbors": lambda x, ints: x[
        0, graph.neighbor_sample(ints([0, 2, 2]), ints([1, 1]), ints([0]), [1]).node_id
    ],
    "rotary_embedding": lambda x, ints: fused.rotary_embedding(x, x[0, 0], x[0, 1]),
    "silu_and_mul": lambda x, ints: fused.silu_and_mul(x),
    "sample": lambda x, ints: x * fused.sample(x[0, 0, 0], top_p=1e-6),
    "lif_seq": lambda x, ints: spiking.lif_seq(x[0], None, 0.9, 0.5)[0],
    "quantum": lambda x, ints: quantum.pauli_expectation(
        quantum.apply_gate(x, x[0, 0, :2, :2], 1), "XZI"
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_results_and_gradients_match_the_cpu(name, request):
    if not (request.config.option.all or request.config.option.gpu):
        pytest.skip("compiles many kernels; run with --all")

    def on(device):
        x = random(1, 4, 6, 8, dtype=tt.float32).to(device).requires_grad_()
        result = CALLS[name](x, lambda values: tt.tensor(values, device=device))
        assert result.device == x.device
        return result, *tt.autograd.grad(result.square().sum(), x)

    for found, expected in zip(on("cuda"), on("cpu"), strict=True):
        close(found, expected, 1e-3)
