"""The rate of `warpix batch` on everyday jobs, files included. Run it with a Python that has the package."""

import argparse
import csv
import os
import shutil
import statistics
import sys
from pathlib import Path

import warpix
from points import mean_distance, read_points
from programs import ProgramError, run
from workloads import BACK_ENDS, LUNG, environment_of, pair_in, positive, run_benchmark, stage_files

WORST_ERROR = 1.6  # mm; elastix has 1.46 to 1.52


def write_table(jobs: int, scratch: Path) -> Path:
    """Each job has copies of its own, as in a real cohort, so that nothing is read or hashed just once."""
    rows = ["fixed,moving"]
    for number in range(jobs):
        copies = [shutil.copyfile(image, scratch / f"{number}-{image.name}") for image in pair_in(LUNG)]
        rows.append(",".join(copy.name for copy in copies))
    (scratch / "jobs.csv").write_text("\n".join(rows))
    return scratch / "jobs.csv"


def checked_error(output: Path, rows: list[dict[str, str]], device: str) -> float:
    """The landmark error, which all jobs share, since their work is the same."""
    for row in rows:
        if row["verdict"] not in ("ok", "folded") or not row["image_file"]:
            raise ProgramError(f"The job {row['name']} is {row['verdict']}: {row['message']}")
        if device != "native" and "native" in row["device"]:
            raise ProgramError(f"The job {row['name']} ran on {row['device']}.")
    first = (output / rows[0]["image_file"]).read_bytes()
    if len({row["device"] for row in rows}) == 1 and any(
        (output / row["image_file"]).read_bytes() != first for row in rows
    ):
        raise ProgramError("Equal jobs gave different images.")
    transform = warpix.Transform.load(output / rows[-1]["transform_file"])
    mapped = [tuple(point) for point in transform.map_points(read_points(LUNG / "fixed-landmarks.txt"))]
    error = mean_distance(mapped, read_points(LUNG / "moving-landmarks.txt"))
    if error > WORST_ERROR:
        raise ProgramError(f"The landmark error is {error:.2f} mm.")
    return error


def measure(table: Path, device: str, at_once: int | None, scratch: Path) -> str:
    output = scratch / "out"
    command: list[str | Path] = [sys.executable, "-m", "warpix.batch", table, "-o", output]
    command += ["-p", *stage_files("everyday", None, scratch)]
    command += ["--jobs-per-worker", str(at_once)] if at_once else []
    whole = run(command, environment_of(device)).seconds
    again = run(command, environment_of(device)).seconds
    with (output / "summary.csv").open(encoding="utf-8") as summary:
        rows = list(csv.DictReader(summary))
    error = checked_error(output, rows, device)
    ends = sorted((output / row["name"] / "job.json").stat().st_mtime for row in rows)
    warm = ends[len(ends) // 10 :]
    shutil.rmtree(output)
    cells = [
        at_once or "default",
        f"{len(rows) / whole:.1f}",
        f"{(len(warm) - 1) / (warm[-1] - warm[0]):.1f}" if len(warm) > 1 else "",
        f"{statistics.median(float(row['seconds']) for row in rows):.3f}",
        f"{again:.1f}",
        f"{error:.2f}",
        "; ".join(sorted({row["device"] for row in rows})),
    ]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=positive, default=300, help="each needs 12 MB of disk")
    parser.add_argument("--back-end", choices=BACK_ENDS, default="gpu")
    parser.add_argument("--jobs-per-worker", type=positive, nargs="+", default=[None], metavar="N")
    arguments = parser.parse_args()

    def body(scratch: Path) -> None:
        measure(write_table(1, scratch), arguments.back_end, None, scratch)  # fills the program cache
        table = write_table(arguments.jobs, scratch)
        print(f"{arguments.jobs} jobs, {len(os.sched_getaffinity(0))} cores\n")
        print("| At once | Jobs/s, whole | Jobs/s, last 90% | Job, s | Rerun, s | Error, mm | Device |")
        print("|---" * 7 + "|")
        for at_once in arguments.jobs_per_worker:
            print(measure(table, arguments.back_end, at_once, scratch), flush=True)

    run_benchmark(body)


if __name__ == "__main__":
    main()
