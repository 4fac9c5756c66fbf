"""A coreference model, ready to run on texts, and the columns of its results."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from zarengine.coreference.chaining import Chain, ChainBuilder, Kind, Scoring
from zarengine.coreference.discourse import read_discourse
from zarengine.coreference.lexicon import open_lexicon
from zarengine.coreference.linking import Candidates, Linker, find_mentions
from zarengine.coreference.mention_pairs import MentionSpans
from zarengine.coreference.naming import Namer
from zarengine.coreference.people import Cast
from zarengine.coreference.reading import Form, Reader, Reading
from zarengine.kernels.ragged import bounds_of
from zarengine.models.folder import Config, ModelFolder
from zarengine.models.network import Network, Placement, open_network
from zarengine.schema.arrays import lists, numbers, strings, structs
from zarengine.schema.chains import Chains
from zarengine.schema.results import CLUSTER, LINKS, MENTION, SPAN
from zarengine.text.span_columns import Spans
from zarengine.text.subwords import Splitter
from zarengine.text.timeline import Timeline


class Findings(NamedTuple):
    """What the network found in a batch. Chains can be built from it again and again, for any threshold."""

    reader: Reader
    labels: Sequence[str]
    """The batch's speakers."""
    spans: MentionSpans
    candidates: Candidates

    def build(self, scoring: Scoring) -> Iterator[ChainBuilder]:
        """Yield the finished builder of each document that has mentions."""
        for mentions in self.reader.documents(self.spans):
            cast = Cast(self.reader, self.labels, mentions)
            cast.assign()
            builder = ChainBuilder(mentions, cast.traits, self.reader.lexicon, scoring)
            builder.build(self.candidates)
            yield builder

    def places(self) -> tuple[list[int], list[tuple[int, int]]]:
        """Return each mention's document, and its start and end in that document's text."""
        analysis = self.reader.discourse.analysis
        document = analysis.word_document[self.spans.head]
        start, end = analysis.source_span(self.spans.first, self.spans.last) - analysis.folded.source_bounds[document]
        return document.tolist(), list(zip(start.tolist(), end.tolist(), strict=True))

    def chains(self, scoring: Scoring, documents: int) -> list[Chains]:
        """Return the chains of each of the batch's documents, those of one mention too."""
        document_of, span_of = self.places()
        found: list[Chains] = [[] for _ in range(documents)]
        for builder in self.build(scoring):
            for chain in builder.chains:
                numbers = [mention.number for mention in chain.mentions]
                found[document_of[numbers[0]]].append({span_of[number] for number in numbers})
        return found


def scoring_of(config: Config, threshold: float | None = None) -> Scoring:
    """Return how a model scores links, with its own thresholds or the one that the user gave."""
    thresholds = np.broadcast_to(config.limits(threshold), len(Kind)).tolist()  # a folder may have one for all kinds
    return Scoring([for_words for for_words, *_ in config.calibration], thresholds, config.options["prior"])


class Coreference:
    """The parts of a model, whether it is in training or in a folder. `tables` are those that `Linker` takes."""

    def __init__(self, config: Config, splitter: Splitter, network: Network, tables: Sequence[np.ndarray]) -> None:
        self.config = config
        self.splitter = splitter
        self.network = network
        self.lexicon = open_lexicon(config.language)
        self.linker = Linker(config, tables)

    def find(self, texts: Sequence[str], timeline: Timeline) -> Findings:
        """Find the mentions of a batch and their candidates. No document's answers depend on another's."""
        config = self.config
        discourse = read_discourse(texts, timeline, self.splitter, config.options)
        windows = discourse.windows(config.window, config.context)
        mentions = find_mentions(discourse, windows, self.network, self.linker.width)
        candidates = self.linker(discourse, mentions)
        return Findings(Reader(discourse, self.lexicon), timeline.names, mentions.spans, candidates)

    def columns(self, texts: Sequence[str], timeline: Timeline, threshold: float | None) -> dict[str, pa.Array]:
        """Return the LINKS of each text, of which only its sentences and clusters are ever filled."""
        findings = self.find(texts, timeline)
        analysis = findings.reader.discourse.analysis
        builders = findings.build(scoring_of(self.config, threshold))
        chains = [chain for builder in builders for chain in builder.chains if _says_something(chain)]
        spans = Spans(analysis, timeline)
        clusters = _clusters(chains, spans, Namer(texts, analysis, timeline.names, self.lexicon))
        first_words = np.array([chain.mentions[0].first for chain in chains], int)
        empty = {name: lists(pa.nulls(0, kind.value_type), np.zeros(len(texts) + 1)) for name, kind in LINKS.items()}
        return empty | {"sentences": spans.sentences(), "clusters": spans.by_document(clusters, first_words)}


class ChainResolver(Coreference):
    """The model in a folder."""

    def __init__(self, folder: ModelFolder, placement: Placement) -> None:
        super().__init__(folder.config, folder.splitter, open_network(folder, placement), folder.scorer_tables())


def _says_something(chain: Chain) -> bool:
    """Say whether a chain belongs in the results. One mention alone does if it is a speaker, or has parts."""
    return len(chain.mentions) > 1 or bool(chain.parts) or _speaker(chain) >= 0


def _speaker(chain: Chain) -> int:
    return -1 if chain.voice is None else max(chain.voice, -1)


def _referent(chain: Chain) -> str | None:
    """Return `author` for a chain with a speaker's or the author's own "I", and `reader` for one with their "you"."""
    forms = {mention.wording.form for mention in chain.mentions if mention.means is not None}
    if Form.I in forms:
        return "author"
    return "reader" if Form.YOU in forms else None


def _span_fields(spans: Spans, mentions: Sequence[Reading]) -> list[pa.Array]:
    first = np.array([mention.first for mention in mentions], int)
    last = np.array([mention.last for mention in mentions], int)
    return spans.fields(first, last)


def _clusters(chains: Sequence[Chain], spans: Spans, namer: Namer) -> pa.Array:
    """Return a CLUSTER for each chain, with its mentions in the order of the text."""
    mentions: list[Reading] = []
    scores: list[float | None] = []
    for chain in chains:
        scored = zip(chain.mentions, chain.scores, strict=True)
        for mention, score in sorted(scored, key=lambda pair: (pair[0].first, -pair[0].last)):
            mentions.append(mention)
            scores.append(score)
    score_values = np.array(scores, float)
    mention_structs = structs(MENTION, *_span_fields(spans, mentions), numbers(score_values, ~np.isnan(score_values)))
    part_structs = structs(SPAN, *_span_fields(spans, [part.mention for chain in chains for part in chain.parts]))
    return structs(
        CLUSTER,
        mentions=lists(mention_structs, bounds_of([len(chain.mentions) for chain in chains])),
        referent=strings([_referent(chain) for chain in chains]),
        speaker=spans.speakers(np.array([_speaker(chain) for chain in chains], int)),
        name=strings([namer.name(chain) for chain in chains]),
        parts=lists(part_structs, bounds_of([len(chain.parts) for chain in chains])),
    )
