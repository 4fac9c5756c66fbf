"""Text to arrays: sentences, words, subwords and windows, and the way back to offsets in the original."""
