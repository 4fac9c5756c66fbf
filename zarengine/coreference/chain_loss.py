"""What the coreference model learns: heads, their spans and their antecedents, with syntax as a side task."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, logsigmoid, pad

from zarengine.coreference.discourse import WordProsody, mention_prosody
from zarengine.coreference.linking import LIKELY
from zarengine.coreference.mention_model import CoreferenceModel, Pointer
from zarengine.coreference.mention_pairs import MentionSpans, WordKeys, mention_pairs
from zarengine.coreference.mention_targets import Classes, LooseMentions, WordTargets
from zarengine.kernels.pairs import UNREACHABLE
from zarengine.kernels.ragged import bounds_of, owners, ranges
from zarengine.models.scoring import FORBIDDEN, score_options
from zarengine.schema.chains import Coverage
from zarengine.schema.relations import IGNORED

_EDGE_WEIGHT = 0.6
_SIDE_TASK_WEIGHT = 0.25
_KIND_WEIGHT = 2  # among the side tasks
_WORDS_PER_FALSE_HEAD = 20
_LEAST_EDGE_MERIT = -5  # so that a span which another scheme ends elsewhere still finds its head
_ROWS = 96  # mentions that are scored at a time, against those up to them


class LinkLabels(NamedTuple):
    """What is known of the antecedents of some mentions."""

    entity: Tensor
    """Negative for a mention that the corpus does not mark."""
    is_asked: Tensor
    is_rival: Tensor
    """Whether it is a candidate at all. It is none where the corpus leaves open whether it would be right."""


class CoreferenceLoss(nn.Module):
    """The model with the layers that only its side tasks use."""

    def __init__(self, model: CoreferenceModel, width: int, classes: Classes, short_only: bool) -> None:
        super().__init__()
        self.model = model
        self.short_only = short_only
        self.to_head = Pointer(width)
        self.kind = nn.Linear(width, max(len(classes.kinds), 1))
        self.tag = nn.Linear(width, max(len(classes.tags), 1))
        self.relation = nn.Linear(width, max(len(classes.relations), 1))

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
        loose: Tensor,
        coverage: Tensor,
    ) -> Tensor:
        """Return the loss of some documents, summed.

        The first four arguments are their windows, padded. `owned` says which words of the windows are, in order, the
        words of the documents, and `bounds` where each document starts among those. Then come `WordKeys`,
        `WordProsody`, `WordTargets` and `LooseMentions`, stacked, and the `Coverage` of each word's document.
        """
        model = self.model
        wanted = WordTargets(*targets.clone())
        window_states = model.read(tokens, marks, words, lengths)
        to_first, to_last = model.edges(window_states, words)
        first = to_first.argmax(-1)
        last = to_last.argmax(-1)
        states = window_states[owned]
        described = model.describe(window_states, first, last)[owned]
        number = torch.arange(len(states), device=states.device)
        _, place_in_window = owned.nonzero(as_tuple=True)
        window_start = number - place_in_window

        odds = model.is_head(states).squeeze(1).float()
        to_first = to_first[owned]
        to_last = to_last[owned]
        is_asked = coverage <= Coverage.ALL_LINKS
        heads, placed = _choose_heads(LooseMentions(*loose), odds, to_first, to_last, window_start)
        wanted.first[heads] = placed.first
        wanted.last[heads] = placed.last
        wanted.entity[heads] = placed.entity
        is_asked[heads] = placed.is_asked.bool()

        is_head = wanted.entity >= 0
        is_known = is_head | (coverage == Coverage.EVERYTHING)
        head_loss = binary_cross_entropy_with_logits(odds, is_head.float(), is_known.float(), reduction="sum")
        has_own_scheme = coverage >= Coverage.SOME_KINDS  # such a corpus ends its spans elsewhere
        edge_loss = _pointing(to_first, wanted.first.masked_fill(has_own_scheme, IGNORED), window_start)
        edge_loss = edge_loss + _pointing(to_last, wanted.last.masked_fill(has_own_scheme, IGNORED), window_start)
        to_parent = self.to_head(window_states, *model.reach(words))
        side_loss = (
            _pointing(to_parent[owned], wanted.parent, window_start)
            + _KIND_WEIGHT * _classifying(self.kind(described), wanted.kind)
            + _classifying(self.tag(states), wanted.tag)
            + _classifying(self.relation(states), wanted.relation)
        )
        loss = head_loss + _EDGE_WEIGHT * edge_loss + _SIDE_TASK_WEIGHT * side_loss

        chosen = is_head | _likely_false_heads(odds.detach(), is_head)
        found = torch.stack([number, first[owned] + window_start, last[owned] + window_start])
        spans = MentionSpans(*found[:, chosen].cpu().numpy())
        projected = self._with_prosody(model.project(described[chosen]), spans, WordProsody(*prosody.cpu().numpy()))
        word_keys = WordKeys(*keys.cpu().numpy())
        is_rival = is_head | (coverage != Coverage.SOME_MENTIONS)
        labels = LinkLabels(wanted.entity[chosen], is_asked[chosen], is_rival[chosen])
        for low, high in pairwise(np.searchsorted(spans.head, bounds.cpu().numpy()).tolist()):
            own = slice(low, high)
            pairs = torch.from_numpy(mention_pairs(spans.take(own), np.arange(high - low), word_keys))
            own_labels = LinkLabels(*(column[own] for column in labels))
            loss = loss + self._antecedents(projected[own], pairs.to(states.device), own_labels)
        return loss

    def _with_prosody(self, states: Tensor, spans: MentionSpans, prosody: WordProsody) -> Tensor:
        """Add to the mentions' states what their accents say."""
        accent, nuclear = mention_prosody(prosody, spans, self.short_only)
        for_accent, for_nuclear = pad(self.model.scorer.prosody, (0, 0, 1, 0))  # UNKNOWN adds nothing
        added = for_accent[torch.from_numpy(accent)] + for_nuclear[torch.from_numpy(nuclear)]
        return states + added.to(states.dtype)

    def _antecedents(self, states: Tensor, pairs: Tensor, labels: LinkLabels) -> Tensor:
        """Return minus the log probability of all right antecedents together, or of "none" where there is none."""
        entity = labels.entity
        scorer = self.model.scorer
        tables = scorer.tables()
        loss = 0 * (states.float().sum() + sum(table.sum() for table in tables))  # every rank needs every gradient
        for low in range(0, len(states), _ROWS):
            high = min(low + _ROWS, len(states))
            some_pairs = pairs[low:high, :high].masked_fill(~labels.is_rival[:high], UNREACHABLE)
            scores = score_options(states[None, :high], some_pairs[None], *tables, scorer.dot).reshape(high - low, -1)
            corefers = (entity[low:high, None] == entity[:high]) & (entity[:high] >= 0)
            is_right = corefers & (some_pairs != UNREACHABLE)
            is_right = torch.cat([~is_right.any(1, keepdim=True), is_right], 1)
            log_chance = scores.log_softmax(-1).masked_fill(~is_right, FORBIDDEN).logsumexp(-1)
            loss = loss - log_chance[labels.is_asked[low:high]].sum()
        return loss


