"""Runs AS and AS-PZERO, in PyTorch, and decodes as the paper does: the best token, or else the best referent."""

from itertools import groupby
from typing import Any

import numpy as np

from zarengine.japanese.answering import Answerer, Findings
from zarengine.japanese.argument_resolver import ArgumentResolver
from zarengine.japanese.features import Features, Featuriser
from zarengine.japanese.konno.queries import PUBLISHED_CASES, Queries, pad_queries
from zarengine.japanese.phrases import auxiliaries
from zarengine.kernels.scorer import Choices
from zarengine.schema.relations import HEAD, RELATIONS, SPECIALS
from zarengine.text.tags import form, word

_BATCH = 32


class PassResolver(ArgumentResolver):
    """Runs AS or AS-PZERO."""

    def _answerer(self, network: Any) -> Answerer:
        return PassAnswerer(network.module, self.featuriser)


class PassAnswerer:
    """Passes are batched within a document, so that its answers do not depend on others."""

    def __init__(self, model: Any, featuriser: Featuriser) -> None:
        self.model, self.featuriser, self.device = model, featuriser, next(model.parameters()).device

    def __call__(self, features: Features) -> Findings:
        """Answer ga, o and ni for each predicate."""
        import torch  # not above, so that a plain install gets the advice to add the train extra

        shape, maker = (len(features.nodes), len(RELATIONS)), Queries(features, self.featuriser)
        choices = Choices(np.zeros(shape, np.int32), np.zeros(shape, np.float32), np.zeros(shape, np.float32))
        predicates, document = maker.predicates(), features.analysis.word_document[features.nodes]
        cases = [None] if self.model.cases_per_pass > 1 else range(len(PUBLISHED_CASES))
        for _, nodes in groupby(predicates.tolist(), document.__getitem__):
            passes = [(node, case) for node in nodes for case in cases]
            for at in range(0, len(passes), _BATCH):
                queries = [maker.query(*found) for found in passes[at : at + _BATCH]]
                inputs = pad_queries(queries, maker.vocabulary.padding)
                tensors = {name: torch.from_numpy(array).to(self.device) for name, array in inputs.items()}
                with torch.no_grad():
                    outputs = self.model(**tensors)
                tokens, options = (output.exp().cpu().numpy() for output in outputs)
                for number, row in np.ndindex(tokens.shape[:2]):
                    node, case = passes[at + number]
                    answer = _decode(tokens[number, row], options[number, row], *queries[number][-2:])
                    for whole, value in zip(choices, answer, strict=True):
                        whole[node, case or row] = value
        choices.best[:, HEAD] = _guess_heads(maker, predicates)
        return Findings(choices)


def _decode(
    tokens: np.ndarray, options: np.ndarray, nodes: np.ndarray, positions: np.ndarray
) -> tuple[int, float, float]:
    answered = 1 - tokens[0] * options[0]
    if len(nodes) and (in_text := tokens[positions]).max() > tokens[0]:
        return nodes[in_text.argmax()], in_text.max(), answered
    best = int(options.argmax())
    return (best - SPECIALS, tokens[0] * options[best], answered) if best else (0, 0, 0)


def _guess_heads(maker: Queries, predicates: np.ndarray) -> np.ndarray:
    """These models learn no syntax. For kinds, a modifier hangs on the next word and all else on the next predicate."""
    features, words = maker.features, maker.features.nodes
    context, sentence = features.analysis.words.context, features.analysis.word_sentence[words]
    nodes, heads = np.arange(len(words)), np.flatnonzero(~auxiliaries(maker.last)[words])
    modifies = form("連体形")[context[maker.last[words]]] | word("の")[context.take(words + 1, mode="clip")]
    following = [np.append(found, 0)[np.searchsorted(found, nodes, "right")] for found in (heads, predicates)]
    head = np.where(modifies, *following)
    return np.where(sentence[head] == sentence, head, 0)
