"""Post-training quantisation to 2 to 8 bits, from ONNX to ONNX. `rewrite` starts it.

ONNX Runtime's own quantiser has only 4, 8 and 16 bits, and one range for all the features of a tensor, so it
serves here only to run the models.
"""
