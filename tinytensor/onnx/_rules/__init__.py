"""How each operator is written in ONNX. An operator without a rule is opened, if it is a composite."""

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
