"""Making, printing, changing and saving sparse tensors."""

import copy
import io
import pickle
from pathlib import Path

import pytest
import torch

import tinytensor as tt
from tests.sparse.support import FORMS, assert_equal, operands, random_array
from tinytensor import nn

RELEASED = Path(__file__).parents[1] / "serialization" / "released"


def names_of(lib):
    return {"lib": lib, "coo": lib.sparse_coo_tensor, "csr": lib.sparse_csr_tensor}


@pytest.mark.parametrize(
    "text",
    [
        "coo([[1, 0, 1]], [1, 2, 3])",
        "coo([[1, 0, 1]], [1.5, 2, 3], (4,), requires_grad=True).coalesce().detach()",
        "coo([[0]], 3.0, (2,), dtype=lib.float64, requires_grad=True)",
        "coo([[0, 2]], [[1j, 2], [3, 4]])",
        "coo(size=(2, 3)), coo((2,)), coo([[]], [], (3,)), coo(lib.empty(1, 0), lib.empty(0, 2))",
        "lib.tensor(2.0).to_sparse(), lib.tensor(0).to_sparse(), lib.eye(2).bool().to_sparse()",
        "lib.arange(3000.0).view(2, -1).to_sparse(), lib.arange(3000).view(2, -1).to_sparse_csr()",
        "csr([0, 2, 3], [1, 0, 1], [1, 2, 3]), lib.zeros(2, 3).to_sparse_csr()",
        "csr([[0, 1], [0, 1]], [[0], [2]], [[[1.0, 2]], [[3, 4]]], (2, 1, 3, 2))",
        "csr(lib.tensor([0, 1]).int(), lib.tensor([2]).int(), [1.0]).to_sparse_csc()",
        "lib.sparse_csc_tensor([0, 1, 1], [2], [1.0])",
        "lib.sparse_bsr_tensor([0, 1], [1], lib.ones(1, 2, 3)).t()",
        "lib.sparse_bsc_tensor([0, 1], [1], lib.ones(1, 2, 3), (6, 3))",
        "lib.sparse_compressed_tensor([0, 1], [1], [5], layout=lib.sparse_csc)",
        "lib.nn.Parameter(lib.eye(2).to_sparse()), lib.zeros(2, 2).to_sparse().to('meta')",
        "lib.eye(2).to_sparse().requires_grad_() * 2",
        "lib.sparse.FloatTensor(2, 3), lib.sparse.DoubleTensor(), lib.eye(2).to_sparse().new(3)",
        "lib.sparse.LongTensor(lib.tensor([[0]]), lib.tensor([4]), lib.Size([3])).type()",
        "lib.eye(2).to_sparse().sparse_resize_((3, 4), 2, 0)",
        "lib.eye(2).to_sparse().sparse_resize_and_clear_((3, 4, 5), 1, 2)",
        "lib.eye(2).to_sparse().resize_as_sparse_(lib.eye(3).to_sparse())",
    ],
)
def test_a_tensor_is_made_and_printed_as_in_pytorch(text):
    ours, theirs = (repr(eval(text, names_of(lib))) for lib in (tt, torch))
    assert ours == theirs


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("coo([[0, 3]], [1, 2], (3,), check_invariants=False)", "index 3 is out of bounds"),
        ("coo([[-1]], [1])", "index -1"),
        ("coo([[0, 1]], [1], (3,))", "a column for each"),
        ("coo([[0.5]], [1])", "whole numbers"),
        ("coo([[0]], [[1, 2]], (3, 3))", "shape of a value"),
        ("coo([[1, 0]], [1, 2], is_coalesced=True)", "ascending"),
        ("coo([[0], [0]], [1], (2**32, 2**32))", "overflows"),
        ("csr([1, 1], [0], [1])", "rise from 0 to 1"),
        ("csr([0, 2, 1], [0], [1])", "rise from 0 to 1"),
        ("csr([0, 0], [0], [1])", "rise from 0 to 1"),
        ("csr([[0, 1], [1, 1]], [[0], [0]], [[1], [1]])", "rise from 0 to 1"),
        ("csr([[0, 0], [0, 1]], [[0], [0]], [[1], [1]])", "rise from 0 to 1"),
        ("csr([0, 1], [2], [1], (1, 2))", "index 2 is out of bounds"),
        ("csr([0, 1], [0], [1], (2, 2))", "suit a size"),
        ("csr([0, 1], [0], [1, 2])", "do not fit"),
        ("csr([0, 2], [1, 0], [1, 2], check_invariants=True)", "must ascend"),
        ("lib.sparse_bsr_tensor([0, 1], [0], lib.ones(1, 2, 2), (2, 3))", "suit a size"),
        ("lib.stack([lib.eye(2), lib.ones(2, 2)]).to_sparse_csr()", "as many elements"),
    ],
)
def test_indices_are_validated(text, message):
    with pytest.raises(RuntimeError, match=message):
        eval(text, names_of(tt))


