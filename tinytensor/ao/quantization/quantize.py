"""The steps that change a model: hand out qconfigs, attach observers, and swap layers."""

from __future__ import annotations

import copy
import itertools
import warnings
from collections.abc import Callable, Collection, Iterable
from typing import Any

import tinytensor
from tinytensor import nn
from tinytensor.ao.nn.intrinsic import _FusedModule
from tinytensor.ao.nn.quantized import FloatFunctional, QFunctional
from tinytensor.ao.quantization import fake_quantize, qconfig
from tinytensor.ao.quantization import quantization_mappings as mappings
from tinytensor.ao.quantization.fuse_modules import _move_outer_hooks
from tinytensor.ao.quantization.observer import PlaceholderObserver, _Chooser
from tinytensor.ao.quantization.stubs import DeQuantStub, QuantStub, QuantWrapper
from tinytensor.nn.utils.parametrize import is_parametrized, type_before_parametrizations

__all__ = [
    "add_quant_dequant", "convert", "default_eval_fn", "prepare", "prepare_qat",
    "propagate_qconfig_", "quantize", "quantize_dynamic", "quantize_qat", "swap_module",
]  # fmt: skip

_Table = dict[Any, Any]

# The grid of a quantized result of these is fixed, so training uses the same one.
_FIXED_GRIDS = {
    nn.Sigmoid: fake_quantize.default_fixed_qparams_range_0to1_fake_quant,
    nn.Hardsigmoid: fake_quantize.default_fixed_qparams_range_0to1_fake_quant,
    nn.Softmax: fake_quantize.default_fixed_qparams_range_0to1_fake_quant,
    nn.Tanh: fake_quantize.default_fixed_qparams_range_neg1to1_fake_quant,
}
_DYNAMIC_LAYERS = (nn.Linear, nn.LSTM, nn.GRU, nn.LSTMCell, nn.GRUCell, nn.RNNCell)


def _custom(options: _Table | None, key: str) -> _Table:
    return (options or {}).get(key, {})


def propagate_qconfig_(
    module: nn.Module,
    qconfig_dict: _Table | None = None,
    prepare_custom_config_dict: _Table | None = None,
) -> None:
    """Give every submodule a `qconfig`: its own, one by its name or class, or else its parent's."""
    table, options = qconfig_dict or {}, prepare_custom_config_dict
    closed_names = _custom(options, "non_traceable_module_name")
    closed_classes = _custom(options, "non_traceable_module_class")

    def visit(layer: nn.Module, path: str, inherited: Any) -> None:
        chosen = table.get(path, table.get(type_before_parametrizations(layer), inherited))
        layer.qconfig = getattr(layer, "qconfig", chosen)
        for name, child in layer.named_children():
            if name not in closed_names and type(child) not in closed_classes:
                visit(child, f"{path}.{name}" if path else name, layer.qconfig)

    visit(module, "", None)


def _observer_forward_hook(self: nn.Module, input: Any, output: Any) -> Any:
    return self.activation_post_process(output)


def _is_leaf(module: nn.Module) -> bool:
    return module._modules.keys() <= ({"parametrizations"} if is_parametrized(module) else set())


def _device_of(model: nn.Module) -> Any:
    """The model's device, if it has just one."""
    devices = {tensor.device for tensor in itertools.chain(model.parameters(), model.buffers())}
    return devices.pop() if len(devices) == 1 else None


def _add_observers(
    model: nn.Module, leaves: Collection[type], wholes: Collection[type], custom: _Table
) -> None:
    """Observe each of `leaves`, and each of `wholes` without looking inside it."""
    device = _device_of(model)

    def observe(layer: nn.Module, make: Any = None) -> None:
        if getattr(layer, "qconfig", None) is None or isinstance(layer, DeQuantStub):
            return
        layer.activation_post_process = (make or layer.qconfig.activation)().to(device)
        hooked = _observer_forward_hook in layer._forward_hooks.values()
        if not hooked and not isinstance(layer, (FloatFunctional, QFunctional)):
            layer.register_forward_hook(_observer_forward_hook, prepend=True)

    def visit(layer: nn.Module) -> None:
        for name, child in list(layer.named_children()):
            kind, config = type_before_parametrizations(child), getattr(child, "qconfig", None)
            if kind in wholes or isinstance(child, (_FusedModule, FloatFunctional, QFunctional)):
                observe(child)
            elif config is not None and kind in custom:
                setattr(layer, name, observed := custom[kind].from_float(child))
                observed.qconfig = config
                observe(observed)
            elif config is not None and kind in _FIXED_GRIDS and _trains(config):
                observe(child, _FIXED_GRIDS[kind])
            elif kind is not nn.Dropout:
                visit(child)
        is_layer = _is_leaf(layer) and not isinstance(layer, nn.Sequential)
        if is_layer and type_before_parametrizations(layer) in leaves:
            observe(layer)

    visit(model)


