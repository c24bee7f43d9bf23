import copy
import importlib
import pickle
import subprocess
import sys
import warnings

import pytest
import scipy.special
import torch

import tinytensor
from tests.harness import assert_same
from tests.harness.compare import noting
from tests.harness.programs import check_program, check_refused

# Each name in a recipe is a new tensor of batch shape (2, 3) or (3,): x is real, a is above 0.5,
# p is a chance, v is a vector of positive numbers, and L is a Cholesky factor.
RECIPES = [
    "Bernoulli(p())",
    "Bernoulli(logits=x())",
    "Beta(a(), a(3))",
    "Binomial(7, p())",
    "Binomial(lib.tensor([3, 3, 3]), logits=x())",
    "Categorical(v())",
    "Categorical(logits=v())",
    "Cauchy(x(), a(3))",
    "Chi2(a())",
    "ContinuousBernoulli(p())",
    "ContinuousBernoulli(logits=x() / 300)",
    "Dirichlet(v())",
    "Exponential(a())",
    "FisherSnedecor(2 * a(), 2 * a(3))",
    "Gamma(a(), a(3))",
    "GeneralizedPareto(x(3), a(), x() * lib.tensor([0.6, 0, 0.1]))",
    "Geometric(p())",
    "Geometric(logits=x())",
    "Gumbel(x(), a(3))",
    "HalfCauchy(a())",
    "HalfNormal(a())",
    "Independent(Normal(x(2, 3, 4), a(4)), 1)",
    "InverseGamma(a(), a(3))",
    "Kumaraswamy(a(), a(3))",
    "LKJCholesky(2, a())",
    "LKJCholesky(4, a())",
    "Laplace(x(), a(3))",
    "LogNormal(x(), a(3) / 3)",
    "LogisticNormal(v(), 0.7)",
    "LowRankMultivariateNormal(v(), x(3, 4, 2), a(4))",
    "MixtureSameFamily(Categorical(v()), Normal(v(), v()))",
    "MixtureSameFamily(Categorical(v()), Independent(Normal(x(2, 3, 4, 5), 1.0), 1))",
    "Multinomial(6, v())",
    "Multinomial(6, logits=v())",
    "MultivariateNormal(v(), scale_tril=L(3))",
    "MultivariateNormal(v(), square(L(2, 1)))",
    "MultivariateNormal(x(4), precision_matrix=square(L(2, 3)))",
    "NegativeBinomial(a(3), p())",
    "NegativeBinomial(4, logits=x())",
    "Normal(x(), a(3))",
    "OneHotCategorical(v())",
    "OneHotCategoricalStraightThrough(logits=v())",
    "Pareto(a(), a(3))",
    "Poisson(a())",
    "RelaxedBernoulli(a(1)[0], p() / 2)",
    "RelaxedOneHotCategorical(a(1)[0], logits=v())",
    "StudentT(a(), x(3), a(3))",
    "TransformedDistribution(Normal(x(3), 1.0), [AffineTransform(x(), -a(3)), SigmoidTransform()])",
    "TransformedDistribution(Normal(v(), 1.0), [ReshapeTransform((4,), (2, 2)), TanhTransform(1)])",
    "Uniform(p() / 2, 0.5 + p(3) / 2)",
    "Uniform(x(), 3 + a(3))",
    "VonMises(x(), a(3) ** 3)",
    "Weibull(a(), a(3))",
    "Wishart(5 + a(), square(L(3)))",
    "Wishart(6 + a(), precision_matrix=square(L(2, 3)))",
]
MOMENTS = "mean", "mode", "variance", "stddev"
FORMS = "probs", "logits", "scale_tril", "covariance_matrix", "precision_matrix", "param_shape"


@pytest.fixture(autouse=True)
def float64():
    for lib in (torch, tinytensor):
        lib.set_default_dtype(lib.float64)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield
    for lib in (torch, tinytensor):
        lib.set_default_dtype(lib.float32)


def build(lib, recipe, seed=0, device="cpu", tracked=True):
    """The distribution, and the leaves that it was made of."""
    leaves = []

    def p(*shape):
        leaves.append((lib.rand(shape or (2, 3)) * 0.9 + 0.05).to(device).requires_grad_(tracked))
        return leaves[-1]

    def L(*batch):
        return p(*batch, 4, 4).tril() + lib.eye(4, device=device)

    names = {name: getattr(lib.distributions, name) for name in lib.distributions.__all__}
    names |= dict(p=p, L=L, lib=lib, square=lambda root: root @ root.mT, v=lambda: 3 * p(2, 3, 4))
    names |= dict(x=lambda *shape: 4 * p(*shape) - 2, a=lambda *shape: 0.5 + 3 * p(*shape))
    lib.manual_seed(seed)
    return eval(
        recipe.replace("lib.tensor(", f"lib.empty(0, device={device!r}).new_tensor("), names
    ), leaves


