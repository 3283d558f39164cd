"""Records what itk-elastix gives for the cases of Testing/Python/test_metrics.py.

Those tests leave their inputs behind, whether or not they pass:

    Testing/Python/run build/python/bin/python build Testing/Python/test_metrics.py \
        -k 'agrees and native' --basetemp build/metrics
    pip install itk-elastix
    python Testing/Interop/record_metrics.py build/metrics
"""

import argparse
import contextlib
import json
import re
import tempfile
from pathlib import Path
from typing import Any

import itk
import numpy as np


def register(stage: str, output: str, **changes: int) -> Any:
    parameters = itk.ParameterObject.New()
    parameters.ReadParameterFile(stage)
    for key, value in changes.items():
        parameters.SetParameter(key, str(value))
    images = [itk.imread(name) for name in ("fixed.mha", "moving.mha")]
    return itk.elastix_registration_method(
        *images, parameter_object=parameters, output_directory=output, number_of_threads=1
    )[1]


def miss_of(transform: Any, output: str) -> float:
    itk.transformix_pointset(
        itk.imread("moving.mha"), transform, fixed_point_set_file_name="points.txt", output_directory=output
    )
    found = np.loadtxt(re.findall(r"OutputPoint = \[([^]]*)", Path(output, "outputpoints.txt").read_text()))
    return float(np.linalg.norm(found - np.loadtxt("partners.txt"), axis=1).mean())


def judge(folder: Path) -> tuple[str, dict[str, Any]]:
    with contextlib.chdir(folder), tempfile.TemporaryDirectory() as output:
        metric = re.findall(r"\(Metric (.*)\)", Path("steps.txt").read_text())[0].replace('"', "")
        register("steps.txt", output)
        names, *rows = (
            line.split("\t") for line in Path(output, "IterationInfo.0.R0.txt").read_text().splitlines()
        )
        columns = zip(names, np.array(rows, float).T.tolist(), strict=True)
        steps = {name: values for name, values in columns if name.startswith(("2:", "4:"))}
        misses = [miss_of(register("fit.txt", output, RandomSeed=seed), output) for seed in range(1, 6)]
    return metric, {"steps": steps, "miss": round(float(np.mean(misses)), 4)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    folders = sorted({stage.parent.resolve() for stage in parser.parse_args().folder.glob("*/fit.txt")})
    lines = [f"{json.dumps(name)}: {json.dumps(record)}" for name, record in map(judge, folders)]
    record = Path(__file__).parents[1] / "Python/recorded_metrics.json"
    record.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
