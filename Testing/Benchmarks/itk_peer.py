"""Registers a pair with PyPI's itk-elastix, and prints the time that it took and its version.

Usage: itk_peer.py FOLDER FIXED MOVING PARAMETERS...
"""

import sys
import time
from importlib.metadata import version

import itk


def main() -> None:
    folder, fixed, moving, *stages = sys.argv[1:]
    # ITK loads its modules at their first use, which takes many seconds and is no part of the job.
    image_type = itk.Image[itk.F, 3]
    method = itk.ElastixRegistrationMethod[image_type, image_type].New()
    parameters = itk.ParameterObject.New()
    itk.imread(fixed, itk.F)

    start = time.perf_counter()
    for stage in stages:
        parameters.AddParameterFile(stage)
    method.SetFixedImage(itk.imread(fixed, itk.F))
    method.SetMovingImage(itk.imread(moving, itk.F))
    method.SetParameterObject(parameters)
    method.SetOutputDirectory(folder)
    method.Update()
    print(f"seconds {time.perf_counter() - start}\nversion {version('itk-elastix')}")


if __name__ == "__main__":
    main()
