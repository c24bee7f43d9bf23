"""Making, inspecting, writing to and saving nested tensors, beside PyTorch's own."""

import copy
import io
import pickle
import re

import pytest
import torch

import tinytensor as tt
from tests.harness.programs import check_program, check_refused

pytestmark = pytest.mark.filterwarnings("ignore:.*nested tensors is in prototype")
layouts = pytest.mark.parametrize("layout", ["strided", "jagged"])


def sample(lib, layout, **options):
    parts = [lib.arange(6.0).view(2, 3), lib.ones(1, 3), -lib.ones(3, 3)]
    return lib.nested.nested_tensor(parts, layout=getattr(lib, layout), **options)


def listed(nested):
    return [part.tolist() for part in nested.unbind()]


@layouts
def test_facts_parts_and_padding_are_pytorchs(layout):
    def program(lib):
        x = sample(lib, layout, dtype=lib.float64)
        facts = x.is_nested, str(x.layout), x.dim(), x.numel(), x.size(0), x.size(-1)
        parts = x[0], x[-1, 1], x.select(2, 1).unbind(), x.values(), x.transpose(1, 2).unbind()
        padded = x.to_padded_tensor(-7), lib.nested.to_padded_tensor(x, 0.5, (3, 5, 3))
        return facts, x.is_contiguous(), x.transpose(1, 2).is_contiguous(), parts, padded

    check_program(program)


@layouts
def test_printing_is_pytorchs(layout):
    def program(lib):
        x = sample(lib, layout, requires_grad=True)
        return [re.sub(r"j\d+", "j", repr(item)) for item in (x, x.detach(), x.long())]

    check_program(program)


def test_several_ragged_dimensions_scalars_and_no_components():
    def program(lib):
        images = lib.nested.nested_tensor([lib.randn(2, 3, 1), lib.randn(2, 1, 4)])
        scalars = lib.nested.nested_tensor([lib.tensor(1.0), lib.tensor(2.0)])
        batch, none = lib.nested.as_nested_tensor(lib.randn(2, 3)), lib.nested.nested_tensor([])
        results = (images * 2).to_padded_tensor(0, (2, 2, 4, 4)), images.values(), images.size(1)
        return results, (scalars * scalars).unbind(), batch.size(1), repr(none), none.dim()

    check_program(program)


def test_views_of_packed_and_padded_values_are_pytorchs():
    def program(lib):
        values, offsets = lib.randn(2, 7), lib.tensor([0, 2, 7])
        starts, lengths = lib.tensor([1, 0]), lib.tensor([1, 3])
        made = [
            lib.nested.nested_tensor_from_jagged(values, offsets, jagged_dim=2),
            lib.nested.nested_tensor_from_jagged(values[0], offsets, lengths),
            lib.nested.nested_tensor_from_jagged(values[0, :4], lengths=lengths),
            lib.nested.narrow(values, 1, starts, lengths, layout=lib.jagged),
            lib.nested.masked_select(values, values > 0),
        ]
        values.mul_(2)
        return [(x.unbind(), x.values(), x.offsets(), x.lengths(), x.is_contiguous()) for x in made]

    check_program(program)


def test_jagged_reductions_and_bags_are_pytorchs():
    def program(lib):
        x, F = sample(lib, "jagged"), lib.nn.functional
        sums = x.sum(), x.sum((0, 1)), x.sum((0, 1), keepdim=True), x.mean(1, keepdim=True)
        bags = F.embedding_bag(x.sum(2).abs().long(), lib.randn(13, 2))
        padded = (x + lib.randn(3, 3, 3)).to_padded_tensor(0, (3, 2, 3))
        return sums, x.argmax(), (x > 0).sum(1), (x > 0).any(1), x.transpose(1, 2) @ x, bags, padded

    check_program(program)


@layouts
def test_a_nested_leaf_sums_nested_gradients(layout):
    def program(lib):
        x, layer = sample(lib, layout, requires_grad=True), lib.nn.Linear(3, 2)
        for share in [0.5, 0.5] if lib is tt else [1.0]:
            y = lib.nn.functional.gelu(layer(x))
            y.backward(y.detach() * share)
        return x.grad.is_nested, x.grad.unbind(), layer.weight.grad, x.is_leaf, y.is_leaf

    check_program(program)


