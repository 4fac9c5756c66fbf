"""What the coreference model learns: heads, their spans and their antecedents, with syntax as a side task."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, pad

from zarengine.coreference.discourse import prosodic_features
from zarengine.coreference.linking import LIKELY
from zarengine.coreference.mention_model import CoreferenceModel, Pointer
from zarengine.coreference.mention_pairs import WordKeys, mention_pairs
from zarengine.kernels.pairs import UNREACHABLE
from zarengine.models.scoring import FORBIDDEN, score_options
from zarengine.schema.relations import IGNORED

_EDGES, _SIDE = 0.6, 0.25  # the weights of the spans' and the side tasks' losses
_ROWS = 96  # mentions scored at a time, against those up to them


class CoreferenceLoss(nn.Module):
    """Takes the windows of some documents, and per word of those documents its keys and targets."""

    def __init__(self, model: CoreferenceModel, width: int, classes: Sequence[int], short_only: bool) -> None:
        super().__init__()
        self.model, self.to_head, self.short_only = model, Pointer(width), short_only
        self.kind, self.tag, self.relation = (nn.Linear(width, max(size, 1)) for size in classes)

    def forward(
        self,
        tokens: Tensor,
        marks: Tensor,
        words: Tensor,
        lengths: Tensor,
        owned: Tensor,
        bounds: Tensor,
        keys: Tensor,
        prosody: Tensor,
        targets: Tensor,
    ) -> Tensor:
        """Return the loss, summed. `owned` says which words of the windows are, in order, those of the documents."""
        model = self.model
        states = model.read(tokens, marks, words, lengths)
        to_first, to_last = model.edges(states, words)
        ends = [scores.argmax(-1) for scores in (to_first, to_last)]
        own, described = states[owned], model.describe(states, *ends)[owned]
        number = torch.arange(len(own), device=own.device)
        shift = number - owned.nonzero()[:, 1]  # from a word's place in its window to its number
        first, last, entity, kind, tag, head, relation = targets.unbind(1)

        def pointed(scores: Tensor, wanted: Tensor) -> Tensor:
            scores, place = scores[owned], wanted - shift
            reached = scores.detach().gather(1, place.clamp(0, scores.shape[1] - 1)[:, None])[:, 0] > FORBIDDEN
            return _classified(
                scores, place.where(reached & (wanted >= 0) & (place >= 0) & (place < scores.shape[1]), IGNORED)
            )

        odds = model.is_head(own)[:, 0].float()
        loss = binary_cross_entropy_with_logits(odds, (entity >= 0).float(), reduction="sum")
        loss = loss + _EDGES * (pointed(to_first, first) + pointed(to_last, last))
        side = pointed(self.to_head(states, *model.reach(words)), head) + 2 * _classified(self.kind(described), kind)
        loss = loss + _SIDE * (side + _classified(self.tag(own), tag) + _classified(self.relation(own), relation))

        # Until heads are learnt, the likely ones could be all words, so they are capped.
        doubtful = odds.detach().masked_fill(entity >= 0, FORBIDDEN).topk(len(own) // 20).values.clamp(min=LIKELY)
        chosen = (entity >= 0) | (odds > (doubtful.min() if len(doubtful) else torch.inf))
        spans = torch.stack([number, *(end[owned] + shift for end in ends)], 1)[chosen].cpu().numpy()
        features = torch.from_numpy(prosodic_features(prosody.cpu().numpy(), spans, self.short_only)).to(own.device)
        added = pad(model.scorer.prosody, (0, 0, 1, 0))
        projected = model.project(described[chosen])
        projected = projected + (added[0, features[:, 0]] + added[1, features[:, 1]]).to(projected.dtype)
        word_keys, entity = WordKeys(*keys.cpu().numpy()), entity[chosen]
        for low, high in pairwise(np.searchsorted(spans[:, 0], bounds.cpu().numpy()).tolist()):
            pairs = torch.from_numpy(mention_pairs(spans[low:high], np.arange(high - low), word_keys)).to(own.device)
            loss = loss + self._antecedents(projected[low:high], pairs, entity[low:high])
        return loss

    def _antecedents(self, states: Tensor, pairs: Tensor, entity: Tensor) -> Tensor:
        """Return minus the log probability of all right antecedents together, or of "none" where there is none."""
        tables, loss = self.model.scorer.tables(), 0 * states.float().sum()
        loss = loss + 0 * sum(table.sum() for table in tables)  # every rank must have every gradient
        for low in range(0, len(states), _ROWS):
            high = min(low + _ROWS, len(states))
            part = pairs[low:high, :high]
            scores = score_options(states[None, :high], part[None], *tables, self.model.scorer.dot)[0, :, 0]
            right = (entity[low:high, None] == entity[:high]) & (entity[:high] >= 0) & (part != UNREACHABLE)
            right = torch.cat([~right.any(1, keepdim=True), right], 1)
            loss = loss - scores.log_softmax(-1).masked_fill(~right, FORBIDDEN).logsumexp(-1).sum()
        return loss


def _classified(scores: Tensor, targets: Tensor) -> Tensor:
    return cross_entropy(scores.float(), targets, reduction="sum", ignore_index=IGNORED)