def _trains(config: Any) -> bool:
    return isinstance(config.activation(), fake_quantize.FakeQuantizeBase)


def prepare(
    model: nn.Module,
    inplace: bool = False,
    allow_list: Collection[type] | None = None,
    observer_non_leaf_module_list: Collection[type] | None = None,
    prepare_custom_config_dict: _Table | None = None,
) -> Any:
    """Attach an observer to each layer that has or inherits a `qconfig`. Then run typical data.

    `allow_list` replaces the classes that are observed. Those of the next list are observed whole.
    """
    model = model if inplace else copy.deepcopy(model)
    propagate_qconfig_(model, None, prepare_custom_config_dict)
    if not any(getattr(layer, "qconfig", None) for layer in model.modules()):
        warnings.warn("prepare: no module has a qconfig, so none will be quantized", stacklevel=2)
    leaves = mappings.get_default_qconfig_propagation_list() if allow_list is None else allow_list
    custom = _custom(prepare_custom_config_dict, "float_to_observed_custom_module_class")
    _add_observers(model, leaves, observer_non_leaf_module_list or (), custom)
    return model


def prepare_qat(model: nn.Module, mapping: _Table | None = None, inplace: bool = False) -> Any:
    """`prepare`, with layers that fake-quantize their weights too. Then train the model."""
    if not model.training:
        raise AssertionError("prepare_qat: needs a model in training mode; call model.train()")
    mapping = mappings.get_default_qat_module_mappings() if mapping is None else mapping
    model = model if inplace else copy.deepcopy(model)
    propagate_qconfig_(model)
    convert(model, mapping, inplace=True, remove_qconfig=False)
    return prepare(model, True, observer_non_leaf_module_list=set(mapping.values()))


def _drop_observer_hook(layer: nn.Module) -> None:
    for key, hook in list(layer._forward_hooks.items()):
        if hook is _observer_forward_hook:
            del layer._forward_hooks[key]


def _counterpart(mod: nn.Module, mapping: _Table, custom: _Table, precomputed: bool) -> nn.Module:
    kind = type_before_parametrizations(mod)
    if getattr(mod, "qconfig", None) is None or not (kind in custom or kind in mapping):
        return mod
    if kind in custom:
        new = custom[kind].from_observed(mod)
    else:
        options = {"use_precomputed_fake_quant": True} if precomputed else {}
        new = mapping[kind].from_float(mod, **options)
    for layer in (new, *(each for each in new.children() if isinstance(each, _Chooser))):
        layer.training = mod.training
    return new


def _take_over(old: nn.Module, new: nn.Module) -> nn.Module:
    if new is not old:
        _move_outer_hooks(old, old, new)
        _drop_observer_hook(new)
    return new


def _warn_of_mixed_dtypes(layers: Iterable[nn.Module]) -> None:
    """A layer's result has the dtype of its input, so a zero point for another would be wrong."""
    stubs: set[Any] = set()
    others: set[Any] = set()
    for layer in layers:
        observer = getattr(layer, "activation_post_process", None)
        if isinstance(observer, _Chooser) and not isinstance(observer, PlaceholderObserver):
            (stubs if isinstance(layer, QuantStub) else others).add(getattr(observer, "dtype", 0))
    for dtype in (others - stubs) & {tinytensor.qint8, tinytensor.quint8} if stubs else ():
        warnings.warn(
            f"convert: a layer was observed as {dtype}, which no QuantStub gives it, so its "
            "results will be clipped; use one dtype for all activations",
            stacklevel=3,
        )


def swap_module(
    mod: nn.Module,
    mapping: _Table,
    custom_module_class_mapping: _Table,
    use_precomputed_fake_quant: bool = False,
) -> nn.Module:
    """The counterpart of a module that has a qconfig, which takes over its hooks; or the module."""
    new = _counterpart(mod, mapping, custom_module_class_mapping, use_precomputed_fake_quant)
    return _take_over(mod, new)


