"""The ways in which an export fails."""

__all__ = ["OnnxExporterError", "UnsupportedOperatorError"]


class OnnxExporterError(RuntimeError):
    """The model cannot be written as ONNX, or not with the dynamic sizes that were asked for."""


class UnsupportedOperatorError(OnnxExporterError, NotImplementedError):
    """The model's outputs depend on an operator that has no mapping to ONNX."""