def attempt(function, *arguments):
    try:
        return function(*arguments)
    except (NotImplementedError, AttributeError) as error:
        return type(error)


def gradients(lib, result, leaves):
    if not (lib.is_tensor(result) and result.requires_grad):
        return None
    finite = result.where(result.isfinite(), 0).sin().sum()
    return lib.autograd.grad(finite, leaves, retain_graph=True, materialize_grads=True)


def facts(lib, d, leaves, value):
    found = {name: attempt(getattr, d, name) for name in MOMENTS + FORMS}
    found |= {name: getattr(d, name) for name in ("batch_shape", "event_shape", "has_rsample")}
    found["support"] = type(d.support).__name__, d.support.event_dim, d.support.is_discrete
    found["enumerated"] = [attempt(d.enumerate_support, expand) for expand in (True, False)]
    found["entropy"], found["log_prob"] = attempt(d.entropy), d.log_prob(value)
    found["log_prob of one"] = attempt(d.log_prob, value[0])
    found["icdf"] = attempt(d.icdf, lib.tensor([0.1, 0.45, 0.8]))
    found["cdf"] = attempt(d.cdf, value)
    for name in ("entropy", "log_prob", "icdf"):
        found[f"{name} gradient"] = gradients(lib, found[name], leaves)
    return found


@pytest.mark.parametrize("batch", [None, (4, 2, 3)])
@pytest.mark.parametrize("recipe", RECIPES)
def test_densities_and_moments_follow_pytorch(recipe, batch):
    value, results = build(torch, recipe)[0].sample((5, 1)), []
    for lib in (tinytensor, torch):
        d, leaves = build(lib, recipe)
        results.append(
            facts(lib, d.expand(batch) if batch else d, leaves, lib.tensor(value.numpy()))
        )
    if recipe.startswith("Kumaraswamy"):
        del results[1]["mode"]  # see the test of it below
    # PyTorch's Bessel functions have 7 digits, and its formulas near even odds lose some.
    tolerance = 1e4 if recipe.startswith(("VonMises", "ContinuousBernoulli(l")) else 100
    for name, expected in results[1].items():
        if results[1][name.removesuffix(" gradient")] is not AttributeError:
            with noting(name):
                assert_same(results[0][name], expected, tolerance)


# PyTorch's larger correlation matrices do not follow their density; see the test of ours below.
@pytest.mark.parametrize("recipe", [r for r in RECIPES if not r.startswith("LKJCholesky(4")])
def test_a_seed_gives_pytorchs_draws(recipe):
    def program(lib):
        d, leaves = build(lib, recipe)
        draws = [d.sample(), d.sample((5, 2)), d.expand((4, 2, 3)).sample((1,))]
        assert not any(draw.requires_grad for draw in draws)
        if d.has_rsample:
            draws.append(d.rsample((2,)))
        # PyTorch's Wishart overwrites what its own gradient needs.
        return draws, "Wishart" in recipe or gradients(lib, draws[-1], leaves)

    ours, theirs = program(tinytensor), program(torch)
    assert_same(ours[0], theirs[0], 1e4)  # its gamma sampler has float32 constants
    assert_same(ours[1], theirs[1], 3e7)  # PyTorch approximates the gradient of a gamma draw


@pytest.mark.parametrize("recipe", RECIPES)
def test_float32_and_other_devices(recipe):
    tinytensor.set_default_dtype(tinytensor.float32)
    value = build(tinytensor, recipe)[0].sample((2,))
    expected = build(tinytensor, recipe)[0].log_prob(value)
    assert expected.dtype is tinytensor.float32
    for device in ("reference", "meta"):
        d, _ = build(tinytensor, recipe, device=device)
        logs, draws = d.log_prob(value.to(device)), d.sample((2,))
        assert (draws.shape, draws.dtype, draws.device.type) == (value.shape, value.dtype, device)
        assert logs.shape == expected.shape
        assert device == "meta" or logs.cpu().allclose(expected, atol=1e-3)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_distribution_prints_and_pickles(recipe):
    check_program(lambda lib: repr(build(lib, recipe)[0]).partition("(")[0])
    d, _ = build(tinytensor, recipe)
    logs = d.log_prob(value := d.sample())
    d, _ = build(tinytensor, recipe, tracked=False)
    for twin in (pickle.loads(pickle.dumps(d)), copy.deepcopy(d)):
        assert twin.log_prob(value).allclose(logs)


