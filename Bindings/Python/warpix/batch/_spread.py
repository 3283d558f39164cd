"""Runs the pieces of one registration on Dask. Their tasks and answers are bytes that only the core reads."""

# Much of Dask has no annotations.
# mypy: allow-untyped-calls

import io
import pickle
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import dask.config
from distributed import Client, Future

from .._core import Error
from ._dispatch import VERSION_ADVICE, Underway, client_of, local_client, watcher
from ._local import layout_for, local_workers
from ._piece import MOST_AT_ONCE, Pair

MOST_LOCAL_WORKERS = 256
SECONDS_BETWEEN_COUNTS = 1


class Spread:
    """The core's Workers. Each worker has a few pieces at a time, so memory does not grow with the pair.

    `arguments` are those of the Pair.
    """

    def __init__(self, client: Client, arguments: tuple[Any, ...], while_idle: Callable[[], None]) -> None:
        self._client, self._arguments, self._while_idle = client, arguments, while_idle
        self._pair: Future[Pair] | None = None
        self._places: Counter[str] = Counter()
        self._counted_at = -float("inf")

    def _submit(self, *call: Any, **options: Any) -> "Future[Any]":
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1PB"}):
            return self._client.submit(*call, pure=False, **options)

    def _shared_pair(self) -> "Future[Pair]":
        """A task, unlike scattered data, outlives the loss of all workers."""
        if self._pair is None or self._pair.status == "error":
            self._pair = self._submit(Pair, *self._arguments)
        return self._pair

    def _worker_with_room(self, busy: Counter[str]) -> str | None:
        """Left to itself, Dask would prefer the workers that have the pair already."""
        if not self._places or time.monotonic() - self._counted_at > SECONDS_BETWEEN_COUNTS:
            with suppress(OSError):  # the loss of the scheduler is told elsewhere
                threads = self._client.nthreads()
                self._places = Counter({name: min(own + 1, MOST_AT_ONCE) for name, own in threads.items()})
            self._counted_at = time.monotonic()
        return min(self._places - busy, key=busy.__getitem__, default=None)

    def run(self, count: int, task_of: Callable[[int], bytes], take: Callable[[int, bytes], None]) -> None:
        sent: dict[int, tuple[bytes, str]] = {}

        def submit(number: int) -> "Future[bytes]":
            task, worker = sent[number]
            place = {"workers": [worker], "allow_other_workers": True, "priority": -number}
            return self._submit(Pair.answer, self._shared_pair(), task, **place)

        with closing(Underway(self._client, submit, "block")) as underway:
            unsent = deque(range(count))
            while unsent or underway:
                if unsent and (worker := self._worker_with_room(Counter(own for _, own in sent.values()))):
                    sent[unsent[0]] = task_of(unsent[0]), worker
                    underway.send(unsent.popleft())
                elif arrival := underway.receive(self._while_idle):
                    del sent[arrival[0]]
                    take(arrival[0], _checked(arrival[1]))

    def close(self) -> None:
        """The workers close the inputs."""
        self._pair = None


def _checked(answer: bytes | BaseException) -> bytes:
    if isinstance(answer, Error):
        raise Error(f"On a worker: {answer}")
    if isinstance(answer, MemoryError):
        raise Error("A worker is out of memory. Give it more or fewer threads, or lower WARPIX_HOST_MEMORY.")
    if isinstance(answer, BaseException):
        raise Error(f"The cluster cannot run a block: {answer!r}. {VERSION_ADVICE}")
    return answer


def _pickled(values: Sequence[object], client: Client) -> tuple[bytes, bool]:
    """And whether they refer to the cluster's own data, as a persisted Dask array does."""
    holders: set[Client] = set()

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: object) -> Any:
            if isinstance(value, Future):
                holders.add(value.client)
            return super().reducer_override(value)

    file = io.BytesIO()
    try:
        Pickler(file).dump(values)
        if any(holder.scheduler_info()["id"] != client.scheduler_info()["id"] for holder in holders):
            raise pickle.PicklingError("another cluster holds it")
    except (TypeError, AttributeError, RuntimeError, pickle.PicklingError) as problem:
        raise Error(f"An input cannot be sent to the workers: {problem}. Give it as a file.") from None
    return file.getvalue(), bool(holders)


def _local_count(scheduler: Any) -> int | None:
    """0 stands for a worker for each GPU."""
    if not isinstance(scheduler, str) or scheduler.partition(":")[0] != "local":
        return None
    if scheduler == "local":
        return 0
    count = scheduler.removeprefix("local:")
    if not (count.isdecimal() and 1 <= int(count) <= MOST_LOCAL_WORKERS):
        raise Error(
            f"{scheduler} is no number of workers. Give local, or local:1 to local:{MOST_LOCAL_WORKERS}."
        )
    return int(count)


@contextmanager
def spreading(
    scheduler: Any,
    values: Sequence[Callable[[], Any]],
    device: str | None,
    threads: int,
    say: Callable[[str], None],
    while_idle: Callable[[], None] = lambda: None,
) -> Iterator[Spread]:
    """`values` make the inputs that are no files, in the order of the core's RemoteJob."""
    with ExitStack() as stack:
        workers = []
        if (count := _local_count(scheduler)) is not None:
            layout = layout_for(MOST_LOCAL_WORKERS, device, threads, None, count, MOST_AT_ONCE)
            workers = stack.enter_context(local_workers(layout))
            device, threads = None, layout.threads_per_worker
            say(f"Workers: {layout.names}. Blocks at once in each: {layout.jobs_per_worker}.")
        client = stack.enter_context(local_client(workers) if workers else client_of(scheduler))
        watch = watcher(client, workers, say)

        def look() -> None:
            while_idle()
            watch()

        arguments = *_pickled(values, client), device, threads
        yield stack.enter_context(closing(Spread(client, arguments, look)))
