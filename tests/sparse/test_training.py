"""Sparse gradients of dense parameters, the optimizers that take them, and sparse parameters."""

import copy

import pytest
import torch

import tinytensor as tt
from tests.sparse.support import FORMS, assert_equal, random_array
from tinytensor import nn

IDS = [[1, 4, 1], [0, 2, 4]]


def table(lib, kind="Embedding", **options):
    weight = lib.tensor(random_array((7, 3), 0))
    return getattr(lib.nn, kind).from_pretrained(weight, freeze=False, sparse=True, **options)


def loss_of(lib, layer, shift=0):
    return layer((lib.tensor(IDS) + shift) % 7).sin().sum()


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("Embedding", {}),
        ("Embedding", {"padding_idx": -3, "max_norm": 0.5}),
        ("EmbeddingBag", {"mode": "sum"}),
        ("EmbeddingBag", {"mode": "mean", "padding_idx": 4}),
    ],
)
def test_an_embedding_gradient_stores_a_row_for_each_id(kind, options):
    found = []
    for lib in (tt, torch):
        loss_of(lib, layer := table(lib, kind, **options)).backward()
        grad = layer.weight.grad
        found.append((grad, grad._indices(), grad._values(), grad.is_coalesced()))
    assert_equal(*found)


def test_bags_with_offsets_and_weights_have_both_gradients():
    found = []
    for lib in (tt, torch):
        layer = table(lib, "EmbeddingBag", mode="sum", padding_idx=1)
        scales = lib.tensor(random_array((5,), 1), requires_grad=True)
        layer(lib.tensor([3, 1, 3, 6, 0]), lib.tensor([0, 2, 2]), scales).sin().sum().backward()
        found.append((layer.weight.grad, scales.grad))
    assert_equal(*found)


@pytest.mark.parametrize(
    ("shape", "dim", "index"),
    [((2, 3), -1, [[1, 1], [0, 2]]), ((4, 3), 0, [[3, 0]]), ((3,), 0, 2), ((), 0, 0)],
)
def test_gather_gives_a_sparse_gradient_on_request(shape, dim, index):
    found = []
    for sparse_grad in (True, False):
        x = tt.tensor(random_array(shape, 0), requires_grad=True)
        x.gather(dim, tt.tensor(index), sparse_grad=sparse_grad).sin().sum().backward()
        assert x.grad.is_sparse == sparse_grad
        found.append(x.grad)
    assert_equal(*found, layouts=False)


def test_gradients_accumulate_until_a_dense_one_joins():
    found = []
    for lib in (tt, torch):
        layer, seen = table(lib), []
        layer.weight.register_hook(lambda grad: grad * 2)
        for shift in range(2):
            (loss_of(lib, layer, shift) + loss_of(lib, layer, 3)).backward()
            seen.append(layer.weight.grad.clone())
        (loss_of(lib, layer) + layer.weight.sum()).backward()
        found.append([*seen, layer.weight.grad])
    assert_equal(*found)


def test_a_gradient_does_not_change_with_the_ids():
    layer, ids = table(tt), tt.tensor([1, 2])
    layer(ids).sum().backward()
    ids.zero_()
    assert layer.weight.grad._indices().tolist() == [[1, 2]]


def test_zero_grad_keeps_an_empty_sparse_gradient_and_conversions_take_it_along():
    loss_of(tt, layer := table(tt)).backward()
    assert layer.float().weight.grad.dtype is tt.float32
    assert_equal(copy.deepcopy(layer).weight.grad, layer.weight.grad)
    layer.zero_grad(set_to_none=False)
    assert (layer.weight.grad.is_sparse, layer.weight.grad._nnz()) == (True, 0)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SparseAdam", {"lr": 0.1}),
        ("SparseAdam", {"lr": 0.1, "betas": (0.5, 0.8), "eps": 0.01, "maximize": True}),
        ("SGD", {"lr": 0.1}),
        ("SGD", {"lr": 0.1, "momentum": 0.9, "dampening": 0.3, "maximize": True}),
        ("SGD", {"lr": 0.1, "momentum": 0.9, "nesterov": True}),
        ("Adagrad", {"lr": 0.1, "lr_decay": 0.1, "initial_accumulator_value": 0.2}),
        ("Adagrad", {"lr": 0.1, "maximize": True}),
    ],
)
def test_optimizers_step_and_resume_as_pytorchs_do(name, options):
    found = []
    for lib in (tt, torch):
        layer, saved = table(lib), None
        for shift in range(4):
            optimizer = getattr(lib.optim, name)(layer.parameters(), **options)
            if saved:
                optimizer.load_state_dict(saved)
            optimizer.zero_grad()
            loss_of(lib, layer, shift).backward()
            optimizer.step()
            saved = optimizer.state_dict()
        state = saved["state"].get(0, {})
        found.append([layer.weight, *(state[key] for key in sorted(state))])
    assert_equal(*found)


