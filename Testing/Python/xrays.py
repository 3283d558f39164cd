"""A volume whose X-ray images are known in closed form, and the jobs that itk-elastix has been run on."""

import csv
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

RECORDED = Path(__file__).with_name("recorded_xrays.json")
SIZE, SPACING = np.array([40, 36, 30]), np.array([2.5, 3.0, 3.5])
PIXELS, PIXEL, CORNER = np.array([45, 38, 1]), np.array([3.5, 4.0, 1.0]), np.array([-76.0, -75.0, 381.0])
BALLS = [((-18, 12, 10), 24, 40), ((20, -16, -14), 20, 60), ((14, 22, -22), 15, 50), ((-10, -24, 25), 14, 70)]
BACKGROUND = 1000
POSE = (0.04, -0.03, 0.05, 2.0, -1.5, 3.0)
# The two sources of the model zoo's files.
SOURCES = [
    ((0.54, -0.85, -813.234), (-0.009475, -0.006807, -0.030067, 0, 0, 0)),
    ((-2.91, -1.22, -812.96), (-0.007455, -1.585835, -0.024683, -2, 0.5, -0.6)),
]


def moved(pose, points):
    (cx, cy, cz), (sx, sy, sz) = np.cos(pose[:3]), np.sin(pose[:3])
    about_x = np.array([[1, 0, 0], [0, cx, -sx], [0, sx, cx]])
    about_y = np.array([[cy, 0, sy], [0, 1, 0], [-sy, 0, cy]])
    about_z = np.array([[cz, -sz, 0], [sz, cz, 0], [0, 0, 1]])
    return np.asarray(points) @ (about_z @ about_x @ about_y).T + pose[3:]


def indices_of(size):
    return np.moveaxis(np.indices(size[::-1])[::-1], 0, -1)


def volume():
    points = (indices_of(SIZE) - (SIZE - 1) / 2) * SPACING
    return BACKGROUND + sum(
        peak * np.maximum(1 - ((points - at) ** 2).sum(-1) / radius**2, 0) ** 2 for at, radius, peak in BALLS
    )


def xray(pose, source):
    """The exact integrals of volume() above its background."""
    focus, stand = source
    start = moved(pose, moved(stand, focus))
    rays = moved(pose, moved(stand, CORNER + indices_of(PIXELS) * PIXEL)) - start
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
    return sum(
        peak
        * radius
        * 16
        / 15
        * np.maximum(1 - (np.cross(rays, at - start) ** 2).sum(-1) / radius**2, 0) ** 2.5
        for at, radius, peak in BALLS
    )


def write_image(path, values, spacing, origin):
    def words(numbers):
        return " ".join(str(number) for number in numbers)

    header = f"NDims = 3\nDimSize = {words(values.shape[::-1])}\nElementSpacing = {words(spacing)}\n"
    header += f"Offset = {words(origin)}\nElementType = MET_FLOAT\nElementDataFile = LOCAL\n"
    Path(path).write_bytes(header.encode() + values.astype("<f4").tobytes())


def write_keys(path, keys):
    def text(value):
        return f'"{value}"' if isinstance(value, str) else str(value)

    rows = {key: value if isinstance(value, tuple) else (value,) for key, value in keys.items()}
    Path(path).write_text("".join(f"({key} {' '.join(map(text, row))})\n" for key, row in rows.items()))


def write_inputs():
    """The volume's origin must not matter."""
    write_image("volume.mha", volume(), SPACING, (30, -200, 7))
    for number, source in enumerate(SOURCES):
        write_image(f"xray{number}.mha", xray(POSE, source), PIXEL, CORNER)
    x, y, _ = np.moveaxis(indices_of(PIXELS), -1, 0)
    write_image("mask.mha", (x - 19) ** 2 + (y - 20) ** 2 < 170, PIXEL, CORNER)
    write_keys(
        "initial.txt", projection((0.02, 0.01, -0.03, 1, 2, -1)) | {"CenterOfRotationPoint": (9, 0, -4)}
    )


