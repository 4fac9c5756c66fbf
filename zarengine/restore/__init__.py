"""Writes omitted arguments into the text."""
