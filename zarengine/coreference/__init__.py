"""Coreference for languages that write spaces, such as English, from words to training."""
