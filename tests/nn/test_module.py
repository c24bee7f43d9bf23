import abc
import copy
import gc
import pickle
import sys
import weakref

import pytest

import tinytensor
from tests.harness.programs import check_program, check_refused
from tinytensor import nn


def tree(lib):
    """Has a tie, a shared submodule, each kind of buffer and members that are None."""
    model, shared = lib.nn.Module(), lib.nn.Linear(2, 2)
    model.scale = lib.nn.Parameter(lib.rand(2))
    model.body = lib.nn.Sequential(shared, lib.nn.BatchNorm1d(2), shared)
    model.head = lib.nn.Linear(2, 2, bias=False)
    model.head.weight = shared.weight
    model.table = lib.nn.Buffer(lib.arange(3))
    model.cache = lib.nn.Buffer(lib.rand(1), persistent=False)
    model.register_buffer("nothing", None)
    model.add_module("nobody", None)
    return model


@pytest.mark.parametrize("remove_duplicate", [True, False])
def test_walks_give_pytorchs_names_in_its_order(remove_duplicate):
    def program(lib):
        model, options = tree(lib), {"prefix": "p", "remove_duplicate": remove_duplicate}
        return (
            dict(model.named_parameters(**options)),
            dict(model.named_buffers(**options)),
            list(model.parameters(recurse=False)),
            [name for name, _ in model.named_modules(**options)],
            [name for name, _ in model.body.named_children()],
            model.state_dict(),
            dict(model.state_dict()._metadata),
            repr(model),
        )

    check_program(program)


def test_assignment_moves_a_name_between_kinds():
    def program(lib):
        model = tree(lib)
        model.plain = 3
        model.plain = lib.nn.Parameter(lib.ones(1))
        model.table = lib.nn.ReLU()
        model.cache = lib.zeros(2)
        model.scale = None
        del model.head
        return model.state_dict(), list(model._buffers), model.plain, hasattr(model, "head")

    check_program(program)


@pytest.mark.parametrize(
    "misuse",
    [
        "m.scale = lib.ones(2)",
        "m.head = lib.ones(2)",
        "m.table = 3",
        "m.register_buffer('a.b', None)",
        "m.register_parameter('', None)",
        "m.add_module(3, None)",
        "m.register_buffer('scale', None)",
        "m.add_module('train', lib.nn.ReLU())",
        "m.absent",
        "del m.absent",
        "m()",
        "m.train('no')",
        "m.to(lib.int64)",
        "m.to('cpu', dtype='float')",
        "m.get_submodule('body.7')",
        "m.get_submodule('scale')",
        "m.get_parameter('table')",
        "m.get_buffer('head.weight')",
        "m.set_submodule('body.7', m.head, strict=True)",
        "m.set_submodule('', m.head)",
        "m.load_state_dict([])",
        "lib.nn.Module(1)",
        "lib.nn.Module.__new__(lib.nn.Module).layer = m",
        "lib.nn.Parameter(lib.arange(3))",
    ],
)
def test_misuse_raises_pytorchs_error(misuse):
    check_refused(lambda lib: exec(misuse, {"m": tree(lib), "lib": lib}))


def test_a_parameter_needs_a_tensor():
    with pytest.raises(TypeError, match="must be a tensor, got list"):
        nn.Parameter([1.0])


def test_members_by_path():
    model, relu = tree(tinytensor), nn.ReLU()
    assert model.get_parameter("body.2.bias") is model.body[0].bias
    assert model.get_buffer("body.1.running_var") is model.body[1].running_var
    model.set_submodule("body.1", relu)
    assert model.get_submodule("body.1") is relu and model.get_submodule("") is model
    assert {"scale", "table", "body", "train"} <= set(dir(model))


def test_loading_reports_keys_and_copies_the_rest():
    def program(lib):
        model, state = tree(lib), tree(lib).state_dict()
        del state["scale"]
        state |= dict.fromkeys(["cache", "body.0.other", "body.9.bias", "other"], lib.ones(1))
        missing, unexpected = report = model.load_state_dict(state, strict=False)
        assert "unexpected_keys" in repr(report)
        return missing, sorted(unexpected), repr(model.load_state_dict(model.state_dict()))

    check_program(program)