def projection(pose, source=SOURCES[0]):
    return {
        "Transform": "EulerTransform",
        "NumberOfParameters": 6,
        "TransformParameters": pose,
        "CenterOfRotationPoint": (0, 0, 0),
        "HowToCombineTransforms": "Compose",
        "FixedImageDimension": 3,
        "MovingImageDimension": 3,
        "Size": tuple(PIXELS),
        "Index": (0, 0, 0),
        "Spacing": tuple(PIXEL),
        "Origin": tuple(CORNER),
        "Direction": (1, 0, 0, 0, 1, 0, 0, 0, 1),
        "UseDirectionCosines": "true",
        "ResampleInterpolator": "FinalRayCastInterpolator",
        "FocalPoint": source[0],
        "PreParameters": source[1],
        "Threshold": BACKGROUND,
        "Resampler": "DefaultResampler",
        "ResultImageFormat": "mha",
        "ResultImagePixelType": "float",
    }


PROJECTIONS = {
    "front": projection(POSE),
    "side": projection(POSE, SOURCES[1]) | {"CenterOfRotationPoint": (12, -7, 9), "Threshold": 1010},
    "from above": projection((1.4, 0.2, -0.3, 4, 0, -6)),
    "across all three axes": projection((0.8, 0.6, 0.55, 0, 3, 0)),
    # With the background, it shows where each ray begins and ends.
    "box": projection((0.2, 1.3, 0.1, 0, 0, 0)) | {"Threshold": 0},
}


def stage(metric, sources=1):
    keys = {
        "Registration": "MultiMetricMultiResolutionRegistration"
        if sources > 1
        else "MultiResolutionRegistration",
        "Metric": (metric,) * sources,
        "Interpolator": ("RayCastInterpolator",) * sources,
        "FixedImagePyramid": ("FixedRecursiveImagePyramid",) * sources,
        "MovingImagePyramid": "MovingRecursiveImagePyramid",
        "ImageSampler": "Full",
        "Optimizer": "RegularStepGradientDescent",
        "MaximumStepLength": 0.5,
        "MinimumStepLength": 0.001,
        "MaximumNumberOfIterations": 2,
        "NumberOfResolutions": 1,
        "Transform": "EulerTransform",
        "Scales": 2500,
        "CenterOfRotationPoint": (0, 0, 0),
        "HowToCombineTransforms": "Compose",
        "Threshold": BACKGROUND,
        "ResampleInterpolator": "FinalRayCastInterpolator",
        "ResampleInterpolator0FocalPoint": SOURCES[0][0],
        "ResampleInterpolator0PreParameters": SOURCES[0][1],
        "Resampler": "DefaultResampler",
        "ResultImageFormat": "mha",
        "ResultImagePixelType": "float",
    }
    for number, (focus, stand) in enumerate(SOURCES[:sources]):
        keys |= {f"Interpolator{number}FocalPoint": focus, f"Interpolator{number}PreParameters": stand}
    return keys


@dataclass
class Job:
    keys: dict
    more: dict = field(default_factory=dict)  # files, by elastix's flags


MASK = {"-fMask": "mask.mha"}
LEVELS = {"NumberOfResolutions": 2, "ImagePyramidSchedule": (2, 2, 1, 1, 1, 1), "Threshold": (1002, 1000)}
JOBS = {
    "correlation": Job(stage("NormalizedGradientCorrelation")),
    "difference": Job(stage("GradientDifference")),
    "masked correlation": Job(stage("NormalizedGradientCorrelation") | {"ErodeMask": "false"}, MASK),
    "masked difference": Job(stage("GradientDifference"), MASK),
    "levels": Job(stage("GradientDifference") | LEVELS),
    "two sources": Job(stage("NormalizedGradientCorrelation", 2), {"-f1": "xray1.mha"}),
    "after a start": Job(
        stage("GradientDifference") | {"CenterOfRotationPoint": (5, -8, 3)}, {"-t0": "initial.txt"}
    ),
}


def lattice_of(image):
    return np.asarray(image).reshape(PIXELS[1], PIXELS[0])[1::4, 1::4].ravel().tolist()


def figures_in(folder):
    """Of a registration: each level's values, and the pose that it ends at."""
    values = []
    for path in sorted(Path(folder).glob("IterationInfo.0.R*.txt")):
        rows = csv.DictReader(path.read_text().splitlines(), delimiter="\t")
        values += [float(row["2:Metric"]) for row in rows]
    text = Path(folder, "TransformParameters.0.txt").read_text()
    pose = text.partition("(TransformParameters ")[2].partition(")")[0]
    return {"values": values, "pose": [float(word) for word in pose.split()]}
