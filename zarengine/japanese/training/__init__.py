"""Training the fused model on labelled corpora, and distilling it."""
