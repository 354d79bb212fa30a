"""Models and the means to run them: metadata, TensorRT engines, ONNX Runtime."""
