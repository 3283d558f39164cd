"""The preset "accurate" on four kinds of image, beside elastix's everyday workload and ANTs SyN.

Every result is scored here, from its displacement field. The original transformix computes those of the
table, and ours those of the trials.
"""

import argparse
import importlib.util
import shutil
import sys
from functools import partial
from pathlib import Path

from pairs import PAIRS, Pair, least_jacobian
from poses import by_header, by_resampling, random_pose
from programs import ours, run
from volumes import Volume, read_grey, read_mha
from workloads import (
    BACK_ENDS,
    ELASTIX,
    FINAL_TRANSFORM,
    default_back_ends,
    elastix_arguments,
    environment_of,
    launch,
    median_and_range,
    positive,
    run_benchmark,
    stage_files,
)

ANTS = "ants"
PEERS = [ELASTIX, ANTS]


def field_of(transform: Path, runner: str, scratch: Path) -> Volume:
    as_mha = transform.with_name("as-mha.txt")
    lines = [line for line in transform.read_text().splitlines() if "ResultImageFormat" not in line]
    as_mha.write_text("\n".join([*lines, '(ResultImageFormat "mha")', ""]))
    launch(runner, "transformix", ["-tp", as_mha, "-def", "all"], scratch / "field")
    return read_mha(scratch / "field" / "deformationField.mha")


def run_preset(back_end: str, fixed: Path, moving: Path, folder: Path) -> float:
    shutil.rmtree(folder, ignore_errors=True)
    command: list[str | Path] = [
        ours("warpix"),
        "register",
        fixed,
        moving,
        "--preset",
        "accurate",
        "-o",
        folder,
    ]
    return run(command, environment_of(back_end)).seconds


def measure(runner: str, pair: Pair, repeats: int, scratch: Path) -> tuple[list[float], Volume]:
    folder = scratch / "out"
    if runner == ANTS:
        grey = [
            read_grey(path, scratch).write(scratch / f"{side}.mha")
            for side, path in enumerate((pair.fixed, pair.moving))
        ]
        folder.mkdir(exist_ok=True)
        output = run([sys.executable, Path(__file__).with_name("ants_peer.py"), *grey, folder]).output
        return [float(output.split()[-1])], read_mha(folder / "field.mha")
    if runner == ELASTIX:
        arguments = elastix_arguments([pair.fixed, pair.moving], stage_files("everyday", None, scratch))
        seconds = [launch(ELASTIX, "elastix", arguments, folder).seconds]
    else:
        run_once = partial(run_preset, runner, pair.fixed, pair.moving, folder)
        if runner != "native":
            run_once()  # compiles the kernels
        seconds = [run_once() for _ in range(repeats)]
    return seconds, field_of(folder / FINAL_TRANSFORM, ELASTIX, scratch)


def print_table(pairs: dict[str, Pair], runners: list[str], repeats: int, scratch: Path) -> None:
    print("| Pair | Measure | Before | Program | Score | Least Jacobian | Seconds |\n" + "|---" * 7 + "|")
    for name, pair in pairs.items():
        for runner in runners:
            seconds, field = measure(runner, pair, repeats, scratch)
            program = {ELASTIX: "elastix, everyday", ANTS: "ANTs SyN"}.get(runner, f"warpix, {runner}")
            print(
                f"| {name} | {pair.measure} | {pair.score_of(pair.targets):.3f} | {program} "
                f"| {pair.score(field):.3f} | {least_jacobian(field):.3f} | {median_and_range(seconds, 2)} |",
                flush=True,
            )


def print_trials(pairs: dict[str, Pair], back_end: str, trials: int, scratch: Path) -> None:
    """Even seeds change the header, and odd ones the voxels."""
    print(f"\n| Pair, on {back_end} | Unturned | Trials within 10% | Median (range) |\n|---|---|---|---|")
    for name, pair in pairs.items():

        def field_for(moving: Path, fixed: Path = pair.fixed) -> Volume:
            run_preset(back_end, fixed, moving, scratch / "out")
            return field_of(scratch / "out" / FINAL_TRANSFORM, back_end, scratch)

        unturned = pair.score(field_for(pair.moving))
        image = read_grey(pair.moving, scratch)
        scores = []
        for seed in range(trials):
            pose = random_pose(image, seed)
            posed = (by_resampling if seed % 2 else by_header)(image, pose, scratch / "posed.mha")
            scores.append(pair.score_of(pose.undo(pair.mapped(field_for(posed)))))
        near = sum(pair.is_near(score, unturned) for score in scores)
        print(f"| {name} | {unturned:.3f} | {near} of {trials} | {median_and_range(scores)} |", flush=True)


def benchmark(options: argparse.Namespace, scratch: Path) -> None:
    back_ends = options.back_ends or default_back_ends(scratch)
    peers = options.peers
    if ANTS in peers and importlib.util.find_spec(ANTS) is None:
        print("ANTs is left out. Install antspyx to have it.\n")
        peers = [peer for peer in peers if peer != ANTS]
    pairs = {name: PAIRS[name](scratch) for name in options.pairs}
    if options.repeats:
        print_table(pairs, [*back_ends, *peers], options.repeats, scratch)
    if options.trials:
        print_trials(pairs, back_ends[-1], options.trials, scratch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", nargs="+", choices=list(PAIRS), default=list(PAIRS))
    parser.add_argument("--back-ends", nargs="+", choices=BACK_ENDS, help="by default native, and any GPU")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--repeats", type=int, default=3, help="of our timed runs; 0 leaves the table out")
    parser.add_argument(
        "--trials", type=positive, help="from turned and shifted starts, on the last back end"
    )
    run_benchmark(partial(benchmark, parser.parse_args()))


if __name__ == "__main__":
    main()
