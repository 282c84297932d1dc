"""ONNX graphs: tracing them, their FP16 and INT8 twins, and the files that hold their weights."""
