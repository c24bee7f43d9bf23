"""Each operator on each form of sparse tensor, against PyTorch and against the dense operator.

A program is an expression in the names that `support.operands` gives.
"""

import pytest
import scipy.sparse
import torch

import tinytensor as tt
from tests.sparse.support import FORMS, as_array, assert_equal, gradients, operands

# These mean what they do on dense tensors. PyTorch runs most of them on COO, and some on the rest.
LIKE_DENSE = """
    s + t; s.sub(t, alpha=3); s + s; s * t; s * s; x + s; s - x; s * x; v * s; s * x[..., :1]
    s * 2; s / 3; s * x.flatten()[0]; -s; s**2; s.conj(); s.sin(); s.abs(); F.relu(s.real)
    s.real.clamp(-0.3, 0.4); s.clone(); s.to(lib.complex128); s.clone().copy_(t); s.clone().zero_()
    x.clone().add_(s, alpha=2); x.clone().mul_(s); s.clone().add_(t); s.clone().mul_(3).tanh_()
    s.sum(); s.sum(0); s.sum(-1, keepdim=True); s.sum((0, 1)); s.norm(); s.norm(1)
    s[1]; s[-1, 2]; s[..., 1]; s[None]; s.unsqueeze(-1); list(s)[1]
    s.index_select(0, index % 2); s.index_select(-1, index % 3); s.narrow_copy(-1, 1, 2)
    s.narrow_copy(0, 1, len(s) - 1); s.narrow_copy(0, len(s), 0)
    lib.cat([s, t]); lib.cat([s, t], -1); lib.stack([s, t], 1); lib.hstack([s, t])
    lib.vstack([s, t]); lib.dstack([s, t]); s.to_sparse(); x.to_sparse(); x.to_sparse(1)
"""
MATRICES = """
    s.mT; s.mH; s.clone().transpose_(-1, -2); s.to_sparse_csr(); s.to_sparse_csc()
    s.to_sparse_bsr((2, 3)); s.to_sparse_bsc(2); x.to_sparse_csr(); x.to_sparse_bsc((1, 2))
    s @ x.mT; x.mT @ s; s @ t.mT; s @ v; v @ s.mT; s @ lib.stack([x.mT, -x.mT])
    F.linear(s, v[None])
"""
ONE_MATRIX = """
    s.T; lib.mv(s, v); lib.addmv(x[:, 0], s, v, beta=2, alpha=3); F.linear(x[None], s, v[:4])
    lib.addmm(v[:4], s, x.T, beta=0); lib.addmm(x[:, :4], x, s.T)
    lib.addmm(s @ s.T, s, t.T, beta=2)
"""
# These have no dense twin. After each, the forms on which PyTorch gives its value and its gradient.
SPARSE_ONLY = {
    "sparse.mm(s, x.T)": "coo repeated csr int32",
    "sparse.mm(x.T, s)": "coo csc",
    "sparse.mm(s, t.T)": "coo",
    "sparse.addmm(x[:, :4], s, x.T, beta=2, alpha=3)": "coo csr",
    "sparse.mm(s, x.T, 'mean')": "csr int32",
    "sparse.mm(s, x.T, 'amax')": "csr int32",
    "sparse.mm(s, x.T, reduce='amin')": "csr",
    "sparse.sampled_addmm(s, x[:, :3], x[:3], beta=2, alpha=3)": "csr int32",
    "sparse.sum(s)": "coo repeated",
    "sparse.sum(s, -1)": "coo repeated",
    "sparse.softmax(s, 0)": "coo repeated",
    "sparse.log_softmax(s, 1)": "coo repeated",
    "s.coalesce().values()": "coo repeated",
    "s.values()": "coo csr csc bsr bsc",
    "s.to_dense()": " ".join(FORMS),
    "s.to_dense(masked_grad=False)": "coo csr csc bsr",
    "x.sparse_mask(s.detach())": "coo",
    # PyTorch's gradients for these are not masked.
    "s @ x.T": "coo repeated csr csc",
    "F.linear(x, s)": "coo csr",
    "s @ t.T": "coo",
    "lib.bmm(s[None], x.T[None])": "coo",
    "x + s": "coo csr",
    "s + t": "coo csr",
    "(s * 2).t() @ x": "coo csr",
    "x.to_sparse() @ v": "coo",
    "s.sum()": "coo csr bsc",
}
OWN_OPERATORS = [text for text in SPARSE_ONLY if text.startswith("sparse.")]
WITHOUT_GRADIENT = {
    "lib.smm(s, x.T)": "coo repeated",
    "lib.hspmm(s, x.T)": "coo repeated",
    "lib.sspaddmm(t, s, x.T @ x, beta=2, alpha=3)": "coo",
    "lib.spmm(s, x.T), s // 0.2, s.div(0.2, rounding_mode='trunc'), s.any()": "repeated",
    "s.isnan(), s.sign(), s.round(), s.bool(), s.int(), s.data, s.t()": " ".join(FORMS),
    "lib.zeros_like(s), lib.zeros_like(s)._nnz(), s.clone().zero_(), s.square()": "coo",
    "lib.ones_like(s), lib.full_like(s, 3), s.clone().fill_(2)": "csr bsc",
    "s.new_zeros(2, 3), lib.zeros(2, 3, layout=s.layout), lib.zeros_like(s)": "coo csc",
    "lib.empty(2, 3, layout=s.layout)._nnz(), lib.as_tensor(s, dtype=lib.float32)": "coo csc",
    "lib.add(s, t, out=s.clone()), lib.mm(s, x.T, out=x.new_empty(4, 4))": "coo csr",
    "lib._convert_indices_from_coo_to_csr(s.indices()[0], 4)": "coo",
    "lib._convert_indices_from_csr_to_coo(s.crow_indices(), s.col_indices())": "int32",
    "x.sparse_mask(s)": " ".join(FORMS),
    "t.sparse_mask(s), s.index_select(0, index), s[0], s[0, 1], s.sum(0), lib.cat([s, t])": "coo",
    "s.sum(1, keepdim=True), s.sum((0, 1), keepdim=True), s[0], s @ t.mT": "csr",
    "sparse.sampled_addmm(s, lib.stack([x, -x]), lib.stack([x.T @ x] * 2))": "csr",
}  # fmt: skip

