"""Scores results against gold corpora."""
