"""Probability distributions: draws, densities and divergences, with gradients.

Start reading at `distribution.py`, and then `normal.py`. Each module loads on first use.
"""

# ruff: noqa: F401 (this file exists to export what it imports)

from typing import TYPE_CHECKING as _TYPE_CHECKING

from tinytensor._lazy import offer as _offer

if _TYPE_CHECKING:
    from tinytensor.distributions import constraints, transforms, utils
    from tinytensor.distributions.bernoulli import Bernoulli
    from tinytensor.distributions.beta import Beta
    from tinytensor.distributions.binomial import Binomial
    from tinytensor.distributions.categorical import Categorical
    from tinytensor.distributions.cauchy import Cauchy
    from tinytensor.distributions.chi2 import Chi2
    from tinytensor.distributions.constraint_registry import biject_to, transform_to
    from tinytensor.distributions.continuous_bernoulli import ContinuousBernoulli
    from tinytensor.distributions.dirichlet import Dirichlet
    from tinytensor.distributions.distribution import Distribution
    from tinytensor.distributions.exp_family import ExponentialFamily
    from tinytensor.distributions.exponential import Exponential
    from tinytensor.distributions.fishersnedecor import FisherSnedecor
    from tinytensor.distributions.gamma import Gamma
    from tinytensor.distributions.generalized_pareto import GeneralizedPareto
    from tinytensor.distributions.geometric import Geometric
    from tinytensor.distributions.gumbel import Gumbel
    from tinytensor.distributions.half_cauchy import HalfCauchy
    from tinytensor.distributions.half_normal import HalfNormal
    from tinytensor.distributions.independent import Independent
    from tinytensor.distributions.inverse_gamma import InverseGamma
    from tinytensor.distributions.kl import kl_divergence, register_kl
    from tinytensor.distributions.kumaraswamy import Kumaraswamy
    from tinytensor.distributions.laplace import Laplace
    from tinytensor.distributions.lkj_cholesky import LKJCholesky
    from tinytensor.distributions.log_normal import LogNormal
    from tinytensor.distributions.logistic_normal import LogisticNormal
    from tinytensor.distributions.lowrank_multivariate_normal import LowRankMultivariateNormal
    from tinytensor.distributions.mixture_same_family import MixtureSameFamily
    from tinytensor.distributions.multinomial import Multinomial
    from tinytensor.distributions.multivariate_normal import MultivariateNormal
    from tinytensor.distributions.negative_binomial import NegativeBinomial
    from tinytensor.distributions.normal import Normal
    from tinytensor.distributions.one_hot_categorical import (
        OneHotCategorical,
        OneHotCategoricalStraightThrough,
    )
    from tinytensor.distributions.pareto import Pareto
    from tinytensor.distributions.poisson import Poisson
    from tinytensor.distributions.relaxed_bernoulli import RelaxedBernoulli
    from tinytensor.distributions.relaxed_categorical import RelaxedOneHotCategorical
    from tinytensor.distributions.studentT import StudentT
    from tinytensor.distributions.transformed_distribution import TransformedDistribution
    from tinytensor.distributions.transforms import *  # noqa: F403
    from tinytensor.distributions.uniform import Uniform
    from tinytensor.distributions.von_mises import VonMises
    from tinytensor.distributions.weibull import Weibull
    from tinytensor.distributions.wishart import Wishart

_HOMES = {
    "bernoulli": "Bernoulli",
    "beta": "Beta",
    "binomial": "Binomial",
    "categorical": "Categorical",
    "cauchy": "Cauchy",
    "chi2": "Chi2",
    "constraint_registry": "biject_to transform_to",
    "continuous_bernoulli": "ContinuousBernoulli",
    "dirichlet": "Dirichlet",
    "distribution": "Distribution",
    "exp_family": "ExponentialFamily",
    "exponential": "Exponential",
    "fishersnedecor": "FisherSnedecor",
    "gamma": "Gamma",
    "generalized_pareto": "GeneralizedPareto",
    "geometric": "Geometric",
    "gumbel": "Gumbel",
    "half_cauchy": "HalfCauchy",
    "half_normal": "HalfNormal",
    "independent": "Independent",
    "inverse_gamma": "InverseGamma",
    "kl": "kl_divergence register_kl",
    "kumaraswamy": "Kumaraswamy",
    "laplace": "Laplace",
    "lkj_cholesky": "LKJCholesky",
    "log_normal": "LogNormal",
    "logistic_normal": "LogisticNormal",
    "lowrank_multivariate_normal": "LowRankMultivariateNormal",
    "mixture_same_family": "MixtureSameFamily",
    "multinomial": "Multinomial",
    "multivariate_normal": "MultivariateNormal",
    "negative_binomial": "NegativeBinomial",
    "normal": "Normal",
    "one_hot_categorical": "OneHotCategorical OneHotCategoricalStraightThrough",
    "pareto": "Pareto",
    "poisson": "Poisson",
    "relaxed_bernoulli": "RelaxedBernoulli",
    "relaxed_categorical": "RelaxedOneHotCategorical",
    "studentT": "StudentT",
    "transformed_distribution": "TransformedDistribution",
    "uniform": "Uniform",
    "von_mises": "VonMises",
    "weibull": "Weibull",
    "wishart": "Wishart",
    "transforms": "Transform AbsTransform AffineTransform CatTransform ComposeTransform "
    "CorrCholeskyTransform CumulativeDistributionTransform ExpTransform IndependentTransform "
    "LowerCholeskyTransform PositiveDefiniteTransform PowerTransform ReshapeTransform "
    "SigmoidTransform SoftmaxTransform SoftplusTransform StackTransform StickBreakingTransform "
    "TanhTransform identity_transform",
}
_NAMES = {name: f"{__name__}.{home}" for home, names in _HOMES.items() for name in names.split()}
__all__ = sorted(_NAMES)

_offer(globals(), modules=(*_HOMES, "constraints", "utils"), names=_NAMES)
