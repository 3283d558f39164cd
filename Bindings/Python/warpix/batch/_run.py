"""A cohort from its table to its summary."""

from __future__ import annotations

import operator
import os
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any, Unpack

from .._core import Error
from .._image import FilePath, voxel_size_of
from .._messages import JobWarning
from .._parameters import Parameters
from .._progress import Progress
from .._register import Reading, Stages
from ._console import Console, listed, warnings_of
from ._index import INDEX, check_index_replaceable, has_index, write_index
from ._job import Job, JobResult
from ._local import layout_for, local_workers
from ._locks import holding_cohort
from ._numbers import numbered
from ._plan import check_inputs_survive, plan_jobs
from ._record import read_record, recorded_result, result_in
from ._scores import finished_result
from ._summary import SUMMARY, check_summary_replaceable, lines_of_other_jobs, write_summary
from ._table import read_rows, rows_of

SECONDS_BETWEEN_SUMMARIES = 10


class _Cohort:
    """How each job stands. The summary follows it, so that even a killed run leaves a recent one."""

    def __init__(
        self, jobs: Sequence[Job], output: Path, console: Console, progress: Progress | None, report: bool
    ) -> None:
        self._jobs, self._output, self._console, self._progress = jobs, output, console, progress
        self._has_index = report or has_index(output)  # an earlier one must not go stale
        self.results = {job.name: self._state_of(job) for job in jobs}
        self._others = list(lines_of_other_jobs(output, self.results))
        to_run = len(self.pending())
        self._ended = len(jobs) - to_run
        self._save()
        for result in self.results.values():
            if result.verdict == "error":
                console.tell_of(result)
        skipped = sum(result.skipped for result in self.results.values())
        to_score = sum(
            job.needs_scores and bool(recorded_result(job, skipped=True)) for job in self.pending()
        )
        scoring = f", {to_score} only to score" if to_score else ""
        console.say(
            f"Jobs: {len(jobs)} in all, {skipped} finished earlier, {to_run - to_score} to run{scoring}."
        )
        if others := [result.name for _, result in self._others]:
            console.say(f"The folder and its summary also keep these earlier jobs: {listed(others)}.")
        console.begin(self._ended, len(jobs))
        if progress:
            progress(self._ended / len(jobs) if jobs else 1.0)

    def _state_of(self, job: Job) -> JobResult:
        if job.problem:
            return self._explained(JobResult(job.name, "error", job.problem))
        return finished_result(job, skipped=True) or JobResult(job.name, "pending")

    def _explained(self, result: JobResult) -> JobResult:
        """Earlier results must not pass for those of the present row."""
        folder = self._output / result.name
        if (
            not result.finished
            and not result.transform_file  # which a job has whose scores went wrong
            and (record := read_record(folder))
            and result_in(folder, record, skipped=True)
        ):
            return replace(result, message=f"{result.message} Its folder keeps an earlier run's results.")
        return result

    def _save(self) -> None:
        lines = [*((job.files, self.results[job.name]) for job in self._jobs), *self._others]
        write_summary(self._output, lines)
        if self._has_index:
            write_index(self._output, (result for _, result in lines))
        self._saved_at = time.monotonic()

    def pending(self) -> list[Job]:
        return [job for job in self._jobs if self.results[job.name].verdict == "pending"]

    def add(self, result: JobResult) -> None:
        self.results[result.name] = result = self._explained(result)
        self._ended += 1
        self._console.tell_of(result)
        self._console.count(self._ended, len(self._jobs))
        if time.monotonic() - self._saved_at > SECONDS_BETWEEN_SUMMARIES:
            self._save()
        if self._progress:
            self._progress(self._ended / len(self._jobs))

    def close(self) -> None:
        for job in self.pending():  # after an interruption, some have ended unseen
            self.results[job.name] = finished_result(job, skipped=False) or self.results[job.name]
        self._save()
        self._console.conclude(self.results.values(), self._output / SUMMARY)
        if self._has_index:
            self._console.say(f"Report: {self._output / INDEX}")


def _run_pending(
    cohort: _Cohort, console: Console, scheduler: Any, device: str | None, threads: int, at_once: int | None
) -> None:
    jobs = cohort.pending()
    with ExitStack() as stack:
        workers = []
        if scheduler is None:
            layout = layout_for(len(jobs), device, threads, at_once)
            workers = stack.enter_context(local_workers(layout))
            device, threads = None, layout.threads_per_worker
            console.say(f"Workers: {layout.names}. Jobs at once in each: {layout.jobs_per_worker}.")
        from . import _dispatch  # imports Dask, while the workers do

        connection = _dispatch.local_client(workers) if workers else _dispatch.client_of(scheduler)
        client = stack.enter_context(connection)
        watch = _dispatch.watcher(client, workers, console.say)
        results = _dispatch.results_from(client, jobs, device, threads, watch)
        for result in stack.enter_context(closing(results)):
            cohort.add(result)


