import threading

import pytest
import torch

import tinytensor
from tests.harness import rows
from tests.harness.bridge import tensors_in, translate
from tests.harness.programs import check_program, check_refused
from tinytensor._cext.state import thread_state
from tinytensor._intercept import Handler
from tinytensor.amp._policy import RULES


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_each_operator_with_a_rule_gives_pytorchs_dtype():
    declared, checked = rows.declared_operators(), set()
    for _, row in rows.load():
        names = RULES["cpu"].keys() & {operator.name for operator in row.operators(declared)}
        names.discard("max_pool3d")  # PyTorch casts it only when it returns no indices
        for dtype in (torch.float32, torch.bfloat16) if names else ():
            theirs, found = row.samples[0].build(dtype), []
            for lib, (args, kwargs) in [(torch, theirs), (tinytensor, translate(theirs))]:
                with lib.autocast("cpu"):
                    try:
                        results = row.function(lib, *args, **kwargs)
                    except RuntimeError:
                        if lib is torch:  # it has no loop for this dtype
                            break
                        raise
                found.append([str(result.dtype) for result in tensors_in(results)])
            else:
                assert found[0] == found[1], (row.name, dtype)
                checked |= names
    assert len(checked) > 80


def test_only_an_einsum_that_sums_products_loses_digits():
    def program(lib):
        x = lib.ones(2, 2)
        with lib.autocast("cpu"):
            equations = ["ij,jk->ik", "ij,jk", "ij,kl->ijkl", "ij,ij->ij", "...j,...j->..."]
            results = [lib.einsum(equation, x, x) for equation in equations]
            return str([t.dtype for t in (*results, lib.einsum(x, [0, 1], x.bfloat16(), [1, 2]))])

    check_program(program)


@pytest.mark.parametrize("layer", ["LSTM", "GRU"])
def test_a_recurrent_layer_takes_what_an_earlier_layer_gives(layer):
    with tinytensor.autocast("cpu"):
        inputs = tinytensor.nn.Linear(2, 2)(tinytensor.ones(3, 2))
        assert getattr(tinytensor.nn, layer)(2, 4)(inputs)[0].shape == (3, 4)


def test_the_rules_for_cuda_widen_sums_and_touch_no_other_device(monkeypatch):
    monkeypatch.setitem(RULES, "reference", RULES["cuda"])
    x, host = tinytensor.ones(2, 2, device="reference"), tinytensor.ones(2, 2)
    with tinytensor.autocast("reference", tinytensor.float16):
        y = x @ x
        narrow = y, y.relu(), y.sum(dtype=y.dtype), y.softmax(0, y.dtype), y[0].dot(y[0])
        wide = y.softmax(0), y.sum(), y**2, y.exp(), y[0].dot(x[0]), host @ host
        assert {result.dtype for result in narrow} == {tinytensor.float16}
        assert {result.dtype for result in wide} == {tinytensor.float32}
        with pytest.raises(RuntimeError, match="unsafe"):
            tinytensor.nn.functional.binary_cross_entropy(x, x)


def test_a_model_trains_as_in_pytorch():
    results = []
    for lib in (tinytensor, torch):
        lib.manual_seed(0)
        nn = lib.nn
        model = nn.Sequential(
            nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.Flatten(), nn.LayerNorm(8), nn.Linear(8, 3)
        )
        with lib.autocast("cpu"):
            logits = model(lib.randn(4, 1, 4, 4))
            loss = nn.functional.cross_entropy(logits, lib.arange(4) % 3)
        loss.backward()
        grad = model[0].weight.grad
        assert [t.dtype for t in (logits, loss, grad)] == [lib.bfloat16, lib.float32, lib.float32]
        results.append([loss.item(), *grad.flatten().tolist()])
    assert results[0] == pytest.approx(results[1], abs=0.02)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_exceptions_and_switches_are_pytorchs():
    def program(lib):
        x, seen = lib.ones(2, 2), []

        @lib.autocast("cpu", lib.float16)
        def look():
            seen.append([(x @ x).dtype, lib.get_autocast_dtype("cpu"), lib.is_autocast_enabled()])

        with lib.cpu.amp.autocast():
            look()
            with lib.autocast("cpu", enabled=False):
                seen.append([(x @ x).dtype, lib.is_autocast_enabled("cpu")])
            left = x.double() @ x.double(), lib.mm(x, x, out=x.clone()), x.clone().addmm_(x, x)
            seen.append([t.dtype for t in (x @ x, lib.cat([x, x @ x]), (x @ x).prod(), *left)])
        return str([seen, (x @ x).dtype, lib.get_autocast_dtype("cpu")])

    check_program(program)


def test_it_leaves_the_stack_when_off_and_belongs_to_its_thread():
    x, seen = tinytensor.ones(2, 2), []
    with Handler():
        tinytensor.set_autocast_enabled("cpu", True)
    thread = threading.Thread(target=lambda: seen.append((x @ x).dtype))
    thread.start()
    thread.join()
    seen.append((x @ x).dtype)
    with tinytensor.autocast("cpu", enabled=False):
        assert thread_state().handlers is None
    tinytensor.set_autocast_enabled("cpu", False)
    assert (seen, thread_state().handlers) == ([tinytensor.float32, tinytensor.bfloat16], None)


def test_a_cast_weight_is_never_stale():
    x, weight = tinytensor.ones(1, 1), tinytensor.ones(1, 1, requires_grad=True)
    with tinytensor.autocast("cpu"):
        with tinytensor.no_grad():
            x @ weight
        assert (x @ weight).requires_grad
        weight.detach().add_(1)
        assert (x @ weight).item() == 2


@pytest.mark.parametrize("cast", [None, "float32"])
def test_a_custom_function_runs_backward_as_it_ran_forward(cast):
    def program(lib):
        seen = []

        class Square(lib.autograd.Function):
            @staticmethod
            @lib.amp.custom_fwd(device_type="cpu", cast_inputs=cast and getattr(lib, cast))
            def forward(ctx, x):
                seen.append((x.dtype, lib.is_autocast_enabled("cpu")))
                return x @ x

            @staticmethod
            @lib.amp.custom_bwd(device_type="cpu")
            def backward(ctx, grad):
                seen.append((grad.dtype, lib.is_autocast_enabled("cpu")))
                return grad

        with lib.autocast("cpu"):
            y = Square.apply(lib.ones(2, 2, dtype=lib.bfloat16, requires_grad=True))
        y.sum().backward()
        return str(seen)

    check_program(program)


def test_what_cannot_be_done_is_refused_or_disabled():
    check_refused(lambda lib: lib.autocast("meta"))
    check_refused(lambda lib: lib.autocast(lib.device("cpu")))
    with (
        pytest.warns(UserWarning, match="disabled"),
        tinytensor.autocast("cpu", tinytensor.float32),
    ):
        assert not tinytensor.is_autocast_enabled("cpu")
