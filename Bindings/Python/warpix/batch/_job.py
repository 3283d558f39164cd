"""A job of a cohort, and what became of it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

Stage: TypeAlias = Path | str | dict[str, tuple[str, ...]]  # a file, a preset or the parameters themselves
RESULT_FILES = ("transform_file", "image_file")  # the fields of a JobResult that are paths


class Preset(str):
    """A name that means the preset even if a file has it too."""


def name_of_number(number: int) -> str:
    return f"{number:04}"


def folder_key_of(name: str) -> str:
    """Some file systems ignore case, and Windows's shares a last dot."""
    return name.casefold().rstrip(". ")


@dataclass(frozen=True)
class JobResult:
    """A row of the summary.

    verdict: that of register(), or "error", "crashed" or "pending", which have no results.
    skipped: whether an earlier run did the job.
    """

    name: str
    verdict: str
    message: str = ""
    device: str = ""
    seconds: float | None = None
    transform_file: Path | None = None
    image_file: Path | None = None
    skipped: bool = False

    @property
    def finished(self) -> bool:
        return self.verdict not in ("error", "crashed", "pending")

    @property
    def succeeded(self) -> bool:
        """Whether it has results, and they align the images."""
        return self.finished and self.verdict not in ("unmatched", "diverged")


@dataclass(frozen=True)
class Job:
    """Its paths are absolute, since a worker may have another working folder. "identity" is none."""

    place: str  # for messages, such as "jobs.csv, line 3"
    table: Path | None
    folder: Path
    is_named: bool  # or else numbered
    files: dict[str, Path]  # by column
    stages: tuple[Stage, ...]
    overrides: dict[str, tuple[str, ...]]
    problem: str = ""  # why it cannot begin
    reading: dict[str, Any] = field(default_factory=dict)  # keywords of register(), such as channel

    @property
    def name(self) -> str:
        return self.folder.name
