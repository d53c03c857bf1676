"""Compares a GPU backend with PyTorch. It runs from the folder that ./dev gpu-bundle makes."""
