"""The native vector env."""
