import gc
import weakref

import pytest

import tinytensor as tt
from tests.func.programs import check, refused

pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit", "ignore:Attempted to insert")

PAIR = (
    "f = lambda p, y, k=2: {'a': p['x'].sin() * y.sum() * k, 'b': (p['z'] @ y, v)}; "
    "p = {'x': v, 'z': m}; "
)


@pytest.mark.parametrize(
    "text",
    [
        "grad(lambda x, y, k: (x * y).sum() * k, (1, 0))(v, u, k=3)",
        "grad(lambda x, y: (x * y).sum(), -1)(v, u)",
        "grad(lambda x, y: (x * y).sum(), (0, 1))(v, v)",
        "grad(lambda p: p['a'][0].sum())({'a': [v, u], 'b': s})",
        "grad(lambda x: v.sum())(u)",
        "grad(lambda x: (x.prod(), {'y': x * 2}), has_aux=True)(v)",
        "grad_and_value(lambda x: (x.prod(), x * 2), has_aux=True)(v)",
        "grad(lambda z: z.abs().sum())(lib.complex(v, u))",
        "grad(lambda x: x.sum() if x[0].item() > 0 else x.prod())(v)",
        "grad(lambda x: x.float().square().sum())(v)",
        "grad(lib.sum)(w); w.grad",
        "vmap(grad(lambda x, y: y.mul_(x).sum()))(m, m.clone())",
        PAIR + "out, pull = vjp(f, p, u); out, pull(out), pull(out)",
        "out, pull, aux = vjp(lambda x: (x.exp(), ids), v, has_aux=True); pull(u), aux",
        PAIR + "jvp(f, (p, u), ({'x': u, 'z': m}, v))",
        "jvp(lambda x: (x.exp(), x * 2), (v,), (u,), has_aux=True)",
        "jvp(lambda z: z.conj() * z.abs(), (lib.complex(v, u),), (lib.complex(u, v),))",
        "jvp(lambda x: x.t().contiguous().view(-1), (m,), (m.t().contiguous().t(),))",
        "jvp(lambda x: x.as_strided((2, 2), (1, 2), 1), (m,), (m.t().contiguous().t(),))",
        "lib.no_grad()(jvp)(smooth, (v,), (u,))",
        "out, push = linearize(lambda x, y: (x.sin() * y, x @ y), v, u); out, push(u, "
        "v), push(v, v)",
        PAIR + "jacrev(f, (0, 1))(p, u)",
        PAIR + "jacrev(f, 1, chunk_size=4)(p, u)",
        PAIR + "jacrev(f, chunk_size=1)(p, u)",
        PAIR + "jacfwd(f, (1, 0))(p, u)",
        "jacrev(lambda x: (x * x, x + 1), has_aux=True)(v)",
        "jacfwd(lambda x: (x * x, x + 1), has_aux=True)(v)",
        "jacrev(lib.sin)(s), jacfwd(lib.sin)(s), hessian(lib.sin)(s)",
        "jacrev(lib.sin)(v[:0]), jacfwd(lambda x: x[:0])(v)",
        "jacrev(lambda x: x.float())(v), jacfwd(lambda x: x.float())(v)",
        "hessian(lambda x, y: (x @ y).sin(), (0, 1))(v, u)",
        "jacfwd(lambda x: x * lib.rand(3), randomness='same')(v)",
        "lib.autograd.functional.jacobian(lambda x: (x * u, x), v, vectorize=True, "
        "strategy='forward-mode')",
        "lib.autograd.functional.hessian(lambda x: smooth(x).prod(), v, vectorize=True, "
        "outer_jacobian_strategy='forward-mode')",
        "lib.autograd.functional.jacobian(smooth, w, True, vectorize=True).requires_grad",
    ],
)
def test_as_pytorch(text):
    check(text)


@pytest.mark.parametrize(
    "text",
    [
        "grad(lib.sin)(v)",
        "grad(lambda x: 1.0)(v)",
        "grad(lambda x: (x.sum(), x))(v)",
        "grad(lib.sum, has_aux=True)(v)",
        "grad(lib.sum)(ids)",
        "grad(lib.sum)(2.0)",
        "grad(lib.sum, 1)(v)",
        "grad(lib.sum, ())(v)",
        "grad(lib.sum, (0, -1))(v)",
        "grad(lib.sum, 0.0)(v)",
        "vmap(grad(lambda x: u.add_(x).sum()))(m)",
        "vjp(lambda x: ids, v)",
        "vjp(lambda x: (), v)",
        "vjp(lib.sin, v)[1]((v, v))",
        "vjp(lib.sin, v)[1](m)",
        "jvp(lib.sin, v, u)",
        "jvp(lib.sin, (), ())",
        "jvp(lib.sin, (v,), (m,))",
        "jvp(lib.add, (v, u), (v,))",
        "jvp(lambda x: 2, (v,), (u,))",
        "jvp(lambda x: u, (v,), (u,), strict=True)",
        "jacrev(lib.sin)(lib.complex(v, v))",
        "jacfwd(lambda x: x * 1j)(v)",
        "jacrev(lib.sin, chunk_size=0)",
        "jacfwd(F.dropout)(v)",
    ],
)
def test_misuse_raises_pytorchs_error(text):
    refused(text)


@pytest.mark.parametrize("transform", ["grad", "jacrev", "jacfwd", "hessian"])
def test_nothing_is_kept_alive_without_the_collector(transform):
    seen = []

    def function(x):
        y = x.exp()
        seen.append(weakref.ref(tt.func.debug_unwrap(y)))
        return (y * y).sum()

    gc.disable()
    try:
        getattr(tt.func, transform)(function)(tt.ones(2))
        tt.vmap(getattr(tt.func, transform)(function))(tt.ones(2, 2))
        assert [each() for each in seen] == [None, None]
    finally:
        gc.enable()


def test_a_saved_tensor_that_was_overwritten_is_an_error():
    with pytest.raises(RuntimeError, match="in-place"):
        tt.vmap(tt.func.grad(lambda x: x.exp().add_(1).sum()))(tt.ones(2, 2))


def test_the_tangents_of_results_have_memory_of_their_own():
    tangent = tt.ones(2)
    first, second = tt.func.jvp(lambda x: (x + 1, x + 2), (tt.ones(2),), (tangent,))[1]
    first.zero_()
    assert second.tolist() == tangent.tolist() == [1, 1]