PLAIN = [(form, {}) for form in FORMS.values()]
PLAIN += [(FORMS["csr"], {"dtype": "complex128"}), (FORMS["csc"], {"density": 0})]
BATCHES = [(FORMS[name], {"shape": (2, 4, 6)}) for name in ("repeated", "csr", "bsc")]
HYBRIDS = [
    (lambda lib, x: x.to_sparse(1), {"trailing": 1, "density": 0.7}),
    (lambda lib, x: x.to_sparse_csc(1), {"shape": (4, 6, 3), "trailing": 1}),
    (lambda lib, x: x.to_sparse_bsr(2, 1), {"shape": (2, 4, 6, 3), "trailing": 1}),
]
CASES = [
    pytest.param(compile(text.strip(), "program", "eval"), forms, id=text.strip())
    for block, forms in [
        (LIKE_DENSE, PLAIN + BATCHES + HYBRIDS),
        (MATRICES, PLAIN + BATCHES),
        (ONE_MATRIX, PLAIN),
    ]
    for text in block.strip().replace("\n", ";").split(";")
]


def each_form(programs):
    return [(text, form) for text, forms in programs.items() for form in forms.split()]


@pytest.mark.parametrize(("program", "forms"), CASES)
def test_values_are_those_of_the_dense_operator(program, forms):
    for make, options in forms:
        dense = eval(program, operands(tt, lambda lib, x: x, **options))
        assert_equal(eval(program, operands(tt, make, **options)), dense, layouts=False)


