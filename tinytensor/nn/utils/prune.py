"""Pruning: a hook multiplies the parameter `name_orig` by the buffer `name_mask` to give `name`.

An `amount` is a count if it is an int, and a share of what is still unpruned if it is a float.
"""

from __future__ import annotations

import numbers
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.nn.modules.module import Module
from tinytensor.nn.utils._derived import drop_hook, find_hook, undo

_Scores = Tensor | None


def _checked(amount: float) -> float:
    if not isinstance(amount, numbers.Real):
        raise TypeError(f"prune: amount must be an int or a float, got {type(amount).__name__}")
    if amount < 0 or not (isinstance(amount, numbers.Integral) or amount <= 1):
        raise ValueError(f"prune: amount must be a count, or a share from 0 to 1, got {amount}")
    return amount


def _count(amount: float, total: int) -> int:
    count = int(amount) if isinstance(amount, numbers.Integral) else round(amount * total)
    if count > total:
        raise ValueError(f"prune: cannot prune {count} of {total}")
    return count


def _scores_for(tensor: Tensor, scores: _Scores) -> Tensor:
    if scores is not None and scores.shape != tensor.shape:
        raise AssertionError(f"prune: needs shape {tuple(tensor.shape)}, got {tuple(scores.shape)}")
    return tensor if scores is None else scores


class BasePruningMethod(ABC):
    """Subclass this, and write `compute_mask`.

    `PRUNING_TYPE` says what that sees when a tensor is pruned again: the elements left
    ("unstructured"), the slices left along `dim` ("structured"), or everything ("global").
    """

    PRUNING_TYPE: str
    _tensor_name: str

    def __call__(self, module: Module, inputs: Any) -> None:
        setattr(module, self._tensor_name, self.apply_mask(module))

    @abstractmethod
    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        """`default_mask`, with more zeros where the scores `t` call for them."""

    def apply_mask(self, module: Module) -> Tensor:
        """The pruned tensor."""
        original = getattr(module, f"{self._tensor_name}_orig")
        return getattr(module, f"{self._tensor_name}_mask").to(original.dtype) * original

    @classmethod
    def apply(
        cls, module: Module, name: str, *args: Any, importance_scores: _Scores = None, **kwargs: Any
    ) -> BasePruningMethod:
        """Prune a parameter by `cls(*args, **kwargs)`. By default its values are its scores."""
        method = cls(*args, **kwargs)
        method._tensor_name, tensor = name, getattr(module, name)
        earlier = find_hook(module, BasePruningMethod, name, "_tensor_name")
        if earlier is None:
            if not isinstance(tensor, tinytensor.nn.Parameter):
                raise TypeError(f"prune: {name!r} is not a parameter")
            mask = tinytensor.ones_like(tensor)
        else:
            before = earlier if isinstance(earlier, PruningContainer) else [earlier]
            method, mask = (
                PruningContainer(*before, method),
                getattr(module, f"{name}_mask").clone(),
            )
        mask = method.compute_mask(_scores_for(tensor, importance_scores).detach(), mask)
        if earlier is None:
            module.register_parameter(f"{name}_orig", module._parameters.pop(name))
        drop_hook(module._forward_pre_hooks, earlier)
        module.register_buffer(f"{name}_mask", mask)
        module.register_forward_pre_hook(method)
        method(module, ())
        return method

    def prune(
        self, t: Tensor, default_mask: _Scores = None, importance_scores: _Scores = None
    ) -> Tensor:
        """A pruned copy of one tensor."""
        mask = tinytensor.ones_like(t) if default_mask is None else default_mask
        return t * self.compute_mask(_scores_for(t, importance_scores), mask)

    def remove(self, module: Module) -> None:
        """Store the pruned values as the parameter, and drop the mask."""
        name, pruned = self._tensor_name, self.apply_mask(module)
        original = module._parameters.pop(f"{name}_orig")
        original.data = pruned
        delattr(module, f"{name}_mask")
        setattr(module, name, original)


class PruningContainer(BasePruningMethod):
    """The methods that have been applied to one tensor, in order."""

    def __init__(self, *args: BasePruningMethod) -> None:
        self._pruning_methods: tuple[BasePruningMethod, ...] = ()
        for method in args:
            self.add_pruning_method(method)

    def add_pruning_method(self, method: BasePruningMethod) -> None:
        if not isinstance(method, BasePruningMethod):
            raise TypeError(f"prune: {type(method).__name__} is not a pruning method")
        if vars(self).setdefault("_tensor_name", method._tensor_name) != method._tensor_name:
            raise ValueError(f"prune: these methods are all for {self._tensor_name!r}")
        self._pruning_methods += (method,)

    def __len__(self) -> int:
        return len(self._pruning_methods)

    def __iter__(self) -> Iterator[BasePruningMethod]:
        return iter(self._pruning_methods)

    def __getitem__(self, idx: int) -> BasePruningMethod:
        return self._pruning_methods[idx]

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        """Apply the last method to what the others have left."""
        method: Any = self[-1]
        mask = default_mask.to(t.dtype, copy=True)
        left: Any = ...
        if method.PRUNING_TYPE == "unstructured":
            left = mask == 1
        elif method.PRUNING_TYPE == "structured":
            alive = _slices(mask, method.dim).any(1)
            left = (*[slice(None)] * (method.dim % t.ndim), alive)
        elif method.PRUNING_TYPE != "global":
            raise ValueError(f"prune: knows no PRUNING_TYPE {method.PRUNING_TYPE!r}")
        mask[left] = method.compute_mask(t[left], mask[left]).to(t.dtype)
        return mask


