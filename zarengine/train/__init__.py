"""Training: recipes, the `Task` interface, and the one DeepSpeed loop that serves every task."""
