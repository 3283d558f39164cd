"""The command `warpix batch`."""

import argparse
import logging
import os
import signal
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from .. import _core
from .._messages import JobWarning
from ._console import Console, listed
from ._job import Preset
from ._plan import presets_in
from ._run import register_many

DESCRIPTION = """\
Registers each row of a table. Each job gets a folder in DIR, and DIR/summary.csv has the verdicts.
Run it again to do only what is left or has changed.

The table is CSV. Its paths start from its own folder.
  fixed, moving                the images
  name                         of the job's folder; by default 0001, 0002, ...
  parameters                   files or presets, with | between them; by default those of -p or --preset,
                               or else the preset accurate
  fixed_mask, moving_mask      optional images
  fixed_points, moving_points  optional point files
  initial                      an optional transform file to start from, or identity
  fixed_landmarks, moving_landmarks, fixed_labels, moving_labels
                               optional point files and label maps, which give the summary scores

The exit code is 1 if a job has no results, or is unmatched or diverged, and 2 for a wrong command line."""
EXAMPLES = """\
Examples:
  warpix batch jobs.csv -o out
  warpix batch jobs.csv -p affine.txt bspline.txt -o out --report
  warpix batch jobs.csv --preset rigid -o out --scheduler tcp://head:8786"""


def _at_least(least: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return number


def _filled(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("is empty")
    return text


def _presets(text: str) -> list[Preset]:
    if presets := presets_in(text):
        return presets
    raise argparse.ArgumentTypeError(f"{text!r} is no preset. Choose from {', '.join(_core.preset_names())}.")


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "warpix batch",
        usage="%(prog)s TABLE -o DIR [options]",
        description=DESCRIPTION,
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    option = parser.add_argument
    option("jobs", metavar="TABLE", type=_filled, help="a row for each job")
    option("-o", "--output", metavar="DIR", type=_filled, required=True, help="made if absent")
    option("-p", "--parameters", metavar="FILE", nargs="+", action="extend", help="for rows that have none")
    option(
        "--preset",
        dest="parameters",
        metavar="NAME",
        action="extend",
        type=_presets,
        help=f"{', '.join(_core.preset_names())}; chain them with commas, or with -p",
    )
    option(
        "--set",
        dest="overrides",
        metavar="KEY=VALUE",
        action="append",
        default=[],
        help="change a key in all stages, or with N:KEY in stage N",
    )
    option(
        "--report", action="store_true", help="a report for each job, and DIR/index.html with the worst first"
    )
    for name, kind, value, text in (
        ("channel", _at_least(0), "N", "the only channel to read; the first is 0"),
        ("voxel-size", _filled, "X,Y,Z", "for files that state none, as in 0.5,0.5,2um; mm by default"),
        ("orientation", _filled, "AXES", "where x, y and z run to in files that do not say, as in RAS"),
    ):
        option(f"--{name}", metavar=value, type=kind, help=text)
        for side in ("fixed", "moving"):
            option(f"--{side}-{name}", metavar=value, type=kind, help=f"the same for the {side} images alone")
    cluster = parser.add_mutually_exclusive_group().add_argument
    cluster(
        "--scheduler",
        metavar="ADDRESS",
        type=_filled,
        help="of Dask, or its file; by default a worker for each GPU",
    )
    cluster("--jobs-per-worker", metavar="N", type=_at_least(1), help="how many a local worker runs at once")
    option("--device", help="auto, native, gpu, gpu:ID, opencl-cpu or opencl-cpu:ID")
    option("--threads", metavar="N", type=_at_least(0), default=0, help="most CPU threads to use")
    return parser.parse_args()


class _Interruption(KeyboardInterrupt):
    """Holds its signal."""


def _interrupt(number: int, _frame: object) -> NoReturn:
    signal.signal(number, signal.SIG_DFL)  # a second one ends the process at once
    raise _Interruption(number)


def _complain(text: str) -> None:
    with suppress(OSError):
        print(text, file=sys.stderr, flush=True)


def _show_warning(message: Warning | str, *_place: object, **_more: object) -> None:
    Console(is_shown=True).say(f"WARNING: {message}", is_problem=True)


def _run(arguments: argparse.Namespace) -> int:
    warnings.simplefilter("always", JobWarning)
    warnings.showwarning = _show_warning
    arguments.overrides = {own.key: own.values for own in map(_core.Override.parse, arguments.overrides)}
    results = register_many(**vars(arguments))
    if lost := [result.name for result in results if result.finished and not result.succeeded]:
        Console(is_shown=True).say(
            f"ERROR: These jobs did not align their images: {listed(lost)}. Their files are kept. "
            "See the summary for the cause, and `warpix report` for pictures.",
            is_problem=True,
        )
    return 0 if all(result.succeeded for result in results) else 1


def main() -> int:
    arguments = _arguments()
    logging.disable(logging.ERROR)  # Dask logs tracebacks for what ends here as a message
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _interrupt)
    try:
        return _run(arguments)
    except (_core.Error, OSError) as problem:
        _complain(f"ERROR: {problem}")
    except _Interruption as interruption:
        _complain("Interrupted. Finished jobs are kept, and the same command does the rest.")
        signal.raise_signal(interruption.args[0])  # so that a shell's loop stops too
    return 1


if __name__ == "__main__":
    os._exit(main())  # all is flushed, and Python would make an error of a console that was closed
