"""Torch modules, their export, and the model folder's format, which alone imports no torch."""