def test_kl_has_pytorchs_pairs_and_values():
    made = {
        lib: [[build(lib, r, seed) for r in RECIPES] for seed in (0, 1)]
        for lib in (tinytensor, torch)
    }
    for first, one in enumerate(RECIPES):
        for second, other in enumerate(RECIPES):
            results = []
            for lib, (ps, qs) in made.items():
                (p, leaves), (q, more) = ps[first], qs[second]
                result = attempt(lib.distributions.kl_divergence, p, q)
                finite = lib.is_tensor(result) and result.isfinite().all()
                results.append([result, gradients(lib, result, leaves + more) if finite else None])
            if one.startswith("Wishart") and other.startswith("Wishart"):
                continue  # see the test of it below
            with noting(one, other):
                assert_same(*results, 1e4 if "/ 300" in one + other else 10)


def test_each_wishart_of_a_batch_has_its_own_divergence():
    """PyTorch mixes the members of a batch, so it is asked about one at a time."""

    def divergence(lib, member):
        recipe = f"[Wishart(5 + a()[{member}], square(L(2, 3))[{member}]) for _ in 'pq']"
        return lib.distributions.kl_divergence(*build(lib, recipe)[0])

    assert_same(divergence(tinytensor, ":")[1, 2], divergence(torch, "1, 2"))


def test_every_correlation_from_lkj_has_the_same_spread():
    tinytensor.manual_seed(0)
    roots = tinytensor.distributions.LKJCholesky(4, 1.5).sample((20000,))
    spreads = tinytensor.distributions.utils.tril_matrix_to_vec((roots @ roots.mT).var(0), -1)
    assert spreads.tolist() == pytest.approx([1 / (2 * 1.5 + 4 - 1)] * 6, rel=0.05)


def test_a_registered_divergence_serves_subclasses_and_wins():
    d = tinytensor.distributions

    class Wide(d.Normal): ...

    class Wider(Wide): ...

    assert d.kl_divergence(Wider(0, 1), d.Normal(1, 1)).item() == 0.5
    d.register_kl(Wide, d.Normal)(lambda p, q: "ours")
    assert d.kl_divergence(Wider(0, 1), d.Normal(1, 1)) == "ours"
    d.register_kl(d.Normal, Wide)(lambda p, q: "theirs")
    with pytest.warns(RuntimeWarning, match="two formulas"):
        assert d.kl_divergence(Wide(0, 1), Wide(0, 1)) == "ours"


@pytest.mark.parametrize(
    "recipe",
    [
        "Normal(x(), a())",
        "Gamma(a(), a())",
        "Exponential(a())",
        "Bernoulli(p())",
        "ContinuousBernoulli(p())",
        "Wishart(5 + a(), square(L(3)))",
    ],
)
def test_natural_parameters_give_the_entropy_and_its_gradient(recipe):
    d, leaves = build(tinytensor, recipe)
    general, own = tinytensor.distributions.ExponentialFamily.entropy(d), d.entropy()
    assert general.allclose(own)
    pairs = zip(*(gradients(tinytensor, result, leaves) for result in (general, own)), strict=True)
    assert all(one.allclose(other) for one, other in pairs)


def test_impossible_and_certain_outcomes():
    def program(lib):
        d, inf = lib.distributions, float("inf")
        masked = d.Categorical(logits=lib.tensor([0.0, -inf, 1.0]))
        sure, counts = lib.tensor([0.0, 1.0]), lib.tensor([2.0, 0.0, 1.0])
        return [
            masked.entropy(),
            d.kl_divergence(masked, d.Categorical(lib.ones(3))),
            d.kl_divergence(d.Categorical(lib.ones(3)), masked),
            d.kl_divergence(d.Bernoulli(sure.repeat(2)), d.Bernoulli(sure.repeat_interleave(2))),
            d.Multinomial(3, logits=masked.logits).log_prob(counts),
            d.Geometric(1.0).log_prob(sure),
            d.Poisson(0.0).log_prob(sure),
            d.Binomial(1, sure).log_prob(sure),
            d.NegativeBinomial(0, 0.5).log_prob(sure),
            d.Beta(1, 1).log_prob(sure),
            d.Dirichlet(lib.tensor([[0.2, 0.5], [0.5, 2.0]])).mode,
            d.Uniform(0, 1, validate_args=False).log_prob(counts),
            d.HalfNormal(1, validate_args=False).log_prob(-counts),
            d.Wishart(3, lib.ones(1, 1)).sample().float(),
            repr(d.Normal(0, 1)),
            repr(d.Independent(d.Normal(sure, 1), 1)),
        ]

    check_program(program)


def test_special_functions_over_a_wide_range():
    d, grid = tinytensor.distributions, tinytensor.logspace(-3, 4, 29)
    values = tinytensor.cat([grid, grid * 1.01, tinytensor.tensor([0, float("inf")])])
    expected = scipy.special.gammainc(grid.numpy()[:, None], values.numpy())
    assert d.Gamma(grid[:, None], 1).cdf(values).numpy() == pytest.approx(expected, abs=1e-10)
    expected = 1 - scipy.special.i1e(grid.numpy()) / scipy.special.i0e(grid.numpy())
    assert d.VonMises(0, grid).variance.numpy() == pytest.approx(expected, abs=1e-14)


