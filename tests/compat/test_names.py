"""A compatibility name behaves as PyTorch's does, or raises and says what is missing."""

import collections
import importlib

import pytest
import torch
import torch.utils._pytree

import tinytensor as tt
from tinytensor.compat import registry
from tinytensor.compat.version import TORCH_VERSION


@pytest.mark.parametrize("path", sorted(registry.MODULES))
def test_each_name_is_reachable_and_hides_behind_no_real_one(path):
    module = importlib.import_module(f"tinytensor.{path}".rstrip("."))
    for name, make in registry.MODULES[path].items():
        assert getattr(module, name) is make(), f"{path}.{name}"
    assert not hasattr(module, "no_such_name")


@pytest.mark.parametrize(
    ("use", "missing"),
    [
        (lambda: tt.fx.symbolic_trace(tt.nn.ReLU()), "symbolic tracing"),
        (lambda: tt.distributed.fsdp.fully_shard(tt.nn.ReLU()), "sharded training"),
        (lambda: type("Own", (tt.fx.Tracer,), {})(), "symbolic tracing"),
        (lambda: tt.zeros(2, dtype=tt.complex32), "the dtype complex32"),
        (lambda: tt.ones(2).to(tt.uint4), "the dtype uint4"),
        (lambda: tt.ops.aten.mm.default(tt.ones(1, 1), tt.ones(1, 1)), "the aten namespace"),
    ],
)
def test_an_absent_feature_is_named(use, missing):
    with pytest.raises(NotImplementedError, match=f"does not have {missing}"):
        use()


def test_compiling_and_scripting_return_the_eager_code():
    model = tt.nn.Linear(2, 2)
    assert tt.compile(model) is tt.compile(mode="max-autotune")(model) is model
    assert tt.jit.script(model) is tt.jit.ignore(drop=True)(model) is model
    assert not tt.jit.is_scripting() and not tt.compiler.is_compiling()
    with pytest.raises(TypeError, match="module or function"):
        tt.compile(3)


def test_the_version_compares_as_a_version():
    assert "2.9.1" < TORCH_VERSION < "10" and TORCH_VERSION >= (2, 13) and TORCH_VERSION == "2.13"
    assert TORCH_VERSION != "unknown" and TORCH_VERSION.split(".")[:2] == ["2", "13"]


@pytest.mark.parametrize(
    "args", ["'cpu'", "lib.float64", "'meta', lib.int8, True", "lib.ones(1), non_blocking=True"]
)
def test_the_arguments_of_to_are_parsed_as_in_pytorch(args):
    ours, theirs = (eval(f"lib._C._nn._parse_to({args})", {"lib": lib}) for lib in (tt, torch))
    assert repr(ours) == repr(theirs)


def test_a_custom_operator_uses_its_own_gradient_and_meta_kernel():
    @tt.library.custom_op("tests::double", mutates_args=())
    def double(x):
        return tt.from_numpy(x.detach().numpy() * 2)

    double.register_fake(lambda x: tt.empty_like(x))
    double.register_autograd(lambda ctx, grad: grad * 2)
    x = tt.ones(2, requires_grad=True)
    tt.ops.tests.double(x).sum().backward()
    assert x.grad.tolist() == [2, 2] and double(tt.ones(3, device="meta")).shape == (3,)
    assert not hasattr(tt.ops.tests, "triple")


def test_an_extension_is_refused_in_the_way_that_libraries_catch():
    with pytest.raises(OSError, match="C\\+\\+ extensions"):
        tt.ops.load_library("_C.so")


def test_trees_come_apart_and_together_as_in_pytorch():
    Point = collections.namedtuple("Point", "x y")
    tree = {
        "b": [1, (2, None)],
        "a": Point(3, collections.OrderedDict(z=4)),
        "c": collections.defaultdict(list, k=collections.deque([5], 3)),
    }
    ours, theirs = tt.utils._pytree, torch.utils._pytree
    leaves, spec = ours.tree_flatten(tree)
    assert leaves == theirs.tree_leaves(tree) and ours.tree_unflatten(leaves, spec) == tree
    assert repr(ours.tree_map_only(int, str, tree)) == repr(theirs.tree_map_only(int, str, tree))
    assert ours.tree_map(max, {"a": 1, "b": 5}, {"b": 2, "a": 3}) == {"a": 3, "b": 5}
    with pytest.raises(ValueError, match="6 leaves, got 5"):
        spec.unflatten(leaves[1:])


@pytest.mark.parametrize("lib", [tt, torch])
def test_swapping_exchanges_contents_and_keeps_identity(lib):
    first, second = lib.nn.Parameter(lib.ones(2)), lib.zeros(3, dtype=lib.int64)
    first.note = "mine"
    lib.utils.swap_tensors(first, second)
    assert (type(first), first.tolist(), first.requires_grad) == (lib.Tensor, [0, 0, 0], False)
    assert (type(second), second.note, second.requires_grad) == (lib.nn.Parameter, "mine", True)


@pytest.mark.parametrize("lib", [tt, torch])
def test_a_dense_tensor_answers_the_questions_about_sparsity(lib):
    x = lib.ones(2, 3)
    assert (x.to_dense() is x, x.dense_dim(), x.sparse_dim()) == (True, 2, 0)
    assert x.to_dense(lib.float64).dtype is lib.float64


def test_control_flow_runs_eagerly():
    x = tt.tensor(3.0)
    assert tt.cond(x > 0, tt.neg, tt.exp, (x,)).item() == -3
    assert tt.while_loop(lambda x: x < 20, lambda x: (x * 2,), (x,))[0].item() == 24


@pytest.mark.parametrize("lib", [tt, torch])
def test_futures_chain_and_collect(lib):
    first, second = lib.futures.Future(), lib.jit.fork(lib.neg, lib.ones(1))
    both = lib.futures.collect_all([first.then(lambda done: done.value() + 1), second])
    assert not both.done()
    first.set_result(4)
    assert lib.futures.wait_all(both.wait()) == [5, -1]
