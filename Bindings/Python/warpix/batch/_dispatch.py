"""Hands jobs to a Dask scheduler, and yields their results as they come."""

# Much of Dask has no annotations.
# mypy: allow-untyped-calls

import asyncio
import uuid
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any

from distributed import Client, Future, KilledWorker

from .._core import Error
from ._cluster import private_cluster
from ._job import Job, JobResult
from ._local import LocalWorker
from ._task import Settings, run_job

# Times that Dask may give a job up while none ends. Only workers that die without any job's help get there.
MOST_FRUITLESS_ROUNDS = 10


@contextmanager
def local_client(workers: Sequence[LocalWorker]) -> Iterator[Client]:
    with private_cluster() as cluster, ExitStack() as stack:
        for worker in workers:
            worker.join_scheduler(cluster.scheduler_address, cluster.security)
        client = stack.enter_context(Client(cluster, set_as_default=False))
        for worker in workers:  # first, or they would start again when the scheduler sends them away
            stack.callback(worker.close)
        yield client


@contextmanager
def client_of(scheduler: Any) -> Iterator[Client]:
    """The caller's own client stays open."""
    if isinstance(scheduler, Client):
        yield scheduler
        return
    try:
        client = Client(scheduler, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as problem:
        raise Error(
            f"Cannot reach a Dask scheduler at {scheduler}: {problem}. Check that it runs, and give its "
            "address in the form tcp://HOST:8786."
        ) from None
    with client:
        yield client


def results_from(
    client: Client, jobs: Sequence[Job], device: str | None, threads: int, while_idle: Callable[[], None]
) -> Generator[JobResult, None, None]:
    """Closing it withdraws the jobs that have not begun."""
    settings = Settings(uuid.uuid4().hex, device, threads)
    futures: dict[int, Future[JobResult]] = {}
    arrivals: SimpleQueue[tuple[int, JobResult | BaseException]] = SimpleQueue()
    rounds: Counter[int] = Counter()

    # Not on the caller's thread: a result whose worker has just died takes until another is there.
    async def fetch(number: int) -> None:
        try:
            arrivals.put((number, await futures[number]))
        except (Exception, asyncio.CancelledError) as problem:
            arrivals.put((number, problem))

    def check_connection() -> None:
        if client.status != "running":
            raise Error("The Dask scheduler is gone. Start it and run this again: finished jobs are kept.")

    def submit(number: int) -> None:
        check_connection()
        futures[number] = client.submit(run_job, jobs[number], settings, pure=False, priority=-number)
        assert client.loop
        client.loop.add_callback(fetch, number)

    try:
        unsent = deque(range(len(jobs)))
        while unsent or futures:
            if unsent and arrivals.empty():  # the first results need not wait for a long table's end
                submit(unsent.popleft())
                continue
            try:
                number, result = arrivals.get(timeout=0.5)
            except Empty:
                check_connection()
                while_idle()
                continue
            if isinstance(result, KilledWorker):
                rounds[number] += 1
                if rounds[number] == MOST_FRUITLESS_ROUNDS:
                    raise Error("The workers keep dying, whichever job they have. See their logs.")
                submit(number)
                continue
            if futures.pop(number).cancelled():
                check_connection()
                raise Error("The scheduler has dropped the jobs. Run this again: finished jobs are kept.")
            if isinstance(result, BaseException):
                message = (
                    f"The cluster cannot run the job: {result!r}. Check that the scheduler and the workers "
                    "have this version of warpix and of Dask."
                )
                result = JobResult(jobs[number].name, "error", message)
            rounds.clear()
            yield result
    finally:
        if futures and client.status == "running":
            with suppress(OSError):
                client.cancel(list(futures.values()))
