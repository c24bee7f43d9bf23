"""How each operator is written in ONNX. A composite that has no rule is opened instead."""

from tinytensor.onnx._rules import (
    indexing,
    layers,
    making,
    pointwise,
    recurrent,
    reductions,
    spatial,
    views,
)
from tinytensor.onnx._rules.table import RULES, Rule, rule_for

__all__ = [
    "RULES",
    "Rule",
    "indexing",
    "layers",
    "making",
    "pointwise",
    "recurrent",
    "reductions",
    "rule_for",
    "spatial",
    "views",
]
