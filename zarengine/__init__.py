"""Finds what Japanese text leaves unsaid: omitted arguments, bridging and coreference."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from zarengine.api.document import Document
    from zarengine.api.resolver import Resolver, load
    from zarengine.schema.errors import ZarError

__all__ = ["Document", "Resolver", "ZarError", "load"]
_HOMES = {"Document": "api.document", "Resolver": "api.resolver", "load": "api.resolver", "ZarError": "schema.errors"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts at once."""
    if name not in _HOMES:
        raise AttributeError(f"module 'zarengine' has no attribute {name!r}")
    return getattr(import_module(f"zarengine.{_HOMES[name]}"), name)
