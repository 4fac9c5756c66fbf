"""A coreference model, ready to run on texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from zarengine.coreference.discourse import Discourse, read_discourse
from zarengine.coreference.linking import Linker, find_chains, find_mentions
from zarengine.coreference.mention_pairs import MentionSpans
from zarengine.kernels.clusters import Clusters
from zarengine.kernels.ragged import owners
from zarengine.kernels.scorer import Scorer
from zarengine.models.folder import Config, ModelFolder
from zarengine.models.network import Network, Placement, open_network
from zarengine.schema.arrays import lists, numbers, structs
from zarengine.schema.results import CLUSTER, LINKS, MENTION
from zarengine.text.span_columns import Spans
from zarengine.text.subwords import Splitter
from zarengine.text.timeline import Timeline


class Links(NamedTuple):
    """A batch's mentions, each with its best antecedent and the chance that it has one."""

    discourse: Discourse
    spans: MentionSpans
    best: np.ndarray
    chance: np.ndarray

    def chains(self, threshold: float) -> tuple[Clusters, np.ndarray]:
        """Return what `find_chains` makes of the links that reach a threshold."""
        linked = (self.chance >= threshold) & (self.chance > 0)
        return find_chains(self.discourse.keys, self.spans.head, self.best, linked)


@dataclass(frozen=True)
class Coreference:
    """The parts of a model, whether it is in training or in a folder."""

    config: Config
    splitter: Splitter
    network: Network
    tables: Sequence[np.ndarray]
    """The scorer's three, then prosody's."""

    @cached_property
    def _linker(self) -> Linker:
        table, weights, bias, prosody = self.tables
        scorer = Scorer(table, weights, bias, self.config.head.dot, specials=1)
        return Linker(scorer, prosody, short_only=self.config.options["mentions"] == "short")

    def link(self, texts: Sequence[str], timeline: Timeline) -> Links:
        """Find and link the mentions of a batch. No document's answers depend on another's."""
        config = self.config
        discourse = read_discourse(texts, timeline, self.splitter, config.options)
        mentions = find_mentions(discourse, discourse.windows(config.window, config.context), self.network)
        return Links(discourse, mentions.spans, *self._linker(discourse, mentions))

    def columns(self, texts: Sequence[str], timeline: Timeline, threshold: float | None) -> dict[str, pa.Array]:
        """Return the LINKS of each text, of which only its sentences and clusters are ever filled."""
        discourse, found, _, chance = links = self.link(texts, timeline)
        (members, bounds, _), kept = links.chains(self.config.limits(threshold)[0])
        spans, chain = Spans(texts, discourse.analysis, timeline), owners(bounds)
        members = members[np.lexsort((-found.last[members], found.first[members], chain))]
        mentions = structs(
            MENTION, *spans.fields(found.first[members], found.last[members]), numbers(chance[members], kept[members])
        )
        nobody = pa.nulls(len(bounds) - 1, pa.string())
        clusters = structs(CLUSTER, lists(mentions, bounds), nobody, nobody)
        empty = {name: lists(pa.nulls(0, kind.value_type), np.zeros(len(texts) + 1)) for name, kind in LINKS.items()}
        return empty | {
            "sentences": spans.sentences(),
            "clusters": spans.by_document(clusters, found.head[members[bounds[:-1]]]),
        }


class ChainResolver(Coreference):
    """The model in a folder."""

    def __init__(self, folder: ModelFolder, placement: Placement) -> None:
        super().__init__(folder.config, folder.splitter, open_network(folder, placement), folder.scorer_tables())
