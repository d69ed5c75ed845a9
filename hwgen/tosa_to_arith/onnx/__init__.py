"""ONNX models, lowered to linalg on integers. `importer` starts it, and `values` explains how it goes."""
