"""Masking and contextual augmentation."""
