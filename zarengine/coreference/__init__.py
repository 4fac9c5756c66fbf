"""Coreference for languages that write spaces, such as English.

A text goes through these modules, in this order:

- spaced_words: sentences and words.
- discourse: what the network is told of each word, in windows.
- mention_model: the network, which finds mentions and gives each a state.
- mention_pairs and linking: each mention's likely antecedents.
- reading, with agreement and lexicon: what each mention's own words say of its entity.
- people: who "I" and "you" are.
- chaining: chains that are consistent as wholes.
- naming and chain_resolver: the results. chain_resolver also puts all of this behind one class.

Training is in chain_corpora, swapping, teaching, mention_targets, chain_loss and chain_task. Scoring is in
conll_metrics and chain_scoreboard.
"""
