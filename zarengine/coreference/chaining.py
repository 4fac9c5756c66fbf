"""Builds chains from left to right. Each mention joins the likeliest chain that it agrees with as a whole."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from math import exp, log
from typing import NamedTuple

from zarengine.coreference.agreement import Traits, traits_clash
from zarengine.coreference.lexicon import HE_OR_SHE, PLURAL, SEVERAL, Lexicon
from zarengine.coreference.linking import Candidates
from zarengine.coreference.reading import Form, Reading

_NAMED_GENDER = exp(4)  # how much likelier "she" is for Anna than for someone of unknown gender beside her
_RECENT = 6  # of a chain's mentions, those that a new one is compared with
_MOST_PARTS = 3
_LOOK_BACK = 24  # mentions among which the parts of a "they" are sought
_PLAUSIBLE = 0.02  # the least probability of any antecedent for which one is ever given


class Kind(IntEnum):
    """The kinds of link. Each has its own calibration and threshold, since the network is not as good at all."""

    HE_OR_SHE = 0
    IT = 1
    THEY = 2
    PARTICIPANT = 3
    """I, you or we, where the network decides."""
    DEMONSTRATIVE = 4
    SAME_NOUN = 5
    SAME_SENTENCE = 6
    """Another noun in the same sentence, as in apposition."""
    OTHER_NOUN = 7
    SPEAKER = 8
    """An "I", or a speaker's name, by rule."""
    ADDRESSEE = 9
    """A "you", by rule."""


_KIND_OF_FORM = {
    Form.HE_OR_SHE: Kind.HE_OR_SHE,
    Form.IT: Kind.IT,
    Form.THEY: Kind.THEY,
    Form.I: Kind.PARTICIPANT,
    Form.YOU: Kind.PARTICIPANT,
    Form.WE: Kind.PARTICIPANT,
    Form.DEMONSTRATIVE: Kind.DEMONSTRATIVE,
}


@dataclass(slots=True, eq=False)
class Chain:
    """The mentions of one entity."""

    traits: Traits
    mentions: list[Reading] = field(default_factory=list)
    scores: list[float | None] = field(default_factory=list)
    """Per mention, the chance that it belongs here. The first has none."""
    voice: int | None = None
    """The speaker, or the author, that the entity is."""
    addressed_by: set[int] = field(default_factory=set)
    """The voices that call it "you"."""
    is_quoted_i: bool = False
    parts: list["Part"] = field(default_factory=list)
    """The entities that a plural stands for together."""


class Part(NamedTuple):
    """One of the entities that a plural stands for."""

    chain: Chain
    mention: Reading
    """Its last mention before the plural, a noun if there was one lately."""


class Link(NamedTuple):
    """The best chain for a mention, whether or not its score is high enough."""

    mention: Reading
    antecedent: Reading
    kind: Kind
    chain_probability: float
    any_probability: float
    """That of all the chains that the mention agrees with."""


class Scoring(NamedTuple):
    """How a link's probabilities become its score, and how high that must be."""

    calibration: Sequence[Sequence[float]]
    """Per kind: a bias, and the weights of the log odds of the chain and of any chain. It is empty if none was fit."""
    thresholds: Sequence[float]
    """Per kind."""
    accent_prior: float
    """What a lost accent adds to the log odds of a link to another noun, and what an accent takes away."""

    def score(self, link: Link) -> float:
        """Return the chance that a link is right. See zarengine.models.calibration for the formula."""
        bias, for_chain, for_any = self.calibration[link.kind] if self.calibration else (0, 0, 1)
        log_odds = bias + for_chain * _log_odds(link.chain_probability) + for_any * _log_odds(link.any_probability)
        if link.kind is Kind.OTHER_NOUN and link.mention.sentence - link.antecedent.sentence <= 1:
            log_odds += self.accent_prior * link.mention.sounds_given
        return min(round(1 / (1 + exp(-log_odds)), 3), 0.999)


def _log_odds(probability: float) -> float:
    probability = min(max(probability, 1e-5), 1 - 1e-5)
    return log(probability / (1 - probability))


