"""Writes results as CoNLL-U, annotated as CorefUD has it: mentions with heads, bridging, and empty nodes."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import IO, NamedTuple

import pyarrow as pa

from zarengine.coreference.head_rules import guess_head
from zarengine.corpus.files import InputFile
from zarengine.interchange.analysed_rows import Analysed, Row, UniqueNames, analysed_rows, one_line
from zarengine.interchange.conllu_sentences import NEW_DOCUMENT, GivenSentences, Node, Sentence, own_sentences, words_of

_DECLARATION = "# global.Entity = eid-etype-head-other"
_DEPENDENCIES = {"ga": "nsubj", "o": "obj", "ni": "obl", "ga2": "nsubj:outer"}
_OUTSIDE_IDS = re.compile(r"[\s/]")  # udapi takes what follows a slash for the name of a parallel tree


class _Mention(NamedTuple):
    """A run of nodes of one sentence."""

    first: Node
    last: Node
    head: Node
    entity: str


def write_conllu(batches: Iterable[pa.RecordBatch], stream: IO[bytes], inputs: Sequence[InputFile] = ()) -> None:
    """Write results as one CoNLL-U file. A document that came from CoNLL-U keeps all but its coreference.

    The format has no document without a word, so an empty text is left out, and so is any other row with an error.
    """
    given = GivenSentences(inputs)
    names = UniqueNames()
    entity_numbers = count(1)
    is_first = True
    for document in analysed_rows(batches, "CoNLL-U", wanted=lambda row: row["language"] == "ja"):
        row = document.row
        if not row["text"]:
            continue
        sentences = given.take(row["text"])
        if sentences is None and not row["error"]:
            sentences = own_sentences(document, names.take(_OUTSIDE_IDS.sub("_", row["id"])))
        if sentences:
            _Annotator(document, sentences, entity_numbers).annotate()
            _open_document(sentences[0].comments, row["id"], is_first)
            stream.writelines(f"{line}\n".encode(errors="surrogateescape") for line in _lines(sentences))
            is_first = False


def _open_document(comments: list[str], name: str, is_first: bool) -> None:
    """Declare the fields of mentions. An input that names no document gets a name only if it follows another."""
    if not is_first and not any(map(NEW_DOCUMENT.match, comments)):
        comments.insert(0, f"# newdoc id = {one_line(name)}")
    place = next((at + 1 for at, line in enumerate(comments) if NEW_DOCUMENT.match(line)), 0)
    comments.insert(place, _DECLARATION)


def _lines(sentences: Sequence[Sentence]) -> Iterator[str]:
    for sentence in sentences:
        yield from sentence.comments
        yield from (node.line() for node in sentence.nodes)
        yield ""


class _Annotator:
    """Puts the links of one result into its sentences."""

    def __init__(self, document: Analysed, sentences: Sequence[Sentence], entity_numbers: Iterator[int]) -> None:
        self.row = document.row
        self.sentences = sentences
        self.entity_numbers = entity_numbers
        self.phrase_heads = [phrase.head for phrase in document.phrases]
        self.words = words_of(sentences)
        self.starts = [word.start for word in self.words]
        self.ends = [word.end for word in self.words]
        self.sentence_of = {node: sentence for sentence in sentences for node in sentence.nodes}
        self.mentions: dict[tuple[Node, Node], _Mention] = {}  # the format allows one entity for a span
        self.participants: dict[str, str] = {}

    def annotate(self) -> None:
        """Add the notes in MISC, and the empty nodes."""
        for cluster in self.row["clusters"]:
            entity = self._participant(cluster) if cluster["referent"] else self._new_entity()
            for span in cluster["mentions"]:
                self._mention(span, entity)
        for predicate in self.row["predicates"]:
            for argument in predicate["arguments"]:
                if argument["kind"] != "overt":
                    self._add_empty_node(predicate, argument)
        links: dict[tuple[Node, str], list[str]] = defaultdict(list)
        for key, source, target in self._links_between_entities():
            if target != source.entity:
                links[source.first, key].append(f"{target}<{source.entity}")
        for (node, key), pairs in links.items():
            node.misc.append(f"{key}={','.join(dict.fromkeys(pairs))}")
        self._write_brackets()

    def _new_entity(self) -> str:
        return f"e{next(self.entity_numbers)}"

    def _participant(self, target: Row) -> str:
        """Return the entity of a referent. An author or a reader is one throughout, and each "someone" is another."""
        if target["referent"] not in ("author", "reader"):
            return self._new_entity()
        key = target["speaker"] or target["referent"]
        if key not in self.participants:
            self.participants[key] = self._new_entity()
        return self.participants[key]

    def _mention(self, span: Row, entity: str | None = None) -> _Mention:
        """Return the mention of a span. If there is none yet, it is added, to the `entity` or to one of its own."""
        words = self._words_in(span)
        key = (words[0], words[-1])
        if key not in self.mentions:
            self.mentions[key] = _Mention(*key, self._head(words), entity or self._new_entity())
        return self.mentions[key]

    def _words_in(self, span: Row) -> list[Node]:
        """Return the words that a span touches, as far as they are in one sentence."""
        first = min(bisect_right(self.ends, span["start"]), len(self.words) - 1)
        words = self.words[first : max(bisect_left(self.starts, span["end"]), first + 1)]
        return [word for word in words if self.sentence_of[word] is self.sentence_of[words[0]]]

    def _head(self, words: Sequence[Node]) -> Node:
        """Return the word on which the others depend: by the input's syntax if it has any, and otherwise by rule."""
        inside = {word.id for word in words}
        tops = [word for word in words if word.head != "_" and word.head not in inside and word.deprel != "punct"]
        if tops:
            governors = {word.head for word in words}
            return next((word for word in tops if word.id in governors), tops[0])
        if not self.phrase_heads:
            return words[guess_head([word.form for word in words])]
        content_word = self.phrase_heads[max(bisect_left(self.phrase_heads, words[-1].end) - 1, 0)]
        return next((word for word in words if word.end > content_word), words[-1])

    def _add_empty_node(self, predicate: Row, argument: Row) -> None:
        """Put a node for an omitted argument before its predicate, as a mention of what it stands for."""
        words = self._words_in(predicate)
        nodes = self.sentence_of[words[0]].nodes
        place = nodes.index(words[0])
        if place > 0 and "-" in nodes[place - 1].id:
            place -= 1
        before = str(int(words[0].id) - 1)
        number = 1 + sum(node.id.startswith(f"{before}.") for node in nodes)
        node = Node(f"{before}.{number}", "_", upos="PRON")
        node.deps = f"{self._head(words).id}:{_DEPENDENCIES[argument['case']]}"
        if argument["referent"]:
            node.misc.append(f"Referent={argument['referent']}")
        nodes.insert(place, node)
        entity = self._participant(argument) if argument["referent"] else self._mention(argument).entity
        self.mentions[node, node] = _Mention(node, node, node, entity)

    def _links_between_entities(self) -> Iterator[tuple[str, _Mention, str]]:
        """Yield the key in MISC, the mention that has the link, and the entity that it leads to."""
        mentioned = {mention.entity for mention in self.mentions.values()}
        for bridge in self.row["bridges"]:
            antecedent = bridge["antecedent"]
            if not antecedent["referent"]:
                yield "Bridge", self._mention(bridge["anaphor"]), self._mention(antecedent).entity
            elif self._participant(antecedent) in mentioned:
                yield "Bridge", self._mention(bridge["anaphor"]), self._participant(antecedent)
        for cluster in self.row["clusters"]:
            for part in cluster.get("parts") or []:
                yield "SplitAnte", self._mention(cluster["mentions"][0]), self._mention(part).entity

    def _write_brackets(self) -> None:
        """Write each mention as (entity--head … entity). Its head is counted among its nodes, empty ones included."""
        nodes = [node for sentence in self.sentences for node in sentence.nodes if "-" not in node.id]
        place = {node: number for number, node in enumerate(nodes)}
        opening: dict[Node, str] = defaultdict(str)
        single: dict[Node, str] = defaultdict(str)
        closing: dict[Node, str] = defaultdict(str)
        # Longer mentions open first and close last.
        for first, last, head, entity in sorted(self.mentions.values(), key=lambda m: (place[m.first], -place[m.last])):
            bracket = f"({entity}--{place[head] - place[first] + 1}"
            if first is last:
                single[first] += f"{bracket})"
            else:
                opening[first] += bracket
                closing[last] = f"{entity}){closing[last]}"
        for node in {*opening, *single, *closing}:
            # A one-word mention stands inside the others: after those that open, or else before those that close.
            if opening[node]:
                node.misc.append(f"Entity={closing[node]}{opening[node]}{single[node]}")
            else:
                node.misc.append(f"Entity={single[node]}{closing[node]}")
            node.misc.sort(key=lambda note: note.partition("=")[0].lower())
