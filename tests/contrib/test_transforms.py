import pytest

import tinytensor as tt
from tests.contrib.support import close, random
from tinytensor.contrib import fused, graph, quantum, spiking, vision
from tinytensor.contrib.named import NamedTensor

TABLE, INDEX, BOX = random(5, 4), tt.tensor([0, 1, 1, 3, 0]), tt.tensor([[0.5, 1, 6, 4]])
FUNCTIONS = {
    "silu_and_mul": fused.silu_and_mul,
    "rotary_embedding": lambda x: fused.rotary_embedding(x, TABLE, TABLE.flip(0)),
    "lif_seq": lambda x: spiking.lif_seq(x, None, 0.9, 0.5)[0],
    "quantum": lambda x: quantum.pauli_expectation(quantum.apply_gate(x, x[:2, :2], 1), "XZI"),
    "scatter_max, wide": lambda x: graph.scatter_max(x, INDEX, 0)[0],
    "scatter_min, narrow": lambda x: graph.scatter_min(x[:, 0], INDEX)[0],
    "spmm": lambda x: graph.spmm(tt.tensor([0, 3, 3, 5]), INDEX, x[:, 0], x, "max"),
    "roi_align": lambda x: vision.roi_align(x[None, None], [BOX], 2),
    "roi_pool": lambda x: vision.roi_pool(x[None, None], [BOX], 2),
    "named": lambda x: (2 * tt.sin(NamedTensor(x, ("row", "column")))).sum("row").tensor,
    "deform_conv2d": lambda x: vision.deform_conv2d(
        x[None, None], x.expand(1, 2, 5, 8), TABLE[:1, :1, None, None]
    ),
}


@pytest.mark.filterwarnings("ignore:vmap. bag_winners")
@pytest.mark.parametrize("name", FUNCTIONS)
def test_vmap_matches_a_loop_and_forward_mode_matches_backward(name):
    function, batch = FUNCTIONS[name], random(3, 5, 8)
    close(tt.func.vmap(function)(batch), tt.stack([function(x) for x in batch]))
    close(tt.func.jacfwd(function)(batch[0]), tt.func.jacrev(function)(batch[0]))
