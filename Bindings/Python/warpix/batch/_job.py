"""A job of a cohort, and what became of it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

Stage: TypeAlias = Path | str | dict[str, tuple[str, ...]]  # a file, a preset or the parameters themselves
RESULT_FILES = ("transform_file", "image_file")  # the fields of a JobResult that are paths
VERDICTS = ("ok", "folded", "worse", "unmatched", "diverged")  # from the best to the worst
UNFINISHED = ("crashed", "error", "pending")
# The fields of a JobResult that are scores, and their places in a report's figures.
SCORES = {
    "landmark_error_before": ("landmarkError", "mean", "before"),
    "landmark_error": ("landmarkError", "mean", "after"),
    "landmark_error_median": ("landmarkError", "median", "after"),
    "landmark_error_p95": ("landmarkError", "percentile95", "after"),
    "landmark_error_max": ("landmarkError", "max", "after"),
    "dice_before": ("dice", "mean", "before"),
    "dice": ("dice", "mean", "after"),
    "surface_distance_before": ("meanSurfaceDistance", "mean", "before"),
    "surface_distance": ("meanSurfaceDistance", "mean", "after"),
    "hausdorff95_before": ("hausdorff95", "mean", "before"),
    "hausdorff95": ("hausdorff95", "mean", "after"),
    "mutual_information_before": ("mutualInformation", "before"),
    "mutual_information": ("mutualInformation", "after"),
}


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

    verdict: that of register(), or a graver one from the scores. Or "error", "crashed" or "pending".
    skipped: whether an earlier run did the registration.
    report_file: the job's page, if it has one.
    The scores are None unless the job has what they need. Those without "before" are after the registration.
    """

    name: str
    verdict: str
    message: str = ""
    device: str = ""
    seconds: float | None = None
    transform_file: Path | None = None
    image_file: Path | None = None
    skipped: bool = False
    report_file: Path | None = None
    landmark_error_before: float | None = None
    landmark_error: float | None = None
    landmark_error_median: float | None = None
    landmark_error_p95: float | None = None
    landmark_error_max: float | None = None
    dice_before: float | None = None
    dice: float | None = None
    surface_distance_before: float | None = None
    surface_distance: float | None = None
    hausdorff95_before: float | None = None
    hausdorff95: float | None = None
    mutual_information_before: float | None = None
    mutual_information: float | None = None

    @property
    def finished(self) -> bool:
        return self.verdict not in UNFINISHED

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
    truth: dict[str, Path] = field(default_factory=dict)  # landmarks and labels, by column
    wants_page: bool = False

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def needs_scores(self) -> bool:
        return self.wants_page or bool(self.truth)
