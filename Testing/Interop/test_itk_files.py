"""ITK's transform files and displacement fields, as input and as output."""

import SimpleITK as sitk  # noqa: N813
from judge import ProgramTest, bspline, disturbed, field_of, numbers, points_around, scene


def linear_transforms(dimension: int) -> list[sitk.Transform]:
    centred = [sitk.AffineTransform(dimension), sitk.ScaleTransform(dimension)]
    if dimension == 2:
        centred += [sitk.Euler2DTransform(), sitk.Similarity2DTransform()]
    else:
        centred += [sitk.Euler3DTransform(), sitk.Euler3DTransform(), sitk.VersorTransform()]
        centred += [sitk.VersorRigid3DTransform(), sitk.Similarity3DTransform()]
        centred += [sitk.ScaleVersor3DTransform(), sitk.ScaleSkewVersor3DTransform()]
        centred[2].SetComputeZYX(True)
    for transform in centred:
        transform.SetCenter(numbers(dimension, 20))
    return [disturbed(transform) for transform in [*centred, sitk.TranslationTransform(dimension)]]


def other_transforms(image: sitk.Image) -> list[sitk.Transform]:
    field = sitk.DisplacementFieldTransform(field_of(bspline(image), image))
    affine = disturbed(sitk.AffineTransform(image.GetDimension()))
    composite = sitk.CompositeTransform([field, bspline(image), affine])
    return [*(bspline(image, order) for order in (1, 2, 3)), field, composite]


def entries(**keys: object) -> str:
    def text(value: object) -> str:
        return " ".join(map(str, value)) if isinstance(value, list | tuple) else f'"{value}"'

    return "".join(f"({key} {text(value)})\n" for key, value in keys.items())


class Import(ProgramTest):
    def test_every_kind_maps_as_in_simpleitk_and_survives_an_export(self) -> None:
        for image in scene(2), scene(3):
            for transform in linear_transforms(image.GetDimension()) + other_transforms(image):
                for ending in "tfm", "h5":
                    with self.subTest(transform.GetName(), ending=ending):
                        name = self.save(f"in.{ending}", transform)
                        self.assert_maps_like(name, transform, points_around(image))
                        self.call("warpix", "export", name, "-o", f"out.{ending}")
                        self.assert_maps_like(
                            name, sitk.ReadTransform(self.path(f"out.{ending}")), points_around(image)
                        )

    def test_matlab_text_and_field_images(self) -> None:
        image = scene(3)
        affine = linear_transforms(3)[0]
        for name in "ants.mat", "itk.txt":
            self.assert_maps_like(self.save(name, affine), affine, points_around(image))
        name = self.save("warp.nii.gz", field_of(bspline(image), image))
        self.assert_maps_like(
            name, sitk.DisplacementFieldTransform(self.read(name)), points_around(image), 1e-5
        )

    def test_a_bspline_reaches_its_far_border(self) -> None:
        spline = sitk.BSplineTransform(2)
        spline.SetTransformDomainPhysicalDimensions([12, 12])
        self.assert_maps_like(
            self.save("b.tfm", disturbed(spline, 1)), spline, [(0, 0), (12, 5), (12, 12), (13, 5)], 1e-5
        )

    def test_within_elastix_files(self) -> None:
        image = scene(3)
        first, second, third = bspline(image), linear_transforms(3)[2], other_transforms(image)[-1]
        inline = entries(
            Transform="EulerTransform",
            ITKTransformParameters=second.GetParameters(),
            ITKTransformFixedParameters=second.GetFixedParameters(),
            InitialTransformParameterFileName=self.save("first.tfm", first),
        )
        outer = entries(
            Transform="File",
            FixedImageDimension=[3],
            TransformFileName=self.save("third.h5", third),
            InitialTransformParameterFileName=self.save("second.txt", inline),
        )
        whole = sitk.CompositeTransform([third, second, first])
        self.assert_maps_like(self.save("outer.txt", outer), whole, points_around(image))

    def test_bad_files_are_refused(self) -> None:
        shift = "Transform: TranslationTransform_double_2_2\nParameters: 1 2\n"
        for name, text, cause in [
            ("a.tfm", "", "holds no transform"),
            ("a.tfm", shift[:-3], "too few"),
            ("a.tfm", shift + "3", "too many"),
            ("a.tfm", shift + "x", "a.tfm:3"),
            ("a.tfm", shift + shift, "CompositeTransform"),
            ("a.tfm", "Transform: KernelTransform_double_2_2", "not a transform that warpix reads"),
            ("a.h5", shift, "no HDF5 file"),
            ("a.mat", "1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n", "FSL"),
        ]:
            self.assertIn(
                cause, self.call("warpix", "export", self.save(name, text), "-o", "out.tfm", status=1)
            )
        image = self.save("scalar.mha", scene(2))
        self.assertIn(
            "no displacement field", self.call("warpix", "export", image, "-o", "out.tfm", status=1)
        )


