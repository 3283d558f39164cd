"""A worker of the local cluster. It reads its way to the scheduler from stdin, and ends when stdin does."""

import asyncio
import logging
import os
import pickle
import sys
import threading

import dask.config
from distributed import Security

from . import _task  # noqa: F401 (loads while the scheduler starts)
from ._cluster import private_worker


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


async def _serve(address: str, security: Security, jobs_at_once: int, scratch: str) -> None:
    async with private_worker(address, security, jobs_at_once, scratch) as worker:
        print("ready", flush=True)
        await worker.finished()


def main() -> None:
    logging.disable(logging.ERROR)
    dask.config.set({"distributed.worker.profile.enabled": False})
    try:
        address, security = pickle.load(sys.stdin.buffer)
    except EOFError:
        return
    threading.Thread(target=_end_with_parent, daemon=True).start()
    asyncio.run(_serve(address, security, int(sys.argv[1]), sys.argv[2]))


if __name__ == "__main__":
    main()