class ChainBuilder:
    """Builds the chains of one document."""

    def __init__(
        self, mentions: Sequence[Reading], speakers: dict[int, Traits], lexicon: Lexicon, scoring: Scoring
    ) -> None:
        self._mentions = mentions
        self._speakers = speakers
        self._lexicon = lexicon
        self._scoring = scoring
        self._chain_of: list[Chain] = []
        self._chain_of_voice: dict[int, Chain] = {}
        self.chains: list[Chain] = []
        """All entities, those with one mention too, in the order of their first heads."""
        self.links: list[Link] = []
        """All links that were weighed, for calibration."""

    def build(self, candidates: Candidates) -> None:
        """Place every mention."""
        offset = self._mentions[0].number
        bounds = candidates.bounds[offset : offset + len(self._mentions) + 1]
        own = slice(bounds[0], bounds[-1])
        antecedents = (candidates.mention[own] - offset).tolist()
        odds = candidates.odds[own].tolist()
        edges = (bounds - bounds[0]).tolist()
        for mention, low, high in zip(self._mentions, edges, edges[1:], strict=False):
            self._chain_of.append(self._place(mention, antecedents[low:high], odds[low:high]))

    def _place(self, mention: Reading, antecedents: list[int], odds: list[float]) -> Chain:
        """Put a mention into a chain, a new one if need be, and return that."""
        if mention.is_idiom:
            return Chain(Traits(nature=0))  # nothing agrees with it
        link = self._link_by_rule(mention) or self._link_by_network(mention, antecedents, odds)
        chain = score = None
        if link:
            self.links.append(link)
            score = self._scoring.score(link)
            if score >= self._scoring.thresholds[link.kind] and score > 0:
                chain = self._chain(link.antecedent)
        is_plural = mention.wording.form is Form.THEY and mention.wording.traits.nature == PLURAL
        parts = self._parts(mention, chain) if is_plural else []
        if chain is None or parts:
            score = None
            chain = Chain(mention.wording.traits, parts=parts)
            self.chains.append(chain)
        self._add(mention, score, chain)
        return chain

    def _chain(self, mention: Reading) -> Chain:
        return self._chain_of[mention.number - self._mentions[0].number]

    def _add(self, mention: Reading, score: float | None, chain: Chain) -> None:
        form = mention.wording.form
        chain.mentions.append(mention)
        chain.scores.append(score)
        if chain.traits is not mention.wording.traits:
            chain.traits = chain.traits.joined(mention.wording.traits)
        if mention.means is not None and mention.means not in self._chain_of_voice:
            chain.voice = mention.means
            chain.traits = chain.traits.joined(self._traits_of_voice(mention.means))
            self._chain_of_voice[mention.means] = chain
        if form is Form.YOU and not mention.is_quoted:
            chain.addressed_by.add(mention.voice)
        chain.is_quoted_i |= form is Form.I and mention.means is None

    def _traits_of_voice(self, voice: int) -> Traits:
        return self._speakers.get(voice, Traits(HE_OR_SHE))

    def _link_by_rule(self, mention: Reading) -> Link | None:
        chain = None if mention.means is None else self._chain_of_voice.get(mention.means)
        if chain is None:
            return None
        if traits_clash(mention.wording.traits, chain.traits, self._lexicon):
            mention.means = None
            return None
        kind = Kind.ADDRESSEE if mention.wording.form is Form.YOU else Kind.SPEAKER
        return Link(mention, chain.mentions[-1], kind, 1, 1)

    def _link_by_network(self, mention: Reading, antecedents: list[int], odds: list[float]) -> Link | None:
        """Return the link to the chain whose mentions together have the best odds, among those that may be joined."""
        if sum(odds) < _PLAUSIBLE:
            return None
        if mention.wording.form is Form.HE_OR_SHE:
            odds = self._preferring_named_gender(mention, antecedents, odds)
        totals: dict[Chain, float] = {}
        likeliest: dict[Chain, int] = {}
        for number, own_odds in zip(antecedents, odds, strict=True):
            chain = self._chain_of[number]
            totals[chain] = totals.get(chain, 0) + own_odds
            likeliest.setdefault(chain, number)
        totals = {chain: total for chain, total in totals.items() if self._may_join(mention, chain)}
        all_odds = sum(totals.values())
        if all_odds / (1 + all_odds) < _PLAUSIBLE:
            return None
        best = max(totals, key=totals.__getitem__)
        antecedent = self._mentions[likeliest[best]]
        kind = _kind(mention, antecedent, best)
        return Link(mention, antecedent, kind, totals[best] / (1 + all_odds), all_odds / (1 + all_odds))

    def _preferring_named_gender(self, pronoun: Reading, antecedents: list[int], odds: list[float]) -> list[float]:
        """Return the odds, lowered for people of unknown gender near one whose words give the pronoun's gender."""
        gender = pronoun.wording.traits.nature
        candidates = [self._mentions[antecedent] for antecedent in antecedents]
        matching = {
            candidate.sentence
            for candidate in candidates
            if candidate.wording.form is Form.NOUN and candidate.wording.traits.nature & HE_OR_SHE == gender
        }
        return [
            own_odds / _NAMED_GENDER
            if self._chain(candidate).traits.nature & HE_OR_SHE == HE_OR_SHE and candidate.sentence in matching
            else own_odds
            for candidate, own_odds in zip(candidates, odds, strict=True)
        ]

    def _may_join(self, mention: Reading, chain: Chain) -> bool:
        if traits_clash(mention.wording.traits, chain.traits, self._lexicon):
            return False
        if chain.mentions[-1].first >= mention.first and mention.wording.form is Form.NOUN:
            return False  # "his father" is not "his"
        if mention.means is not None:
            if mention.wording.form is Form.I and not chain.addressed_by:
                return False  # the network takes "my" in "Anna met my brother" for Anna
            traits = self._traits_of_voice(mention.means)
            is_taken = chain.voice is not None or chain.is_quoted_i or not _may_be(mention.means, chain)
            return not is_taken and not traits_clash(traits, chain.traits, self._lexicon)
        match mention.wording.form:
            case Form.I:
                return chain.voice != mention.voice
            case Form.YOU if not mention.is_quoted:
                return chain.voice != mention.voice and not _crosses_unknown_turns(mention.voice, chain)
            case Form.HE_OR_SHE:
                return chain.voice != mention.voice or mention.is_quoted
            case Form.NOUN if mention.wording.noun in self._lexicon.roles:
                return not self._has_another_role(mention, chain)
        return True

    def _has_another_role(self, mention: Reading, chain: Chain) -> bool:
        """Tell "the visitor" from "the nurse" of an earlier sentence. A text gives several roles only to the named."""
        recent = chain.mentions[-_RECENT:]
        if chain.traits.names or chain.voice is not None or recent[-1].sentence == mention.sentence:
            return False
        roles = self._lexicon.roles.intersection(earlier.wording.noun for earlier in recent)
        return bool(roles) and roles.isdisjoint(mention.wording.lowered)

    def _parts(self, pronoun: Reading, linked: Chain | None) -> list[Part]:
        """Return the people that a "they" stands for together: those just mentioned, if it has nothing better."""
        before = pronoun.number - self._mentions[0].number
        recent = [m for m in self._mentions[max(0, before - _LOOK_BACK) : before] if pronoun.sentence - m.sentence <= 1]
        has_plural = any(mention.wording.traits.nature == SEVERAL for mention in recent)
        if has_plural or (linked is not None and not linked.traits.is_person):
            return []
        people_in: dict[int, list[Chain]] = {}
        for mention in recent:
            chain = self._chain(mention)
            people = people_in.setdefault(mention.sentence, [])
            if _is_individual(mention, chain) and chain not in people and not _is_inside(mention, recent):
                people.append(chain)
        people = max(reversed(people_in.values()), key=len, default=[])
        # The network may have chosen one of them, as if "they" were singular.
        has_better = linked is not None and not (linked in people and _is_only_named(linked, pronoun))
        if has_better or not 2 <= len(people) <= _MOST_PARTS:
            return []
        parts = [Part(chain, _last_noun(chain)) for chain in people]
        return sorted(parts, key=lambda part: part.mention.first)


