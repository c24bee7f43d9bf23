"""The interception point sees enough to replay a training step, and its handlers nest."""

import threading
from typing import NamedTuple

import numpy as np
import pytest

import tinytensor as tt
from tests.harness.bridge import map_leaves, tensors_in
from tinytensor._cext import views
from tinytensor._cext.dispatch import Operator
from tinytensor._intercept import Handler
from tinytensor.nn import functional as F

VOCABULARY, BATCH, LENGTH, WIDTH, HEADS, LAYERS = 11, 2, 5, 8, 2, 2


class Names(Handler):
    """Notes the name of each call, and opens up the operators in `opened`."""

    def __init__(self, *opened):
        self.opened, self.names = opened, []

    def handle(self, operator, args, kwargs):
        self.names.append(operator.name)
        if operator.name in self.opened:
            return self.decompose(operator, args, kwargs)
        return operator(*args, **kwargs)


class Place(NamedTuple):
    """A tensor without its values: the number of its storage, and its geometry there."""

    storage: int
    geometry: tuple


class Log(Handler):
    """Writes down every primitive and fused call, with places instead of tensors."""

    def __init__(self, inputs):
        self.storages, self.calls = [], []  # holding a storage keeps its address from reuse
        self.inputs = self.places(inputs, new=True)

    def places(self, values, new=False):
        def place(value):
            if not isinstance(value, tt.Tensor):
                return value
            storage = value.untyped_storage()
            if new and storage not in self.storages:
                self.storages.append(storage)
            # This fails for a tensor that was made without the handler seeing it.
            return Place(self.storages.index(storage), value._geometry)

        return map_leaves(place, values)

    def handle(self, operator, args, kwargs):
        if type(operator) is Operator:
            return self.decompose(operator, args, kwargs)
        arguments = self.places((args, kwargs))
        result = operator(*args, **kwargs)
        self.calls.append((operator, arguments, self.places(tensors_in(result), new=True)))
        return result

    def replay(self, inputs, wanted):
        """Run the calls on other inputs, with no tape, and return the tensors at `wanted`."""
        storages = {}

        def note(places, tensors):
            for place, tensor in zip(places, tensors, strict=True):
                storages[place.storage] = tensor.untyped_storage()

        def find(value):
            if not isinstance(value, Place):
                return value
            shape, strides, offset, dtype = value.geometry
            return views.from_storage(storages[value.storage], dtype, shape, strides, offset)

        note(self.inputs, inputs)
        with tt.no_grad():
            for operator, arguments, results in self.calls:
                args, kwargs = map_leaves(find, arguments)
                note(results, tensors_in(operator(*args, **kwargs)))
        return map_leaves(find, wanted)


def gpt_inputs(seed, device):
    """Tokens, targets and then all of the weights."""
    rng = np.random.default_rng(seed)
    block = [(WIDTH,), (WIDTH,), (3 * WIDTH, WIDTH), (3 * WIDTH,), (WIDTH, WIDTH), (WIDTH,)]
    block += [(WIDTH,), (WIDTH,), (4 * WIDTH, WIDTH), (4 * WIDTH,), (WIDTH, 4 * WIDTH), (WIDTH,)]
    shapes = [(VOCABULARY, WIDTH), (LENGTH, WIDTH), *block * LAYERS, (WIDTH,), (WIDTH,)]
    arrays = list(rng.integers(VOCABULARY, size=(2, BATCH, LENGTH)))
    arrays += [rng.normal(0, 0.4, shape).astype(np.float32) for shape in shapes]
    return [tt.tensor(array, device=device) for array in arrays]