@layouts
def test_hooks_checkpoints_and_optimizers_take_nested_tensors(layout):
    x, seen = tt.nn.Parameter(sample(tt, layout)), []
    y = tt.utils.checkpoint.checkpoint(lambda x: x * x, x, use_reentrant=False)
    y.register_hook(seen.append)
    y.backward(tt.ones_like(y, dtype=tt.float64))
    tt.optim.SGD([x], 0.25).step()
    assert seen[0].is_nested and tt.equal(x, sample(tt, layout) / 2)
    tt.optim.Adam([x], 0.5).step()
    assert tt.allclose(x, sample(tt, layout) / 2 - x.grad.sign() / 2, atol=1e-6)


def test_a_ragged_size_is_a_symbol():
    x = sample(tt, "jagged")
    batch, length, width = x.shape
    assert (x * 2).shape == x.shape == (3, length, 3) and (x * 2).offsets() is x.offsets()
    assert x.view(x.shape[:-1] + (1, width)).size(1) == length != x[:2].size(1)  # noqa: RUF005
    with pytest.raises(TypeError):
        tt.zeros(batch, length)


@layouts
def test_components_can_be_chosen_and_joined(layout):
    x = sample(tt, layout)
    a, b, c = x.tolist()
    assert (x[1:].tolist(), x[[2, 0]].tolist(), x[::2].tolist()) == ([b, c], [c, a], [a, c])
    assert [part.tolist() for part in x.chunk(2)] == [[a, b], [c]]
    assert tt.cat([x, x.narrow(0, 1, 1)]).tolist() == [a, b, c, b]
    assert x[tt.tensor([False, True, False])].tolist() == [b] and x[:0].tolist() == []


def test_writes_reach_the_values_and_spare_the_gaps():
    padded = tt.ones(2, 3)
    x = tt.nested.narrow(padded, 1, tt.tensor([1, 0]), tt.tensor([2, 1]), layout=tt.jagged)
    x *= 5
    x[0] = tt.tensor([7.0, 8.0])
    assert padded.tolist() == [[1, 7, 8], [5, 1, 1]]


def test_a_write_to_a_view_of_dense_values_is_recorded_there_too():
    leaf = tt.tensor([-1.0, 2, 3], requires_grad=True)
    values = leaf * 2
    x = tt.nested.nested_tensor_from_jagged(values, tt.tensor([0, 1, 3])).relu_()
    (x.sum() + values.sum()).backward()
    assert leaf.grad.tolist() == [0, 4, 4]


@layouts
def test_a_write_that_the_tape_could_not_follow_raises(layout):
    x = sample(tt, layout, requires_grad=True)
    for target, reason in ((x, "leaf"), (x.mT, "leaf"), ((x * 1)[0], "nested tensor")):
        with pytest.raises(RuntimeError, match=reason):
            target.mul_(2)
    y = x.exp()
    y.add_(1)
    with pytest.raises(RuntimeError, match="modified"):
        y.sum().backward()


def test_masks_and_comparisons_see_each_component():
    x = sample(tt, "jagged").mT
    assert x[x > 0].tolist() == [3, 1, 4, 2, 5, 1, 1, 1]
    tt.testing.assert_close(x, sample(tt, "jagged").mT)
    with pytest.raises(AssertionError, match="component 2"):
        tt.testing.assert_close(x, x.abs())


def as_jagged(rows):
    return tt.nested.nested_tensor(rows, layout=tt.jagged)


def test_a_loaders_workers_can_send_nested_batches():
    rows = [[1, 2, 3], [4], [5, 6]]
    loader = tt.utils.data.DataLoader(rows, batch_size=2, collate_fn=as_jagged, num_workers=1)
    assert [batch.tolist() for batch in loader] == [rows[:2], rows[2:]]


def test_dropout_drops_only_in_training():
    x = tt.nested.nested_tensor([tt.ones(300), tt.ones(700)], layout=tt.jagged)
    assert tt.nn.Dropout().eval()(x) is x
    assert 400 < (tt.nn.Dropout()(x) == 2).sum() < 600