@torch.no_grad()
def _choose_heads(
    mentions: LooseMentions, odds: Tensor, to_first: Tensor, to_last: Tensor, window_start: Tensor
) -> tuple[Tensor, LooseMentions]:
    """Give each mention the word that the model thinks likeliest to head it. Return those words and their mentions.

    Shorter mentions choose first. One whose words are all taken is dropped.
    """
    first = mentions.first.cpu().numpy()
    end = mentions.last.cpu().numpy() + 1
    bounds = bounds_of(end - first)
    word = torch.from_numpy(ranges(first, end)).to(odds.device)
    owner = torch.from_numpy(owners(bounds)).long().to(odds.device)
    merit = logsigmoid(odds[word])
    for scores, edge in ((to_first, mentions.first), (to_last, mentions.last)):
        place = (edge[owner] - window_start[word]).clamp(0, scores.shape[1] - 1)
        merit += scores[word].log_softmax(-1).gather(1, place[:, None]).squeeze(1).clamp(min=_LEAST_EDGE_MERIT)
    merits = merit.cpu().numpy()
    mention_of: dict[int, int] = {}
    for number in np.argsort(end - first, kind="stable").tolist():
        by_merit = first[number] + np.argsort(-merits[bounds[number] : bounds[number + 1]], kind="stable")
        head = next((at for at in by_merit.tolist() if at not in mention_of), None)
        if head is not None:
            mention_of[head] = number
    heads = torch.tensor(list(mention_of), dtype=torch.long, device=odds.device)
    placed = torch.tensor(list(mention_of.values()), dtype=torch.long, device=odds.device)
    return heads, LooseMentions(*(column[placed] for column in mentions))


def _likely_false_heads(odds: Tensor, is_head: Tensor) -> Tensor:
    """Say which words the model takes for heads. Until heads are learnt that could be all, so they are capped."""
    likeliest = odds.masked_fill(is_head, FORBIDDEN).topk(len(odds) // _WORDS_PER_FALSE_HEAD).values
    least = likeliest.min().clamp(min=LIKELY) if len(likeliest) else torch.inf
    return odds > least


def _pointing(scores: Tensor, wanted: Tensor, window_start: Tensor) -> Tensor:
    """Return the loss of each word's pointer, where the wanted word is one that it can reach in its window."""
    size = scores.shape[1]
    place = wanted - window_start
    is_in_window = (wanted >= 0) & (place >= 0) & (place < size)
    is_allowed = scores.detach().gather(1, place.clamp(0, size - 1)[:, None]).squeeze(1) > FORBIDDEN
    return _classifying(scores, place.where(is_in_window & is_allowed, IGNORED))


def _classifying(scores: Tensor, wanted: Tensor) -> Tensor:
    return cross_entropy(scores.float(), wanted, reduction="sum", ignore_index=IGNORED)
