"""Compares oarlock with Paddle Inference, ONNX Runtime and OpenVINO. Run it with ./dev bench."""
