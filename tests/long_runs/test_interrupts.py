"""After Ctrl-C, every switch is as it was, and training gives what it would have given."""

import contextlib
import itertools
import random
import signal
import sys
import threading

import pytest

import tinytensor as tt
from tests.long_runs import training
from tinytensor._cext.state import thread_state
from tinytensor.amp._casting import switches
from tinytensor.autograd import graph
from tinytensor.nn.utils import parametrize

# Python itself drops an interruption that arrives in a finalizer or a generator's clean-up.
pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")


class Passing(tt.overrides.TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        return func(*args, **(kwargs or {}))


def settings():
    state = thread_state()
    return (
        (state.grad_enabled, state.inference, state.overrides_enabled, state.handlers),
        (set(switches.enabled), dict(switches.dtypes), switches.nesting, len(switches.cache)),
        (graph._active.hooks, set(graph._threads_with_hooks), parametrize._cache.values),
    )


def is_interrupted(function, moment):
    """Interrupt where Python looks for signals: as a function starts, and after a built-in."""
    moments = itertools.count()

    def interrupt(frame, event, argument):
        has_returned = event == "c_return" and argument.__name__ != "__enter__"  # `with` is safe
        if (event == "call" or has_returned) and next(moments) == moment:
            raise KeyboardInterrupt

    with contextlib.suppress(KeyboardInterrupt):
        sys.setprofile(interrupt)
        try:
            function()
        finally:
            sys.setprofile(None)
    return next(moments) > moment


@pytest.mark.parametrize(
    "make",
    [
        tt.no_grad,
        tt.inference_mode,
        lambda: tt.autocast("cpu", tt.float16),
        graph.save_on_cpu,
        parametrize.cached,
        Passing,
    ],
)
def test_no_moment_leaves_a_block_open(make):
    weight, before = tt.ones(2, 2, requires_grad=True), settings()

    def work():
        with make(), make():
            tt.no_grad()(tt.mm)(weight @ weight, weight)

    moment = 0
    while is_interrupted(work, moment):
        assert settings() == before, moment
        moment += 1
    assert moment > 10


def test_threads_may_share_a_block():
    shared, entered, left = tt.no_grad(), threading.Event(), threading.Event()

    def other():
        with tt.inference_mode(), shared:
            entered.set()
            left.wait()

    with shared:
        (thread := threading.Thread(target=other)).start()
        entered.wait()
    after = tt.is_grad_enabled(), tt.is_inference_mode_enabled()
    left.set()
    thread.join()
    assert after == (True, False)


@pytest.fixture
def work():
    """Steps of training. Afterwards the same model must still learn, and a new one as before."""
    expected, model, data = training.train(1, 2), training.make_model(0), training.batch(0)
    optimizer = tt.optim.AdamW(model.parameters())

    def steps():
        for reentrant in (False, True):
            training.step(model, optimizer, data, autocast=True, dropout=0.1, reentrant=reentrant)

    yield steps
    before = training.digest(model.head)
    steps()
    assert training.digest(model.head) != before
    assert training.train(1, 2) == expected


def test_training_survives_an_interruption_wherever_it_falls(work, length):
    moment, before = 0, settings()
    while is_interrupted(work, moment):
        assert settings() == before, moment
        moment += length(499, 17)
    assert moment > 1000


def test_training_survives_real_signals(work, length):
    chance, before = random.Random(0), settings()
    usual = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for _ in range(length(50, 2000)):
            with contextlib.suppress(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_VIRTUAL, chance.uniform(1e-4, 1e-2))
                while signal.getitimer(signal.ITIMER_VIRTUAL)[0]:
                    work()
            assert settings() == before
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, usual)
