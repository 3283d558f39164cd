"""Records what itk-elastix gives for the tests of components that Debian's elastix lacks.

Those tests leave their inputs behind, whether or not they pass:

    build/bin/warpix_regression_tests --gtest_filter='RecordedAgreement.*Native'
    pip install itk-elastix
    python Testing/Interop/record_elastix.py build
"""

import argparse
import csv
import re
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import itk

PREFIX = "RecordedAgreement.MetricValueAndStep."


def numbers(pattern: str, path: Path) -> list[float]:
    return [float(word) for found in re.findall(pattern, path.read_text()) for word in found.split()]


def parameter_object(*paths: Path) -> Any:
    parameters = itk.ParameterObject.New()
    for path in paths:
        parameters.AddParameterFile(str(path))
    return parameters


def register(case: Path, output: Path) -> dict[str, list[float]]:
    more = {}
    for side in "fixed", "moving":
        if (case / f"{side}-mask.mha").exists():
            more[f"{side}_mask"] = itk.imread(case / f"{side}-mask.mha", itk.UC)
    if (case / "initial.txt").exists():
        more["initial_transform_parameter_file_name"] = str(case / "initial.txt")
    itk.elastix_registration_method(
        itk.imread(case / "fixed.mha", itk.F),
        itk.imread(case / "moving.mha", itk.F),
        parameter_object=parameter_object(case / "stage0.txt"),
        output_directory=str(output),
        log_to_file=True,
        number_of_threads=1,
        **more,
    )
    with (output / "IterationInfo.0.R0.txt").open() as table:
        last = list(csv.DictReader(table, delimiter="\t"))[-1]
    parameters = numbers(r"\(TransformParameters ([^)]*)", output / "TransformParameters.0.txt")
    return {"Value": [float(last["2:Metric"])], "Parameters": parameters}


def map_points(case: Path, output: Path) -> list[float]:
    """Takes voxels through the transform file that warpix wrote."""
    moving = itk.imread(case / "moving.mha", itk.F)
    voxels = ["3 4 5", "30 6 9", "8 31 2", "20 20 17"]
    lines = [" ".join(voxel.split()[: moving.GetImageDimension()]) for voxel in voxels]
    (output / "points.txt").write_text("\n".join(["index", str(len(lines)), *lines]))
    chain = [
        path for path in (case / "initial.txt", case / "ours/TransformParameters.0.txt") if path.exists()
    ]
    itk.transformix_filter(
        moving,
        parameter_object(*chain),
        fixed_point_set_file_name=str(output / "points.txt"),
        output_directory=str(output),
    )
    return numbers(r"(?:Input|Output)Point = \[([^]]*)", output / "outputpoints.txt")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("build", type=Path)
    lines = [f"// Written by Testing/Interop/record_elastix.py with itk-elastix {version('itk-elastix')}."]
    for case in sorted((parser.parse_args().build / "regression").resolve().glob(f"{PREFIX}*Native")):
        name = case.name.removeprefix(PREFIX).removesuffix("Native")
        with tempfile.TemporaryDirectory() as output:
            figures = register(case, Path(output))
            if name.startswith("Similarity"):
                figures["Points"] = map_points(case, Path(output))
        lines += [f"({name}{key} {' '.join(f'{x:.10g}' for x in values)})" for key, values in figures.items()]
    (Path(__file__).parents[1] / "Regression/recorded.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