def test_von_mises_has_first_and_second_gradients():
    def facts(concentration):
        d = tinytensor.distributions.VonMises(0, concentration)
        return d.variance, d.log_prob(tinytensor.tensor(0.5))

    inputs = tinytensor.tensor([0.1, 3, 19, 50.0], requires_grad=True)
    assert tinytensor.autograd.gradcheck(facts, inputs)
    assert tinytensor.autograd.gradgradcheck(facts, inputs)


def test_the_mode_of_kumaraswamy_has_the_highest_density():
    d, grid = tinytensor.distributions.Kumaraswamy(2, 5), tinytensor.linspace(0.001, 0.999, 999)
    assert grid[d.log_prob(grid).argmax()].item() == pytest.approx(d.mode.item(), abs=1e-3)


def test_a_subclass_expands_as_in_pytorch():
    def program(lib):
        class Shifted(lib.distributions.Normal):
            def __init__(self, shift):
                self.shift = shift
                super().__init__(shift, 1.0)

        class Expanding(Shifted):
            def expand(self, batch_shape, _instance=None):
                new = self._get_checked_instance(Expanding, _instance)
                new.shift = self.shift.expand(batch_shape)
                return super().expand(batch_shape, new)

        wide = Expanding(lib.rand(2)).expand((3, 2))
        return attempt(Shifted(lib.ones(2)).expand, (3, 2)), wide.shift, wide.sample()

    check_program(program)


@pytest.mark.parametrize(
    "recipe",
    [
        "Normal(0, -1)",
        "Normal([0], 1)",
        "Normal(float('nan'), 1)",
        "Normal(x(), 1).log_prob(x(4))",
        "Normal(0, 1).log_prob(0.5)",
        "Normal(x(), 1).expand((4,))",
        "Uniform(1, 1)",
        "Beta(0, 1)",
        "Bernoulli()",
        "Bernoulli(0.5, 0.5)",
        "Bernoulli(0.5).log_prob(p())",
        "Geometric(0.0)",
        "Categorical(-v() + 1)",
        "Categorical(p(1)[0])",
        "Categorical(v()).log_prob(lib.tensor(4))",
        "OneHotCategorical(1 - v())",
        "Categorical(v()).rsample()",
        "Dirichlet(v()).log_prob(v())",
        "Dirichlet(v()).log_prob(lib.ones(1))",
        "Binomial(lib.tensor([1, 2]), 0.5 + x(2) / 9).entropy()",
        "Multinomial(lib.tensor(2), v())",
        "Independent(Normal(x(), 1), 3)",
        "MultivariateNormal(v())",
        "MultivariateNormal(v(), -square(L()))",
        "MultivariateNormal(v(), scale_tril=L().mT)",
        "LowRankMultivariateNormal(v(), x(3, 2), a(4))",
        "Wishart(2, square(L()))",
        "Wishart(5)",
        "LKJCholesky(1)",
        "MixtureSameFamily(Categorical(v()), Normal(x(), 1))",
        "TransformedDistribution(Normal(0, 1), StickBreakingTransform())",
        "TransformedDistribution(Normal(0, 1), abs)",
    ],
)
def test_misuse_raises_pytorchs_error(recipe):
    check_refused(lambda lib: build(lib, recipe))


def test_every_name_is_in_the_module_where_pytorch_has_it():
    assert set(tinytensor.distributions.__all__) == set(torch.distributions.__all__)
    for name, theirs in vars(torch.distributions).items():
        if getattr(theirs, "__package__", None) == "torch.distributions":
            ours = importlib.import_module(f"tinytensor.distributions.{name}")
            assert set(theirs.__all__) <= set(vars(ours)), name


def test_distributions_load_lazily_and_need_no_scipy():
    program = """
import sys
sys.modules["scipy"] = None
import tinytensor as t, tinytensor.distributions as d
assert "tinytensor.distributions.normal" not in sys.modules
normal = d.MultivariateNormal(t.zeros(2), precision_matrix=t.eye(2))
low_rank = d.LowRankMultivariateNormal(t.zeros(2), t.ones(2, 1), t.ones(2))
shape = t.ones(2, requires_grad=True)
for each in normal, low_rank, d.VonMises(0, 1), d.Wishart(3, t.eye(2)), d.LKJCholesky(3):
    each.log_prob(each.sample())
for each in d.Gamma(shape, 1), d.Beta(shape, 2), d.StudentT(shape):
    (each.log_prob(each.rsample()) + each.entropy()).sum().backward()
d.Gamma(2, 1).cdf(t.ones(1)), d.kl_divergence(normal, low_rank)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
