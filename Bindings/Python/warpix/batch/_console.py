"""What a run tells its user, on a terminal or in a log."""

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from .._progress import new_bar
from ._job import JobResult

MOST_NAMED = 10


def listed(names: Sequence[str]) -> str:
    rest = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + rest


def warnings_of(results: Iterable[JobResult]) -> Iterator[str]:
    """What many jobs share, such as a fault of their parameters, is said once."""
    names = defaultdict(list)
    for result in results:
        if result.message or result.verdict != "ok":
            names[result.verdict, result.message].append(result.name)
    for (verdict, message), own in names.items():
        yield f"{'Jobs' if len(own) > 1 else 'Job'} {listed(own)} ({verdict}): {message}"


class Console:
    """A run goes on when its console is closed."""

    def __init__(self, is_shown: bool) -> None:
        self._is_shown = is_shown
        self._bar: Any = None
        self._last_count = -float("inf")
        self._first_end: tuple[float, int] | None = None

    def say(self, text: str, *, is_problem: bool = False) -> None:
        if not self._is_shown:
            return
        stream = sys.stderr if is_problem else sys.stdout
        encoding = getattr(stream, "encoding", None) or "utf-8"
        text = "".join(letter if letter.isprintable() else " " for letter in text)
        with suppress(OSError, ValueError):
            if self._bar is not None:
                self._bar.clear()
            text = text.encode(encoding, "backslashreplace").decode(encoding)
            print(text, file=stream, flush=True)

    def tell_of(self, result: JobResult) -> None:
        if not result.finished:
            self.say(f"ERROR: Job {result.name}: {result.message}", is_problem=True)

    def begin(self, ended: int, total: int) -> None:
        """A terminal and a notebook get a bar, and a log gets lines."""
        is_watched = "ipykernel" in sys.modules or (sys.stdout is not None and sys.stdout.isatty())
        if self._is_shown and is_watched and ended < total:
            self._bar = new_bar("Jobs", total=total, initial=ended, unit="job", file=sys.stdout)

    def count(self, ended: int, total: int) -> None:
        """The rate counts from the first end, which leaves the cluster's start out."""
        if self._bar is not None:
            self._bar.update(ended - self._bar.n)
            return
        now = time.monotonic()
        since, ended_then = self._first_end = self._first_end or (now, ended)
        if ended < total and now - self._last_count < 5:
            return
        self._last_count = now
        text = f"{ended} of {total} jobs have ended"
        if ended < total and now - since > 2:
            left = (total - ended) * (now - since) / (ended - ended_then)
            text += f", about {timedelta(seconds=round(left))} to go"
        self.say(f"{text}.")

    def conclude(self, results: Collection[JobResult], summary: Path) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
        verdicts = Counter(result.verdict for result in results)
        self.say(f"Verdicts: {', '.join(f'{count} {word}' for word, count in verdicts.items()) or 'none'}.")
        self.say(f"Summary: {summary}")
