"""Compares warpix's alignment with elastix's, averaged over seeds. Jobs run side by side, untimed."""

import argparse
import os
import re
import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from metaimage import mean_dice
from workloads import (
    BACK_ENDS,
    ELASTIX,
    FINAL_TRANSFORM,
    LUNG,
    SECOND_STAGES,
    SHARED,
    default_back_ends,
    elastix_arguments,
    landmark_error,
    large_pair,
    launch,
    median_and_range,
    pair_in,
    run_benchmark,
    stage_files,
)

BRAIN = SHARED / "data" / "brain"
COLUMNS = "{:<9} {:<10} {:<9} {:>7} {:>24} {:>12}"


def warped_labels(labels: Path, transform_text: str, folder: Path) -> Path:
    """By the original transformix, from the nearest voxel."""
    nearest = folder.with_suffix(".txt")
    nearest.write_text(re.sub(r"(?<=FinalBSplineInterpolationOrder )\d", "0", transform_text))
    launch(ELASTIX, "transformix", ["-in", labels, "-tp", nearest], folder)
    return folder / "result.mha"


def brain_dice(transform: Path) -> float:
    text = transform.read_text()
    identity = '(Transform "TranslationTransform")\n(NumberOfParameters 3)\n(TransformParameters 0 0 0)\n'
    identity += re.sub(
        r"^\((Transform|NumberOfParameters|InitialTransform).*\n", "", text, flags=re.MULTILINE
    )
    fixed = warped_labels(BRAIN / "a_labels.nii.gz", identity, transform.with_name("fixed-labels"))
    moving = warped_labels(BRAIN / "b_labels.nii.gz", text, transform.with_name("moving-labels"))
    return mean_dice(fixed, moving, [int(word) for word in (BRAIN / "eval_labels.txt").read_text().split()])


def score(workload: str, runner: str, seed: int, scratch: Path) -> float:
    folder = scratch / f"{workload}-{runner}-{seed}"
    folder.mkdir()
    if workload == "brain":
        pair = [BRAIN / "a_t1.nii.gz", BRAIN / "b_t1.nii.gz"]
    else:
        pair = pair_in(large_pair(scratch) if workload == "large" else LUNG)
    stages = stage_files("everyday" if workload == "brain" else workload, seed, folder)
    for stage in stages:
        stage.write_text(stage.read_text().replace('(WriteResultImage "true")', '(WriteResultImage "false")'))
    launch(runner, "elastix", [*elastix_arguments(pair, stages), "-threads", "2"], folder / "out")
    return (brain_dice if workload == "brain" else landmark_error)(folder / "out" / FINAL_TRANSFORM)


def print_table(options: argparse.Namespace, scratch: Path) -> None:
    runners = [ELASTIX, *(options.back_ends or default_back_ends(scratch))]
    if "large" in options.workloads:
        large_pair(scratch)
    print(COLUMNS.format("workload", "run by", "measure", "mean", "median (range)", "to elastix"), flush=True)
    with ThreadPoolExecutor(max(1, len(os.sched_getaffinity(0)) * 3 // 4)) as pool:
        jobs = {
            (workload, runner): [
                pool.submit(score, workload, runner, seed, scratch) for seed in options.seeds
            ]
            for runner in runners
            for workload in options.workloads
        }
        for workload in options.workloads:
            scores = {runner: [job.result() for job in jobs[workload, runner]] for runner in runners}
            theirs = statistics.fmean(scores[ELASTIX])
            for runner, own in scores.items():
                mean = statistics.fmean(own)
                measure, gap = (
                    ("Dice", f"{mean - theirs:+.4f}")
                    if workload == "brain"
                    else ("error mm", f"{mean / theirs - 1:+.1%}")
                )
                print(
                    COLUMNS.format(workload, runner, measure, f"{mean:.4f}", median_and_range(own), gap),
                    flush=True,
                )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    every = [*SECOND_STAGES, "brain"]
    parser.add_argument("--workloads", nargs="+", choices=every, default=every, help="default: all")
    parser.add_argument(
        "--back-ends", nargs="+", choices=BACK_ENDS, help="default: native, and gpu if there is one"
    )
    parser.add_argument(
        "--seeds", nargs="+", type=int, default=[1, 2, 3], help="values of RandomSeed (default: 1 2 3)"
    )
    chosen = parser.parse_args()
    run_benchmark(lambda scratch: print_table(chosen, scratch))
