"""onnxruntime's own operators, which its optimisers and quantisers write into models."""

from tilescope.rules.onnx.microsoft import attention, fused, normalization, quantized

__all__ = ["attention", "fused", "normalization", "quantized"]
