"""Starts the package's programs. It stands outside the package, which is slower to import than they run."""

import os
import sys


def _start(program: str) -> None:
    path = os.path.join(os.path.dirname(__file__), "warpix", "bin", program)  # noqa: PTH118, PTH120
    # `warpix batch` is written in Python, and must find this environment even if it is not on PATH.
    os.execve(path, [program, *sys.argv[1:]], {**os.environ, "WARPIX_PYTHON": sys.executable})


def warpix() -> None:
    _start("warpix")


def elastix() -> None:
    _start("elastix")


def transformix() -> None:
    _start("transformix")
