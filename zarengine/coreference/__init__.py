"""Coreference for languages that write spaces, such as English.

A text goes through these modules, in this order:

- spaced_words: sentences and words.
- discourse: what the network is told of each word, in windows.
- mention_model: the network, which finds mentions and gives each a state.
- mention_pairs and linking: each mention's antecedent, and from those the chains.
- chain_resolver: all of that behind one class, which writes the results.

Training is in mention_targets, chain_loss and chain_task. Scoring is in conll_metrics and chain_scoreboard.
"""
