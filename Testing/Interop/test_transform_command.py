"""What `warpix transform` and transformix choose for the user: grids, pixel types and places."""

import SimpleITK as sitk  # noqa: N813
from judge import ProgramTest, disturbed, scene


class Images(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        self.affine = disturbed(sitk.AffineTransform(3))
        self.save("t.tfm", self.affine)
        self.save("float.mha", scene(3))

    def transform(self, *arguments: str, status: int = 0) -> str:
        return self.call("warpix", "transform", "t.tfm", *arguments, status=status)

    def test_signed_volumes_keep_their_values_and_places(self) -> None:
        right_handed = sitk.Cast(scene(3) * 320 - 32000, sitk.sitkInt16)
        self.save("t.tfm", sitk.AffineTransform(3))
        for image in (right_handed, right_handed[::-1, 1:, :]):
            self.save("short.mha", image)
            for ending in ("dcm", "hdr", "gipl"):
                self.transform(
                    "--image", "short.mha", "--like", "short.mha", "--order", "0", "-o", f"out.{ending}"
                )
                back = self.read(f"out.{ending}")
                if ending == "gipl":  # which has no direction
                    back.SetDirection(image.GetDirection())
                placed = sitk.Resample(back, image, interpolator=sitk.sitkNearestNeighbor)
                self.assert_same_image(placed, image, 0)

    def test_several_images_keep_their_names_and_types(self) -> None:
        like = scene(3)[2:, 3:, ::2]
        names = ["float.mha", self.save("a byte.nrrd", scene(3, sitk.sitkUInt8))]
        self.transform(
            "--image",
            *names,
            "--like",
            self.save("like.mha", like),
            "--order",
            "1",
            "--default-value",
            "7",
            "-o",
            "new/folder",
        )
        for name, tolerance in zip(names, (0.01, 1), strict=True):
            wanted = sitk.Resample(self.read(name), like, self.affine, sitk.sitkLinear, 7)
            self.assert_same_image(self.read(f"new/folder/{name}"), wanted, tolerance)

    def test_a_transform_without_a_grid_uses_that_of_the_image(self) -> None:
        wanted = sitk.Resample(scene(3), self.affine, sitk.sitkBSpline)
        self.call("transformix", "-tp", "t.tfm", "-in", "float.mha", "-out", ".")
        self.assert_same_image(self.read("result.mhd"), wanted, 0.02)
        self.transform("--image", "float.mha", "--pixel-type", "double", "-o", "double.nrrd")
        self.assert_same_image(self.read("double.nrrd"), sitk.Cast(wanted, sitk.sitkFloat64), 0.02)
        self.assertIn(
            "--like", self.call("transformix", "-tp", "t.tfm", "-jac", "all", "-out", ".", status=1)
        )

    def test_an_inverse_image_covers_where_the_input_lands(self) -> None:
        self.affine.SetTranslation((100, 0, -50))
        self.save("t.tfm", self.affine)
        self.transform("--image", "float.mha", "--inverse", "--order", "1", "-o", "back.mha")
        got, image = self.read("back.mha"), scene(3)
        self.assert_same_image(got, sitk.Resample(image, got, self.affine.GetInverse()), 0.01)
        for corner in (0, 0, 0), (19, 23, 15), (19, 0, 0), (0, 23, 0):
            landed = self.affine.TransformPoint(image.TransformIndexToPhysicalPoint(corner))
            index = got.TransformPhysicalPointToIndex(landed)
            self.assertTrue(all(0 <= at < side for at, side in zip(index, got.GetSize(), strict=True)))

    def test_labels_do_not_take_the_default_value_of_the_file(self) -> None:
        keys = '(Transform "TranslationTransform")\n(TransformParameters 2 0)\n'
        keys += "(Size 4 4)\n(DefaultPixelValue -9)\n"
        flags = [
            self.save("t.txt", keys),
            "--image",
            self.save("l.mha", sitk.Image([4, 4], sitk.sitkInt32) + 5),
        ]
        self.call("warpix", "transform", *flags, "-o", "image.mha")
        self.call("warpix", "transform", *flags, "--labels", "-o", "labels.mha")
        self.assertEqual((set(self.read("image.mha")), set(self.read("labels.mha"))), ({5, -9}, {5, 0}))

    def test_nothing_is_written_unless_all_can_be(self) -> None:
        (self.folder / "other").mkdir()
        self.save("other/float.mha", scene(3))
        self.save("pair.mhd", scene(3))
        self.save("flat.mha", scene(2))
        self.save("bad.mha", "no image")
        before = {path: path.stat().st_mtime_ns for path in self.folder.rglob("*")}
        for arguments, cause in [
            ("float.mha -o .", "overwrite the input"),
            ("pair.mhd -o pair.nhdr", "overwrite the input"),
            ("float.mha --like pair.mhd -o other/../pair.mhd", "overwrite the input"),
            ("float.mha other/float.mha -o out", "both be written"),
            ("float.mha pair.mhd -o out.mha", "Name a folder"),
            ("float.mha bad.mha -o out", "bad.mha"),
            ("float.mha flat.mha -o out", "2-D image"),
            ("float.mha -o out/a.png", "PNG cannot hold"),
        ]:
            self.assertIn(cause, self.transform("--image", *arguments.split(), status=1))
        self.transform("-o", "out", status=2)
        self.transform("--image", "float.mha", "--labels", "--order", "1", "-o", "out", status=2)
        self.assertEqual({path: path.stat().st_mtime_ns for path in self.folder.rglob("*")}, before)
