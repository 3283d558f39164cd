"""What a worker does for a job.

Dask hands out again the tasks of a worker that died, and cannot tell which of them killed it. So a job counts
its starts in its folder. After one that did not end it runs alone in its worker, where a crash is its own.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

from dask.system import CPU_COUNT
from distributed import get_worker

from .._core import Error, KeptImage, device_or_auto
from .._register import run_registration
from . import _tls  # noqa: F401
from ._job import Job, JobResult
from ._locks import holding_job
from ._numbers import Identity
from ._record import describe_inputs, read_record, recorded_result, replacing_results, write_record
from ._scores import finished_result, score

MOST_STARTS = 3


@dataclass(frozen=True)
class Settings:
    run: str  # tells this run's starts from an earlier one's
    device: str | None
    threads: int  # for all the jobs of a worker; 0 is all that it has


class _Gate:
    """Lets in any number of jobs together, or one alone. One that waits to be alone holds back newcomers."""

    def __init__(self) -> None:
        self._entrance = threading.Lock()
        self._change = threading.Condition()
        self._inside = 0

    @contextmanager
    def together(self) -> Iterator[None]:
        with self._entrance, self._change:
            self._inside += 1
        try:
            yield
        finally:
            with self._change:
                self._inside -= 1
                self._change.notify_all()

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self._entrance:
            with self._change:
                self._change.wait_for(lambda: self._inside == 0)
            yield


_GATE = _Gate()


def _register(job: Job, device: str | None, threads: int) -> JobResult:
    start = time.perf_counter()
    inputs = describe_inputs(job)
    options: Any = {**job.files, **job.reading, "output": job.folder, "device": device, "threads": threads}
    options["overrides"] = job.overrides
    fixed, moving = options.pop("fixed"), options.pop("moving")
    with replacing_results(job.folder) as before:
        outcome = run_registration(fixed, moving, job.stages, options, KeptImage.never)
        seconds = round(time.perf_counter() - start, 3)
        files = outcome.transform_file, outcome.image_file
        message = " ".join(outcome.warnings)
        result = JobResult(job.name, outcome.verdict, message, outcome.device, seconds, *files)
        write_record(job, inputs, before, result)
    return result


def _attempt(job: Job, settings: Settings, starts: BinaryIO) -> JobResult:
    if result := finished_result(job, skipped=False):
        return result
    # A worker of an interrupted batch may have ended here since the numbers were given out.
    if not job.is_named and (record := read_record(job.folder)) and not Identity.of(job).may_replace(record):
        raise Error(f"Another job has just finished in {job.folder}. Run this again to get a free folder.")
    mark = f"{settings.run}\n".encode()
    earlier = starts.read().count(mark)
    if earlier >= MOST_STARTS:
        return JobResult(
            job.name,
            "crashed",
            f"Its worker died in each of {earlier} tries, and it ran alone in all but the first. It may lack "
            "memory, or have a damaged input. Run it by `warpix register` to see the cause.",
        )
    device = device_or_auto(settings.device)
    sharers = 1 if earlier else get_worker().state.nthreads
    with _GATE.alone() if earlier else _GATE.together():
        starts.write(mark)
        threads = max(1, (settings.threads or CPU_COUNT) // sharers)
        return score(job, recorded_result(job, skipped=True) or _register(job, device, threads), threads)


def run_job(job: Job, settings: Settings) -> JobResult:
    try:
        with holding_job(job.folder) as starts:
            return _attempt(job, settings, starts)
    except Error as problem:
        message = str(problem)
    except MemoryError:
        message = "Out of memory. Run fewer jobs at once, or give the workers more."
    except OSError as problem:
        message = (
            f"Cannot use {problem.filename or job.folder}: {problem.strerror}. Check its permissions and its "
            "disk, and that the workers see it under this name."
        )
    return JobResult(job.name, "error", message)