@pytest.mark.parametrize(("program", "forms"), CASES)
def test_gradients_of_stored_elements_are_those_of_the_dense_operator(program, forms, request):
    for make, options in forms if request.config.option.all else forms[1::3]:
        names = operands(tt, make, **options)
        if not {"s", "t"} & {*program.co_names}:
            continue
        found = gradients(program, names)
        dense = gradients(program, operands(tt, lambda lib, x: x, **options))
        for name, *pair in zip(
            [n for n in "stx" if n in program.co_names], found, dense, strict=True
        ):
            stored = names[name].detach().to_dense() != 0
            assert_equal(*(grad.to_dense() * stored for grad in pair))


@pytest.mark.parametrize(("text", "form"), each_form(SPARSE_ONLY))
def test_results_and_gradients_have_pytorchs_layouts_and_masks(text, form):
    program = compile(text, "program", "eval")
    assert_equal(*(eval(program, operands(lib, FORMS[form])) for lib in (tt, torch)))
    assert_equal(*(gradients(program, operands(lib, FORMS[form])) for lib in (tt, torch)))


@pytest.mark.parametrize(("text", "form"), each_form(WITHOUT_GRADIENT))
def test_results_have_pytorchs_layouts(text, form):
    assert_equal(*(eval(text, operands(lib, FORMS[form])) for lib in (tt, torch)))


@pytest.mark.parametrize("text", [*OWN_OPERATORS, "s * t", "s[1] + t[:, :].sum(0)"])
def test_first_and_second_gradients_match_finite_differences(text):
    names = operands(tt, FORMS["repeated"])

    def function(s, t, x):
        return eval(text, names | {"s": s, "t": t, "x": x})

    inputs = [names[name].requires_grad_() for name in "stx"]
    for check in (tt.autograd.gradcheck, tt.autograd.gradgradcheck):
        assert check(function, inputs, masked=True, fast_mode=True)


@pytest.mark.parametrize("text", [*OWN_OPERATORS, "s * t + s", "s.to_sparse_bsc(2)[1]"])
def test_another_device_gives_the_same(text):
    program = compile(text, "program", "eval")
    there, here = (operands(tt, FORMS["int32"], device=name) for name in ("reference", "cpu"))
    assert eval(program, there).device.type == "reference"
    assert_equal(gradients(program, there), gradients(program, here))


@pytest.mark.parametrize("dtype", [tt.int32, tt.uint8, tt.float16, tt.bfloat16, tt.complex64])
def test_products_keep_their_dtype(dtype):
    dense = tt.tensor([[0, 2, 1], [3, 0, 0]]).to(dtype)
    for sparse in (dense.to_sparse(), dense.to_sparse_csr(), dense.to_sparse_csc()):
        for product in (sparse @ dense.T, dense @ sparse.mT, (sparse @ sparse.mT).to_dense()):
            assert (product.dtype, product.tolist()) == (dtype, [[5, 0], [0, 9]])


def test_a_product_of_sparse_matrices_is_the_same_in_small_pieces(monkeypatch):
    names = operands(tt, FORMS["csr"], (12, 12), "int64")
    monkeypatch.setattr(tt.operators.sparse.products, "ROOM", 7)
    assert_equal(*(eval(text, names) for text in ("s @ t", "(s @ t.to_dense()).to_sparse_csr()")))


@pytest.mark.parametrize("layout", ["sparse_coo", "sparse_csr", "sparse_csc"])
def test_spdiags_lays_rows_along_diagonals(layout):
    rows, offsets = tt.arange(1.0, 17).view(4, 4), [0, -1, 2, -7]
    for shape in [(3, 6), (6, 3)]:
        found = tt.sparse.spdiags(rows, tt.tensor(offsets), shape, getattr(tt, layout))
        expected = scipy.sparse.spdiags(rows.numpy(), offsets, *shape).toarray()
        assert (found.layout, found.to_dense().tolist()) == (getattr(tt, layout), expected.tolist())


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize(
    ("text", "dense"),
    [
        ("sparse.spsolve(s, x[0])", "lib.linalg.solve(s, x[0])"),
        ("sparse.spsolve(s, x[:2], left=False)", "lib.linalg.solve(s, x[:2], left=False)"),
        ("lib.triangular_solve(x, s, False, True, True)[0]", None),
    ],
)
def test_systems_are_solved_as_dense_ones_are(text, dense, dtype):
    found = []
    for program, make in [(text, FORMS["csr"]), (dense or text, lambda lib, x: x)]:
        names = operands(tt, lambda lib, x, make=make: make(lib, x + lib.eye(4)), (4, 4), dtype)
        matrix, sides = gradients(compile(program, "program", "eval"), names)
        found.append(
            [eval(program, names), matrix.to_dense() * (names["s"].to_dense() != 0), sides]
        )
    assert_equal(*found)


