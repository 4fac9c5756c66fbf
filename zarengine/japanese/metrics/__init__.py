"""Scores of Japanese answers against gold corpora."""
