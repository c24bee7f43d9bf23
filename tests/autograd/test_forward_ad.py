import pytest

import tinytensor as tt
from tests.func.programs import evaluate, refused
from tests.harness.programs import check_program
from tinytensor.autograd import forward_ad

pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit")


@pytest.mark.parametrize(
    "text",
    [
        "smooth(d)",
        "written(d)",
        "u * 2",
        "d.detach()",
        "d > 1",
        "ad.unpack_dual(d * 2).primal[1:]",
        "head = u[:2]; u[1:] = d[1:]; head",
        "u.copy_(d); u.zero_()",
        "y = d * 2; y.detach().add_(1); y",
        "y = d * 2; y.detach_()",
        "z = lib.complex(d, d); z.imag.mul_(d); z",
        "lib.no_grad()(lib.exp)(d)",
        "vmap(lambda x: x @ d)(m)",
        "lib.autograd.grad(ad.unpack_dual((d * w).sin()).tangent.sum(), w)[0]",
        "lib.autograd.grad(smooth(d * w).prod(), w)[0]",
        "lib.autograd.grad(written(d * w / 3).sum(), w, create_graph=True)[0]",
        "x = ad.make_dual(w, u); lib.autograd.grad(F.layer_norm(x, (3,)).pow(3).sum(), x)[0]",
    ],
)
def test_tangents_as_pytorch(text):
    def program(lib):
        with lib.autograd.forward_ad.dual_level():
            result = evaluate(lib, f"d = ad.make_dual(v, u.cos()); {text}")
            return list(lib.autograd.forward_ad.unpack_dual(result))

    check_program(program, 100)


@pytest.mark.parametrize(
    "text",
    [
        "ad.make_dual(v, u)",
        "ad.dual_level()(lambda: ad.make_dual(v, m))()",
        "ad.dual_level()(lambda: ad.make_dual(ids, ids))()",
        "ad.dual_level()(lambda: ad.make_dual(ad.make_dual(v, u), u))()",
        "ad.dual_level()(ad.dual_level()(lambda: 0))()",
    ],
)
def test_misuse_raises_pytorchs_error(text):
    refused(text)


def test_tangents_end_with_their_level_and_tensors_stay_ordinary():
    x = tt.ones(2, requires_grad=True)
    with forward_ad.dual_level() as level:
        y = forward_ad.make_dual(x, tt.ones(2), level=level) * 3
        assert forward_ad.unpack_dual(y).tangent.tolist() == [3, 3]
        assert forward_ad.unpack_dual(x).tangent is None
    assert type(y) is tt.Tensor and forward_ad.unpack_dual(y).tangent is None
    y.sum().backward()
    assert x.grad.tolist() == [3, 3]


def test_a_write_reads_its_operands_as_they_were():
    with forward_ad.dual_level():
        y = forward_ad.make_dual(tt.tensor(3.0), tt.tensor(1.0)) * 1
        assert forward_ad.unpack_dual(y.mul_(y)).tangent == 6
