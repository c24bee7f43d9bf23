import threading

import pytest

import tinytensor as tt
from tests.autograd.support import leaf


def test_modes_nest_and_are_restored_after_an_error(lib):
    x = leaf(lib, [1])
    with lib.no_grad():
        assert not (x * 2).requires_grad
        with pytest.raises(KeyError), lib.enable_grad():
            assert (x * 2).requires_grad
            raise KeyError
        assert not lib.is_grad_enabled()
    assert lib.is_grad_enabled()


@pytest.mark.parametrize("name", ["no_grad", "inference_mode"])
def test_a_mode_decorates_with_or_without_brackets(lib, name):
    def depth(levels):
        """Calls itself."""
        return decorated(levels - 1) if levels else lib.is_grad_enabled()

    mode = getattr(lib, name)
    for decorated in (mode(depth), mode()(depth)):
        assert decorated(3) is False
        assert (decorated.__name__, decorated.__doc__) == ("depth", "Calls itself.")
        assert lib.is_grad_enabled()


def test_a_decorated_generator_has_the_mode_only_while_it_runs(lib):
    seen = []

    @lib.no_grad()
    def echo():
        try:
            message = yield lib.is_grad_enabled()
            try:
                yield message
            except KeyError:
                yield lib.is_grad_enabled()
            return "done"
        finally:
            seen.append(lib.is_grad_enabled())

    generator = echo()
    assert next(generator) is False and lib.is_grad_enabled()
    assert generator.send("hello") == "hello"
    assert generator.throw(KeyError()) is False
    with pytest.raises(StopIteration, match="done"):
        next(generator)
    unfinished = echo()
    next(unfinished)
    unfinished.close()
    assert seen == [False, False] and lib.is_grad_enabled()


def test_set_grad_enabled_is_a_call_a_block_and_a_decorator(lib):
    with lib.set_grad_enabled(False):
        assert not lib.is_grad_enabled()
    probe = lib.set_grad_enabled(False)(lambda: lib.is_grad_enabled())
    assert lib.is_grad_enabled() and not probe()
    with lib.enable_grad():
        lib.set_grad_enabled(False)
        assert not lib.is_grad_enabled()
    with pytest.raises(TypeError):
        lib.set_grad_enabled("no")
    assert lib.is_grad_enabled()


def test_inference_mode_records_nothing_even_with_grad_enabled(lib):
    x = leaf(lib, [1])
    with lib.inference_mode():
        assert lib.is_inference_mode_enabled() and (x * 2).is_inference()
        with lib.enable_grad():
            assert not (x * 2).requires_grad
        with lib.inference_mode(False):
            assert (x * 2).requires_grad and not lib.is_inference_mode_enabled()


def test_an_inference_tensor_is_neither_saved_nor_written_to_outside(lib):
    x = leaf(lib, [2])
    with lib.inference_mode():
        frozen = x * 3
    y = x.clone()
    for refused in (lambda: x * frozen, lambda: frozen.add_(1), frozen.requires_grad_):
        with pytest.raises(RuntimeError, match=r"(?i)inference"):
            refused()
    with pytest.raises(RuntimeError, match=r"(?i)inference"):
        y.mul_(frozen)
    assert y.tolist() == [2]
    ((x + frozen) * frozen.clone()).backward()
    assert x.grad.tolist() == frozen.tolist()
    assert frozen.item() == 6 or lib is not tt  # PyTorch raises only after it has written


def test_each_thread_has_its_own_mode(lib):
    seen = []

    def worker():
        seen.append((lib.is_grad_enabled(), lib.is_inference_mode_enabled()))
        lib.set_grad_enabled(False)

    for mode in (lib.enable_grad, lib.no_grad, lib.inference_mode):
        with mode():
            before, thread = lib.is_grad_enabled(), threading.Thread(target=worker)
            thread.start()
            thread.join()
            assert lib.is_grad_enabled() == before
    assert seen == [(True, False)] * 3


def test_one_mode_object_can_be_entered_twice():
    mode = tt.no_grad()
    with mode, mode:
        assert not tt.is_grad_enabled()
    assert tt.is_grad_enabled()


@pytest.mark.parametrize("mode", [tt.no_grad, tt.enable_grad, tt.inference_mode])
def test_a_mode_refuses_a_stray_argument(mode):
    with pytest.raises(TypeError):
        mode(3)


@pytest.mark.filterwarnings("ignore")
def test_anomaly_switches_are_restored(lib):
    with lib.autograd.detect_anomaly(check_nan=False):
        assert lib.is_anomaly_enabled() and not lib.is_anomaly_check_nan_enabled()
        with lib.autograd.set_detect_anomaly(False):
            assert not lib.is_anomaly_enabled()
        assert lib.is_anomaly_enabled()
    assert not lib.is_anomaly_enabled()


def test_anomaly_detection_names_the_node_and_the_line_that_made_a_nan(lib):
    def culprit(x):
        return x.sqrt()

    with lib.autograd.set_detect_anomaly(True):
        loss = culprit(leaf(lib, [0])) * 0
        with pytest.warns(match="in culprit"), pytest.raises(RuntimeError, match=r"SqrtBack.*nan"):
            loss.backward()
    x = leaf(lib, [0])
    with lib.autograd.set_detect_anomaly(True, check_nan=False):
        (culprit(x) * 0).backward()
    assert x.grad.isnan().item()
