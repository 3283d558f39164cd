"""Importing this keeps a broken TLS connection from ending the sound ones of its process.

With OpenSSL 3.4 or later, Python leaves a failed write in the thread's queue of errors, where the next
reads on other connections find it: https://github.com/python/cpython/issues/148594. All of Dask's share a
thread.
"""

import ssl
from contextlib import suppress

from tornado.iostream import SSLIOStream

_close = SSLIOStream.close_fd


def _close_and_forget(self: SSLIOStream) -> None:
    _close(self)
    with suppress(ssl.SSLError):  # Python empties the queue when it refuses this
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers("no-cipher")


SSLIOStream.close_fd = _close_and_forget  # type: ignore[assignment]
