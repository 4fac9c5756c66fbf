"""Chooses the device that a model runs on, and lets a GPU work only once it has given the CPU's answers."""

import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from zarengine.models.folder import ModelFolder
from zarengine.models.network import DeviceError, Placement, choose_backend, using_device
from zarengine.schema.errors import lacking
from zarengine.text.timeline import Timeline

_DRIVERS = (Path("/dev/nvidiactl"), Path("/dev/dxg"))  # the second is WSL's
_OLDEST = (8, 0)  # the compute capability that Triton asks for

_STORIES = (
    "姉は駅で切符を買った。改札で落として、駅員に探してもらった。",
    "先生が教室で本を読んだ。表紙は青く、読み終えると机に置いた。",
    "私は朝早く起きて、犬に餌をやった。それから公園まで歩いた。",
    "Anna bought a ticket at the station. She lost it, and a guard found it for her. ",
    "The teacher read a book to his class. They liked the book, and they thanked him. ",
)
_TRIAL = (*_STORIES, "".join(_STORIES) * 3)  # the last takes several windows
_SURE = 0.7  # an answer with this score on one device must be given on the other,
_GIVEN = 0.2  # with at least this score
_TOLERATED = 0.1  # the share of sure answers that may differ, since the two devices round differently


def place(folder: ModelFolder, asked: Placement) -> Placement:
    """Fill in the device: the one that was named, or else a GPU for a family that prefers one, where there is one."""
    if asked.device:
        return asked
    on_gpu = folder.family.prefers_gpu and asked.backend != "onnx" and _has_gpu()
    return replace(asked, device="cuda" if on_gpu else "cpu")


def may_use_gpu() -> bool:
    """Say whether this process could have a GPU at all. A Ray worker has only the GPUs that it was given."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") == "" or not any(driver.exists() for driver in _DRIVERS):
        return False
    is_ray_worker = "RAY_RAYLET_PID" in os.environ and "ray" in sys.modules
    return not is_ray_worker or bool(sys.modules["ray"].get_gpu_ids())


def _has_gpu() -> bool:
    """Say whether there is a GPU that our kernel runs on. Importing torch takes seconds, so that comes last."""
    if not may_use_gpu() or lacking("train") or not find_spec("triton"):
        return False
    try:
        with using_device("cuda"):
            import torch

            return torch.cuda.is_available() and torch.cuda.get_device_capability() >= _OLDEST
    except DeviceError as error:
        _say_once(error.failure)
        return False


@cache
def _say_once(failure: str) -> None:
    print(f"zarengine: {failure} Running on the CPU instead.", file=sys.stderr)


def open_resolver(folder: ModelFolder, asked: Placement) -> Any:
    """Return a model folder's resolver. Any device but the CPU must first answer a few texts as the CPU does.

    If it fails, a device that the user named stops the run. One that we chose gives way to the CPU.
    """
    resolver_class = folder.family.load("resolver")
    placement = place(folder, asked)
    if placement.device == "cpu":
        return resolver_class(folder, placement)
    choose_backend(folder, placement)  # a wrong option is refused before the slow steps
    on_cpu = resolver_class(folder, replace(asked, device="cpu"))
    expected = trial_answers(on_cpu)
    try:
        with using_device(placement.device):
            on_device = resolver_class(folder, placement)
            check_agreement(expected, trial_answers(on_device))
    except DeviceError as error:
        if asked.device:
            raise
        _say_once(error.failure)
        return on_cpu
    return on_device


def trial_answers(resolver: Any) -> dict[tuple, float]:
    """Return a resolver's answers on a few fixed texts, each with its score."""
    columns = resolver.columns(_TRIAL, Timeline(_TRIAL), _GIVEN)
    answers: dict[tuple, float] = {}
    for name, column in columns.items():
        for number, value in enumerate(column.to_pylist()):
            answers.update(_scored_answers(value, (name, number)))
    return answers


def _scored_answers(value: Any, where: tuple) -> Iterator[tuple[tuple, float]]:
    """Yield all that has a score within part of a result, under a key of its place and case and those around it."""
    if isinstance(value, list):
        for item in value:
            yield from _scored_answers(item, where)
    elif isinstance(value, dict):
        where = (*where, value.get("case"), value.get("start"), value.get("referent"))
        if value.get("score") is not None:
            yield where, value["score"]
        for inner in value.values():
            yield from _scored_answers(inner, where)


def check_agreement(expected: dict[tuple, float], found: dict[tuple, float]) -> None:
    """Raise ValueError if two devices differ in more of their sure answers than rounding explains."""
    sure = {key for answers in (expected, found) for key, score in answers.items() if score >= _SURE}
    differing = sure - (expected.keys() & found.keys())
    if len(differing) > max(2, _TOLERATED * len(sure)):
        raise ValueError(f"{len(differing)} of {len(sure)} trial answers differ from the CPU's")
