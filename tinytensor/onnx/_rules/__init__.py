"""How each operator is written in ONNX. A composite that has no rule is opened instead."""

from tinytensor.onnx._rules import indexing, layers, making, pointwise, recurrent, reductions, views
from tinytensor.onnx._rules.table import Rule, rule_for

__all__ = [
    "Rule",
    "indexing",
    "layers",
    "making",
    "pointwise",
    "recurrent",
    "reductions",
    "rule_for",
    "views",
]