def _slices(tensor: Tensor, dim: int) -> Tensor:
    """One row for each index along `dim`."""
    if tensor.ndim < 2:
        raise ValueError(f"prune: whole slices need 2 or more dimensions, got {tensor.ndim}")
    return tensor.movedim(dim, 0).flatten(1)


def _without_lowest(mask: Tensor, scores: Tensor, amount: float, dim: int = 0) -> Tensor:
    lowest = scores.topk(_count(amount, len(scores)), largest=False).indices
    return mask.index_fill(dim, lowest.to(mask.device), 0)


class Identity(BasePruningMethod):
    """Prunes nothing, but sets up the mask."""

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask


class _Unstructured(BasePruningMethod):
    PRUNING_TYPE = "unstructured"

    def __init__(self, amount: float) -> None:
        self.amount = _checked(amount)

    def _mask(self, scores: Tensor, mask: Tensor) -> Tensor:
        return _without_lowest(mask.flatten(), scores.flatten(), self.amount).view(mask.shape)


class RandomUnstructured(_Unstructured):
    """Prunes elements at random."""

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return self._mask(-tinytensor.rand_like(t), default_mask)


class L1Unstructured(_Unstructured):
    """Prunes the elements that are smallest in absolute value."""

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return self._mask(t.abs(), default_mask)


class RandomStructured(BasePruningMethod):
    """Prunes whole slices along `dim` at random."""

    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, dim: int = -1) -> None:
        self.amount, self.dim = _checked(amount), dim

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        scores = tinytensor.rand(len(_slices(t, self.dim)))
        return _without_lowest(default_mask, scores, self.amount, self.dim)


class LnStructured(BasePruningMethod):
    """Prunes the slices along `dim` whose `n`-norm is smallest."""

    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, n: Any, dim: int = -1) -> None:
        self.amount, self.n, self.dim = _checked(amount), n, dim

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        scores = _slices(t, self.dim).norm(self.n, 1)
        return _without_lowest(default_mask, scores, self.amount, self.dim)


class CustomFromMask(BasePruningMethod):
    """Prunes where `mask` is 0."""

    PRUNING_TYPE = "global"

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask * _scores_for(default_mask, self.mask).to(default_mask.dtype)


def identity(module: Module, name: str) -> Any:
    """Apply `Identity`, and return the module."""
    Identity.apply(module, name)
    return module


def random_unstructured(module: Module, name: str, amount: float) -> Any:
    """Apply `RandomUnstructured`, and return the module."""
    RandomUnstructured.apply(module, name, amount)
    return module


def l1_unstructured(
    module: Module, name: str, amount: float, importance_scores: _Scores = None
) -> Any:
    """Apply `L1Unstructured`, and return the module."""
    L1Unstructured.apply(module, name, amount, importance_scores=importance_scores)
    return module


def random_structured(module: Module, name: str, amount: float, dim: int) -> Any:
    """Apply `RandomStructured`, and return the module."""
    RandomStructured.apply(module, name, amount, dim)
    return module


def ln_structured(
    module: Module, name: str, amount: float, n: Any, dim: int, importance_scores: _Scores = None
) -> Any:
    """Apply `LnStructured`, and return the module."""
    LnStructured.apply(module, name, amount, n, dim, importance_scores=importance_scores)
    return module


def custom_from_mask(module: Module, name: str, mask: Tensor) -> Any:
    """Apply `CustomFromMask`, and return the module."""
    CustomFromMask.apply(module, name, mask)
    return module


def global_unstructured(
    parameters: Iterable[tuple[Module, str]],
    pruning_method: type[BasePruningMethod],
    importance_scores: dict[tuple[Module, str], Tensor] | None = None,
    **kwargs: Any,
) -> None:
    """Prune several (module, name) tensors as if they were one, by `pruning_method(**kwargs)`."""
    method, places = pruning_method(**kwargs), [(module, name) for module, name in parameters]
    if method.PRUNING_TYPE != "unstructured":
        raise TypeError(f"global_unstructured: {pruning_method.__name__} is not unstructured")
    method._tensor_name, scores, masks = "all", [], []
    for module, name in places:
        tensor = getattr(module, name)
        scores.append(_scores_for(tensor, (importance_scores or {}).get((module, name))).flatten())
        masks.append(getattr(module, f"{name}_mask", tinytensor.ones_like(tensor)).flatten())
    mask = PruningContainer(method).compute_mask(tinytensor.cat(scores), tinytensor.cat(masks))
    for (module, name), part in zip(places, mask.split(list(map(len, masks))), strict=True):
        custom_from_mask(module, name, part.view(getattr(module, name).shape))


def remove(module: Module, name: str) -> Any:
    """Make the pruning of a tensor permanent, and return the module."""
    undo("prune.remove", module, BasePruningMethod, name, "_tensor_name")
    return module


def is_pruned(module: Module) -> bool:
    """Whether any tensor in the module or below it has a mask."""
    hooks = (hook for each in module.modules() for hook in each._forward_pre_hooks.values())
    return any(isinstance(hook, BasePruningMethod) for hook in hooks)