def gpt_step(inputs):
    """One step of gradient descent. Returns the loss, the gradients and the new weights."""
    tokens, targets, *weights = inputs
    remaining = iter([weight.requires_grad_() for weight in weights])

    def normalise(x):
        return F.layer_norm(x, (WIDTH,), next(remaining), next(remaining))

    def project(x):
        return F.linear(x, next(remaining), next(remaining))

    positions = tt.arange(LENGTH, device=tokens.device)
    x = F.embedding(tokens, next(remaining)) + F.embedding(positions, next(remaining))
    for _ in range(LAYERS):
        parts = project(normalise(x)).split(WIDTH, dim=2)
        heads = [part.view(BATCH, LENGTH, HEADS, -1).transpose(1, 2) for part in parts]
        mixed = F.scaled_dot_product_attention(*heads, is_causal=True)
        x = x + project(mixed.transpose(1, 2).reshape(x.shape))
        x = x + project(F.gelu(project(normalise(x))))
    logits = F.linear(normalise(x), weights[0])  # tied to the embedding
    loss = F.cross_entropy(logits.view(-1, VOCABULARY), targets.view(-1))
    loss.backward()
    with tt.no_grad():
        for weight in weights:
            weight.sub_(weight.grad, alpha=0.1)
    return [loss, *(weight.grad for weight in weights), *weights]


@pytest.mark.parametrize("device", ["cpu", "reference"])
@pytest.mark.parametrize("seed", [0, 1], ids=["same inputs", "other inputs"])
def test_replaying_the_log_of_a_gpt_step_gives_its_gradients(device, seed):
    inputs = gpt_inputs(0, device)
    with Log(inputs) as log:
        logged = gpt_step(inputs)
    replayed = log.replay(gpt_inputs(seed, device), log.places(logged))
    expected = gpt_step(gpt_inputs(seed, device))
    for one, other in zip(replayed, expected, strict=True):
        assert not one.requires_grad and other.abs().max() > 0
        assert one.tolist() == other.tolist()
    assert (replayed[0].item() == logged[0].item()) == (seed == 0)


def test_each_handler_runs_with_only_those_below_it():
    class Doubler(Names):
        def handle(self, operator, args, kwargs):
            return super().handle(operator, args, kwargs) * 2

    x = tt.ones(1)
    with Names() as below, Doubler() as middle, Names() as above:
        y = -x
    assert y.item() == -2
    assert (above.names, middle.names, below.names) == (["neg"], ["neg"], ["neg", "mul"])


def test_two_logs_of_one_step_agree():
    inputs = gpt_inputs(0, "cpu")
    with Log(inputs) as below, Log(inputs) as above:
        gpt_step(inputs)
    assert below.calls == above.calls and len(above.calls) > 100


def test_a_fused_operator_is_taken_whole_or_as_its_composite():
    x = tt.arange(6.0).view(2, 3)
    with Names("layer_norm") as whole:
        expected = F.layer_norm(x, (3,))
    with Names("layer_norm", "_layer_norm") as opened:
        actual = F.layer_norm(x, (3,))
    assert "_layer_norm" in whole.names and "mul" not in whole.names and "mul" in opened.names
    assert tt.allclose(actual, expected)


def test_a_primitive_has_no_composite():
    with Names("neg"), pytest.raises(RuntimeError, match="neg: is a primitive"):
        -tt.ones(1)


def test_every_kind_of_call_passes_through():
    with Names() as seen:
        x = tt.zeros(2, 3)
        x.view(6)
        x[0]
        x[[1], 1:] = 2
        x += 1
        x.t_()
        tt.neg(x, out=x)
        x = x.T
        tt.randn(1).item()
    assert seen.names == [
        *("zeros", "view", "__getitem__", "__setitem__", "add_", "t_", "neg", "T"),
        *("randn", "item"),
    ]


def test_handlers_belong_to_their_thread():
    x, other = tt.ones(1), Names()

    def work():
        x.exp()
        with other:
            x.sin()

    with Names() as own:
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
        x.cos()
    assert (own.names, other.names) == (["cos"], ["sin"])


def test_an_error_leaves_the_stack_as_it_was():
    x = tt.ones(1)
    with Names() as below, Names() as above:
        with pytest.raises(TypeError):
            x.add(None)
        with pytest.raises(RuntimeError, match="reverse order"):
            below.__exit__()
        x.exp()
    x.sin()
    assert below.names == above.names == ["add", "exp"]
