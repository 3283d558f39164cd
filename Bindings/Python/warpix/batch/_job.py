"""A job of a cohort, and what became of it."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

Stage: TypeAlias = Path | str | dict[str, tuple[str, ...]]  # a file, a preset or the parameters themselves
RESULT_FILES = ("transform_file", "image_file")  # the fields of a JobResult that are paths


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


@dataclass(frozen=True)
class Job:
    """Its paths are absolute, since a worker may have another working folder."""

    place: str  # for messages, such as "jobs.csv, line 3"
    folder: Path
    files: dict[str, Path]  # by column
    stages: tuple[Stage, ...]
    problem: str = ""  # why it cannot begin

    @property
    def name(self) -> str:
        return self.folder.name