def _warn(text: str) -> None:
    """At the caller's line. Python 3.12 has skip_file_prefixes for this."""
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
    depth = sum(1 for _ in takewhile(lambda file: Path(file).parent == Path(__file__).parent, files))
    warnings.warn(text, JobWarning, stacklevel=depth + 1)


def _plain_reading(reading: Mapping[str, Any]) -> dict[str, Any]:
    """As a job's record holds it."""
    if unknown := sorted(reading.keys() - Reading.__optional_keys__):
        raise TypeError(f"register_many() has no keyword {unknown[0]}.")
    plain: dict[str, Callable[[Any], Any]] = {
        "channel": operator.index,
        "size": voxel_size_of,
        "orientation": str.upper,
    }
    return {key: plain[key.split("_")[-1]](value) for key, value in reading.items() if value is not None}


def register_many(
    jobs: FilePath | Iterable[Mapping[str, Any]],
    output: FilePath,
    parameters: Stages | None = None,
    *,
    overrides: Parameters | None = None,
    report: bool = False,
    scheduler: Any = None,
    device: str | None = None,
    threads: int = 0,
    jobs_per_worker: int | None = None,
    progress: Progress | bool = True,
    **reading: Unpack[Reading],
) -> list[JobResult]:
    """Runs each job that `output` does not hold yet, writes summary.csv there, and returns all jobs' results.

    A fault of the table raises Error before any work. A bad job does not: see its verdict. The jobs'
    warnings come at the end, as JobWarning.

    jobs: a CSV file, or dictionaries with its columns as keys: fixed and moving, and optionally name,
        parameters, fixed_mask, moving_mask, fixed_points, moving_points and initial, and for scores
        fixed_landmarks, moving_landmarks, fixed_labels and moving_labels. Inputs are paths.
    parameters: for jobs that have none of their own, as in register(). By default "accurate".
    overrides: keys to change in every job, as in register().
    report: whether each job gets a report, and `output` an index.html that lists the worst jobs first.
    channel, voxel_size, orientation, also with fixed_ or moving_ in front: for every job, as in register().
    scheduler: a Dask scheduler's address or file, a Client or a cluster. By default, a worker for each
        GPU here.
    device: as --device.
    threads: the most CPU threads for all jobs here, or for those of each of the scheduler's workers.
    jobs_per_worker: how many a local worker runs at once.
    progress: whether to show it, or a function of the share of the jobs that has ended, from the start.
    """
    if threads < 0 or (jobs_per_worker is not None and jobs_per_worker < 1):
        raise Error("threads must be at least 0, and jobs_per_worker at least 1.")
    if scheduler is not None and jobs_per_worker is not None:
        raise Error("A scheduler's workers run a job on each of their threads. Leave jobs_per_worker out.")
    how = _plain_reading(reading)
    console = Console(progress is True)
    if isinstance(jobs, str | os.PathLike):
        table = Path(jobs)
        rows = read_rows(table, _warn)
    else:
        table, rows = None, rows_of(jobs, _warn)
    folder = Path(output).absolute()
    with ExitStack() as stack:
        try:
            folder = (
                folder.resolve() if ".." in folder.parts else folder
            )  # "new/../old" must be seen as "old"
            planned = plan_jobs(rows, table, folder, parameters, overrides or {}, _warn)
            planned = [replace(job, reading=how, wants_page=report) for job in planned]
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(holding_cohort(folder))
            planned = numbered(planned, folder, _warn)
            check_inputs_survive(planned, folder, table)
            check_summary_replaceable(folder)
            if report:
                check_index_replaceable(folder, (job.name for job in planned))
        except OSError as problem:
            raise Error(f"Cannot make the folder {output}, or use it: {problem}. Choose another.") from None
        cohort = _Cohort(planned, folder, console, progress if callable(progress) else None, report)
        if stack.enter_context(closing(cohort)).pending():
            _run_pending(cohort, console, scheduler, device, threads, jobs_per_worker)
    results = list(cohort.results.values())
    # Afterwards, so that a warning made an error costs no job. The console has told of the unfinished ones.
    for text in warnings_of(result for result in results if result.finished or progress is not True):
        _warn(text)
    return results
