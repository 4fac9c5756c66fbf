"""Pretraining data from raw Japanese text.

An *instance* is a window of a few sentences. For the task PZERO, one noun phrase of its last sentence is masked, and a
model learns to point at the phrase's other occurrences. For Cloze, the window is masked as for BERT.

`mining` finds `noun_phrases`, keeps those that make `instances`, and writes shards in the `shard_format`.
`mined_corpus` reads the shards, and `assembly` makes batches of them.
"""
