"""What could be written into a batch of Japanese results."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from zarengine.japanese.restoration.antecedents import Antecedents
from zarengine.japanese.restoration.grammar import read_grammar
from zarengine.japanese.restoration.omissions import Omissions
from zarengine.japanese.restoration.pointing_words import name_pointing_words
from zarengine.schema.edits import Naming, Omission
from zarengine.schema.restore_options import RestoreOptions
from zarengine.text.markup.prose import Prose

Row = Mapping[str, Any]


def propose(rows: Sequence[Row], texts: Sequence[Prose], options: RestoreOptions) -> Iterator[list[Omission | Naming]]:
    """Yield, for each row, its omitted participants and the names for its pronouns."""
    for row, grammar in zip(rows, read_grammar(rows, texts), strict=True):
        proposed: list[Omission | Naming] = []
        if grammar.flags:
            antecedents = Antecedents(row, grammar)
            proposed += Omissions(row, grammar, antecedents, options)
            if options.names:
                proposed += name_pointing_words(grammar, antecedents)
        yield proposed
