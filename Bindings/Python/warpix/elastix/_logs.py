"""Where a job's messages go."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TextIO

from .._core import Error
from .._image import FilePath
from .._messages import LOGGER

LOG_FIELDS = ("output_directory", "log_file_name", "log_to_console", "log_to_file")


@dataclass
class LoggedJob:
    output_directory: FilePath = ""
    log_file_name: str = ""
    log_to_console: bool = False
    log_to_file: bool = False
    log_level: int = 0  # above 0 only warnings and errors count, which Python gives anyway
    number_of_threads: int = 0

    def check_log(self) -> None:
        if self.log_to_file and not self.output_directory:
            raise Error("log_to_file needs an output_directory. Give one.")

    def console(self) -> TextIO | None:
        return sys.stdout if self.log_to_console and self.log_level == 0 else None


@contextmanager
def messages_to(stream: TextIO | None) -> Iterator[None]:
    if stream is None:
        yield
        return
    handler, level = logging.StreamHandler(stream), LOGGER.level
    LOGGER.addHandler(handler)
    LOGGER.setLevel(logging.INFO)
    try:
        yield
    finally:
        LOGGER.removeHandler(handler)
        LOGGER.setLevel(level)
