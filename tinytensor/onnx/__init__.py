"""Writes a model as an ONNX graph. Exporting needs the extra `onnx`; importing this does not."""

from tinytensor._lazy import offer as _offer
from tinytensor.onnx import errors
from tinytensor.onnx._export import OperatorExportTypes, TrainingMode, export, is_in_onnx_export
from tinytensor.onnx._program import ONNXProgram
from tinytensor.onnx._symbolics import register_custom_op_symbolic, unregister_custom_op_symbolic
from tinytensor.onnx.errors import OnnxExporterError

__all__ = [
    "ONNXProgram",
    "OnnxExporterError",
    "OperatorExportTypes",
    "TrainingMode",
    "errors",
    "export",
    "is_in_onnx_export",
    "register_custom_op_symbolic",
    "unregister_custom_op_symbolic",
]

_offer(globals())
