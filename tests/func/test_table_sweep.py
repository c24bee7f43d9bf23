"""Every row of the operator table under the transforms, against plain loops and the plain tape.

Sparse tensors cannot be batched or carry tangents, so their rows are left out.
Without `--all`, every eighth row that reaches a primitive or a kernel.
"""

import contextlib
import itertools
import re
import warnings

import numpy as np
import pytest
import torch

import tinytensor as tt
from tests.harness import forms, rows
from tests.harness.bridge import map_leaves, tensors_in, translate
from tests.harness.compare import noting
from tests.harness.gradients import differentiable
from tinytensor import func

EXAMPLES = 3
ERRORS = (RuntimeError, ValueError, TypeError, IndexError, AssertionError)


def names(text):
    return set(text.split())


# The rows in which `vmap` may loop, and those that it may refuse although they are not `dynamic`.
LOOPING = names(
    """nn.functional.grouped_mm linspace_between_tensors logspace_between_tensors lobpcg
    nn.functional.ctc_loss ctc_loss bincount repeat_interleave
    nn.functional.embedding_bag embedding_bag fake_quantize_per_channel_affine"""
)
REFUSED = names("set_ nn.functional.ctc_loss quantize_per_tensor quantize_per_channel")
# Their results depend on strides, which the place of the batch dimension changes.
STRIDED = names(
    "as_strided as_strided_copy as_strided_scatter view_as_complex view_as_complex_copy view_dtype"
)
# Their gradient is, on purpose, not the derivative, or has no derivative itself.
NO_TRANSPOSE = names(
    """nn.functional.embedding embedding embedding_scaled_by_frequency nn.functional.ctc_loss
    numbered_ctc_loss"""
)
# An input of a transform is a view, which cannot be detached; a complex `abs_` has no gradient.
NOT_IN_PLACE = names("Tensor.detach_ Tensor.abs_ Tensor.absolute_")
# A sample lies at a kink, or the gradient holds only along some directions.
NO_HESSIAN = names("nn.functional.softsign linalg.cholesky linalg.cholesky_ex cholesky linalg.pinv")


def pytest_generate_tests(metafunc):
    options, declared = metafunc.config.option, rows.declared_operators()
    chosen = [
        pytest.param(row, id=f"{family}-{row.name}")
        for family, row in rows.load(*options.family)
        if any(sample.specs for sample in row.samples) and row.values and family != "sparse"
        if options.all or row.reaches_back_end(declared)
    ]
    metafunc.parametrize("row", chosen if options.all else chosen[::8])


def is_inexact(tensor):
    return tensor.is_floating_point() or tensor.is_complex()


def assert_close(found, expected, row, everywhere=False):
    assert len(found) == len(expected)
    for place, (one, other) in enumerate(zip(found, expected, strict=True)):
        assert (one.shape, one.dtype) == (other.shape, other.dtype), f"result {place}"
        is_wide = other.dtype in (tt.float64, tt.complex128)
        bound = max(row.tolerance, 1) * (1e-7 if is_wide else 2e-4 if other.itemsize > 2 else 3e-2)
        one, other = (x.detach().to(tt.complex128).numpy() for x in (one, other))
        is_defined = ... if everywhere else np.isfinite(other)
        np.testing.assert_allclose(
            one[is_defined], other[is_defined], bound, bound, err_msg=f"result {place}"
        )


def random_like(tensors, seed):
    generator = tt.Generator().manual_seed(seed)
    return [tt.randn(x.shape, dtype=x.dtype, generator=generator) for x in tensors]


def stacked(results):
    return [tt.stack(column) for column in zip(*results, strict=True)]


