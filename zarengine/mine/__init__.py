"""PZERO and Cloze instances from raw text."""
