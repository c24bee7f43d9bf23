import copy
import pickle

import pytest
import torch

import tinytensor
from tests.harness.programs import check_program, check_refused

TRANSFORMS = [
    "AbsTransform()",
    "ExpTransform()",
    "SigmoidTransform()",
    "SoftplusTransform()",
    "TanhTransform()",
    "SoftmaxTransform()",
    "StickBreakingTransform()",
    "CorrCholeskyTransform()",
    "LowerCholeskyTransform()",
    "PositiveDefiniteTransform()",
    "identity_transform",
    "PowerTransform(lib.tensor([0.5, -2.0, 3.0]))",
    "AffineTransform(1, -2)",
    "AffineTransform(lib.rand(3), lib.rand(3, 3) - 0.5, event_dim=2)",
    "CumulativeDistributionTransform(lib.distributions.Laplace(0.5, 2.0))",
    "ReshapeTransform((3, 3), (9,))",
    "IndependentTransform(StickBreakingTransform(), 1)",
    "ExpTransform().inv",
    "ComposeTransform([ExpTransform(), CorrCholeskyTransform(), AffineTransform(0, 2.0, 3)])",
    "ComposeTransform([AffineTransform(0, -2.0), ExpTransform().inv.inv]).inv",
    "StackTransform([ExpTransform(), TanhTransform(), identity_transform], -1)",
    "CatTransform([ExpTransform(), SigmoidTransform()], 1, [2, 1])",
    "CatTransform([ExpTransform(), AffineTransform(0, 3.0, 1)], -1, [2, 1])",
    "CatTransform([ExpTransform(), AffineTransform(0, 3.0, 1)], -2, [2, 1])",
]
CONSTRAINTS = [
    "real",
    "real_vector",
    "positive",
    "nonnegative",
    "greater_than(lib.rand(3))",
    "greater_than_eq(1)",
    "less_than(0.5)",
    "unit_interval",
    "interval(-1, 0.5)",
    "half_open_interval(0, 1)",
    "simplex",
    "corr_cholesky",
    "lower_cholesky",
    "positive_definite",
    "positive_semidefinite",
    "independent(positive, 2)",
    "cat([positive, real], -1, [1, 2])",
    "stack([real, unit_interval, positive], -2)",
    "boolean",
    "one_hot",
    "nonnegative_integer",
    "positive_integer",
    "integer_interval(0, 1)",
    "multinomial(2)",
    "lower_triangular",
    "square",
    "symmetric",
]


def build(lib, recipe):
    names = vars(lib.distributions.transforms) | vars(lib.distributions.constraints)
    return eval(recipe, names | {"lib": lib})


def attempt(function):
    try:
        return function()
    except NotImplementedError:
        return "missing"


@pytest.mark.parametrize("recipe", TRANSFORMS)
def test_a_transform_follows_pytorch(recipe):
    def program(lib):
        transform, x = build(lib, recipe), lib.rand(2, 3, 3).double().requires_grad_()
        y, inverse = transform(x), transform.inv
        stretch = attempt(
            lambda: (transform.log_abs_det_jacobian(x, y), inverse.log_abs_det_jacobian(y, x))
        )
        shapes = tuple(transform.forward_shape(x.shape)), tuple(transform.inverse_shape(y.shape))
        facts = repr(transform), repr(transform.domain), repr(inverse.domain), transform.bijective
        equal = transform == build(lib, recipe), inverse.inv == transform, inverse == transform
        slopes = lib.autograd.grad(y.sin().sum(), x)
        return y, inverse(y), stretch, shapes, facts, equal, slopes, attempt(lambda: transform.sign)

    check_program(program, tolerance=1e3)


@pytest.mark.parametrize("recipe", TRANSFORMS)
def test_a_cache_gives_back_the_very_input_even_after_pickling(recipe):
    transform, x = build(tinytensor, recipe), tinytensor.rand(2, 3, 3)
    assert transform.inv.inv is transform
    cached = pickle.loads(pickle.dumps(transform)).with_cache()
    assert cached.inv(cached(x)) is x and cached(x).equal(transform(x))


@pytest.mark.parametrize("recipe", CONSTRAINTS)
def test_a_constraint_and_the_transforms_to_it_follow_pytorch(recipe):
    def program(lib):
        constraint, x, eye = build(lib, recipe), lib.rand(2, 3, 3) * 4 - 2, lib.eye(3)[None]
        values = [x, x.round(), x.softmax(-1), x.tril(), x @ x.mT + eye, x + x.mT, eye, eye / 0]
        found = [constraint.check(value) for value in values]
        for registry in (lib.distributions.transform_to, lib.distributions.biject_to):
            found.append(attempt(lambda to=registry: to(constraint)(x)))
        return found, repr(constraint), constraint.event_dim, constraint.is_discrete

    check_program(program)


def test_a_shared_scale_counts_once_for_each_element_of_an_event():
    transform, x = build(tinytensor, "AffineTransform(0, lib.tensor([2.0]), 1)"), tinytensor.ones(3)
    assert transform.log_abs_det_jacobian(x, transform(x)).exp().item() == pytest.approx(8)


@pytest.mark.parametrize("diag", [-2, -1, 0, 1])
def test_triangles_become_vectors_and_back(diag):
    matrices, utils = torch.rand(2, 4, 4), tinytensor.distributions.utils
    vectors = utils.tril_matrix_to_vec(tinytensor.tensor(matrices.numpy()), diag)
    assert vectors.tolist() == torch.distributions.utils.tril_matrix_to_vec(matrices, diag).tolist()
    assert utils.vec_to_tril_matrix(vectors, diag).tolist() == matrices.tril(diag).tolist()


@pytest.mark.parametrize(
    "recipe",
    [
        "ExpTransform(2)",
        "ReshapeTransform((2,), (3,))",
        "ReshapeTransform((2,), (2, 1)).forward_shape((3,))",
        "CorrCholeskyTransform().forward_shape((4,))",
        "CorrCholeskyTransform().event_dim",
        "StickBreakingTransform().forward_shape(())",
        "StackTransform([ExpTransform()])(lib.ones(2))",
        "IndependentTransform(ExpTransform(), 2)(lib.ones(2))",
        "dependent.check(lib.ones(1))",
        "dependent.event_dim",
        "real_vector.check(lib.ones(()))",
        "lib.distributions.biject_to.register(3, abs)",
    ],
)
def test_misuse_raises_pytorchs_error(recipe):
    check_refused(lambda lib: build(lib, recipe))


@pytest.mark.parametrize("name", ["biject_to", "transform_to"])
def test_a_registry_pickles_as_itself_and_copies_as_another(name):
    registry = getattr(tinytensor.distributions, name)
    assert pickle.loads(pickle.dumps(registry)) is registry
    twin, real = copy.deepcopy(registry), tinytensor.distributions.constraints.real
    twin.register(real, lambda constraint: None)
    assert twin(real) is None and registry(real) is not None