def _last_noun(chain: Chain) -> Reading:
    nouns = [mention for mention in chain.mentions[-_RECENT:] if mention.wording.form is Form.NOUN]
    return (nouns or chain.mentions)[-1]


def _is_individual(mention: Reading, chain: Chain) -> bool:
    """Say whether a mention is of one person, by its own words or as the name of someone who was called he or she."""
    wording = mention.wording
    is_name = wording.words[wording.head][0].isupper()
    is_third_person = wording.form in (Form.NOUN, Form.HE_OR_SHE)
    return is_third_person and chain.traits.is_person and (wording.traits.is_person or is_name)


def _is_inside(mention: Reading, others: Sequence[Reading]) -> bool:
    return any(other is not mention and other.first <= mention.first <= mention.last <= other.last for other in others)


def _is_only_named(chain: Chain, pronoun: Reading) -> bool:
    """Say whether a person was last mentioned before a pronoun's sentence, and has not lately been called "they"."""
    was_they = any(mention.wording.form is Form.THEY for mention in chain.mentions[-_RECENT:])
    return not was_they and chain.mentions[-1].sentence < pronoun.sentence


def _may_be(voice: int, chain: Chain) -> bool:
    """Say whether a chain may turn out to be a voice. Nobody is their own "you"."""
    return voice not in chain.addressed_by and not _crosses_unknown_turns(voice, chain)


def _crosses_unknown_turns(voice: int, chain: Chain) -> bool:
    """Say whether a voice's "I" or "you" would be chained with another turn's, where a speaker is unknown."""
    others = chain.addressed_by if chain.voice is None else {chain.voice, *chain.addressed_by}
    return any(other != voice and min(other, voice) < 0 for other in others)


def _kind(mention: Reading, antecedent: Reading, chain: Chain) -> Kind:
    wording = mention.wording
    if wording.form is not Form.NOUN:
        return _KIND_OF_FORM[wording.form]
    for earlier in (antecedent, *chain.mentions[-_RECENT:]):
        if earlier.wording.noun in wording.lowered or wording.noun in earlier.wording.lowered:
            return Kind.SAME_NOUN
    return Kind.SAME_SENTENCE if antecedent.sentence == mention.sentence else Kind.OTHER_NOUN
