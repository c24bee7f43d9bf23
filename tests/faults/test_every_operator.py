"""Promises that every operator keeps, tried on the samples of the operator table.

`make test` takes the first sample of each row, and `--all` every sample.
"""

import gc
import itertools
import re

import pytest
import torch

import tinytensor
from tests.harness import Index, forms, from_torch, rows, to_torch
from tests.harness.bridge import bytes_of, map_leaves, tensors_in, translate
from tests.harness.calls import REFUSALS, run
from tests.harness.compare import assert_same, noting
from tests.harness.gradients import differentiable, gradients, leaves_of
from tinytensor._cext import views

pytestmark = pytest.mark.filterwarnings("ignore")


class Case:
    """One sample for one form of an operator."""

    def __init__(self, row, sample, function, form):
        self.row, self.sample, self.function, self.form = row, sample, function, form
        self.theirs = sample.build(row.usual_dtype)

    def __repr__(self):
        return f"{self.row.name} {self.form} {self.sample}"

    def arguments(self):
        return translate(self.theirs)

    def __call__(self, arguments):
        return run(tinytensor, self.row, self.function, arguments)

    def works(self):
        try:
            self(self.arguments())
        except REFUSALS:
            return False
        return True


def cases_of(row, sample):
    yield Case(row, sample, row.function, "plain")
    if not row.target:
        return
    for kind, name in forms.other_names(row):
        if kind == "in_place" and kind not in row.skip and forms.suits(name, sample):
            yield Case(row, sample, rows.caller(name), name)
    takes_out = not (row.target.startswith(("Tensor.", "nn.")) or row.target.endswith("_"))
    if takes_out and "out" not in sample.kwargs:
        try:
            _, with_out = next(forms.with_out(row, sample, row.usual_dtype))
        except (*REFUSALS, StopIteration):
            return
        yield Case(row, with_out, row.function, "out")


@pytest.fixture(scope="module")
def for_all(request):
    """Run a check on every case, and report all failures at once."""
    options = request.config.option
    cases = [
        case
        for _, row in rows.load(*options.family)
        for sample in row.samples[: None if options.all else 1]
        if sample.specs and "foreach" not in row.name  # those are loops over other operators
        for case in cases_of(row, sample)
        if case.works()
    ]

    def check_all(check):
        failures = []
        for case in cases:
            try:
                check(case)
            except Exception as error:
                failures.append(f"{case}: {error!r}"[:400])
        assert not failures, "\n".join(failures)

    return check_all


def replaced(arguments, old, new):
    return map_leaves(lambda value: new if value is old else value, arguments)


def written_places(case):
    arguments = case.arguments()
    before = [(tensor, bytes_of(tensor)) for tensor in tensors_in(arguments)]
    case(arguments)
    return [place for place, (tensor, old) in enumerate(before) if bytes_of(tensor) != old]


def read_only(tensor):
    whole = tinytensor.frombuffer(bytes_of(tensor) or bytes(16), dtype=tensor.dtype)
    return views.from_storage(whole.untyped_storage(), tensor.dtype, *tensor._geometry[:3])


def test_every_write_moves_the_version(for_all):
    def check(case):
        for place in written_places(case):
            arguments = case.arguments()
            case(arguments)
            assert tensors_in(arguments)[place]._version, f"tensor {place} changed unnoticed"

    for_all(check)


def test_read_only_memory_is_read_and_never_written(for_all):
    def check(case):
        written = written_places(case)
        for place in range(len(case.sample.specs)):
            arguments = case.arguments()
            old = tensors_in(arguments)[place]
            arguments = replaced(arguments, old, read_only(old))
            before = [(tensor.detach(), bytes_of(tensor)) for tensor in tensors_in(arguments)]
            try:
                case(arguments)
            except RuntimeError:
                assert written or case.form != "plain" or case.row.name.endswith("_"), "was refused"
            else:
                before = before[place : place + 1]
            unchanged = all(bytes_of(x) == old for x, old in before)
            assert unchanged, f"wrote something, with tensor {place} read-only"

    for_all(check)


def test_a_target_that_overlaps_an_input_gets_the_same_result(for_all):
    def outcome(case, places, shifts, shares):
        arguments = case.arguments()
        old = [tensors_in(arguments)[place] for place in places]
        memory = old[0].new_ones(max(x.numel() for x in old) + 1)
        new = [
            memory[shift : shift + x.numel()].view(x.shape).copy_(x)
            for x, shift in zip(old, shifts, strict=True)
        ]
        for one, other in zip(old, new, strict=True):
            arguments = replaced(arguments, one, other if shares else other.clone())
        case(arguments)
        return tensors_in(arguments)[places[0]]

    def check(case):
        tensors, written = tensors_in(case.theirs), written_places(case)
        inputs = len(tensors) - len(tensors_in(case.sample.build()[1].get("out")))
        for target, source in itertools.product(written[:1], range(inputs)):
            if source in written or tensors[source].dtype != tensors[target].dtype:
                continue
            for shifts in ((0, 0), (0, 1), (1, 0)):
                try:
                    found, expected = (
                        outcome(case, (target, source), shifts, shares) for shares in (True, False)
                    )
                except REFUSALS:
                    continue
                with noting(f"with tensors {target} and {source} at {shifts}"):
                    assert_same(found, to_torch(expected))

    # `as_strided` reads by the offset, which moves here.
    for_all(lambda case: case.row.values and "as_strided" not in case.row.name and check(case))


