"""The folder that proves a GPU backend on a bare machine: making it, and its stages."""