def test_a_strict_load_names_every_fault():
    state = {"weight": tinytensor.ones(3, 3), "other": tinytensor.ones(1)}
    with pytest.raises(RuntimeError) as error:
        nn.Linear(2, 3).load_state_dict(state)
    for part in ("weight: size mismatch, (3, 3) given and (3, 2)", "'bias'", "'other'"):
        assert part in str(error.value)
    with pytest.raises(RuntimeError, match="weight: expected a tensor, got list"):
        nn.Linear(1, 1).load_state_dict({"weight": [[1.0]]}, strict=False)


def test_a_checkpoint_without_a_batch_count_loads():
    state = dict(nn.BatchNorm1d(2).state_dict())
    del state["num_batches_tracked"]
    assert nn.BatchNorm1d(2).load_state_dict(state) == ([], [])


def test_a_model_built_on_meta_gets_values_by_assignment_or_to_empty():
    source = nn.Linear(2, 3).double()
    model = nn.Linear(2, 3, device="meta")
    model.bias.requires_grad = False
    with pytest.warns(UserWarning, match="assign=True"):
        model.load_state_dict(source.state_dict())
    model.load_state_dict(source.state_dict(), assign=True)
    assert model.weight.data_ptr() == source.weight.data_ptr()
    assert isinstance(model.bias, nn.Parameter) and not model.bias.requires_grad

    model = nn.Linear(2, 3, device="meta", dtype=tinytensor.float64).to_empty(device="cpu")
    model.load_state_dict(source.state_dict())
    assert model.weight.tolist() == source.weight.tolist() and model.weight.requires_grad


def test_extra_state_and_state_hooks():
    def program(lib):
        class Counted(lib.nn.Linear):
            def get_extra_state(self):
                return 5

            def set_extra_state(self, state):
                log.append(state)

        def rename(state, prefix, *rest):
            state[prefix + "bias"] = state.pop(prefix + "shift")

        log, layer = [], Counted(1, 1)
        layer.register_state_dict_pre_hook(lambda module, prefix, keep_vars: log.append(prefix))
        layer.register_state_dict_post_hook(
            lambda module, state, prefix, facts: state.update({"0.shift": state.pop("0.bias")})
        )
        layer._register_load_state_dict_pre_hook(rename)
        layer.register_load_state_dict_post_hook(lambda module, keys: log.append(list(keys)))
        model = lib.nn.Sequential(layer)
        model.load_state_dict(state := model.state_dict())
        return state, log

    check_program(program)


@pytest.mark.parametrize(
    "conversion",
    [
        lambda lib, m: m.double(),
        lambda lib, m: m.half().float(),
        lambda lib, m: m.bfloat16(),
        lambda lib, m: m.to("cpu", lib.float64),
        lambda lib, m: m.to(lib.ones(1).double()),
        lambda lib, m: m.type(lib.float64),
        lambda lib, m: m.cpu().to(memory_format=lib.channels_last),
    ],
)
def test_conversion_keeps_parameter_objects_and_converts_gradients(conversion):
    def program(lib):
        model = tree(lib)
        model.conv = lib.nn.Conv2d(2, 2, 2)
        weight = model.conv.weight
        weight.grad = lib.rand(weight.shape)
        assert conversion(lib, model) is model and model.conv.weight is weight
        return model.state_dict(), weight.stride(), weight.grad, weight.grad.stride()

    check_program(program)


def test_modes_reach_every_submodule():
    model, order = tree(tinytensor), []
    assert not any(module.training for module in model.eval().modules())
    assert not any(p.requires_grad for p in model.requires_grad_(False).parameters())
    model.apply(lambda module: order.append(type(module).__name__))
    assert order == ["Linear", "BatchNorm1d", "Sequential", "Linear", "Module"]


def test_zero_grad_can_keep_the_tensors_and_cuts_their_history():
    layer = nn.Linear(2, 1)
    layer.weight.grad = grad = layer.weight * 2
    layer.zero_grad(set_to_none=False)
    assert layer.weight.grad is grad and grad.tolist() == [[0, 0]] and not grad.requires_grad
    layer.zero_grad()
    assert layer.weight.grad is None


