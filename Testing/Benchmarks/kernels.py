"""Times warpix's kernels on a GPU, beside CuPy's and PyTorch's where installed."""

import argparse
import importlib
import math
import statistics
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Protocol

import features_peer

PROGRAM = Path(__file__).resolve().parents[2] / "build" / "bin" / "warpix_kernel_times"

MEAN_RADII = (1, 2, 4, 8, 32, 128, 1000)
KERNEL_SIDES = (3, 5, 11)

# The rows, by the names that KernelTimes.cpp and the peers give their times.
TITLES = {
    "copy": "Plain copy",
    "affine-linear": "Affine, linear",
    "affine-cubic": "Affine, cubic with prefilter",
    "bspline-linear": "B-spline alone, linear",
    "affine-bspline-cubic": "Affine then B-spline, cubic, prefilter apart",
    "smoothing": "A pyramid's smoothing, sigma 4 voxels",
    "prefilter": "Cubic prefilter",
    **{f"mean-{radius}": f"Mean, radius {radius}" for radius in MEAN_RADII},
    "gaussian": "Gaussian, sigma 4 voxels",
    **{f"convolve-{side}": f"Convolution, {side}x{side}x{side}" for side in KERNEL_SIDES},
    "distances": "Euclidean distances, (32 x side)^2 x 128",
    "nearest": "Nearest neighbours among the same",
    "features": "Feature pipeline, 1920x1080",
}

Operations = dict[str, Callable[[], object]]


class Event(Protocol):
    def record(self) -> None: ...
    def synchronize(self) -> None: ...


def affine_in_array_order(side: int) -> tuple[list[list[float]], list[float]]:
    """The matrix and offset of KernelTimes.cpp, for indices in (z, y, x) order."""
    numpy = importlib.import_module("numpy")
    matrix = 0.97 * numpy.eye(3)
    for angle, a, b in ((0.1, 0, 1), (0.07, 2, 0), (0.05, 1, 2)):
        turn = numpy.eye(3)
        turn[a, a] = turn[b, b] = math.cos(angle)
        turn[a, b], turn[b, a] = -math.sin(angle), math.sin(angle)
        matrix = matrix @ turn
    centre = numpy.full(3, (side - 1) / 2)
    offset = centre - matrix @ centre + [1.3, -2.1, 0.7]
    return matrix[::-1, ::-1].tolist(), offset[::-1].tolist()


def median_time(
    make_event: Callable[[], Event],
    elapsed: Callable[[Event, Event], float],
    work: Callable[[], object],
    repeats: int,
) -> float:
    times = []
    for _ in range(repeats + 1):
        start, end = make_event(), make_event()
        start.record()
        work()
        end.record()
        end.synchronize()
        times.append(elapsed(start, end))
    return statistics.median(times[1:])


def cupy_times(side: int, repeats: int) -> dict[str, float]:
    cupy = importlib.import_module("cupy")
    ndimage = importlib.import_module("cupyx.scipy.ndimage")
    image = cupy.random.random((side,) * 3, dtype=cupy.float32)
    result = cupy.empty_like(image)
    rows, offset = affine_in_array_order(side)
    matrix = cupy.asarray(rows)
    operations: Operations = {
        "copy": lambda: cupy.copyto(result, image),
        "affine-linear": lambda: ndimage.affine_transform(image, matrix, offset, output=result, order=1),
        "affine-cubic": lambda: ndimage.affine_transform(image, matrix, offset, output=result, order=3),
        "gaussian": lambda: ndimage.gaussian_filter(image, 4, output=result, mode="nearest"),
        "prefilter": lambda: ndimage.spline_filter(image, 3, output=result),
    }
    for radius in MEAN_RADII[:-1]:  # CuPy's cost grows with the radius
        operations[f"mean-{radius}"] = partial(
            ndimage.uniform_filter, image, 2 * radius + 1, output=result, mode="nearest"
        )
    for length in KERNEL_SIDES:
        kernel = cupy.random.random((length,) * 3, dtype=cupy.float32)
        operations[f"convolve-{length}"] = partial(
            ndimage.convolve, image, kernel, output=result, mode="nearest"
        )
    return {
        name: median_time(cupy.cuda.Event, cupy.cuda.get_elapsed_time, work, repeats)
        for name, work in operations.items()
    }


def torch_times(device: str, side: int, repeats: int) -> dict[str, float]:
    """PyTorch has no B-spline transform, so it is handed a finished field."""
    torch = importlib.import_module("torch")
    functional = torch.nn.functional
    image = torch.rand((1, 1, side, side, side), device="cuda")
    field = functional.affine_grid(torch.eye(3, 4, device="cuda")[None], image.shape, align_corners=True)
    coarse = (torch.rand((1, 3, *[side // 16 + 1] * 3), device="cuda") - 0.5) * 8 / side
    field += functional.interpolate(coarse, size=(side,) * 3, mode="trilinear").permute(0, 2, 3, 4, 1)
    operations: Operations = {
        "bspline-linear": lambda: functional.grid_sample(image, field, align_corners=True),
        **features_peer.operations(side, [str(PROGRAM.with_name("warpix")), "features", "--device", device]),
    }
    make_event = partial(torch.cuda.Event, enable_timing=True)
    return {
        name: median_time(make_event, torch.cuda.Event.elapsed_time, work, repeats)
        for name, work in operations.items()
    }


def peer_times(
    name: str, measure: Callable[[int, int], dict[str, float]], side: int, repeats: int
) -> dict[str, float]:
    try:
        return measure(side, repeats)
    except (ImportError, RuntimeError, AssertionError) as problem:
        print(f"{name} is left out: {problem}")
        return {}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="gpu", help="as warpix's --device (default: gpu)")
    parser.add_argument("--side", type=int, default=512, help="of the cube of floats (default: 512)")
    parser.add_argument("--repeats", type=int, default=5, help="after one warm-up (default: 5)")
    options = parser.parse_args()

    command = [str(PROGRAM), options.device, str(options.side), str(options.repeats)]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode != 0:
        if "No OpenCL" in run.stderr:
            print("Kernel times are left out: there is no OpenCL GPU.")
            return 0
        print(run.stderr, file=sys.stderr)
        return 1
    device, *rows = run.stdout.splitlines()
    ours = {name: times for name, *times in map(str.split, rows)}
    peers = [
        peer_times("CuPy", cupy_times, options.side, options.repeats),
        peer_times("PyTorch", partial(torch_times, options.device), options.side, options.repeats),
    ]

    print(f"\nKernel times in ms for {options.side}^3 floats on {device}")
    print(f"{'operation':<46}{'warpix':>8}{'least-most':>15}{'CuPy':>8}{'PyTorch':>9}")
    for name, title in TITLES.items():
        median, spread = (ours[name][0], "-".join(ours[name][1:])) if name in ours else ("-", "-")
        cupy, torch = (f"{times[name]:.2f}" if name in times else "-" for times in peers)
        print(f"{title:<46}{median:>8}{spread:>15}{cupy:>8}{torch:>9}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
