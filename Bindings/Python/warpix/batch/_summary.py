"""The table of all jobs' verdicts."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

from .. import _core
from ._job import RESULT_FILES, Job, JobResult

SUMMARY = "summary.csv"
TITLES = ("name", "verdict", "message", "device", "seconds", "fixed", "moving", *RESULT_FILES)


def _cell_of(value: object) -> str:
    """On one line, and with the apostrophe by which a spreadsheet knows that text is no formula."""
    text = " ".join(("" if value is None else str(value)).splitlines())
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def write_summary(output: Path, rows: Iterable[tuple[Job, JobResult]]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(TITLES)
    for job, result in rows:
        values = vars(result) | job.files
        for title in RESULT_FILES:
            values[title] = values[title] and f"{job.name}/{values[title].name}"
        writer.writerow(_cell_of(values[title]) for title in TITLES)
    _core.write_text(output / SUMMARY, text.getvalue().encode(errors="backslashreplace").decode())
