"""Hands tasks to a Dask scheduler, and gives their results as they come."""

# Much of Dask has no annotations.
# mypy: allow-untyped-calls

import asyncio
import os
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar

from distributed import Client, Future, KilledWorker

from .._core import Error
from ._cluster import private_cluster
from ._job import Job, JobResult
from ._local import LocalWorker
from ._task import Settings, run_job

T = TypeVar("T")

# Times that Dask may give a task up while none ends. Only workers that die without a job's help get there.
MOST_FRUITLESS_ROUNDS = 10
MOST_FETCHED = 8  # further results wait on their workers, until these have been taken
SECONDS_OF_SILENCE = 10
VERSION_ADVICE = "Check that the scheduler and the workers have this version of warpix and of Dask."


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
    is_file = isinstance(scheduler, os.PathLike) or (isinstance(scheduler, str) and ":" not in scheduler)
    try:
        if is_file and Path(scheduler).is_file():
            client = Client(scheduler_file=os.fspath(scheduler), set_as_default=False)
        elif is_file:  # Dask would wait for it for ever
            raise OSError("it is no file, and has no port")
        else:
            client = Client(scheduler, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as problem:
        raise Error(
            f"Cannot reach a Dask scheduler at {scheduler}: {problem}. Check that it runs, and give its "
            "scheduler file, or its address in the form tcp://HOST:8786."
        ) from None
    with client:
        yield client


def watcher(client: Client, workers: Sequence[LocalWorker], say: Callable[[str], None]) -> Callable[[], None]:
    """A cluster may be without workers for hours, as in a queue. That is said once."""
    manned_at: float | None = time.monotonic()

    def look() -> None:
        nonlocal manned_at
        if workers and all(worker.trouble for worker in workers):
            raise Error(workers[0].trouble)
        with suppress(OSError):  # the loss of the scheduler is told elsewhere
            if workers or client.nthreads():
                manned_at = time.monotonic()
            elif manned_at and time.monotonic() - manned_at > SECONDS_OF_SILENCE:
                say("The scheduler has no workers. Waiting for some.")
                manned_at = None

    return look


class Underway(Generic[T]):
    """Numbered tasks that have been sent. Those that Dask gives up with their workers are sent again."""

    def __init__(self, client: Client, submit: Callable[[int], "Future[T]"], noun: str) -> None:
        self._client, self._submit, self._noun = client, submit, noun
        self._futures: dict[int, Future[T]] = {}
        self._arrivals: SimpleQueue[tuple[int, T | BaseException]] = SimpleQueue()
        self._rounds: Counter[int] = Counter()
        self._room = asyncio.Semaphore(MOST_FETCHED)

    def __len__(self) -> int:
        return len(self._futures)

    def has_arrivals(self) -> bool:
        return not self._arrivals.empty()

    # Not on the caller's thread: a result whose worker has just died takes until another is there.
    async def _fetch(self, number: int) -> None:
        await self._room.acquire()
        try:
            self._arrivals.put((number, await self._futures[number]))
        except (Exception, asyncio.CancelledError) as problem:
            self._arrivals.put((number, problem))

    def _in_loop(self, *call: Any) -> None:
        if loop := self._client.loop:
            loop.add_callback(*call)

    def _check_connection(self) -> None:
        if self._client.status != "running":
            raise Error(
                f"The Dask scheduler is gone. Start it and run this again: finished {self._noun}s are kept."
            )

    def send(self, number: int) -> None:
        self._check_connection()
        self._futures[number] = self._submit(number)
        self._futures[number].add_done_callback(lambda _: self._in_loop(self._fetch, number))

    def receive(self, while_idle: Callable[[], None]) -> tuple[int, T | BaseException] | None:
        """Waits for a short while."""
        noun = self._noun
        try:
            number, result = self._arrivals.get(timeout=0.5)
        except Empty:
            self._check_connection()
            while_idle()
            return None
        self._in_loop(self._room.release)
        if isinstance(result, KilledWorker):
            self._rounds[number] += 1
            if self._rounds[number] == MOST_FRUITLESS_ROUNDS:
                raise Error(f"The workers keep dying, whichever {noun} they have. See their logs.")
            self.send(number)
            return None
        if self._futures.pop(number).cancelled():
            self._check_connection()
            raise Error(f"The scheduler has dropped the {noun}s. Run this again: finished {noun}s are kept.")
        self._rounds.clear()
        return number, result

    def close(self) -> None:
        """Withdraws the tasks that have not begun."""
        for _ in self._futures:  # no fetch is left waiting
            self._in_loop(self._room.release)
        if self._futures and self._client.status == "running":
            with suppress(OSError):
                self._client.cancel(list(self._futures.values()))


def results_from(
    client: Client, jobs: Sequence[Job], device: str | None, threads: int, while_idle: Callable[[], None]
) -> Generator[JobResult, None, None]:
    """Closing it withdraws the jobs that have not begun."""
    settings = Settings(uuid.uuid4().hex, device, threads)

    def submit(number: int) -> "Future[JobResult]":
        return client.submit(run_job, jobs[number], settings, pure=False, priority=-number)

    with closing(Underway(client, submit, "job")) as underway:
        unsent = deque(range(len(jobs)))
        while unsent or underway:
            if unsent and not underway.has_arrivals():  # the first results need not wait for a table's end
                underway.send(unsent.popleft())
            elif arrival := underway.receive(while_idle):
                number, result = arrival
                if isinstance(result, BaseException):
                    message = f"The cluster cannot run the job: {result!r}. {VERSION_ADVICE}"
                    result = JobResult(jobs[number].name, "error", message)
                yield result
