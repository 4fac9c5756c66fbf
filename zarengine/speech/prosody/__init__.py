"""Pitch accents and phrase boundaries: acoustic features, the detector and its training."""
