"""What a job has to say."""

from __future__ import annotations

import inspect
import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ._core import Error
from ._progress import Progress

LOGGER = logging.getLogger("warpix")
_OWN_MODULES = ("warpix._", "warpix.elastix", "warpix.features", "warpix.filters", "contextlib")


class JobWarning(UserWarning):
    """What the programs print as WARNING: the job has its result, which may not be what was meant."""


class Listener:
    """The native code calls these on the job's thread, where it also looks for Ctrl-C."""

    def __init__(self, progress: Progress | None) -> None:
        self.warnings: list[str] = []
        self._progress = progress

    def info(self, text: str) -> None:
        LOGGER.info("%s", text)

    def warning(self, text: str) -> None:
        self.warnings.append(text)

    def progress(self, fraction: float) -> None:
        if self._progress is not None:
            self._progress(fraction)


def warn(texts: Iterable[str]) -> None:
    """At the line that called the package."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith(_OWN_MODULES):
        level, frame = level + 1, frame.f_back
    for text in texts:
        warnings.warn(text, JobWarning, stacklevel=level)


@contextmanager
def collecting(progress: Progress | None = None) -> Iterator[Listener]:
    """An Error takes the warnings along. Otherwise they are the caller's to give."""
    listener = Listener(progress)
    try:
        yield listener
    except Error as problem:
        for text in listener.warnings:
            problem.add_note(f"WARNING: {text}")
        raise


@contextmanager
def listening() -> Iterator[Listener]:
    """Warns afterwards, so that a warning made an error does not cost the job its files."""
    with collecting() as listener:
        yield listener
    warn(listener.warnings)
