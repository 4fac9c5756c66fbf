"""The error that users can act on."""

from importlib.util import find_spec

_EXTRAS = {
    "train": ("torch", "transformers", "deepspeed", "onnx", "pydantic", "tensorboardX"),
    "ray": ("ray",),
    "speech": ("librosa", "faster_whisper", "torch", "transformers"),
}


class ZarError(Exception):
    """Work cannot start or go on. The message is one line: the cause, then what to do."""


def lacking(extra: str) -> list[str]:
    """Return the packages of an extra that are not installed."""
    return [name for name in _EXTRAS[extra] if find_spec(name) is None]


def require_extra(extra: str, purpose: str) -> None:
    """Refuse, with the command that helps, when the packages of an extra are not installed."""
    if missing := lacking(extra):
        raise ZarError(f'{purpose} needs {", ".join(missing)}. In the zarengine folder, run: pip install ".[{extra}]"')


def check_threshold(threshold: float | None) -> None:
    """Refuse a threshold that is no probability."""
    if threshold is not None and not 0 <= threshold <= 1:
        raise ZarError(f"A threshold of {threshold} is no probability. Give one from 0 to 1.")