def test_momentum_lasts_when_gradients_change_their_layout():
    found = []
    for layouts in ([True, False, True], [False] * 3):
        layer = table(tt)
        optimizer = tt.optim.SGD(layer.parameters(), 0.1, momentum=0.9)
        for shift, layer.sparse in enumerate(layouts):
            optimizer.zero_grad()
            loss_of(tt, layer, shift).backward()
            optimizer.step()
        found.append(layer.weight)
    assert_equal(*found)


@pytest.mark.parametrize(
    "name",
    sorted({*tt.optim.__all__[:-2]} - {"Optimizer", "SGD", "Adagrad", "SparseAdam", "LBFGS"}),
)
def test_other_optimizers_refuse_before_they_change_anything(name):
    loss_of(tt, layer := table(tt)).backward()
    dense = nn.Parameter(tt.ones(2, 2))
    dense.grad = tt.ones(2, 2)
    with pytest.raises(RuntimeError, match=f"{name}: does not support sparse gradients"):
        getattr(tt.optim, name)([dense, layer.weight]).step()
    assert dense.tolist() == [[1, 1], [1, 1]]


def test_settings_that_need_every_element_are_refused():
    loss_of(tt, layer := table(tt)).backward()
    for kind in (tt.optim.SGD, tt.optim.Adagrad):
        with pytest.raises(RuntimeError, match="weight_decay"):
            kind(layer.parameters(), weight_decay=0.1).step()
    with pytest.raises(RuntimeError, match="scale_grad_by_freq"):
        loss_of(tt, table(tt, scale_grad_by_freq=True))
    layer.weight.grad = layer.weight.grad.to_dense()
    with pytest.raises(RuntimeError, match="SparseAdam: takes only sparse"):
        tt.optim.SparseAdam(layer.parameters()).step()
    with pytest.raises(ValueError, match="must be dense"):
        tt.optim.SparseAdam([nn.Parameter(tt.eye(2).to_sparse())])


@pytest.mark.parametrize("clip", [nn.utils.clip_grad_norm_, nn.utils.clip_grad_value_])
def test_clipping_sees_the_sum_of_repeated_rows(clip):
    found = []
    for is_sparse in (True, False):
        layer = table(tt)
        layer.sparse = is_sparse
        loss_of(tt, layer).backward()
        found.append((clip(layer.parameters(), 0.9), layer.weight.grad))
    assert_equal(*found, layouts=False)


def test_a_scaler_unscales_and_skips_steps():
    layer, scaler = table(tt).float(), tt.amp.GradScaler("cpu", init_scale=64)
    optimizer, start = tt.optim.SGD(layer.parameters(), 1.0), layer.weight.detach().clone()
    for factor in (tt.inf, 1):
        optimizer.zero_grad()
        scaler.scale(layer(tt.tensor([2, 2])).sum() * factor).backward()
        scaler.step(optimizer)
        scaler.update()
    assert (start - layer.weight).sum(1).tolist() == pytest.approx([0, 0, 6, 0, 0, 0, 0])
    assert scaler.get_scale() == 32


@pytest.mark.parametrize("form", ["coo", "csr", "bsc"])
def test_a_sparse_parameter_learns_its_stored_elements(form):
    target = tt.tensor(random_array((4, 4), 0, density=0.4))
    model = nn.Module()
    model.weight = nn.Parameter(FORMS[form](tt, target.float() * -1))
    model.double()
    optimizer = tt.optim.SGD(model.parameters(), 0.3, momentum=0.3, weight_decay=1e-14)
    for _ in range(45):
        optimizer.zero_grad()
        (tt.sparse.mm(model.weight, tt.eye(4).double()) - target).square().sum().backward()
        optimizer.step()
    twin = copy.deepcopy(model)
    twin.weight.data.zero_()
    twin.load_state_dict(model.state_dict())
    assert isinstance(twin.weight, nn.Parameter) and twin.weight.requires_grad
    assert_equal(twin.weight, FORMS[form](tt, target))


def test_attention_over_csr_rows_finds_the_private_name_that_pyg_calls():
    offsets = tt.tensor([[1.0, 2], [0, 3]]).to_sparse_csr().crow_indices()
    assert tt._segment_reduce(tt.tensor([1.0, 2, 3]), "max", offsets=offsets).tolist() == [2, 3]
