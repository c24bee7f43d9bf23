"""A write to a view of a nested tensor reaches that tensor, or raises."""

import copy
import pickle

import pytest

import tinytensor as tt
from tinytensor.contrib import fused

PARTS = [tt.arange(1.0, 13).view(3, 4), -tt.arange(1.0, 9).view(2, 4), tt.ones(4, 4)]
KINDS = {
    "jagged": lambda: tt.nested.nested_tensor(PARTS, layout=tt.jagged),
    "strided": lambda: tt.nested.nested_tensor(PARTS),
    "transposed": lambda: tt.nested.nested_tensor([part.T for part in PARTS]),
    "images": lambda: tt.nested.nested_tensor([*PARTS[:2], tt.ones(2, 2)]),
    "gaps": lambda: tt.nested.narrow(tt.ones(3, 5, 4), 1, 1, tt.tensor([3, 2, 4]), tt.jagged),
}
VIEWS = """
    x[:,1:] x[:,0] x[...,:2] x[::2] x[1:] x[1] x[1,0] x.select(1,0) x.select(0,2) x.narrow(1,0,2)
    x.narrow(0,1,2) x.mT x.permute(0,2,1) x.unsqueeze(1) x.unsqueeze(-1).squeeze(-1) x.view(3,-1)
    x.expand(-1,-1,-1) x.chunk(2)[1] x.tensor_split(2)[0] x.unbind()[0] next(iter(x)) x.values()
    x.detach() x.data x[:,1:].mT[0]
""".split()  # noqa: SIM905


def total(x):
    return sum(part.abs().sum().item() for part in (x.unbind() if x.is_nested else [x]))


@pytest.mark.parametrize("kind", KINDS)
def test_no_write_to_a_view_is_lost(kind):
    for code in VIEWS:
        x = KINDS[kind]()
        view, before = eval(code), total(x)
        removed = before if code == "x.values()" else total(view)
        try:
            view.zero_()
        except RuntimeError as error:
            assert "read-only" in str(error), code
            removed = 0
        assert total(x) == before - removed, code


@pytest.mark.parametrize("kind", ["jagged", "strided", "images"])
def test_new_shapes_of_contiguous_components_share_their_memory(kind):
    for code in ("x.view(3, -1)", "x.flatten(1)", "x.reshape(3, -1, 2)", "x.unsqueeze(-1)"):
        x = KINDS[kind]().requires_grad_()
        y = x * 1
        eval(code, {"x": y}).mul_(3)
        y.sum().backward()
        assert total(y) == 3 * total(x) and total(x.grad) == 3 * x.numel()


def test_a_copy_of_a_read_only_view_can_be_written_to():
    view = KINDS["jagged"]()[:, 1:]
    twins = view.clone(), view.contiguous(), copy.deepcopy(view), pickle.loads(pickle.dumps(view))
    assert [total(twin.zero_()) for twin in (*twins, view[[0, 1]])] == [0] * 5


def test_gradients_add_up_through_read_only_views():
    x = KINDS["jagged"]().requires_grad_()
    (x[:, 0].sum() + x[:, :2].sum()).backward(retain_graph=True)
    x[:, :2].backward(x.detach()[:, :2] * 0)
    assert x.grad[0][:, 0].tolist() == [2, 1, 0]


def test_splits_differences_and_fused_operators_work_on_each_component():
    x = KINDS["jagged"]()
    for function in (lambda x: x.tensor_split([1], -1)[1], tt.diff, lambda x: fused.silu_mul(x, x)):
        tt.testing.assert_close(function(x).unbind(), [function(part) for part in PARTS])
    assert (x._get_min_seqlen(), x._get_max_seqlen(), x.mT._ragged_idx) == (2, 4, 2)


def test_a_transformer_layer_runs_under_autocast():
    layer, x = tt.nn.TransformerEncoderLayer(4, 2, 8, 0.0, batch_first=True), KINDS["jagged"]() / 8
    with tt.autocast("cpu"):
        result, expected = layer(x), layer(x[1])
    tt.testing.assert_close(result[1], expected, atol=0.05, rtol=0)
