"""The statements of random programs, as Python source that runs on either library.

A statement reads the tensors `a` and `b`, and may well be invalid. Each function here makes one
kind, given the shapes and `pick`, which chooses from a sequence.
"""

import math

import numpy as np

DTYPES = {
    "wide": ["float64"],
    "real": ["float64", "float32", "int64", "bool"],
    "complex": ["float64", "complex128", "complex64", "float32"],
    "narrow": ["float32", "float16", "bfloat16", "uint8", "int32"],
}
SHAPES = [(3, 4), (4,), (3, 1), (), (2, 3, 4), (4, 4), (1, 4), (3, 4), (4,), (2,), (0, 4), (3, 2)]


def some_place(pick, shape):
    """A dimension, its size, and an index along it that is valid unless the size is 0."""
    if not shape:
        return 0, 1, 0
    dim = pick(range(len(shape)))
    return dim, shape[dim], pick(range(shape[dim] or 1))


def some_view(pick, tensor):
    """What follows `a` to make a view of it, or now and then a copy."""
    shape = tuple(tensor.shape)
    if tensor.is_complex() and pick((True, False, False)):
        return pick((".real", ".imag", ".as_real()"))
    if not shape:
        return pick(("[None]", ".view(1, 1)", ".expand(3)", "[...]", ".flatten()", ".t()"))
    dim, size, place = some_place(pick, shape)
    forms = (
        *("[{lead}{place}]", "[{lead}{place}:]", "[{lead}::2]", "[{lead}:-1]", "[..., None]"),
        *("[{lead}1::2]", "[..., -1]", ".narrow({dim}, {place}, 1)", ".select({dim}, {place})"),
        *(".transpose({dim}, {other})", ".movedim({dim}, {other})", ".mT", ".t()"),
        *(".permute({backwards})", ".unsqueeze({dim})", ".squeeze()", ".squeeze({dim})"),
        *(".view(-1)", ".reshape(-1)", ".reshape(2, -1)", ".flatten({dim})", ".view_as(a)"),
        *(".unflatten({dim}, (2, -1))", ".expand(2, *a.shape)", ".broadcast_to(b.shape)"),
        *(".diagonal()", ".diagonal(1, {dim}, {other})", ".contiguous()", ".as_complex()"),
        *(".unfold({dim}, {place} + 1, 1)", ".unfold({dim}, 2, 2)", ".unbind({dim})[{place}]"),
        *(".split(2, {dim})[-1]", ".chunk(2, {dim})[0]", ".tensor_split(2, {dim})[1]"),
        *(".split([{place}, {size} - {place}], {dim})[1]", "strided", "strided"),
    )
    form = pick(forms)
    if form == ".as_complex()" and tensor.element_size() == 2:  # there is no complex32
        return "[...]"
    if form == "strided":
        return some_geometry(pick, tensor)
    return form.format(
        lead=":, " * dim,
        dim=dim,
        size=size,
        place=place,
        other=pick(range(len(shape))),
        backwards=tuple(reversed(range(len(shape)))),
    )


def some_geometry(pick, tensor):
    shape = pick(((2,), (4,), (2, 2), (3, 2), (1, 4), ()))
    strides = tuple(pick((1, 2, 3, 4, 0)) for _ in shape)
    offset = pick((None, tensor.storage_offset() + 1, 0))
    return f".as_strided({shape}, {strides}, {offset})"


def spelled(expression):
    """Two views are functions and not methods."""
    for kind in ("real", "complex"):
        expression = expression.replace(f"a.as_{kind}()", f"lib.view_as_{kind}(a)")
    return expression


def new_tensor(pick, dtypes):
    shape, dtype, seed = pick(SHAPES), pick(dtypes), pick(range(4))
    tracked = dtype.startswith(("float", "bfloat", "complex")) and pick((True, True, False))
    return f"values(lib, {shape}, '{dtype}', {seed}).requires_grad_({tracked})"


def view(pick, a):
    return spelled("a" + some_view(pick, a))


def computation(pick, a, dtypes):
    dim, size, place = some_place(pick, a.shape)
    forms = (
        *("a + b", "a * b", "a - 2 * b", "a * b", "a / (b.abs() + 1)", "a.clone()", "a * 1"),
        *("a.clone()", "a.sin()", "(a / 8).exp()", "a.square()", "-a", "a.abs()", "a.relu()"),
        *("a.sum({dim})", "a.sum()", "a.mean({dim}, keepdim=True)", "a.cumsum({dim})"),
        *("a.amax({dim})", "a.softmax({dim})", "a.flip({dim})", "a.roll(1, {dim})", "a @ b.t()"),
        *("lib.cat([a, b], {dim})", "lib.stack([a, b], {dim})", "lib.maximum(a, b)", "a > b"),
        *("lib.where(mask(lib, a), a, b)", "a[mask(lib, a)]", "a[{lead}[{place}, 0, {place}]]"),
        *("a.index_select({dim}, lib.tensor([{place}, 0]))", "a.masked_fill(mask(lib, a), 2)"),
        *("a.to(lib.{dtype})", "a.to(b.dtype, copy=True)", "a.addcmul(b, a)", "a.repeat(2, 1, 1)"),
        *("lib.zeros_like(a)", "a.new_ones(b.shape)", "a.detach()", "a.detach().requires_grad_()"),
    )
    return pick(forms).format(lead=":, " * dim, dim=dim, size=size, place=place, dtype=pick(dtypes))


