"""Reads and writes regions of Zarr arrays for its parent. ServedArray.cpp is the other side.

Socket 3 brings further sockets, and each of them has a thread. A request is a folder and a JSON object, and
for a write the pixels. The answer is a text that says what went wrong, or else is empty and followed by the
pixels of a read. A text starts with its length.
"""

import functools
import json
import os
import re
import socket
import sys
import threading
from typing import Any

host = socket.socket(fileno=3)


def send_text(peer: socket.socket, text: str) -> None:
    encoded = text.encode(errors="backslashreplace")
    peer.sendall(len(encoded).to_bytes(8, sys.byteorder) + encoded)


def fill(peer: socket.socket, target: Any) -> Any:
    rest = memoryview(target).cast("B")
    while rest:
        if not (count := peer.recv_into(rest, len(rest), socket.MSG_WAITALL)):
            raise EOFError
        rest = rest[count:]
    return target


def take_text(peer: socket.socket) -> bytes:
    return bytes(fill(peer, bytearray(int.from_bytes(fill(peer, bytearray(8)), sys.byteorder))))


try:
    import numpy as np
    import tensorstore as ts
except ImportError as problem:
    send_text(host, str(problem))
    raise


class Array:
    """It goes by a descriptor of its folder, so that a late write cannot make a removed folder again."""

    def __init__(self, folder: bytes, spec: str) -> None:
        self.place = os.open(folder, os.O_PATH | os.O_DIRECTORY)
        files: dict[str, Any] = {"driver": "file", "path": f"/proc/self/fd/{self.place}/"}
        files |= {"file_io_sync": False, "file_io_locking": {"mode": "none"}}
        self.store = ts.open(json.loads(spec) | {"kvstore": files}).result()

    def __del__(self) -> None:
        if hasattr(self, "place"):
            os.close(self.place)


@functools.lru_cache(maxsize=128)
def opened(folder: bytes, spec: str, number: int) -> Array:
    """The number tells an array from an earlier one in the same place."""
    return Array(folder, spec)


def cause_of(problem: Exception) -> str:
    """Without the library's status code, its notes for developers, and the descriptor."""
    text = problem.strerror if isinstance(problem, OSError) else str(problem)
    if text and (refusal := re.search(r"""file (".*?").*\[os_error_code='(\d+)'""", text)):
        return f"{refusal[1]}: {os.strerror(int(refusal[2]))}"
    noise = r'^[A-Z_]+: (Error opening "\w+" driver: )?|/proc/self/fd/\d+/| \[(tensorstore_spec|source loc).*'
    return re.sub(noise, "", text or type(problem).__name__, flags=re.DOTALL)


def answer(peer: socket.socket) -> None:
    folder, spec, request = take_text(peer), take_text(peer).decode(), json.loads(take_text(peer))
    region = tuple(map(slice, request["start"], request["stop"]))
    pixels: Any = None
    if request["task"] == "write":
        shape = [region[axis].stop - region[axis].start for axis in request["order"]]
        pixels = fill(peer, np.empty(shape, request["type"]))
    try:
        array = opened(folder, spec, request["number"])
        part = array.store[region].transpose(request["order"])
        if request["task"] == "write":
            part.write(pixels, can_reference_source_data_indefinitely=True).result()
        elif request["task"] == "read":
            pixels = np.ascontiguousarray(part.read().result(), request["type"])
    except Exception as problem:
        return send_text(peer, cause_of(problem))
    send_text(peer, "")
    if request["task"] == "read":
        peer.sendall(pixels)
    return None


def serve(descriptor: int) -> None:
    with socket.socket(fileno=descriptor) as peer:
        while True:
            answer(peer)


send_text(host, "")
try:
    while descriptors := socket.recv_fds(host, 1, 1)[1]:
        threading.Thread(target=serve, args=descriptors).start()
finally:
    os._exit(0)
