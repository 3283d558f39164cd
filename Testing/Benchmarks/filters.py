"""Times the native mean and Gaussian beside ITK's, through SimpleITK, on the same threads."""

import argparse
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import SimpleITK as sitk  # noqa: N813
from programs import ours, run


def noise(size: list[int], pixel_type: int) -> sitk.Image:
    return sitk.AdditiveGaussianNoise(sitk.Image(size, pixel_type), 40, 128, 1)


def our_seconds(arguments: list[str], image: Path, threads: int) -> float:
    """From memory to memory, as ITK's are."""
    options = ["--time", "--device", "native", "--threads", str(threads)]
    output = run([ours("warpix"), "filter", *arguments, *options, image, image.with_stem("out")]).output
    return float(re.findall(r"^filtering +(\S+)", output, re.MULTILINE)[0]) / 1000


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def compare(title: str, image: sitk.Image, path: Path, threads: int, repeats: int) -> None:
    sitk.WriteImage(image, str(path))
    dimension = image.GetDimension()
    peers = {f"mean --radius {radius}": partial(sitk.Mean, image, [radius] * dimension) for radius in (1, 2)}
    for sigma in (1, 4, 16):
        peers[f"gaussian --sigma {sigma}"] = partial(sitk.SmoothingRecursiveGaussian, image, sigma)
    # ITK's mean would take minutes at these radii.
    for arguments in [*peers, "mean --radius 20", "mean --radius 200"]:
        own = statistics.median(our_seconds(arguments.split(), path, threads) for _ in range(repeats))
        row = f"{title:<20}{arguments:<22}{1000 * own:>10.1f}"
        if arguments in peers:
            peer = statistics.median(seconds_of(peers[arguments]) for _ in range(repeats))
            row += f"{1000 * peer:>10.1f}{peer / own:>14.1f}"
        print(row, flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="(default: all)")
    parser.add_argument("--repeats", type=int, default=3, help="the median is shown (default: 3)")
    options = parser.parse_args()

    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(options.threads)
    print(f"Milliseconds on {options.threads} threads, beside ITK {sitk.Version.ITKVersionString()}")
    print(f"{'image':<20}{'filter':<22}{'warpix':>10}{'ITK':>10}{'times faster':>14}")
    with tempfile.TemporaryDirectory() as folder:
        for title, size, pixel_type in (
            ("256^3 float", [256] * 3, sitk.sitkFloat32),
            ("256^3 short", [256] * 3, sitk.sitkInt16),
            ("4096^2 bytes", [4096] * 2, sitk.sitkUInt8),
        ):
            compare(title, noise(size, pixel_type), Path(folder) / "in.mha", options.threads, options.repeats)
    return 0


if __name__ == "__main__":
    sys.exit(main())