def test_a_compressed_row_may_be_out_of_order_unless_that_is_checked():
    def make():
        return tt.sparse_csr_tensor([0, 3], [1, 0, 1], [3.0, -2, -4], requires_grad=True)

    (result := (matrix := make()).abs().to_dense()).sum().backward()
    assert (result.tolist(), matrix.grad.to_dense().tolist()) == ([[2, 1]], [[-1, -1]])
    with pytest.raises(RuntimeError, match="must ascend"):
        tt.sparse.check_sparse_tensor_invariants()(make)()
    assert not tt.sparse.check_sparse_tensor_invariants.is_enabled()


def test_values_and_aliases_share_memory_and_results_do_not():
    values = tt.tensor([1.0, 2])
    matrix = tt.sparse_coo_tensor([[0, 1]], values, (3,), is_coalesced=True)
    alias, doubled = matrix.detach(), matrix * 2
    matrix.div_(0.2).values().add_(1)
    assert values.tolist() == [6, 11]
    matrix.add_(tt.tensor([0.0, 0, 1]).to_sparse())
    doubled._indices().add_(1)
    assert alias.to_dense().tolist() == [6, 11, 1]


@pytest.mark.parametrize("write", ["x.mul_(2)", "x.add_(x)", "x.sub_(x * 3)", "x.copy_(x * 2)"])
def test_arithmetic_in_place_spares_the_values_that_a_coo_tensor_was_made_from(write):
    x = tt.sparse_coo_tensor([[0, 1]], values := tt.ones(2))
    eval(write)
    assert (values.tolist(), x.to_dense().abs().tolist()) == ([1, 1], [2, 2])


def test_zeros_in_another_layout_keep_the_blocks_and_the_dense_dimensions():
    model = tt.ones(4, 6, 5).to_sparse_bsr((2, 3), 1)
    assert tt.zeros_like(model, layout=tt.sparse_bsc).values().shape == (0, 2, 3, 5)
    assert tt.zeros_like(model, layout=tt.sparse_coo).values().shape == (0, 5)


def test_expanded_values_can_be_changed_in_place():
    vector = tt.sparse_coo_tensor([[0, 1]], tt.ones(1).expand(2))
    assert vector.div_(2).to_dense().tolist() == [0.5, 0.5]


@pytest.mark.parametrize("form", ["coo", "csr", "bsr"])
def test_backward_notices_a_write_to_the_values_of_a_leaf(form):
    matrix = FORMS[form](tt, tt.eye(2)).requires_grad_()
    loss = (matrix @ tt.ones(2, 3, requires_grad=True)).sum()
    matrix.detach().values().mul_(2)
    with pytest.raises(RuntimeError, match="in-place"):
        loss.backward()


@pytest.mark.parametrize("form", ["coo", "csr", "bsr", "bsc"])
@pytest.mark.parametrize("bad", [-1, 6])
def test_an_index_that_has_left_its_range_does_not_wrap_around(form, bad):
    names = operands(tt, FORMS[form])
    names["s"]._parts()[-2].view(-1)[-1] = bad
    for text in ("s.to_dense()", "s * x", "(s + t).to_dense()", "s.sum(0)", "s @ v", "x.t() @ s"):
        with pytest.raises(RuntimeError, match="sparse"):
            eval(text, names)


def test_autocast_lowers_the_masked_products():
    matrix, dense = tt.eye(2).to_sparse().requires_grad_(), tt.ones(2, 3, dtype=tt.bfloat16)
    with tt.autocast("cpu"):
        total = tt.sparse.addmm(
            tt.sparse.mm(matrix, dense), matrix, tt.spmm(matrix.detach(), dense)
        )
    total.sum().backward()
    assert (total.dtype, matrix.grad.values().tolist()) == (tt.bfloat16, [6, 6])


def test_dropout_drops_or_keeps_a_repeated_element_whole():
    vector = tt.sparse_coo_tensor(tt.arange(100).repeat(1, 2), tt.ones(200))
    assert set(tt.nn.functional.dropout(vector).to_dense().tolist()) == {0, 4}
    assert tt.nn.Dropout().eval()(vector).to_dense().equal(vector.new_tensor([2] * 100))


def test_relu_in_place_sees_the_sum_of_repeated_values():
    vector = tt.sparse_coo_tensor([[0, 0, 1]], [3.0, -1, -1])
    assert nn.ReLU(inplace=True)(vector) is vector
    assert vector.to_dense().tolist() == [2, 0]


def test_writes_that_the_tape_could_not_follow_are_errors():
    leaf = tt.eye(2).to_sparse_csr().requires_grad_()
    for write in (lambda: leaf.mul_(2), lambda: (leaf * 2).values().mul_(2), leaf.zero_):
        with pytest.raises(RuntimeError, match="cannot be recorded"):
            write()
    product = tt.sparse.mm(leaf, tt.ones(2, 2, requires_grad=True))
    leaf.detach().mul_(2)
    with pytest.raises(RuntimeError, match="in-place operation has since modified"):
        product.sum().backward()