@pytest.mark.parametrize(
    "program",
    [
        lambda lib: lib.nested.nested_tensor([lib.ones(2), lib.ones(2, 1)]),
        lambda lib: lib.nested.nested_tensor([lib.ones(2, 1), lib.ones(1, 2)], layout=lib.jagged),
        lambda lib: lib.nested.nested_tensor([[1], [1.5]], layout=lib.jagged),
        lambda lib: lib.nested.as_nested_tensor([[1.0]]),
        lambda lib: lib.nested.nested_tensor_from_jagged(lib.ones(2)),
        lambda lib: sample(lib, "strided").size(1),
        lambda lib: sample(lib, "strided").to_padded_tensor(0, (3, 2, 3)),
        lambda lib: sample(lib, "strided")[3],
        lambda lib: sample(lib, "strided").softmax(0),
        lambda lib: sample(lib, "jagged").sum(0),
        lambda lib: sample(lib, "jagged").transpose(0, 1),
        lambda lib: sample(lib, "jagged").reshape(-1, 4),
        lambda lib: sample(lib, "jagged") + lib.ones(2, 3),
        lambda lib: sample(lib, "jagged") @ lib.ones(2, 3),
        lambda lib: sample(lib, "strided") * lib.nested.nested_tensor([lib.ones(3, 3)] * 3),
        lambda lib: lib.ones(2).to_padded_tensor(0),
    ],
)
def test_what_pytorch_refuses_is_refused_alike(program):
    check_refused(program)


@pytest.mark.parametrize(
    ("offsets", "lengths"),
    [([0, 5], None), ([-1, 2], None), ([0, 3, 2], None), ([0, 1, 4], [2, 1]), ([0, 4], [1, 1])],
)
def test_components_must_lie_in_order_within_the_values(offsets, lengths):
    with pytest.raises(RuntimeError, match=r"^nested_tensor_from_jagged"):
        tt.nested.nested_tensor_from_jagged(
            tt.ones(4), tt.tensor(offsets), lengths and tt.tensor(lengths)
        )


def test_an_unsupported_operator_is_named():
    x = sample(tt, "jagged")
    with pytest.raises(NotImplementedError, match=r"^conv1d: does not take nested tensors"):
        tt.conv1d(x, tt.ones(1, 3, 1))
    with pytest.raises(RuntimeError, match="batch_first"):
        tt.nn.MultiheadAttention(3, 1)(x, x, x)


def saved_kinds(lib):
    images = lib.nested.nested_tensor([lib.ones(2, 1), lib.zeros(1, 3)])
    gaps = lib.nested.narrow(lib.eye(2), 1, 0, lib.tensor([2, 1]), layout=lib.jagged)
    turned = [sample(lib, layout).transpose(1, 2) for layout in ("strided", "jagged")]
    return [
        sample(lib, "strided"),
        sample(lib, "jagged", requires_grad=True),
        images,
        gaps,
        *turned,
    ]


def facts(tensors):
    return [(str(x.layout), x.requires_grad, listed(x.detach())) for x in tensors]


@pytest.mark.parametrize(("writer", "reader"), [(tt, tt), (tt, torch), (torch, tt)])
def test_checkpoints_go_both_ways(writer, reader):
    file = io.BytesIO()
    writer.save(saved := saved_kinds(writer), file)
    assert facts(reader.load(io.BytesIO(file.getvalue()))) == facts(saved)


@pytest.mark.parametrize("copier", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_are_whole_and_separate(copier):
    saved = [*saved_kinds(tt), tt.nn.Parameter(sample(tt, "strided")), tt.nested.nested_tensor([])]
    saved[0].note = "kept"
    copies = copier(saved)
    assert facts(copies) == facts(saved)
    assert copies[0].note == "kept" and isinstance(copies[-2], tt.nn.Parameter)
    copies[0].zero_()
    assert saved[0].sum() != 0


def test_a_damaged_file_is_refused():
    for offsets in (tt.tensor([9]), tt.tensor([0]).expand(10**12)):
        with pytest.raises(pickle.UnpicklingError, match="nested tensor is damaged"):
            tt._utils._rebuild_nested_tensor(tt.ones(2), *[tt.tensor([[1]])] * 2, offsets)
