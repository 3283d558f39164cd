"""A worker of the local cluster. It reads the scheduler's address from stdin, and ends when stdin does."""

import asyncio
import logging
import os
import sys
import threading

import dask.config
from distributed import Worker

from . import _task  # noqa: F401 (loads while the scheduler starts)


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


async def _serve(address: str, jobs_at_once: int, scratch: str) -> None:
    async with Worker(
        address,
        nthreads=jobs_at_once,
        host="127.0.0.1",
        dashboard=False,
        dashboard_address="127.0.0.1:0",
        local_directory=scratch,
        memory_limit=0,  # a worker that pauses for want of memory would never go on: it has nothing to spill
    ) as worker:
        print("ready", flush=True)
        await worker.finished()


def main() -> None:
    logging.disable(logging.ERROR)
    dask.config.set({"distributed.worker.profile.enabled": False, "distributed.worker.http.routes": []})
    if address := sys.stdin.readline().strip():
        threading.Thread(target=_end_with_parent, daemon=True).start()
        asyncio.run(_serve(address, int(sys.argv[1]), sys.argv[2]))


if __name__ == "__main__":
    main()
