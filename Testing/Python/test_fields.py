"""Other programs' fields as transforms, judged by plain references in double."""

import subprocess
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813
from scipy import linalg, ndimage

pytestmark = pytest.mark.usefixtures("native_folder")

DEFORMATION, DISPLACEMENT, CUBIC, FLOW, FLOW_DISPLACEMENT, CUBIC_FLOW, LINEAR = range(7)
TO_LPS = np.array([-1, -1, 1])
apply = nib.affines.apply_affine


def run(*arguments, status=0):
    done = subprocess.run(["warpix", *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done.stderr


def mapped(transform, points):
    np.savetxt("in.txt", points, header=f"point\n{len(points)}", comments="")
    run("transform", transform, "--points", "in.txt", "-o", "out.txt")
    return np.loadtxt("out.txt", skiprows=2, ndmin=2)


class Grid:
    """Oblique and left-handed, in RAS."""

    def __init__(self, axes):
        self.axes, self.size = axes, (7, 6, 5)[:axes]
        turn = nib.eulerangles.euler2mat(0.4, *((0.2, -0.3) if axes == 3 else ()))
        self.sform = nib.affines.from_matvec(turn * [-4, 5, 6], (12, -9, 4))
        kept = [*range(axes), 3]
        self.affine = self.sform[np.ix_(kept, kept)]
        self.nodes = apply(self.affine, np.moveaxis(np.indices(self.size), 0, -1))
        self.noise = np.random.default_rng(1).normal(size=self.nodes.shape)

    def points(self, margin):
        index = np.random.default_rng(2).uniform(-margin, np.add(self.size, margin - 1), (60, self.axes))
        return apply(self.affine, index)

    def slide(self, displacements, points, order=1):
        """NiftyReg repeats the outermost displacements."""
        index = np.moveaxis(apply(np.linalg.inv(self.affine), points), -1, 0) + 2
        parts = (np.pad(part, 2, "edge") for part in np.moveaxis(displacements, -1, 0))
        moves = [
            ndimage.map_coordinates(part, index, order=order, mode="nearest", prefilter=False)
            for part in parts
        ]
        return points + np.stack(moves, -1)

    def save(self, kind, values, squarings=0, matrices=(), has_sform=True):
        image = nib.Nifti1Image(values.reshape(*(*self.size, 1)[:3], 1, self.axes).astype("f4"), None)
        image.header.set_intent("vector", name="NREG_TRANS")
        image.header["intent_p1"], image.header["intent_p2"] = kind, squarings
        # ITK would take this qform, which lies elsewhere.
        image.header.set_qform(np.diag([4, 5, 6, 1]) if has_sform else self.sform, 1)
        image.header.set_sform(self.sform, 2 if has_sform else 0)
        for matrix in matrices:
            image.header.extensions.append(
                nib.nifti1.Nifti1Extension(0, matrix.astype("f4").tobytes() + bytes(8))
            )
        nib.save(image, "in.nii.gz")

    def assert_maps(self, points, wanted, tolerance=1e-4):
        signs = TO_LPS[: self.axes]
        np.testing.assert_allclose(mapped("in.nii.gz", points * signs), wanted * signs, atol=tolerance)


HALVES = [
    nib.affines.from_matvec(nib.eulerangles.euler2mat(0.1, 0.05) * 1.05, (2, -1, 3)),
    nib.affines.from_matvec(np.diag([0.9, 1, 1.1]), (-3, 0, 1)),
]


@pytest.mark.parametrize("has_sform", [True, False])
@pytest.mark.parametrize("axes", [2, 3])
@pytest.mark.parametrize("kind", [DEFORMATION, DISPLACEMENT, CUBIC, LINEAR])
def test_niftyreg_maps_points_within_and_beyond_its_grid(kind, axes, has_sform):
    grid = Grid(axes)
    grid.save(kind, grid.noise + (0 if kind == DISPLACEMENT else grid.nodes), has_sform=has_sform)
    points = np.concatenate([grid.points(margin) for margin in (0, 2, 30)])
    grid.assert_maps(points, grid.slide(grid.noise, points, 3 if kind == CUBIC else 1))


def test_niftyreg_grid_lies_between_its_matrices_and_is_a_bspline():
    grid = Grid(3)
    grid.save(CUBIC, grid.nodes + grid.noise, matrices=HALVES)
    points = grid.points(2)
    wanted = apply(HALVES[1], grid.slide(grid.noise, apply(HALVES[0], points), 3))
    grid.assert_maps(points, wanted)
    run("export", "in.nii.gz", "-o", "out.tfm")
    assert "BSplineTransform" in Path("out.tfm").read_text()
    exported = sitk.ReadTransform("out.tfm")
    np.testing.assert_allclose(
        [exported.TransformPoint(at) for at in points * TO_LPS], wanted * TO_LPS, atol=1e-4
    )


@pytest.mark.parametrize(
    ("kind", "axes", "squarings", "matrices"),
    [(FLOW, 3, 4, []), (FLOW, 3, -3, HALVES), (FLOW_DISPLACEMENT, 2, 0, [])],
)
def test_niftyreg_velocities_are_squared(kind, axes, squarings, matrices):
    grid = Grid(axes)
    first, second = matrices or [np.eye(axes + 1)] * 2
    starts = apply(first, grid.nodes)
    grid.save(kind, grid.noise + (starts if kind == FLOW else 0), squarings, matrices)
    count = abs(squarings) or 6
    step = np.copysign(0.5**count, squarings) * grid.noise
    for _ in range(count):
        step = grid.slide(step, grid.nodes + step) - grid.nodes
    points = grid.points(2)
    grid.assert_maps(points, grid.slide(apply(second, starts + step) - grid.nodes, points))


@pytest.mark.parametrize("matrices", [[], HALVES])
def test_niftyreg_grid_of_linear_velocities_gives_their_exponential(matrices):
    grid = Grid(3)
    first, second = matrices or [np.eye(4)] * 2
    rate = np.r_[np.random.default_rng(3).normal(0, 0.03, (3, 4)), np.zeros((1, 4))]
    grid.save(CUBIC_FLOW, apply(np.eye(4) + rate, grid.nodes), 10, matrices)
    points = apply(np.linalg.inv(first), grid.points(-1.5))
    moves = apply(linalg.expm(rate @ first), points) - points
    grid.assert_maps(points, apply(second, apply(first, points) + moves), 2e-3)


def test_niftyreg_field_resamples_onto_its_own_grid():
    grid = Grid(3)
    grid.save(DEFORMATION, grid.nodes + grid.noise, has_sform=False)
    ramp = np.broadcast_to(np.arange(-60, 60, 10, "f4")[:, None, None], (12, 12, 12))
    nib.save(nib.Nifti1Image(ramp, nib.affines.from_matvec(10 * np.eye(3), [-60] * 3)), "x.nii")
    run("transform", "in.nii.gz", "--image", "x.nii", "--order", "1", "-o", "out.nii")
    result = nib.load("out.nii")
    np.testing.assert_allclose(result.affine, grid.sform, atol=1e-4)
    np.testing.assert_allclose(result.get_fdata(), (grid.nodes + grid.noise)[..., 0], atol=1e-3)


def test_unknown_kinds_are_refused():
    grid = Grid(3)
    grid.save(9, grid.nodes)
    said = run("export", "in.nii.gz", "-o", "out.tfm", status=1)
    assert all(part in said for part in ("in.nii.gz", "NiftyReg", "reg_transform"))
    for code, shape in (2006, (4, 4, 4, 3)), (2007, (4, 4, 4, 1, 3)):
        warp = nib.Nifti1Image(np.ones(shape), np.eye(4))
        warp.header["intent_code"] = code
        nib.save(warp, "warp.nii")
        assert "FNIRT" in run("export", "warp.nii", "-o", "out.tfm", status=1)


def test_field_in_an_hdf5_image():
    field = sitk.GetImageFromArray(Grid(3).noise, isVector=True)
    field.SetOrigin((-1, 0.5, 2))
    sitk.WriteImage(field, "in.h5")
    point = (1.2, 3.4, 5.6)
    wanted = sitk.DisplacementFieldTransform(field).TransformPoint(point)
    np.testing.assert_allclose(mapped("in.h5", [point]), [wanted], atol=1e-5)
    sitk.WriteImage(sitk.Image([3, 3], sitk.sitkUInt8), "in.h5")
    assert "no displacement field" in run("export", "in.h5", "-o", "out.tfm", status=1)


SHIFTS = np.tile([100.0, 200, 300], 8)


def nrrd_field(lines):
    Path("in.nrrd").write_bytes(
        "NRRD0005\ntype: double\ndimension: 4\nsizes: 3 2 2 2\nkinds: vector domain domain domain\n"
        "endian: little\nencoding: raw\n"
        f"space directions: none (4000,0,0) (0,4000,0) (0,0,4000)\n{lines}\n\n".encode()
        + SHIFTS.tobytes()
    )
    return "in.nrrd"


@pytest.mark.parametrize(
    ("lines", "shift"),
    [
        ("space: RAS", (-100, -200, 300)),
        ('space: LAS\nspace units: "um" "um" "um"', (0.1, -0.2, 0.3)),
        ("space: RAS\nmeasurement frame: (0,1,0) (0,0,1) (1,0,0)", (-300, -100, 200)),
        ('space: LPS\nspace units: "um" "um" "um"\nsample units: "mm"', (100, 200, 300)),
    ],
)
def test_nrrd_vectors_lie_in_the_space_of_the_file(lines, shift):
    np.testing.assert_allclose(mapped(nrrd_field(lines), [(0, 0, 0)]), [shift])


def test_vectors_are_in_the_unit_of_the_file():
    field = nib.Nifti1Image(SHIFTS.reshape(2, 2, 2, 1, 3), np.eye(4))
    field.header.set_xyzt_units("micron")
    nib.save(field, "in.nii")
    Path("in.mha").write_bytes(
        b"NDims = 3\nDimSize = 2 2 2\nDistanceUnits = um\nElementSpacing = 1 1 1\n"
        b"ElementNumberOfChannels = 3\nElementType = MET_DOUBLE\nElementDataFile = LOCAL\n" + SHIFTS.tobytes()
    )
    run("export", nrrd_field('space: LPS\nspace units: "um" "um" "um"'), "-o", "exported.nrrd")
    for name in "in.nii", "in.mha", "exported.nrrd":
        np.testing.assert_allclose(mapped(name, [(0, 0, 0)]), [(0.1, 0.2, 0.3)], atol=1e-6)


def test_field_of_an_elastix_transform_stays_where_itk_put_it():
    """ITK 5.2 mirrors LAS along x, and passes over the unit."""
    nrrd_field('space: LAS\nspace units: "um" "um" "um"')
    Path("field.txt").write_text(
        '(Transform "DeformationFieldTransform")\n(DeformationFieldFileName "in.nrrd")\n'
        "(FixedImageDimension 3)\n"
    )
    points = np.array([(-3000, 3000, 0), (3000, -3000, 0)])
    np.testing.assert_allclose(mapped("field.txt", points) - points, [(100, 200, 300), (0, 0, 0)])