def test_a_sparse_result_can_retain_its_gradient_and_pass_through_hooks():
    matrix = tt.eye(2).to_sparse_csr().requires_grad_() * 2
    matrix.retain_grad()
    tt.sparse.mm(matrix, tt.ones(2, 3)).sum().backward(retain_graph=True)
    assert matrix.grad.is_sparse_csr
    with tt.autograd.graph.save_on_cpu():
        loss = (matrix @ tt.ones(2, requires_grad=True))[0]
    loss.backward()
    assert matrix.grad.tolist() == [[4, 1], [0, 3]]


def test_cost_follows_the_stored_elements():
    size = 3 * 10**9  # a side passes 32 bits, and the count of elements nearly 64
    places = tt.tensor([[size - 1, 5, size - 1], [5, size - 2, 5]])
    values = tt.tensor([1.0, 2, 3], requires_grad=True)
    s = tt.sparse_coo_tensor(places, values, (size, size))
    square = (s @ s + s.t() * s.t().sin()).coalesce()
    assert square.indices().tolist() == [[5, size - 2, size - 1], [size - 1, 5, size - 2]]
    picked = tt.sparse.softmax(square, 1).index_select(0, places[0]) * 2
    (square[size - 1, size - 2] + picked.sum() + (s * tt.ones(1, 1)).sum(0).sum()).backward()
    assert values.grad.tolist() == [3, 5, 3]
    assert pickle.loads(pickle.dumps(s.detach())).norm() == tt.tensor(20.0).sqrt()


def test_products_of_a_large_matrix_give_its_values_a_gradient():
    size, values = 10**6, tt.ones(3, requires_grad=True)
    matrix = tt.sparse_coo_tensor([[0, 7, size - 1], [size - 1, 7, 3]], values).to_sparse_csr()
    (matrix.t() @ tt.arange(float(size))).sum().backward()
    assert values.grad.tolist() == [0, 7, size - 1]


def contents_of(lib):
    found = {form: operands(lib, make)["s"] for form, make in FORMS.items()}
    found["hybrid"] = lib.tensor(random_array((2, 4, 6, 3), 0, "int64", 0.4, 1)).to_sparse_bsr(2, 1)
    found["parameter"] = lib.nn.Parameter(found["csr"].float())
    found["coo"].note = "kept"
    return found


def assert_same_contents(found, expected):
    assert_equal([*found.values()], [*expected.values()])
    for contents in (found, expected):
        assert (contents["coo"].note, contents["coo"].is_coalesced()) == ("kept", True)
        assert not contents["repeated"].is_coalesced()
        assert str(contents["int32"].col_indices().dtype) == "torch.int32"
        assert isinstance(contents["parameter"], (nn.Parameter, torch.nn.Parameter))
        assert contents["parameter"].requires_grad


def through_file(writer, reader, value, **options):
    writer.save(value, file := io.BytesIO(), **options)
    return reader.load(io.BytesIO(file.getvalue()), weights_only=True)


@pytest.mark.parametrize("is_zip", [True, False])
def test_checkpoints_pass_to_and_from_pytorch(is_zip):
    options = {"_use_new_zipfile_serialization": is_zip}
    assert_same_contents(through_file(torch, tt, contents_of(torch), **options), contents_of(torch))
    assert_same_contents(contents_of(tt), through_file(tt, torch, contents_of(tt), **options))


@pytest.mark.parametrize(
    "duplicate",
    [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x)), lambda x: through_file(tt, tt, x)],
)
def test_a_copy_keeps_everything_and_shares_nothing(duplicate):
    (original := contents_of(tt))["bsc"].requires_grad_()
    twin = duplicate(original)
    original["csc"].values().zero_()
    assert_same_contents(twin, contents_of(tt))
    assert twin["bsc"].requires_grad


@pytest.mark.parametrize("suffix", ["pt", "pickle"])
def test_what_the_first_release_saved_still_opens(suffix):
    path = RELEASED / f"sparse.{suffix}"
    found = tt.load(path) if suffix == "pt" else pickle.loads(path.read_bytes())
    assert_same_contents(found, contents_of(tt))


@pytest.mark.parametrize("form", ["coo", "csr", "bsc"])
def test_a_file_with_a_bad_index_is_refused(form):
    (matrix := operands(tt, FORMS[form])["s"])._parts()[-2].fill_(99)
    with pytest.raises(pickle.UnpicklingError, match=r"sparse tensor is damaged.*index 99"):
        through_file(tt, tt, matrix)


def test_workers_of_a_loader_pass_sparse_batches():
    rows = list(tt.eye(4).to_sparse())
    batches = list(tt.utils.data.DataLoader(rows, 2, num_workers=1))
    assert_equal(tt.cat(batches), tt.eye(4).to_sparse())


def test_assert_close_compares_indices_and_values():
    matrix = tt.eye(2).to_sparse_csr()
    tt.testing.assert_close(matrix, matrix * (1 + 1e-7))
    tt.testing.assert_close(matrix, tt.eye(2), check_layout=False)
    for other, part in [(matrix * 2, "values"), (tt.eye(2).flip(0).to_sparse_csr(), "indices")]:
        with pytest.raises(AssertionError, match=f"differ in their {part}"):
            tt.testing.assert_close(matrix, other)
