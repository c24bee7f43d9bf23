"""Random programs of views, writes and backward passes act as they do in PyTorch.

`lockstep.py` has the rules, and says how to run a longer search.
"""

import collections

import pytest
from hypothesis import HealthCheck, note, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

import tinytensor
from tests.autograd import lockstep
from tests.autograd.support import leaf

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class Programs(RuleBasedStateMachine):
    """Hypothesis makes every choice, so it can shrink a failing program."""

    program = None

    @initialize(data=st.data())
    def start(self, data):
        def pick(choices):
            return choices[data.draw(st.integers(0, len(choices) - 1))]

        self.program = lockstep.Lockstep(pick, collections.Counter())

    @rule(kind=st.sampled_from(lockstep.RULES))
    def statement(self, kind):
        kind(self.program)

    def teardown(self):
        if self.program is not None:
            try:
                self.program.finish()
            finally:
                note(self.program.listing())


def test_programs_from_hypothesis():
    quick = settings(
        max_examples=40,
        stateful_step_count=20,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Programs, settings=quick)


def test_programs_from_seeds():
    counts = collections.Counter()
    for seed in range(500):
        lockstep.run_program(seed, counts)
    assert counts["refused by both"] < counts["statements"] / 5
    assert counts["backward passes"] > 500 and counts["gradients"] > 500


@pytest.mark.parametrize(
    "write",
    [
        lambda base, weight: base.unfold(0, 2, 1).fill_(weight),
        lambda base, weight: base.expand(3, 4).index_put_((tinytensor.tensor([0]),), weight),
    ],
)
def test_a_write_to_a_view_whose_elements_coincide_has_no_gradient(write):
    base = leaf(tinytensor, [1, 2, 3, 4]).clone()
    write(base, leaf(tinytensor, 2))
    with pytest.raises(RuntimeError, match="share one memory location"):
        base.sum().backward()


def test_any_view_of_integers_may_take_values_that_require_grad(lib):
    counts = lib.zeros(4, dtype=lib.int64)
    counts.chunk(2)[0].copy_(leaf(lib, [1, 2]))
    assert counts.tolist() == [1, 2, 0, 0] and not counts.requires_grad
