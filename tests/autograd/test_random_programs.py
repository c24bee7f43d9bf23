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


def test_a_write_to_an_expanded_view_has_no_gradient(lib):
    weight, base = leaf(lib, [2]), lib.zeros(1, dtype=lib.float64)
    base.expand(3)[lib.tensor([0])] = weight
    with pytest.raises(RuntimeError, match="memory"):
        base.sum().backward()


def test_a_fill_of_overlapping_windows_counts_each_element_once():
    weight, base = leaf(tinytensor, 2), tinytensor.zeros(4, dtype=tinytensor.float64)
    base.unfold(0, 2, 1).fill_(weight)
    base.sum().backward()
    assert weight.grad.item() == 4
