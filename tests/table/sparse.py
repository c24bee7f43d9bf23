"""Sparse operators, between dense tensors. tests/sparse has their layouts, and much more."""

import torch

from tests.harness import COMPLEXES, FLOATS, Row, T, Values, call

WIDE = (torch.float32, torch.float64, *COMPLEXES)
# The results are compared as dense tensors, and the samples' shapes fit their indices.
SKIPS = dict.fromkeys(["strides", "aliasing", "empty", "scalar", "rejected_dtypes"], "see above")
STARTS, PLACES = [0, 2, 2, 3], [0, 2, 1]
COORDINATES = [[2, 0, 0], [1, 2, 0]]


def row(function, *samples, covers, **flags):
    flags = {"dtypes": WIDE, "grad": 1, "dynamic": True, "skip": SKIPS} | flags
    return Row(function, *samples, covers=covers.split(), **flags)


def index(lib, like, items):
    return lib.tensor(items, device=like.device)


def coo(lib, values):
    return lib.sparse_coo_tensor(index(lib, values, COORDINATES), values, (3, 3))


def compressed(lib, values, name="sparse_csr_tensor", **options):
    indices = index(lib, values, STARTS), index(lib, values, PLACES)
    return getattr(lib, name)(*indices, values, **options)


def parts_of(lib, x):
    entries, rows, columns = x.to_sparse_coo().coalesce(), x.to_sparse_csr(), x.to_sparse_csc()
    members = {
        entries: ["indices", "values"],
        rows: ["crow_indices", "col_indices"],
        columns: ["ccol_indices", "row_indices"],
    }
    views = [getattr(sparse, name)() for sparse, names in members.items() for name in names]
    return *views, entries.is_coalesced()


def resized(lib, x):
    return (
        x.to_sparse().sparse_resize_((4, 5), 2, 0).to_dense(),
        x.to_sparse().sparse_resize_and_clear_((2, 5), 1, 1).to_dense(),
        x.to_sparse().resize_as_sparse_(x.repeat(2, 1).to_sparse()).to_dense(),
    )


INDICES = "indices values crow_indices col_indices ccol_indices row_indices"
MATRIX = Values([[0.0, 1.5, 0.0, 0.0], [2.0, 0.0, 0.0, 0.0]])

ROWS = [
    row(lambda lib, x: coo(lib, x).to_dense(), call(T(3)), covers="sparse_coo_tensor"),
    *(
        row(
            lambda lib, x, name=name: compressed(lib, x, name).to_dense(),
            call(T(3, 2, 2)),
            covers=name,
            grad=False,
        )
        for name in (f"sparse_{layout}_tensor" for layout in ("csr", "csc", "bsr", "bsc"))
    ),
    row(
        lambda lib, x: compressed(
            lib, x, "sparse_compressed_tensor", layout=lib.sparse_csr
        ).to_dense(),
        call(T(3)),
        covers="sparse_compressed_tensor",
        grad=False,
    ),
    row(
        lambda lib, x, dims: x.to_sparse(dims).to_dense(),
        call(MATRIX, 1),
        call(MATRIX, 2),
        covers="to_sparse",
    ),
    row(
        lambda lib, x: (x.to_sparse_bsr((1, 2)).values(), x.to_sparse_bsc((2, 1)).values()),
        call(MATRIX),
        covers="to_sparse_bsr to_sparse_bsc",
        grad=False,
    ),
    row(
        parts_of,
        call(MATRIX),
        covers=f"to_sparse_coo to_sparse_csr to_sparse_csc coalesce is_coalesced {INDICES}",
        grad=False,
    ),
    row(
        resized,
        call(MATRIX),
        covers="sparse_resize_ sparse_resize_and_clear_ resize_as_sparse_",
        grad=False,
    ),
    row(
        lambda lib, x, v: x.sparse_mask(coo(lib, v.detach())).to_dense(),
        call(T(3, 3), T(3)),
        covers="sparse_mask",
    ),
    row(
        lambda lib, v, x: lib.spmm(coo(lib, v), x), call(T(3), T(3, 5)), covers="spmm", kernel=True
    ),
    row(
        lambda lib, v, x, reduce: lib.sparse.mm(coo(lib, v).to_sparse_csr(), x, reduce),
        *(call(T(3), T(3, 5, distinct=True), reduce) for reduce in ("sum", "mean", "amax")),
        covers="sparse.mm",
        dtypes=FLOATS[2:],
        kernel=True,
    ),
    row(
        lambda lib, v, x: (
            lib.smm(coo(lib, v), x).to_dense(),
            lib.hspmm(coo(lib, v), x).to_dense(),
            lib.sspaddmm(coo(lib, v), coo(lib, v), x, beta=2).to_dense(),
        ),
        call(T(3), T(3, 3)),
        covers="smm hspmm sspaddmm",
        grad=False,
    ),
]
