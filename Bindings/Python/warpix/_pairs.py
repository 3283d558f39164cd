"""Many registrations in one process."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, Unpack, cast

from . import _core
from ._core import Error
from ._messages import warn
from ._progress import progress_callback
from ._register import Options, Result, Stages, checked_registration


class _WithdrawnError(Exception):
    """Ends the jobs of a call that is being left."""


def _job_of(pair: Any, number: int, shared: Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(pair, tuple | list) and len(pair) == 2:
        pair = {"fixed": pair[0], "moving": pair[1]}
    if not isinstance(pair, Mapping) or not pair.keys() >= {"fixed", "moving"}:
        raise TypeError(
            f"pairs[{number}] is no pair. Give (fixed, moving), or a dict with those keys and any "
            "keywords of register()."
        )
    job = {**shared, **pair}
    if unknown := sorted(job.keys() - Options.__optional_keys__ - {"fixed", "moving", "parameters"}):
        raise TypeError(f"pairs[{number}] has the keyword {unknown[0]}, which register() lacks.")
    return job


def _run(job: dict[str, Any], withdrawn: threading.Event) -> Result[Any] | Error:
    def progress(share: float) -> None:
        if withdrawn.is_set():
            raise _WithdrawnError
        tell(share)

    fixed, moving, stages = (job.pop(key) for key in ("fixed", "moving", "parameters"))
    try:
        with progress_callback(job.get("progress"), "Registering") as tell:
            return checked_registration(fixed, moving, stages, cast("Options", job | {"progress": progress}))
    except Error as problem:
        return problem
    except (TypeError, ValueError, MemoryError) as problem:
        return Error(f"{type(problem).__name__}: {problem}")


def register_pairs(
    pairs: Iterable[Any],
    parameters: Stages = _core.DEFAULT_PRESET,
    *,
    jobs_at_once: int = 0,
    **options: Unpack[Options],
) -> list[Result[Any] | Error]:
    """As register() for each pair, side by side. On a GPU, jobs with the same stages share their launches.

    Each result has the bits that it has alone. A bad job ends only itself: its Error takes its place.

    pairs: each is (fixed, moving), or a dict with those two keys and any keywords of register() for this job.
    jobs_at_once: by default as the device, the threads and the memory suggest.
    device: by default a GPU, however small the jobs are.
    threads: for all jobs together.
    progress: True for a bar, or a function of the share of the jobs that has ended, from 0 to 1. An
        exception from it ends all.
    Other keywords of register() hold for every pair.
    """
    shared: dict[str, Any] = {**options, "parameters": parameters}
    device, threads = shared.pop("device", None), shared.pop("threads", 0)
    progress = shared.pop("progress", None)
    jobs = [_job_of(pair, number, shared) for number, pair in enumerate(pairs)]
    layout = _core.CohortLayout([job.get("output") or "" for job in jobs], device, threads, jobs_at_once)
    usual = {"device": layout.device, "threads": layout.threads_of_a_job}
    withdrawn = threading.Event()
    pool = ThreadPoolExecutor(layout.jobs_at_once)
    try:
        with progress_callback(progress, f"Registering {len(jobs)} pairs") as tell:
            tell(0.0 if jobs else 1.0)
            futures = [pool.submit(_run, usual | job, withdrawn) for job in jobs]
            for count, future in enumerate(as_completed(futures), 1):
                future.result()
                tell(count / len(jobs))
    finally:
        withdrawn.set()
        pool.shutdown(cancel_futures=True)
    results = [future.result() for future in futures]
    for number, result in enumerate(results):
        texts = [f"It has no result. {result}"] if isinstance(result, Error) else result.warnings
        warn(f"pairs[{number}]: {text}" for text in texts)
    return results
