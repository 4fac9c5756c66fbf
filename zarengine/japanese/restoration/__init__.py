"""Writes omitted arguments into Japanese text."""
