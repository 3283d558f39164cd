"""Records what itk-elastix gives for the cases of tests whose components read files from the command line.

Those tests leave their inputs behind, whether or not they pass:

    Testing/Python/run build/python/bin/python build Testing/Python/test_{meshes,sliding}.py \
        -k 'elastix and native' --basetemp build/flagged
    pip install itk-elastix
    python Testing/Interop/record_flagged.py build/flagged
"""

import argparse
import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

import itk
import numpy as np

# itk-elastix has no setter for these flags, so a preloaded library answers for them from the environment.
FLAG_READER = """
#include <dlfcn.h>
#include <cstdlib>
#include <string>
namespace elastix {
struct Configuration { std::string GetCommandLineArgument(const std::string&) const; };
std::string Configuration::GetCommandLineArgument(const std::string& flag) const {
  if (const char* value = std::getenv(("FLAG" + flag).c_str())) return value;
  void* own = dlsym(dlopen(LIBRARY, RTLD_LAZY), "_ZNK7elastix13Configuration22GetCommandLineArgument"
                    "ERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE");
  return reinterpret_cast<std::string (*)(const Configuration*, const std::string&)>(own)(this, flag);
}
}
"""


def read_keys(name: str) -> Any:
    keys = itk.ParameterObject.New()
    keys.ReadParameterFile(name)
    return keys


def mapped_probes(transform: str, image: str) -> Any:
    probes = {"fixed_point_set_file_name": "probes.txt", "output_directory": "judge"}
    itk.transformix_filter(itk.imread(image, itk.F), read_keys(transform), **probes)
    return np.loadtxt(re.findall(r"OutputPoint = \[(.*?)]", Path("judge/outputpoints.txt").read_text()))


def judge(case: dict[str, Any]) -> Any:
    """In the case's folder."""
    Path("judge").mkdir(exist_ok=True)
    if Path("given.txt").exists():
        return (
            (mapped_probes("given.txt", "labels.mha") - np.loadtxt("probes.txt", skiprows=2))
            .round(5)
            .tolist()
        )
    images = [itk.imread(name, itk.F) for name in ("fixed.mha", "moving.mha")]
    start = {"initial_transform_parameter_file_name": "initial.txt"} if Path("initial.txt").exists() else {}
    with mock.patch.dict(os.environ, {f"FLAG{flag}": file for flag, file in case["flags"].items()}):
        itk.elastix_registration_method(
            *images,
            parameter_object=read_keys("judged.txt"),
            output_directory="judge",
            number_of_threads=1,
            **start,
        )
    if Path("answers.txt").exists():
        misses = mapped_probes("judge/TransformParameters.0.txt", "moving.mha") - np.loadtxt("answers.txt")
        return round(np.linalg.norm(misses, axis=1).mean(), 4)
    table = Path("judge/IterationInfo.0.R0.txt").read_text()
    names, *rows = (line.split("\t") for line in table.splitlines())
    return {name: [float(row[names.index(name)]) for row in rows] for name in case["columns"]}


def run_again_with_flag_reader() -> int:
    library = next(Path(itk.__file__).parent.glob("_ElastixPython*.so"))
    with tempfile.TemporaryDirectory() as scratch:
        reader = str(Path(scratch, "flags.so"))
        compiler = ["c++", "-xc++", "-shared", "-fPIC", f'-DLIBRARY="{library}"', "-o", reader, "-"]
        subprocess.run(compiler, input=FLAG_READER, text=True, check=True)
        return subprocess.call([sys.executable, *sys.argv], env=os.environ | {"LD_PRELOAD": reader})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    if not os.environ.get("LD_PRELOAD", "").endswith("flags.so"):
        sys.exit(run_again_with_flag_reader())
    lines = []
    for path in sorted({path.resolve() for path in arguments.folder.glob("*/case.json")}):
        case = json.loads(path.read_text())
        with contextlib.chdir(path.parent):
            lines.append(f"{json.dumps(case['name'])}: {json.dumps(judge(case))}")
    record = Path(__file__).parents[1] / "Python/recorded_flagged.json"
    record.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
