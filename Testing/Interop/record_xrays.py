"""Records what itk-elastix gives for the jobs of Testing/Python/xrays.py. Debian's elastix casts no rays.

pip install itk-elastix
PYTHONPATH=Testing/Python python Testing/Interop/record_xrays.py
"""

import contextlib
import json
import tempfile
from importlib.metadata import version
from typing import Any

import itk
import xrays


def parameter_object(keys: dict[str, Any]) -> Any:
    xrays.write_keys("keys.txt", keys)
    parameters = itk.ParameterObject.New()
    parameters.AddParameterFile("keys.txt")
    return parameters


def register(job: Any, folder: str) -> dict[str, list[float]]:
    method = itk.ElastixRegistrationMethod.New(itk.imread("xray0.mha"), itk.imread("volume.mha"))
    if "-f1" in job.more:
        method.AddFixedImage(itk.imread(job.more["-f1"]))
    if "-fMask" in job.more:
        method.SetFixedMask(itk.imread(job.more["-fMask"], itk.UC))
    if "-t0" in job.more:
        method.SetInitialTransformParameterFileName(job.more["-t0"])
    method.SetParameterObject(parameter_object(job.keys))
    method.SetOutputDirectory(folder)
    method.Update()
    return {**xrays.figures_in(folder), "image": xrays.lattice_of(method.GetOutput())}


def main() -> None:
    record: dict[str, Any] = {"itk-elastix": version("itk-elastix")}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        xrays.write_inputs()
        for name, keys in xrays.PROJECTIONS.items():
            record[name] = xrays.lattice_of(
                itk.transformix_filter(itk.imread("volume.mha"), parameter_object(keys))
            )
        for name, job in xrays.JOBS.items():
            record[name] = register(job, tempfile.mkdtemp(dir=scratch))
    rounded = json.loads(json.dumps(record), parse_float=lambda text: float(f"{float(text):.6g}"))
    rows = ",\n".join(f"{json.dumps(name)}: {json.dumps(figures)}" for name, figures in rounded.items())
    xrays.RECORDED.write_text(f"{{\n{rows}\n}}\n")


if __name__ == "__main__":
    main()
