"""A job's scores and its page. They have a part of its record to themselves, so they are renewed alone."""

import json
from dataclasses import replace
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from .. import _core
from .._core import Error
from .._inputs import reading_of
from ._inputs import files_in
from ._job import SCORES, VERDICTS, Job, JobResult
from ._record import (
    DAMAGE,
    Record,
    are_unchanged,
    described,
    near,
    read_record,
    recorded_result,
    save_record,
    whole_files,
)

PAGE = "report.html"


def _row_of(job: Job) -> dict[str, str]:
    return {column: near(path, job) for column, path in job.truth.items()}


def _inputs_of(job: Job) -> dict[str, Path]:
    return whole_files(files_in(job.truth.items()), job)


def with_scores(result: JobResult, folder: Path, record: Record) -> JobResult:
    """As the record has them, if it does."""
    try:
        has_page = are_unchanged({PAGE: folder / PAGE}, record.scores["page"])
        return replace(result, **record.scores["result"], report_file=folder / PAGE if has_page else None)
    except DAMAGE:
        return result


def finished_result(job: Job, *, skipped: bool) -> JobResult | None:
    """None if the job is still to be registered or scored."""
    if not (result := recorded_result(job, skipped=skipped)) or not (record := read_record(job.folder)):
        return None
    try:
        if record.scores["row"] == _row_of(job) and are_unchanged(_inputs_of(job), record.scores["inputs"]):
            scored = with_scores(result, job.folder, record)
            if scored is not result and (scored.report_file or not job.wants_page):
                return scored
    except DAMAGE:
        pass
    return None if job.needs_scores else result


def _result_in(figures: dict[str, Any], warnings: list[str], result: JobResult, job: Job) -> dict[str, Any]:
    if "fixed_landmarks" not in job.truth:  # the report has taken the registration's own points
        figures["landmarkError"] = None
    scores = {title: reduce(getitem, keys, figures) for title, keys in SCORES.items() if figures[keys[0]]}
    verdict = max(result.verdict, figures["verdict"], key=VERDICTS.index)
    news = (figures["findings"][:1] if verdict != result.verdict else []) + warnings
    message = " ".join([result.message, *(text for text in news if text not in result.message)]).strip()
    return {"verdict": verdict, "message": message, **scores}


def score(job: Job, result: JobResult, threads: int) -> JobResult:
    """Of a job that has been registered."""
    if not job.needs_scores or not (record := read_record(job.folder)):
        return result
    inputs = described(_inputs_of(job))
    # An earlier page must not stay beside other scores.
    writes_page = job.wants_page or with_scores(result, job.folder, record).report_file is not None
    readings = [reading_of(job.reading, prefix) for prefix in ("", "fixed_", "moving_")]
    try:
        figures, _, warnings = _core.report_of_job(
            job.folder, job.files | job.truth, readings, writes_page, threads
        )
    except Error as problem:
        return replace(result, verdict="error", message=f"It is registered, but has no scores. {problem}")
    scores = {
        "row": _row_of(job),
        "inputs": inputs,
        "page": described({PAGE: job.folder / PAGE} if writes_page else {}),
        "result": _result_in(json.loads(figures), warnings, result, job),
    }
    record = replace(record, scores=scores)
    save_record(job.folder, record)
    return with_scores(result, job.folder, record)