@pytest.mark.parametrize(
    "text",
    [
        "lib.svd_lowrank(s, 3)[1]",
        "lib.pca_lowrank(s, 3)[1]",
        "lib.lobpcg(s @ s.T, 2, tol=1e-12)[0]",
    ],
)
def test_iterative_decompositions_take_a_sparse_matrix(text):
    found = []
    for make in (FORMS["csr"], lambda lib, x: x):
        tt.manual_seed(0)
        found.append(eval(text, operands(tt, make, (8, 10))))
    assert_equal(*found)


def test_a_singular_system_is_an_error():
    with pytest.raises(tt.linalg.LinAlgError, match="spsolve: the matrix is singular"):
        tt.sparse.spsolve(tt.ones(2, 2).to_sparse_csr(), tt.ones(2))


@pytest.mark.parametrize(
    ("text", "kind", "name"),
    [
        ("s.exp()", NotImplementedError, "exp"),
        ("s.reshape(24)", NotImplementedError, "reshape"),
        ("F.dropout1d(s)", NotImplementedError, "dropout1d"),
        ("s.cos_()", NotImplementedError, "cos_"),
        ("s.clamp(min=1)", NotImplementedError, "clamp"),
        ("s[:2]", NotImplementedError, "index"),
        ("s + 1", RuntimeError, "add"),
        ("s + v", RuntimeError, "add"),
        ("s.add_(x)", RuntimeError, "add_"),
        ("s.mul_(1j)", RuntimeError, "mul_"),
        ("x / s", RuntimeError, "true_divide"),
        ("s**0", RuntimeError, "pow"),
        ("s @ x", RuntimeError, "matmul"),
        ("s.mm(x.T.float())", RuntimeError, "mm"),
        ("x.to_sparse(1) @ v", RuntimeError, "matmul"),
        ("x.to_sparse(1).t()", RuntimeError, "t"),
        ("sparse.mm(s, x.T, 'prod')", RuntimeError, "sparse.mm"),
        ("sparse.sampled_addmm(s, x, x.T)", RuntimeError, "sparse.sampled_addmm"),
        ("sparse.softmax(x, 0)", RuntimeError, "sparse.softmax"),
        ("sparse.spdiags(x, index, (4, 4))", RuntimeError, "sparse.spdiags"),
        ("lib.cat([s, x])", RuntimeError, "cat"),
        ("s[4]", IndexError, "select"),
        ("s.index_select(0, index + 1)", IndexError, "index_select"),
        ("s.narrow_copy(0, 3, 2)", RuntimeError, "narrow_copy"),
        ("s.values()", RuntimeError, "values"),
        ("s.crow_indices()", RuntimeError, "crow_indices"),
        ("x.coalesce()", RuntimeError, "coalesce"),
        ("x.copy_(s)", RuntimeError, "copy_"),
        ("x.to_sparse_bsr(4)", RuntimeError, "to_sparse_bsr"),
        ("v.to_sparse_csr()", RuntimeError, "to_sparse_csr"),
        ("s.sparse_resize_((3, 6), 2, 0)", RuntimeError, "sparse_resize_"),
        ("s.numpy()", TypeError, "numpy"),
    ],
)
def test_a_bad_call_names_its_operator_and_changes_nothing(text, kind, name):
    names = operands(tt, FORMS["repeated"])
    before = [as_array(names[each]).tolist() for each in "sx"]
    with pytest.raises(kind, match=f"^{name}: "):
        eval(text, names)
    assert [as_array(names[each]).tolist() for each in "sx"] == before
