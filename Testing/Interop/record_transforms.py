"""Records what itk-elastix gives for the cases of Testing/Python/test_fitted_transforms.py.

Those tests leave their inputs behind, whether or not they pass:

    Testing/Python/run build/python/bin/python build Testing/Python/test_fitted_transforms.py \
        -k '(steps and native) or no_worse' --basetemp build/transforms
    pip install itk-elastix
    python Testing/Interop/record_transforms.py build/transforms
"""

import argparse
import contextlib
import json
import re
import tempfile
from pathlib import Path
from typing import Any

import itk

KEYWORDS = {
    "-fp": "fixed_point_set_file_name",
    "-mp": "moving_point_set_file_name",
    "-t0": "initial_transform_parameter_file_name",
}
TRANSFORM_KEYS = r"Transform|Center|Spline|Landmarks|Normalize|ImageDimension"


def judge(folder: Path) -> tuple[str, dict[str, Any]]:
    with contextlib.chdir(folder), tempfile.TemporaryDirectory() as output:
        case = json.loads(Path("case.json").read_text())
        parameters = itk.ParameterObject.New()
        parameters.ReadParameterFile("stage.txt")
        images = [itk.imread(name) for name in ("fixed.mha", "moving.mha")]
        flags = {
            KEYWORDS[flag]: name for flag, name in zip(case["flags"][::2], case["flags"][1::2], strict=True)
        }
        _, transform = itk.elastix_registration_method(
            *images, parameter_object=parameters, output_directory=output, number_of_threads=1, **flags
        )
        table = Path(output, "IterationInfo.0.R0.txt").read_text().splitlines()[1:]
        text = Path(output, "TransformParameters.0.txt").read_text()
        itk.transformix_pointset(
            images[1], transform, fixed_point_set_file_name="probes.txt", output_directory=output
        )
        points = re.findall(r"OutputPoint = \[([^]]*)", Path(output, "outputpoints.txt").read_text())
    record: dict[str, Any] = {"points": [[float(word) for word in row.split()] for row in points]}
    if case["name"].endswith("steady"):
        record["values"] = [float(row.split()[1]) for row in table]
        entries = re.findall(r"^\((\w+) (.*)\)", text.replace('"', ""), re.MULTILINE)
        record["transform"] = {key: words for key, words in entries if re.search(TRANSFORM_KEYS, key)}
    return case["name"], record


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    folders = sorted({case.parent.resolve() for case in parser.parse_args().folder.glob("*/case.json")})
    lines = sorted(f"{json.dumps(name)}: {json.dumps(record)}" for name, record in map(judge, folders))
    record = Path(__file__).parents[1] / "Python/recorded_transforms.json"
    record.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
