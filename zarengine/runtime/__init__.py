"""Runs a stage over batches of records."""
