"""Gold corpora in KNP format: KWDLC, the Wikipedia Annotated Corpus, J-CRe3 and the Kyoto corpus."""

import logging
from collections.abc import Iterable, Iterator
from itertools import groupby

from rhoknp import BasePhrase, Document, Sentence
from rhoknp.cohesion import Argument, EndophoraArgument, ExophoraArgument, ExophoraReferent
from rhoknp.props import DepType
from rhoknp.utils.comment import extract_did_and_sid

from zarengine.corpus.formats.interface import join_lines
from zarengine.corpus.lines import Line
from zarengine.schema.gold import Answers, GoldDocument, Phrase
from zarengine.schema.relations import REFERENTS, referent_target

# A relation's own tag, then the tags that also count as right.
_TAGS = {"ga": ("ガ", "判ガ"), "o": ("ヲ",), "ni": ("ニ",), "ga2": ("ガ２",), "bridging": ("ノ", "ノ？")}
_REFERENTS = dict(zip(("著者", "読者", "不特定:人", "不特定:物"), map(referent_target, REFERENTS), strict=True))
_SENTENCE_IDS = [Sentence.SID_PAT_KWDLC, Sentence.SID_PAT_WAC, Sentence.SID_PAT]


def knp_documents(lines: Iterable[Line]) -> Iterator[Line]:
    """Yield each document's lines as one. An empty line or EOD ends it, and so does another document's sentence id."""
    count = 0
    latest = None

    def document_number(line: Line) -> int | None:
        nonlocal count, latest
        if line.text.strip() in ("", "EOD"):
            return None
        if line.text.startswith("# S-ID:"):
            name, _, _ = extract_did_and_sid(line.text.strip(), patterns=_SENTENCE_IDS)
            count += name != latest
            latest = name
        return count

    for number, run in groupby(lines, document_number):
        if number is not None:
            yield join_lines(run)


def parse_knp(block: str) -> GoldDocument:
    """Return one document. Raise ValueError if it is not in KNP format."""
    logging.getLogger("rhoknp").setLevel(logging.ERROR)
    try:
        document = Document.from_knp(block + "\n")
        if not document.base_phrases:
            raise ValueError("it has no base phrases")
        # rhoknp keeps entities in process-wide state, which the next parse resets: convert at once.
        return _convert(document)
    except (AttributeError, IndexError, AssertionError) as error:
        raise ValueError(error) from error


def _convert(document: Document) -> GoldDocument:
    lines, phrases, offset = [], [], 0
    for number, sentence in enumerate(document.sentences):
        for phrase in sentence.base_phrases:
            found = Phrase(offset, offset + _head_length(phrase), number, _answers(phrase))
            phrases.append(found._replace(voice=_voice(phrase)) if found.is_predicate else found)
            offset += len(phrase.text)
        lines.append("".join(phrase.text for phrase in sentence.base_phrases))
        offset += 1
    return GoldDocument(document.doc_id, "\n".join(lines), phrases)


def _head_length(phrase: BasePhrase) -> int:
    """Count the characters up to the end of the content word, nominal suffixes included."""
    length = end = 0
    for morpheme in phrase.morphemes:
        length += len(morpheme.text)
        if morpheme.pos in ("特殊", "接頭辞"):
            continue
        if end and morpheme.pos not in ("名詞", "未定義語") and "名詞" not in morpheme.subpos:
            break
        end = length
    return end or length


def _voice(phrase: BasePhrase) -> str:
    """Go by the suffixes. れる and られる also mark ability and respect, and the corpora do not tell these apart."""
    suffixes = {morpheme.lemma for morpheme in phrase.morphemes if morpheme.pos == "接尾辞"}
    if suffixes & {"れる", "られる"}:
        return "passive"
    return "causative" if suffixes & {"せる", "させる", "す", "さす"} else "active"


def _answers(phrase: BasePhrase) -> dict[str, Answers]:
    answers = {}
    for name, tags in _TAGS.items():
        labelled = _arguments(phrase, phrase.pas.get_arguments(tags[0], relax=False))
        accepted = [found for tag in tags for found in phrase.pas.get_arguments(tag, include_nonidentical=True)]
        answers[name] = Answers(labelled, _arguments(phrase, accepted))
    answers["coreference"] = Answers(_coreferents(phrase, nearly=False), _coreferents(phrase, nearly=True))
    if (parent := phrase.parent) is not None:
        answers["head"] = Answers([parent.global_index], [parent.global_index])
        if phrase.dep_type == DepType.PARALLEL and _is_plain_noun(phrase):
            answers["conjunct"] = answers["head"]
    return {name: found for name, found in answers.items() if found.accepted}


def _is_plain_noun(phrase: BasePhrase) -> bool:
    inflects = any(morpheme.conjtype != "*" for morpheme in phrase.morphemes)
    return not inflects and any(morpheme.pos == "名詞" for morpheme in phrase.morphemes)


def _arguments(phrase: BasePhrase, arguments: Iterable[Argument]) -> list[int]:
    """Keep what the corpora's own evaluator keeps: no phrase itself, no later sentence, four referents."""
    targets = []
    for argument in arguments:
        if isinstance(argument, EndophoraArgument):
            target = argument.base_phrase
            if target is not phrase and target.sentence.index <= phrase.sentence.index:
                targets.append(target.global_index)
        elif isinstance(argument, ExophoraArgument):
            targets += _referents([argument.exophora_referent])
    return list(dict.fromkeys(targets))


def _coreferents(phrase: BasePhrase, nearly: bool) -> list[int]:
    mentions = (mention.global_index for mention in phrase.get_coreferents(include_nonidentical=nearly))
    entities = phrase.entities_all if nearly else phrase.entities
    referents = _referents(entity.exophora_referent for entity in entities)
    return sorted({index for index in mentions if index < phrase.global_index} | set(referents))


def _referents(referents: Iterable[ExophoraReferent | None]) -> list[int]:
    return [_REFERENTS[found.type.value] for found in referents if found and found.type.value in _REFERENTS]
