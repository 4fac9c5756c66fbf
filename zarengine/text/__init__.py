"""Text to arrays: sentences, words, phrases, subwords and windows."""