def convert(
    module: nn.Module,
    mapping: _Table | None = None,
    inplace: bool = False,
    remove_qconfig: bool = True,
    is_reference: bool = False,
    convert_custom_config_dict: _Table | None = None,
    use_precomputed_fake_quant: bool = False,
) -> Any:
    """Swap each submodule that has a qconfig for its class in `mapping`; by default, quantized.

    If a layer cannot be converted, the model stays as it was.
    """
    if is_reference:
        raise NotImplementedError("convert: tinytensor has no reference modules")
    mapping = mappings.get_default_static_quant_module_mappings() if mapping is None else mapping
    custom = _custom(convert_custom_config_dict, "observed_to_quantized_custom_module_class")
    module = module if inplace else copy.deepcopy(module)
    swapped: dict[nn.Module, nn.Module] = {}  # a layer that is used twice is converted once

    def visit(parent: nn.Module) -> None:
        for child in parent.children():
            if child not in swapped:
                swapped[child] = _counterpart(child, mapping, custom, use_precomputed_fake_quant)
                if swapped[child] is child and not isinstance(child, _FusedModule):
                    visit(child)

    visit(module)
    _warn_of_mixed_dtypes(old for old, new in swapped.items() if new is not old)
    for parent in (module, *(old for old, new in swapped.items() if new is old)):
        for name, child in parent._modules.items():
            if child in swapped:
                parent._modules[name] = _take_over(child, swapped[child])
    for layer in list(module.modules()) if remove_qconfig else ():
        vars(layer).pop("qconfig", None)
        if _observer_forward_hook in layer._forward_hooks.values():
            _drop_observer_hook(layer)
            del layer.activation_post_process
    return module


def quantize_dynamic(
    model: nn.Module,
    qconfig_spec: Any = None,
    dtype: Any = tinytensor.qint8,
    mapping: _Table | None = None,
    inplace: bool = False,
) -> Any:
    """Swap layers for ones with quantized weights, which need no calibration.

    `qconfig_spec` is a set of classes and names, or a dict from those to qconfigs. By default it
    has the linear and recurrent layers, or with `dtype=quint8` the embeddings.
    """
    if not isinstance(qconfig_spec, dict):
        configs = {
            tinytensor.qint8: qconfig.default_dynamic_qconfig,
            tinytensor.float16: qconfig.float16_dynamic_qconfig,
            tinytensor.quint8: qconfig.float_qparams_weight_only_qconfig,
        }
        if dtype not in configs:
            raise ValueError(f"quantize_dynamic: dtype must be in {[*configs]}, got {dtype}")
        usual = (nn.Embedding, nn.EmbeddingBag) if dtype is tinytensor.quint8 else _DYNAMIC_LAYERS
        qconfig_spec = dict.fromkeys(
            usual if qconfig_spec is None else qconfig_spec, configs[dtype]
        )
    mapping = mappings.get_default_dynamic_quant_module_mappings() if mapping is None else mapping
    model = (model if inplace else copy.deepcopy(model)).eval()
    propagate_qconfig_(model, qconfig_spec)
    return convert(model, mapping, inplace=True)


def quantize(
    model: nn.Module,
    run_fn: Callable[..., Any],
    run_args: Iterable[Any],
    mapping: _Table | None = None,
    inplace: bool = False,
) -> Any:
    """`prepare`, calibrate with `run_fn(model, *run_args)`, and `convert`."""
    model = prepare(model, inplace).eval()
    run_fn(model, *run_args)
    return convert(model, mapping, inplace=True)


def quantize_qat(
    model: nn.Module, run_fn: Callable[..., Any], run_args: Iterable[Any], inplace: bool = False
) -> Any:
    """`prepare_qat`, train with `run_fn(model, *run_args)`, and `convert`."""
    model = prepare_qat((model if inplace else copy.deepcopy(model)).train(), inplace=True)
    run_fn(model, *run_args)
    return convert(model, inplace=True)


def default_eval_fn(model: nn.Module, calib_data: Iterable[Any]) -> None:
    """Run the model on the input of each (input, target) pair."""
    for input, _ in calib_data:
        model(input)


def add_quant_dequant(module: nn.Module) -> nn.Module:
    """Put each layer that has a qconfig and no submodules in a `QuantWrapper`, in place."""
    if _is_leaf(module) and getattr(module, "qconfig", None):
        return QuantWrapper(module)
    for name, child in module.named_children():
        setattr(module, name, add_quant_dequant(child))
    return module
