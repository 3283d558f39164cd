"""Usage: ants_peer.py FIXED MOVING FOLDER. Runs ANTs' affine and SyN stages with antspyx's defaults.

Writes field.mha, and prints the seconds from reading the images to writing the result.
"""

import sys
import time

import ants


def main() -> None:
    fixed_file, moving_file, folder = sys.argv[1:]
    start = time.perf_counter()
    fixed, moving = ants.image_read(fixed_file), ants.image_read(moving_file)
    result = ants.registration(fixed, moving, "SyN", outprefix=f"{folder}/ants-", random_seed=1)
    ants.image_write(result["warpedmovout"], f"{folder}/result.mha")
    seconds = time.perf_counter() - start
    field = ants.apply_transforms(fixed, moving, result["fwdtransforms"], compose=f"{folder}/ants-")
    ants.image_write(ants.image_read(field), f"{folder}/field.mha")
    print(seconds)


if __name__ == "__main__":
    main()
