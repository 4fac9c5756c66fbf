"""Runs AS and AS-PZERO, in PyTorch, and decodes as the paper does: the best token, or else the best referent."""

from itertools import groupby
from typing import Any

import numpy as np

from zarengine.japanese.answering import Answerer, Findings
from zarengine.japanese.argument_resolver import ArgumentResolver
from zarengine.japanese.features import Features, Featuriser
from zarengine.japanese.konno.queries import Queries, Query, Question, pad_queries, questions_about
from zarengine.japanese.phrases import auxiliaries
from zarengine.kernels.scorer import Choices
from zarengine.models.network import using_device
from zarengine.schema.relations import HEAD, RELATIONS, SPECIALS
from zarengine.text.tags import form, word

_BATCH = 32  # passes


class PassResolver(ArgumentResolver):
    """A model folder of AS or AS-PZERO, ready to answer texts."""

    def _answerer(self, network: Any) -> Answerer:
        return PassAnswerer(network.module, self.featuriser)


class PassAnswerer:
    """Answers with a pass per question. Batches stay within a document, so that its answers depend on no other."""

    def __init__(self, model: Any, featuriser: Featuriser) -> None:
        self.model = model
        self.featuriser = featuriser
        self.device = next(model.parameters()).device

    def __call__(self, features: Features) -> Findings:
        """Answer ga, o and ni for each predicate."""
        shape = (len(features.nodes), len(RELATIONS))
        choices = Choices(np.zeros(shape, np.int32), np.zeros(shape, np.float32), np.zeros(shape, np.float32))
        maker = Queries(features, self.featuriser)
        predicates = maker.predicates()
        node_document = features.analysis.word_document[features.nodes]
        for _, in_document in groupby(predicates.tolist(), lambda node: node_document[node]):
            questions = questions_about(in_document, self.model.cases_per_pass)
            for at in range(0, len(questions), _BATCH):
                self._answer(questions[at : at + _BATCH], maker, choices)
        choices.best[:, HEAD] = _guess_heads(features, predicates)
        return Findings(choices)

    def _answer(self, questions: list[Question], maker: Queries, choices: Choices) -> None:
        """Run one batch, and write its answers into `choices`."""
        import torch  # not above, so that a plain install gets the advice to add the train extra

        queries = [maker.query(*question) for question in questions]
        inputs = pad_queries(queries, maker.vocabulary.padding)
        with using_device(self.device), torch.no_grad():
            outputs = self.model(**{name: torch.from_numpy(array).to(self.device) for name, array in inputs.items()})
            over_tokens, over_options = (output.exp().cpu().numpy() for output in outputs)
        for number, question in enumerate(questions):
            for row in range(self.model.cases_per_pass):
                answer = _decode(over_tokens[number, row], over_options[number, row], queries[number])
                for column, value in zip(choices, answer, strict=True):
                    column[question.node, question.case_of(row)] = value


def _decode(over_tokens: np.ndarray, over_options: np.ndarray, query: Query) -> tuple[int, float, float]:
    """Return one case's fields of `Choices`, given the probabilities of the tokens and of the options."""
    not_in_text = over_tokens[0]
    any_probability = 1 - not_in_text * over_options[0]
    over_nodes = over_tokens[query.positions]
    if len(over_nodes) and over_nodes.max() > not_in_text:
        return query.nodes[over_nodes.argmax()], over_nodes.max(), any_probability
    option = int(over_options.argmax())
    if option == 0:  # none
        return 0, 0, 0
    return option - SPECIALS, not_in_text * over_options[option], any_probability


def _guess_heads(features: Features, predicates: np.ndarray) -> np.ndarray:
    """Return each node's head by rule, since these models learn no syntax and the kinds of arguments need it.

    A modifier depends on the next word, and all else on the next predicate. 0 stands for none in the sentence.
    """
    words = features.nodes
    context = features.analysis.words.context

    def next_among(nodes: np.ndarray) -> np.ndarray:
        return np.append(nodes, 0)[np.searchsorted(nodes, np.arange(len(words)), "right")]

    is_adnominal = form("連体形")[context[features.predicate_end[words]]]
    takes_no = word("の")[context.take(words + 1, mode="clip")]
    independent = np.flatnonzero(~auxiliaries(features.predicate_end)[words])
    head = np.where(is_adnominal | takes_no, next_among(independent), next_among(predicates))
    sentence = features.analysis.word_sentence[words]
    return np.where(sentence[head] == sentence, head, 0)