def write(pick, a):
    """A write to `a`. `fit(b, like)` is `b` in the shape of `like`, so that more are valid."""
    dim, _, place = some_place(pick, a.shape)
    forms = (
        *("a.add_({b})", "a.mul_({b})", "a.copy_({b})", "a.sub_({b}, alpha=3)", "a += {b}"),
        *("a *= {b}", "a[...] = {b}", "a.addcmul_({b}, {b}, value=0.5)", "a.lerp_({b}, 0.25)"),
        *("a.mul_(0.5)", "a.add_(1)", "a.zero_()", "a.fill_(2)", "a.fill_({one})", "a.neg_()"),
        *("a.sin_()", "a.relu_()", "a.clamp_(0, 1)", "a.pow_(2)", "a.tril_()"),
        "a[None].cumsum_({dim} + 1)",
        *("a.div_(4).exp_()", "a[{at}] = 3", "a[{at}] = fit(b, a[{at}])", "a[{at}] += 1"),
        *("a[{at}] *= fit(b, a[{at}]).clone()", "a.masked_fill_(mask(lib, a), -1)"),
        "a.masked_fill_(mask(lib, a), {one})",
        "a.masked_scatter_(mask(lib, a), fit(b, a))",
        "a.index_fill_({dim}, {index}, 2)",
        "a.index_add_({dim}, {repeats}, fit(b, a.index_select({dim}, {repeats})))",
        "a.index_copy_({dim}, {index}, fit(b, a.index_select({dim}, {index})))",
        "a.index_put_((lib.tensor([0, 0]),), fit(b, a[[0, 0]]), accumulate=True)",
        "a.scatter_({dim}, places(lib, a, {dim}), fit(b, a))",
        "a.scatter_add_({dim}, places(lib, a, {dim}) // 2, fit(b, a))",
        *("lib.add(fit(b, a), 1, out=a)", "lib.mul(a, fit(b, a), out=a)"),
        "lib.cumsum(fit(b, a)[None], -1, out=a[None])",
        "lib.sum(lib.stack([fit(b, a)] * 2), 0, out=a)",
        "lib.no_grad()(a.view_as)(a).add_({b})",
    )
    form, lead = pick(forms), ":, " * dim
    subscripts = (f"{lead}{place}", f"{lead}{place}:", f"{lead}[{place}]", "mask(lib, a)")
    return form.format(
        b=pick(("b", "fit(b, a)")) if "{b}" in form else None,
        at=pick(subscripts) if "{at}" in form else None,
        one="b.sum().to(a.dtype)",
        dim=dim,
        index=f"lib.tensor([{place}])",
        repeats=f"lib.tensor([{place}, 0, {place}])",
    )


def reshaping(pick, a):
    """A change of geometry in place."""
    dim, _, _ = some_place(pick, a.shape)
    return pick(("a.t_()", f"a.unsqueeze_({dim})", "a.squeeze_()", f"a.transpose_({dim}, -1)"))


# What the statements call.


def values(lib, shape, dtype, seed):
    """Quarters between -2 and 2, which every floating dtype holds exactly."""
    count = math.prod(shape)
    numbers = [((n * 7 + seed * 5) % 17 - 8) / 4 for n in range(count + 1)]
    if dtype.startswith("complex"):
        numbers = [complex(numbers[n], numbers[n - 1]) for n in range(count)]
    elif not dtype.startswith(("float", "bfloat")):
        numbers = [int(abs(number) * 2) for number in numbers]
    return lib.tensor(numbers[:count], dtype=getattr(lib, dtype)).view(shape).clone()


def mask(lib, like):
    return lib.from_numpy(np.array(np.arange(like.numel()) % 3 != 1).reshape(like.shape))


def places(lib, like, dim):
    """An index that reverses one dimension."""
    return lib.ones(like.shape, dtype=lib.int64).cumsum(dim).flip(dim) - 1


def fit(tensor, like):
    if tensor.shape != like.shape:
        count = like.numel()
        tensor = tensor.flatten().repeat(count // (tensor.numel() or 1) + 1)[:count]
    return tensor.reshape(like.shape).to(like.dtype)
