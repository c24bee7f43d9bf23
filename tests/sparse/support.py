"""Sparse operands in every form, made alike in both libraries, and ways to compare results."""

import numpy as np
import torch

import tinytensor


def _repeated(lib, dense):
    """COO, backwards and with each element in two parts."""
    coo = dense.to_sparse()
    indices, values = coo.indices().flip(1), coo.values().flip(0)
    parts = lib.cat([values * 3, values * -2])
    return lib.sparse_coo_tensor(lib.cat([indices, indices], 1), parts, dense.shape)


def _narrow(lib, dense):
    csr = dense.to_sparse_csr()
    indices = csr.crow_indices().int(), csr.col_indices().int()
    return lib.sparse_csr_tensor(*indices, csr.values(), dense.shape)


FORMS = {
    "coo": lambda lib, dense: dense.to_sparse(),
    "repeated": _repeated,
    "csr": lambda lib, dense: dense.to_sparse_csr(),
    "int32": _narrow,
    "csc": lambda lib, dense: dense.to_sparse_csc(),
    "bsr": lambda lib, dense: dense.to_sparse_bsr((2, 2)),
    "bsc": lambda lib, dense: dense.to_sparse_bsc((2, 2)),
}


def random_array(shape, seed, dtype="float64", density=1.0, trailing=0):
    """Every matrix of a batch has its zeros in the same places, but `trailing` dimensions none."""
    generator = np.random.default_rng(seed)
    values = generator.uniform(0.1, 0.9, shape) * generator.choice([-1, 1], shape)
    if "complex" in dtype:
        values = values + 1j * generator.uniform(-1, 1, shape)
    mask = generator.random(shape[: len(shape) - trailing][-2:]) < density
    values = values * mask.reshape(mask.shape + (1,) * trailing)
    return (values * 10 if "int" in dtype else values).astype(dtype)


def operands(lib, make, shape=(4, 6), dtype="float64", density=0.4, trailing=0, device="cpu"):
    """`s` and `t` are sparse and `x` is dense, all of one shape; `v` is as long as a row."""

    def tensor(*args):
        return lib.tensor(random_array(*args), device=device)

    names = {"lib": lib, "sparse": lib.sparse, "F": lib.nn.functional}
    names |= {
        name: make(lib, tensor(shape, seed, dtype, density, trailing))
        for seed, name in enumerate("st")
    }
    names |= {"x": tensor(shape, 2, dtype), "v": tensor(shape[-1:], 3, dtype)}
    return names | {"index": lib.tensor([3, 0, 3, -1], device=device)}


def as_array(tensor):
    return tensor.detach().to_dense().cpu().resolve_conj().resolve_neg().numpy()


def assert_equal(ours, theirs, layouts=True):
    """One of ours against one of either library."""
    if isinstance(theirs, (tuple, list)) and not isinstance(theirs, (torch.Size, tinytensor.Size)):
        for pair in zip(ours, theirs, strict=True):
            assert_equal(*pair, layouts)
    elif isinstance(theirs, (torch.Tensor, tinytensor.Tensor)):
        assert (ours.shape, str(ours.dtype)) == (tuple(theirs.shape), str(theirs.dtype))
        if layouts:
            assert (str(ours.layout), ours.dense_dim()) == (str(theirs.layout), theirs.dense_dim())
        tolerance = 1e-4 if ours.dtype in (tinytensor.float32, tinytensor.complex64) else 1e-9
        np.testing.assert_allclose(as_array(ours), as_array(theirs), tolerance, tolerance)
    else:
        assert ours == theirs


def gradients(program, names):
    """For those of `s`, `t` and `x` that the program names, from fixed weights on its result."""
    lib = names["lib"]
    leaves = [names[name].requires_grad_() for name in "stx" if name in program.co_names]
    result = eval(program, names).to_dense()
    dtype = str(result.dtype).removeprefix("torch.")
    weights = lib.tensor(random_array(tuple(result.shape), 9, dtype), device=result.device)
    loss = (result * weights + result * result).sum().real
    return lib.autograd.grad(loss, leaves, allow_unused=True)
