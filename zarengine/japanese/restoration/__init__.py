"""Decides what to write into Japanese text, and where: omitted participants, and names for pronouns."""