class Case:
    """A sample as a function from its tensors to a list of tensors, and a few sets of those."""

    def __init__(self, row, function, sample, dtype):
        self.function = function
        built = [sample.build(dtype, seed=seed) for seed in range(EXAMPLES)]
        self.row, self.places = row, differentiable(sample, built[0])
        self.form = translate(built[0])
        self.examples = [tensors_in(translate(arguments)) for arguments in built]
        self.written = []
        trial = [tensor.clone() for tensor in self.examples[0]]
        self(*trial)
        self.written = [place for place, tensor in enumerate(trial) if tensor._version]
        for example in self.examples:
            self(*example)

    def __call__(self, *tensors):
        given = iter(x.clone() if n in self.written else x for n, x in enumerate(tensors))
        args, kwargs = map_leaves(lambda x: next(given) if tt.is_tensor(x) else x, self.form)
        if self.row.random:
            tt.manual_seed(0)
        return tensors_in(self.function(tt, *args, **kwargs))

    def smooth(self, example):
        """As a function of the differentiable tensors alone, and the values of those."""

        def function(*inputs):
            changes = dict(zip(self.places, inputs, strict=True))
            results = self(*[changes.get(n, x) for n, x in enumerate(example)])
            return [result for result in results if is_inexact(result)]

        return function, [example[place] for place in self.places]

    def batchings(self):
        """Which tensors differ between the examples: all, and each of the first few alone."""
        count = len(self.examples[0])
        alone = [{place, *self.written} for place in range(min(count, 4))] if count > 1 else []
        for chosen in [set(range(count)), *alone]:
            yield [
                [example[n] if n in chosen else self.examples[0][n] for n in range(count)]
                for example in self.examples
            ], chosen  # fmt: skip


def cases(row, dtypes):
    """Of the operator and of its in-place method."""
    functions = {row.name: row.function}
    for kind, name in forms.other_names(row) if row.target and "in_place" not in row.skip else ():
        if kind == "in_place" and name.startswith("Tensor.") and name not in NOT_IN_PLACE:
            functions[name] = rows.caller(name)
    for dtype in [dtype for dtype in dtypes if dtype in row.dtypes] or [row.usual_dtype]:
        for (name, function), sample in itertools.product(functions.items(), row.samples):
            try:
                case = Case(row, function, sample, dtype) if sample.specs else None
            except (*ERRORS, AttributeError):  # in this dtype, or with other random values
                continue
            if case is not None and case(*case.examples[0]):
                yield case, f"{name} {sample} {dtype}"


def batched(function, examples, chosen, row, dim=0):
    """`vmap` of `function`, with the examples along `dim` of the chosen tensors."""
    columns = enumerate(zip(*examples, strict=True))
    inputs = [tt.stack(column, dim) if n in chosen else column[0] for n, column in columns]
    in_dims = tuple(dim if n in chosen else None for n in range(len(inputs)))
    return func.vmap(function, in_dims, randomness="same" if row.random else "error")(*inputs)


@contextlib.contextmanager
def under_vmap(row, *context, shares=False):
    """Looping and refusing are failures, except where they are expected.

    With `shares`, a row may write to a copy of a tensor that the examples share.
    """
    shares = shares and (row.target is None or row.target.endswith("_"))
    with noting(row.name, *context), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if row.name not in LOOPING:
            warnings.filterwarnings("error", "vmap: .* no batching rule")
        try:
            yield
        except RuntimeError as error:
            may_refuse = row.dynamic or row.random or row.name in REFUSED
            is_refusal = may_refuse and re.search("vmap|batched|randomness", str(error))
            if not (is_refusal or (shares and re.search("examples share|own running", str(error)))):
                raise


def tape_gradients(function, inputs, weights, create_graph=False):
    """By the plain tape. With `create_graph`, the inputs must require grad already."""
    leaves = inputs if create_graph else [x.detach().requires_grad_() for x in inputs]
    pairs = [(y, w) for y, w in zip(function(*leaves), weights, strict=True) if y.requires_grad]
    if not pairs:
        return [tt.zeros_like(x) for x in inputs]
    outputs, seeds = zip(*pairs, strict=True)
    return tt.autograd.grad(outputs, leaves, seeds, True, create_graph, materialize_grads=True)


def smooth_cases(row, dtypes):
    if not row.grad:
        return
    for case, label in cases(row, dtypes):
        function, inputs = case.smooth(case.examples[0])
        try:
            outputs = function(*inputs) if inputs else []
            gradients = outputs and tape_gradients(function, inputs, random_like(outputs, 1))
        except ERRORS:
            continue
        if gradients and all(x.isfinite().all() for x in (*inputs, *outputs, *gradients)):
            yield case, label, outputs


@pytest.mark.filterwarnings("ignore")
def test_vmap_gives_what_a_loop_gives(row):
    for case, label in cases(row, (torch.float32, torch.int64, torch.complex128)):
        for number, (examples, chosen) in enumerate(case.batchings()):
            try:
                expected = stacked([case(*example) for example in examples])
            except ERRORS:
                continue
            for dim in (0,) if number or row.name in STRIDED else (0, -1):
                with under_vmap(row, label, "batching", chosen, "along", dim, shares=number > 0):
                    assert_close(batched(case, examples, chosen, row, dim), expected, row, True)


