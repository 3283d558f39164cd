"""Records what itk-elastix gives for the cases of Testing/Python/test_optimizers.py.

Those tests leave their inputs behind, whether or not they pass:

    Testing/Python/run build/python/bin/python build Testing/Python/test_optimizers.py \
        -k 'no_worse and native' --basetemp build/optimizers
    pip install itk-elastix
    python Testing/Interop/record_optimizers.py build/optimizers
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

import itk


def judge(folder: Path) -> tuple[str, dict[str, Any]]:
    parameters = itk.ParameterObject.New()
    parameters.ReadParameterFile(str(folder / "stage.txt"))
    images = [itk.imread(folder / name) for name in ("fixed.mha", "moving.mha")]
    with tempfile.TemporaryDirectory() as output:
        _, transform = itk.elastix_registration_method(
            *images, parameter_object=parameters, output_directory=output, number_of_threads=1
        )
        table = Path(output, "IterationInfo.0.R0.txt").read_text()
    names, *rows = (line.split("\t") for line in table.splitlines())
    return parameters.GetParameter(0, "Optimizer")[0], {
        "columns": names,
        "values": [float(row[names.index("2:Metric")]) for row in rows],
        "end": [float(word) for word in transform.GetParameter(0, "TransformParameters")],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    folders = sorted({stage.parent.resolve() for stage in parser.parse_args().folder.glob("*/stage.txt")})
    lines = [f"{json.dumps(name)}: {json.dumps(record)}" for name, record in map(judge, folders)]
    record = Path(__file__).parents[1] / "Python/recorded_optimizers.json"
    record.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
