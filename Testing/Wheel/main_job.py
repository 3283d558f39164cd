"""Registers a pair with the installed package and with each of its programs."""

import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import warpix
import warpix.elastix

assert Path(warpix.__file__).is_relative_to(sys.prefix)
assert warpix.elastix.ParameterObject.New().GetNumberOfParameterMaps() == 0
assert Path(warpix.__file__).with_name("py.typed").exists()

package = distribution("warpix")
notices = {
    file.parts[2:]: file.read_text("latin-1") for file in package.files if file.parts[1:2] == ("licenses",)
}
assert package.metadata["License-Expression"] == "Apache-2.0"
assert "Wenzel Jakob" in notices["nanobind", "LICENSE"]

y, x = np.mgrid[:80, :90]
blobs = sum(np.exp(-((x - a) ** 2 + (y - b) ** 2) / 70) for a, b in ((30, 30), (60, 35), (40, 55)))
fixed = (200 * blobs).astype(np.uint8)
warpix.Image(fixed).save("fixed.png")  # which warpix_formats.so writes
warpix.Image(np.roll(fixed, 4, axis=1)).save("moving.png")


def check(image):
    assert np.abs(image.array.astype(int) - fixed).max() < 6


result = warpix.register("fixed.png", "moving.png", "rigid")
check(result.image)
np.testing.assert_allclose(result.transform.map_points([40, 40]), [44, 40], atol=0.2)
result.transform.save("saved")

Path("rigid.txt").write_text(
    '(Transform "EulerTransform")\n(Metric "AdvancedMeanSquares")\n(ImageSampler "Random")\n'
    '(Optimizer "AdaptiveStochasticGradientDescent")\n(AutomaticScalesEstimation "true")\n'
)
Path("jobs.csv").write_text("name,fixed,moving,parameters\npair,fixed.png,moving.png,rigid\n")
for folder in ("b", "c"):
    Path(folder).mkdir()
for command, written in {
    "warpix register fixed.png moving.png --preset rigid -o a": "a/result.0.png",
    "elastix -f fixed.png -m moving.png -p rigid.txt -out b": "b/result.0.mhd",
    "transformix -in moving.png -tp saved/TransformParameters.0.txt -out c": "c/result.png",
    "warpix batch jobs.csv -o d": "d/pair/result.0.png",
}.items():
    subprocess.run(command.split(), check=True)
    check(warpix.Image.read(written))

if sys.argv[1] == "wheel":
    files = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
    libraries = [file for file in files if any(name in file for name in ("ITK", "OpenCL", "tbb", "gdcm"))]
    assert len(libraries) > 3
    assert [file for file in libraries if not Path(file).is_relative_to(sys.prefix)] == []
    assert warpix.Device.choices() == ["native"]

    lines = [line.split() for line in notices["NOTICE",].splitlines()[3:]]
    bundled = {file.name for file in package.files if file.parts[0] == "warpix.libs"}
    assert {name for words in lines for name in words[2:]} == bundled | {"headers"}
    assert {words[0] for words in lines} <= {path[0] for path in notices}
    for words in "Insight", "Mozilla Public License", "TERMS AND CONDITIONS FOR USE", "Sam Leffler":
        assert any(words in text for text in notices.values()), words
print("The package and its programs work.")
