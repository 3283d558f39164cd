"""The child of `warpix register --scheduler`. It carries that command's tasks to Dask, and the answers back.

Apps/Carrier.cpp is the other side of its socket, and describes the messages.
"""

import logging
import os
import socket
import struct
import sys
import tempfile
import warnings
from contextlib import suppress
from enum import IntEnum

from .._core import Error
from ._dispatch import VERSION_ADVICE
from ._spread import spreading

HOST_SOCKET = 3
HEAD = struct.Struct("=qqQ")


class Kind(IntEnum):
    RUN = 0
    TASK = 1
    ANSWER = 2
    NOTE = 3
    READY = 4
    PROBLEM = 5


class _HostGoneError(BaseException):
    """Nothing on the way out takes it for a problem of its own."""


class _Host:
    def __init__(self) -> None:
        self._socket = socket.socket(fileno=HOST_SOCKET)
        self._reader = self._socket.makefile("rb")

    def send(self, kind: Kind, number: int = 0, content: bytes = b"") -> None:
        try:
            self._socket.sendall(HEAD.pack(kind, number, len(content)))
            if content:
                self._socket.sendall(content)
        except OSError:
            raise _HostGoneError from None

    def say(self, text: str, kind: Kind = Kind.NOTE) -> None:
        self.send(kind, content=text.encode(errors="backslashreplace"))

    def _read(self, length: int) -> bytes:
        with suppress(OSError):
            if len(content := self._reader.read(length)) == length:
                return content
        raise _HostGoneError

    def receive(self) -> tuple[int, bytes]:
        _, number, length = HEAD.unpack(self._read(HEAD.size))
        return number, self._read(length)

    def task(self, number: int) -> bytes:
        self.send(Kind.TASK, number)
        return self.receive()[1]


def _serve(host: _Host, scheduler: str, device: str, threads: str) -> None:
    try:
        # An empty note finds out whether the command is still there.
        with spreading(scheduler, [], device or None, int(threads), host.say, lambda: host.say("")) as spread:
            while True:
                host.send(Kind.READY)
                spread.run(host.receive()[0], host.task, lambda *answer: host.send(Kind.ANSWER, *answer))
    except Exception as problem:
        if said := os.pread(sys.stderr.fileno(), 1 << 14, 0):
            host.send(Kind.NOTE, content=said)
        is_explained = isinstance(problem, Error | OSError)
        text = str(problem) if is_explained else f"Dask has given up: {problem!r}. {VERSION_ADVICE}"
        host.say(text, Kind.PROBLEM)


def main() -> None:
    logging.disable(logging.ERROR)  # Dask logs tracebacks for what ends here as a message
    warnings.simplefilter("ignore")
    # There is no console. What local workers say goes before a problem, which it may explain.
    with tempfile.TemporaryFile() as messages:
        os.dup2(messages.fileno(), sys.stderr.fileno())
    with suppress(_HostGoneError):
        _serve(_Host(), *sys.argv[1:])


if __name__ == "__main__":
    main()
    os._exit(0)  # the command waits for this
