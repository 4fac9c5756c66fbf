"""Recipes, datasets and the one DeepSpeed loop."""
