"""Takes nested containers apart into their leaves, and puts them together."""

from __future__ import annotations

import dataclasses
import itertools
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

_Function = Callable[..., Any]
_IsLeaf = Callable[[Any], bool] | None


class NodeDef(NamedTuple):
    """`flatten_fn(node)` gives (children, context), and `unflatten_fn` of those the node again."""

    type: Any
    flatten_fn: _Function
    unflatten_fn: _Function


SUPPORTED_NODES: dict[Any, NodeDef] = {}


def register_pytree_node(
    cls: Any, flatten_fn: _Function, unflatten_fn: _Function, **for_export: Any
) -> None:
    if cls in SUPPORTED_NODES:
        raise ValueError(f"register_pytree_node: {cls.__name__} is registered already")
    SUPPORTED_NODES[cls] = NodeDef(cls, flatten_fn, unflatten_fn)


def _dict_flatten(mapping: Any) -> tuple[list[Any], list[Any]]:
    return list(mapping.values()), list(mapping)


SequenceKey, MappingKey, GetAttrKey = (
    dataclasses.make_dataclass(name, [field], frozen=True)
    for name, field in [("SequenceKey", "idx"), ("MappingKey", "key"), ("GetAttrKey", "name")]
)


def _dict_flatten_with_keys(mapping: Any) -> tuple[list[Any], list[Any]]:
    return [(MappingKey(key), value) for key, value in mapping.items()], list(mapping)


def _dict_unflatten(values: Iterable[Any], keys: Iterable[Any]) -> dict[Any, Any]:
    return dict(zip(keys, values, strict=True))


register_pytree_node(tuple, lambda node: (node, None), lambda items, _: tuple(items))
register_pytree_node(list, lambda node: (node, None), lambda items, _: list(items))
register_pytree_node(deque, lambda node: (node, node.maxlen), deque)
register_pytree_node(dict, _dict_flatten, _dict_unflatten)
register_pytree_node(
    OrderedDict, _dict_flatten, lambda *parts: OrderedDict(_dict_unflatten(*parts))
)
register_pytree_node(
    defaultdict,
    lambda node: (node.values(), (node.default_factory, list(node))),
    lambda values, context: defaultdict(context[0], _dict_unflatten(values, context[1])),
)
register_pytree_node(
    NamedTuple, lambda node: (node, type(node)), lambda items, kind: tuple.__new__(kind, items)
)


def _get_node_type(tree: Any) -> Any:
    is_named_tuple = isinstance(tree, tuple) and hasattr(tree, "_fields")
    return NamedTuple if is_named_tuple and type(tree) not in SUPPORTED_NODES else type(tree)


@dataclasses.dataclass
class TreeSpec:
    """The containers of a tree without its leaves. A leaf has the type None."""

    type: Any = None
    context: Any = None
    children_specs: list[TreeSpec] = dataclasses.field(default_factory=list)

    def is_leaf(self) -> bool:
        return self.type is None

    @property
    def num_children(self) -> int:
        return len(self.children_specs)

    @property
    def num_leaves(self) -> int:
        return 1 if self.is_leaf() else sum(child.num_leaves for child in self.children_specs)

    def unflatten(self, leaves: Iterable[Any]) -> Any:
        leaves = list(leaves)
        if len(leaves) != self.num_leaves:
            raise ValueError(f"unflatten: the tree has {self.num_leaves} leaves, got {len(leaves)}")
        return self._build(iter(leaves))

    def _build(self, leaves: Iterator[Any]) -> Any:
        if self.is_leaf():
            return next(leaves)
        children = [child._build(leaves) for child in self.children_specs]
        return SUPPORTED_NODES[self.type].unflatten_fn(children, self.context)

    def flatten_up_to(self, tree: Any) -> list[Any]:
        """The parts of `tree` that stand where this has leaves."""
        if self.is_leaf():
            return [tree]
        if _get_node_type(tree) is not self.type:
            raise ValueError(f"tree: expected a {self.type.__name__}, got {type(tree).__name__}")
        if self.type is dict and tree.keys() == set(self.context):
            tree = {key: tree[key] for key in self.context}
        children, context = SUPPORTED_NODES[self.type].flatten_fn(tree)
        if context != self.context:
            raise ValueError(f"tree: expected the keys {self.context}, got {context}")
        parts = itertools.starmap(
            TreeSpec.flatten_up_to, zip(self.children_specs, children, strict=True)
        )
        return list(itertools.chain.from_iterable(parts))


def _take_apart(node: Any, is_leaf: _IsLeaf, leaves: list[Any]) -> TreeSpec:
    kind = _get_node_type(node)
    if kind not in SUPPORTED_NODES or (is_leaf is not None and is_leaf(node)):
        leaves.append(node)
        return TreeSpec()
    children, context = SUPPORTED_NODES[kind].flatten_fn(node)
    return TreeSpec(kind, context, [_take_apart(child, is_leaf, leaves) for child in children])


def tree_flatten(tree: Any, is_leaf: _IsLeaf = None) -> tuple[list[Any], TreeSpec]:
    leaves: list[Any] = []
    return leaves, _take_apart(tree, is_leaf, leaves)


def tree_unflatten(leaves: Iterable[Any], treespec: TreeSpec) -> Any:
    return treespec.unflatten(leaves)


def tree_leaves(tree: Any, is_leaf: _IsLeaf = None) -> list[Any]:
    return tree_flatten(tree, is_leaf)[0]


def tree_structure(tree: Any, is_leaf: _IsLeaf = None) -> TreeSpec:
    return tree_flatten(tree, is_leaf)[1]


def tree_map(func: _Function, tree: Any, *rests: Any, is_leaf: _IsLeaf = None) -> Any:
    leaves, spec = tree_flatten(tree, is_leaf)
    return spec.unflatten(map(func, leaves, *map(spec.flatten_up_to, rests)))


def tree_map_only(wanted: Any, /, func: _Function, tree: Any, is_leaf: _IsLeaf = None) -> Any:
    """`wanted` is a type, a tuple of types, or a test of a leaf."""
    is_test = callable(wanted) and not isinstance(wanted, type)

    def apply(leaf: Any) -> Any:
        return func(leaf) if (wanted(leaf) if is_test else isinstance(leaf, wanted)) else leaf

    return tree_map(apply, tree, is_leaf=is_leaf)


def tree_iter(tree: Any, is_leaf: _IsLeaf = None) -> Iterator[Any]:
    return iter(tree_leaves(tree, is_leaf))


def tree_all(pred: _Function, tree: Any, is_leaf: _IsLeaf = None) -> bool:
    return all(map(pred, tree_leaves(tree, is_leaf)))


def tree_any(pred: _Function, tree: Any, is_leaf: _IsLeaf = None) -> bool:
    return any(map(pred, tree_leaves(tree, is_leaf)))


# Further names that libraries import.
LeafSpec = TreeSpec
Context = PyTree = Any
_register_pytree_node = register_pytree_node
