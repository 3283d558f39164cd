"""Dask's servers as the local cluster has them.

Whoever reaches a scheduler or a worker can run code in it, and every user of a machine reaches 127.0.0.1. So
they talk TLS, with credentials that only this run has. Their HTTP servers would ask for none.
"""

# Much of Dask has no annotations.
# mypy: allow-untyped-calls

import logging
from typing import Any

from distributed import Scheduler, Security, SpecCluster, Worker

from . import _tls  # noqa: F401

LOOPBACK: dict[str, Any] = {"host": "127.0.0.1", "protocol": "tls://", "dashboard": False}


class _WithoutHttp:
    def start_http_server(self, *_arguments: Any, **_options: Any) -> None:
        """Dask has no setting for this: without a dashboard it still serves its other pages."""


class _Scheduler(_WithoutHttp, Scheduler):
    pass


class _Worker(_WithoutHttp, Worker):
    pass


def private_cluster() -> SpecCluster:
    """It has no workers yet."""
    security = Security.temporary()
    scheduler = {"cls": _Scheduler, "options": LOOPBACK | {"security": security}}
    return SpecCluster(scheduler=scheduler, security=security, silence_logs=logging.CRITICAL)


def private_worker(address: str, security: Security, jobs_at_once: int, scratch: str) -> Worker:
    return _Worker(
        address,
        security=security,
        nthreads=jobs_at_once,
        local_directory=scratch,
        memory_limit=0,  # a worker that pauses for want of memory would never go on: it has nothing to spill
        **LOOPBACK,
    )
