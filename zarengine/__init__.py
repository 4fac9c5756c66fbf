"""Finds what Japanese text leaves unsaid: omitted arguments, bridging and coreference."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from zarengine.api.document import Document
    from zarengine.api.flat_tables import flatten
    from zarengine.api.html import to_html
    from zarengine.api.pretraining_data import augment_corpus, mine_corpus
    from zarengine.api.resolver import Resolver, load
    from zarengine.mine.mined_corpus import MinedCorpus
    from zarengine.schema.errors import ZarError

__all__ = [
    "Document",
    "MinedCorpus",
    "Resolver",
    "ZarError",
    "augment_corpus",
    "flatten",
    "load",
    "mine_corpus",
    "to_html",
]
_HOMES = {
    "Document": "api.document",
    "MinedCorpus": "mine.mined_corpus",
    "Resolver": "api.resolver",
    "ZarError": "schema.errors",
    "augment_corpus": "api.pretraining_data",
    "flatten": "api.flat_tables",
    "to_html": "api.html",
    "load": "api.resolver",
    "mine_corpus": "api.pretraining_data",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts at once."""
    if name not in _HOMES:
        raise AttributeError(f"module 'zarengine' has no attribute {name!r}")
    return getattr(import_module(f"zarengine.{_HOMES[name]}"), name)
