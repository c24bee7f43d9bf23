"""Writes a model as an ONNX graph. Exporting needs the extra `onnx`; importing this does not."""

from tinytensor._lazy import offer as _offer
from tinytensor.onnx import errors
from tinytensor.onnx._export import OperatorExportTypes, TrainingMode, export, is_in_onnx_export
from tinytensor.onnx._program import ONNXProgram
from tinytensor.onnx.errors import OnnxExporterError

__all__ = [
    "ONNXProgram",
    "OnnxExporterError",
    "OperatorExportTypes",
    "TrainingMode",
    "errors",
    "export",
    "is_in_onnx_export",
]

_offer(globals())
