"""What a job has to say."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

Progress: TypeAlias = Callable[[float], object]
LOGGER = logging.getLogger("warpix")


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


@contextmanager
def listening(progress: Progress | None = None, depth: int = 0) -> Iterator[Listener]:
    """Warns afterwards, so that a warning made an error does not cost the job its files.

    `depth` counts the package's calls between the public one and this.
    """
    listener = Listener(progress)
    yield listener
    for text in listener.warnings:
        warnings.warn(text, JobWarning, stacklevel=4 + depth)
