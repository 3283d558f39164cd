"""Usage: ants_motion.py SERIES POINTS.npy. Runs ants.motion_correction with its defaults.

Replaces the points with their places in each frame, and prints the seconds of that call alone.
"""

import sys
import time
from pathlib import Path

import ants
import numpy as np


def main() -> None:
    series, points_file = sys.argv[1:]
    image, points = ants.image_read(series), np.load(points_file)
    start = time.perf_counter()
    result = ants.motion_correction(image, outprefix=str(Path(points_file).with_name("ants")))
    seconds = time.perf_counter() - start
    transforms = [ants.read_transform(files[0]) for files in result["motion_parameters"]]
    np.save(points_file, [[own.apply_to_point(point) for point in points] for own in transforms])
    print(f"{seconds:.1f}")


if __name__ == "__main__":
    main()