def test_forward_hooks_change_arguments_and_results_in_order():
    def program(lib):
        class Join(lib.nn.Module):
            def forward(self, text, end="."):
                return text + end

        join = Join()
        handles = [
            join.register_forward_pre_hook(lambda m, args: args[0] + "a"),
            join.register_forward_pre_hook(lambda m, args: (args[0] + "b",), prepend=True),
            join.register_forward_pre_hook(lambda m, a, k: (a, {"end": "!"}), with_kwargs=True),
            join.register_forward_hook(lambda m, args, result: result + args[0]),
            join.register_forward_hook(lambda m, args, result: None),
            join.register_forward_hook(lambda m, a, k, result: result + str(k), with_kwargs=True),
        ]
        results = [join("x")]
        for handle in handles:
            handle.remove()
            results.append(join("x", end="?"))
        return results, dict(join._forward_hooks_with_kwargs)

    check_program(program)


def test_an_always_called_hook_runs_once_when_forward_raises():
    layer, log = nn.Linear(2, 2), []
    layer.register_forward_hook(lambda *_: log.append("plain"))
    layer.register_forward_hook(lambda m, args, result: log.append(result), always_call=True)
    with pytest.raises(RuntimeError):
        layer(tinytensor.ones(3))
    assert log == [None]


def test_overrides_are_honoured_by_the_compiled_shortcuts():
    class Wrapper(nn.Module, abc.ABC):
        def __init__(self):
            super().__init__()
            self.inner = nn.Linear(2, 3)

        def __getattr__(self, name):
            try:
                return super().__getattr__(name)
            except AttributeError:
                return getattr(self.inner, name)

    class Plain(nn.Module, abc.ABC):
        @property
        def broken(self):
            raise KeyError("from the property")

        def forward(self, **options):
            return options

    class Doubling(Plain):
        def __call__(self, **options):
            return [super().__call__(**options)] * 2

    assert Wrapper().out_features == 3 and Doubling()(a=1) == [{"a": 1}] * 2
    plain = Plain()
    with pytest.raises(KeyError, match="from the property"):
        _ = plain.broken
    plain._parameters["direct"] = 7
    plain.forward = lambda: "replaced"
    assert plain.direct == 7 and plain() == "replaced"
    Plain.__call__, Plain.__getattr__ = lambda self: "patched", lambda self, name: name
    assert plain() == "patched" and plain.anything == "anything"


def test_access_leaks_no_reference_and_a_model_is_freed_at_once():
    gc.disable()
    try:
        layer = nn.Linear(2, 2)
        layer.plain = plain = object()
        watched = (plain, layer.weight, vars(layer))
        before = [sys.getrefcount(item) for item in watched]
        for _ in range(10):
            layer(tinytensor.ones(2)), layer.plain, hasattr(layer, "absent")
        assert [sys.getrefcount(item) for item in watched] == before
        reference = weakref.ref(layer)
        del layer
        assert reference() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_copy_is_independent_and_keeps_ties(duplicate):
    model = tree(tinytensor)
    model.scale.requires_grad = False
    twin = duplicate(model)
    assert twin.head.weight is twin.body[0].weight and twin.body[0] is twin.body[2]
    assert type(twin.scale) is nn.Parameter and not twin.scale.requires_grad
    assert twin.head.weight.requires_grad and list(twin.state_dict()) == list(model.state_dict())
    assert twin.scale.tolist() == model.scale.tolist() != twin.scale.add_(1).tolist()


def test_parameters_and_buffers_are_marked_tensors():
    def program(lib):
        class Tagged(lib.Tensor):
            pass

        data = lib.ones(2)
        made = [lib.nn.Parameter(data), lib.nn.Parameter(data.as_subclass(Tagged))]
        made += [lib.nn.Buffer(data), made[0] * 2, made[0].detach(), lib.nn.Parameter()]
        kinds = [
            (type(t).__name__, isinstance(t, lib.nn.Parameter), isinstance(t, lib.nn.Buffer))
            for t in made
        ]
        data += 1
        return kinds, repr(made[0]), repr(lib.nn.Parameter(data, False)), repr(made[-1])

    check_program(program)