def test_an_expanded_target_is_refused_unless_one_value_goes_everywhere(for_all):
    def check(case):
        for place in written_places(case):
            arguments = case.arguments()
            old = tensors_in(arguments)[place]
            if old.ndim == 0 or len(old) < 2:
                continue
            target, separate = old[:1].clone().expand(old.shape), case.arguments()
            expected = target.clone()
            try:
                case(replaced(arguments, old, target))
            except REFUSALS:
                assert_same(target, to_torch(expected), 0)
            else:
                case(replaced(separate, tensors_in(separate)[place], expected))
                assert_same(target, to_torch(expected))

    # As in PyTorch, these write to the places that they name, and so to every repeat of them.
    for_all(lambda case: case.row.name in ("put", "index_put", "index_fill") or check(case))


def recorded(case):
    """The leaves, the other tensors of the call, and the results that have a gradient."""
    arguments = case.arguments()
    leaves = leaves_of(arguments, differentiable(case.sample, arguments))
    arguments = map_leaves(
        lambda x: x.clone() if isinstance(x, tinytensor.Tensor) and x.requires_grad else x,
        arguments,
    )
    results = tensors_in(case(arguments))
    return leaves, tensors_in(arguments) + results, [x for x in results if x.requires_grad]


def test_a_change_to_an_input_or_a_result_never_spoils_a_gradient(for_all):
    def gradients_after(case, spoiled):
        leaves, tensors, results = recorded(case)
        seeds = [tinytensor.arange(1, x.numel() + 1).view(x.shape).to(x.dtype) for x in results]
        if spoiled is not None:
            tensors[spoiled].detach().zero_()
        found = gradients(tinytensor, results, leaves, seeds)
        return len(tensors), [None if x is None else to_torch(x) for x in found]

    def check(case):
        try:
            count, expected = gradients_after(case, None)
        except REFUSALS:
            return
        for spoiled in range(min(count, 12)) if case.row.values else ():
            try:
                found = gradients_after(case, spoiled)[1]
            except RuntimeError as error:
                assert "in-place operation has since modified it" in str(error)
            else:
                with noting(f"after a change to tensor {spoiled}"):
                    torch.testing.assert_close(found, expected, equal_nan=True)

    for_all(lambda case: case.row.grad and case.form != "out" and check(case))


def test_graphs_hold_no_reference_cycle(for_all):
    def check(case):
        gc.collect(0)
        try:
            leaves, _, results = recorded(case)
            seeds = [tinytensor.ones_like(x) for x in results]
            gradients(tinytensor, results, leaves, seeds, create_graph=True)
        except REFUSALS:
            return
        del leaves, _, results, seeds
        gc.garbage.clear()
        gc.collect(0)
        assert not any(isinstance(item, tinytensor.Tensor) for item in gc.garbage)

    gc.disable()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        for_all(lambda case: case.row.grad and case.form != "out" and check(case))
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
        gc.enable()


# Their `Index` arguments are plain values, for which any number will do.
TAKE_ANY_INTEGER = re.compile(r"__i?(and|or|xor|[lr]shift)__|isin|unique.*|unravel_index")


def test_an_index_out_of_range_is_refused_and_nothing_is_written(for_all):
    def check(case):
        for place, spec in enumerate(case.sample.specs):
            if not isinstance(spec, Index) or spec.dtype != torch.int64 or 0 in spec.shape:
                continue
            for bad in (2**62 + 1, -(2**32) + 1):
                index = tensors_in(case.theirs)[place].clone()
                index[(-1,) * index.ndim] = bad
                arguments = case.arguments()
                arguments = replaced(arguments, tensors_in(arguments)[place], from_torch(index))
                before = [bytes_of(tensor) for tensor in tensors_in(arguments)]
                try:
                    case(arguments)
                except (IndexError, RuntimeError, ValueError):
                    assert before == [bytes_of(tensor) for tensor in tensors_in(arguments)]
                else:
                    raise AssertionError(f"accepted {bad} in tensor {place}")

    for_all(lambda case: TAKE_ANY_INTEGER.fullmatch(case.row.name) or check(case))