@pytest.mark.filterwarnings("ignore")
def test_gradients_inside_and_outside_vmap_are_those_of_a_loop(row):
    for case, label, outputs in smooth_cases(row, (torch.float32,)):
        weights = [random_like(outputs, seed) for seed in range(EXAMPLES)]
        function, inputs = case.smooth(case.examples[0])
        with under_vmap(row, label, "over the cotangents"):
            expected = stacked([tape_gradients(function, inputs, each) for each in weights])
            pull = func.vjp(function, *inputs)[1]
            assert_close(func.vmap(pull, randomness="same")(stacked(weights)), expected, row)

        def pulled(*example, case=case, weights=weights):
            function, inputs = case.smooth(example)
            return func.vjp(function, *inputs)[1](weights[0])

        for number, (examples, chosen) in enumerate(case.batchings()):
            try:
                expected = stacked([tape_gradients(*case.smooth(x), weights[0]) for x in examples])
            except ERRORS:
                continue
            with under_vmap(row, label, "vmap of vjp, batching", chosen, shares=number > 0):
                assert_close(batched(pulled, examples, chosen, row), expected, row)
            with under_vmap(
                row, label, "backward through vmap, batching", chosen, shares=number > 0
            ):
                leaves = [[x.detach() for x in example] for example in examples]
                for example in leaves:
                    for place in case.places:
                        example[place].requires_grad_()
                results = filter(is_inexact, batched(case, leaves, chosen, row))
                total = sum((y * w).real.sum() for y, w in zip(results, weights[0], strict=True))
                if total.requires_grad and not any(w.is_complex() for w in weights[0]):
                    total.backward()
                    for place, gradient in zip(case.places, expected, strict=True):
                        got = [x[place].grad for x in leaves]
                        got = [tt.zeros_like(gradient[0]) if x is None else x for x in got]
                        if place in chosen:
                            assert_close([tt.stack(got)], [gradient], row)
                        else:
                            assert_close(got[:1], [gradient.sum(0)], row)


def inner(first, second):
    terms = zip(first, second, strict=True)
    return sum((x.conj() * y).to(tt.complex128).sum().real for x, y in terms)


@pytest.mark.filterwarnings("ignore")
def test_forward_mode_is_the_transpose_of_reverse_mode(row):
    dtypes = [torch.float64] + [torch.complex128] * ("complex_grad" not in row.skip)
    for case, label, outputs in () if row.name in NO_TRANSPOSE else smooth_cases(row, dtypes):
        function, inputs = case.smooth(case.examples[0])
        weights = random_like(outputs, 1)
        tangents = [tuple(random_like(inputs, seed)) for seed in range(2, 2 + EXAMPLES)]
        gradients = tape_gradients(function, inputs, weights)
        narrowest = min(x.real.itemsize for x in (*inputs, *outputs))
        dtype = {8: tt.float64, 4: tt.float32, 2: tt.bfloat16}[narrowest]

        def push(*directions, function=function, inputs=inputs):
            return func.jvp(function, tuple(inputs), directions)[1]

        with noting(row.name, label):
            pushed = [push(*each) for each in tangents]
            assert [(y.shape, y.dtype) for y in pushed[0]] == [(y.shape, y.dtype) for y in outputs]
            found, expected = inner(weights, pushed[0]), inner(gradients, tangents[0])
            assert_close([found.to(dtype)], [expected.to(dtype)], row)
        with under_vmap(row, label, "over the tangents"):
            found = batched(push, tangents, range(len(inputs)), row)
            assert_close(found, stacked(pushed), row)
        if row.grad == 2 and narrowest == 8 and row.name not in NO_HESSIAN:
            with noting(row.name, label, "forward over reverse"):
                check_second_derivative(row, function, inputs, weights, tangents[0])


def check_second_derivative(row, function, inputs, weights, tangents):
    try:
        expected = tape_gradients(
            lambda *leaves: tape_gradients(function, leaves, weights, True), inputs, tangents
        )
    except NotImplementedError:
        return
    found = func.jvp(lambda *x: func.vjp(function, *x)[1](weights), tuple(inputs), tangents)[1]
    assert_close(found, expected, row)