class Export(ProgramTest):
    def register(self, combination: str) -> str:
        """Three stages from an ITK transform, named as SlicerElastix does."""
        image = self.save("image.mha", scene(3))
        start = self.save("start.h5", disturbed(sitk.AffineTransform(3), 0.03))
        flags = ["-t0", self.save("t0.txt", entries(Transform="File", TransformFileName=start))]
        for kind in "Euler", "Affine", "BSpline":
            stage = entries(
                Transform=f"{kind}Transform",
                Metric="AdvancedMeanSquares",
                Optimizer="AdaptiveStochasticGradientDescent",
                AutomaticParameterEstimation="true",
                NumberOfResolutions=[1],
                MaximumNumberOfIterations=[5],
                HowToCombineTransforms=combination,
                ITKTransformOutputFileNameExtension="h5",
                WriteITKCompositeTransform="true",
            )
            flags += ["-p", self.save(f"{kind}.txt", stage)]
        return self.call("elastix", "-f", image, "-m", image, "-out", ".", *flags)

    def test_a_registration_and_its_exports(self) -> None:
        """The report SlicerElastix 33: ITK maps points by the export as transformix does."""
        self.register("Compose")
        last, points = "TransformParameters.2.txt", points_around(scene(3))
        self.call("warpix", "export", last, "-o", "chain.tfm")
        for name in "chain.tfm", "TransformParameters.2-Composite.h5":
            self.assert_maps_like(last, sitk.ReadTransform(self.path(name)), points)
        names = [*(f"TransformParameters.{stage}.h5" for stage in (2, 1, 0)), "start.h5"]
        stages = sitk.CompositeTransform([sitk.ReadTransform(self.path(name)) for name in names])
        self.assert_maps_like(last, stages, points)

    def test_an_added_bspline_goes_out_as_a_field_only(self) -> None:
        self.assertIn("TransformParameters.2-Composite.h5 is not written", self.register("Add"))
        linear, last, image = "TransformParameters.1.txt", "TransformParameters.2.txt", scene(3)
        self.call("warpix", "export", linear, "-o", "linear.tfm")
        self.assert_maps_like(linear, sitk.ReadTransform(self.path("linear.tfm")), points_around(image))
        self.assertIn("displacement field", self.call("warpix", "export", last, "-o", "no.tfm", status=1))
        voxels = [image.TransformIndexToPhysicalPoint((step, step + 3, step)) for step in range(16)]
        for name in "field.nii.gz", "field.mha", "field.nrrd":
            self.call("warpix", "export", last, "-o", name)
            field = sitk.Cast(self.read(name), sitk.sitkVectorFloat64)
            self.assert_maps_like(last, sitk.DisplacementFieldTransform(field), voxels, 1e-4)

    def test_a_field_needs_a_grid(self) -> None:
        name = self.save("a.tfm", sitk.TranslationTransform(2, (1, 2)))
        self.assertIn("--like", self.call("warpix", "export", name, "-o", "f.mha", status=1))
        self.call("warpix", "export", name, "-o", "f.mha", "--like", self.save("like.mha", scene(2)))
        self.assertEqual((self.read("f.mha").GetSize(), self.read("f.mha")[3, 4]), ((20, 24), (1, 2)))
