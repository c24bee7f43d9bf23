"""Custom Functions under the transforms. Their rules are not the true derivatives, on purpose."""

import itertools

import pytest

import tinytensor as tt
from tests.func.programs import evaluate
from tests.func.test_nesting import nested
from tests.harness.programs import check_program, check_refused

pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit")


def generated(lib):
    class Scale(lib.autograd.Function):
        generate_vmap_rule = True

        @staticmethod
        def forward(x, y, power=2):
            return (x * y) ** power, x.argmax()

        @staticmethod
        def setup_context(ctx, inputs, output):
            ctx.mark_non_differentiable(output[1])
            ctx.save_for_backward(*inputs[:2], output[0])
            ctx.save_for_forward(*inputs[:2], output[0])

        @staticmethod
        def backward(ctx, grad, _):
            x, y, result = ctx.saved_tensors
            return grad * result * y, grad * x.sin(), None

        @staticmethod
        def jvp(ctx, along_x, along_y, _):
            x, y, result = ctx.saved_tensors
            return along_x * result + along_y * x * y, None

    return Scale


def by_hand(lib):
    class Scale(generated(lib)):
        generate_vmap_rule = False

        @staticmethod
        def forward(x, y, power=2):
            return lib.from_numpy((x.detach().numpy() * y.detach().numpy()) ** power), x.argmax(-1)

        @staticmethod
        def vmap(info, in_dims, x, y, power):
            assert in_dims[1:] == (None, None) and info.batch_size == x.size(in_dims[0])
            return Scale.apply(x.movedim(in_dims[0], 0), y, power), (0, 0)

    return Scale


@pytest.mark.parametrize("kind", [generated, by_hand])
@pytest.mark.parametrize(
    "names",
    [
        *itertools.product(["grad", "vmap"], repeat=2),
        *itertools.permutations(["jvp", "vmap"]),
        *itertools.permutations(["jvp", "grad"]),
        ("jacrev",),
        ("jacfwd",),
        ("grad", "vmap", "jvp"),
    ],
    ids="-".join,
)
def test_every_level_uses_the_functions_own_rules(kind, names):
    def program(lib):
        function, (w, v) = kind(lib), evaluate(lib, "w, v")
        result = nested(lib, names, lambda x: function.apply(x, w)[0])(v)
        return result, lib.autograd.grad(result.sum(), w)

    check_program(program, 100)


def test_forward_mode_differentiates_a_functions_jvp():
    function, (v, u) = generated(tt), evaluate(tt, "v, u")
    found = tt.func.jacfwd(lambda x: tt.func.jvp(lambda x: function.apply(x, u)[0], (x,), (v,))[1])(
        v
    )
    tt.testing.assert_close(found, (v * (v * u) ** 2).diag())


def old_style(lib):
    class Exp(lib.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.mark_dirty(x.exp_())
            ctx.save_for_backward(x)
            ctx.save_for_forward(x)
            return x

        @staticmethod
        def backward(ctx, grad):
            return grad * ctx.saved_tensors[0]

        @staticmethod
        def jvp(ctx, tangent):
            return tangent.mul_(ctx.saved_tensors[0] * 2)

    return Exp


def test_a_function_with_ctx_in_forward_has_forward_mode_and_may_write():
    def program(lib):
        ad, (w, u) = lib.autograd.forward_ad, evaluate(lib, "w, u")
        with ad.dual_level():
            x = ad.make_dual(w, u) * 1
            y = old_style(lib).apply(x)
            gradient = lib.autograd.grad(y, w, u)[0]
            return [list(ad.unpack_dual(each)) for each in (x, y, gradient)]

    check_program(program)


def test_missing_rules_are_refused():
    def without(lib, **members):
        return type("Partial", (generated(lib),), members).apply

    x = lambda lib: lib.ones(2, 3)  # noqa: E731
    check_refused(lambda lib: lib.vmap(old_style(lib).apply)(x(lib)))
    check_refused(
        lambda lib: lib.vmap(lib.func.jacrev(lambda x: old_style(lib).apply(x * 1)))(x(lib))
    )
    check_refused(lambda lib: lib.vmap(without(lib, generate_vmap_rule=False))(x(lib), x(lib)))
    check_refused(lambda lib: lib.vmap(without(lib, vmap=lambda *_: 0))(x(lib), x(lib)))
    check_refused(
        lambda lib: lib.func.jacfwd(without(lib, jvp=staticmethod(lib.autograd.Function.jvp)))(
            x(lib), x(lib)
        )
    )
