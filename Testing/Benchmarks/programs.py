"""Finding, running and measuring our programs and Debian's."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class ProgramError(Exception):
    """A program is absent or did not succeed."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int
    output: str = ""


def ours(name: str) -> Path:
    program = ROOT / "build" / "bin" / name
    if not program.is_file():
        raise ProgramError(f"{program} does not exist. Run make first.")
    return program


@cache
def peer(name: str) -> Path:
    """The original elastix or transformix. Ours has the same name and may be on PATH too."""
    for folder in os.get_exec_path():
        program = Path(folder) / name
        if program.is_file() and os.access(program, os.X_OK):
            usage = subprocess.run([program, "--help"], capture_output=True, check=False).stdout
            if b"warpix" not in usage:
                return program
    raise ProgramError(f"The original {name} is not on PATH. On Debian, install the package elastix.")


def run(
    command: Sequence[str | Path],
    environment: Mapping[str, str] | None = None,
    results: Container[int] = (0,),
) -> Cost:
    """Runs a command quietly. A child's peak memory starts from ours, so this script must stay small."""
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, stdout=output, stderr=subprocess.STDOUT, env={**os.environ, **(environment or {})}
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        text = output.read().decode(errors="replace")
        if process.returncode not in results:
            ending = "\n".join(text.splitlines()[-12:])
            raise ProgramError(f"{command[0]} ended with status {process.returncode}:\n{ending}")
    return Cost(seconds, usage.ru_maxrss * 1024, text)


def figures_after(label: str, output: str) -> list[float]:
    return [float(figure) for figure in re.findall(rf"^{label} +([\d.]+)", output, re.MULTILINE)]
