"""`warpix filter` against ITK's filters, and what it refuses."""

import os
import re
from unittest import mock

import SimpleITK as sitk  # noqa: N813
from judge import ProgramTest, scene


def noisy(dimension: int, pixel_type: int = sitk.sitkFloat32) -> sitk.Image:
    return sitk.AdditiveGaussianNoise(scene(dimension, pixel_type), 30, 50, 1)


class Filters(ProgramTest):
    def filter(self, line: str, status: int = 0) -> str:
        return self.call("warpix", "filter", *line.split(), status=status)

    def test_mean_is_itks_but_rounded(self) -> None:
        image = noisy(3, sitk.sitkInt16)
        self.save("in.mha", image)
        for text, radius in (("2,0,3", [2, 0, 3]), ("1", [1, 1, 1]), ("0,0,40", [0, 0, 40])):
            self.filter(f"mean --radius {text} in.mha new/out.nrrd")
            exact = sitk.Mean(sitk.Cast(image, sitk.sitkFloat64), radius)
            self.assert_same_image(self.read("new/out.nrrd"), sitk.Cast(sitk.Round(exact), sitk.sitkInt16), 0)

    def test_gaussian_is_near_itks(self) -> None:
        image = noisy(3, sitk.sitkUInt8)
        self.save("in.mha", image)
        self.filter("gaussian --sigma 3,2,4 --pixel-type float in.mha out.mha")
        self.assert_same_image(self.read("out.mha"), sitk.SmoothingRecursiveGaussian(image, [3, 2, 4]), 1.5)

    def test_convolution_is_itks_in_each_channel(self) -> None:
        channels = [noisy(2), scene(2)]
        self.save("in.mha", sitk.Compose(channels))
        uneven = noisy(2)[:5, :3] / 1000
        self.save("kernel.mha", uneven := sitk.Cast(uneven, sitk.sitkFloat32))
        for name, kernel in (("kernel.mha", uneven), ("cube", uneven[:3, :3] * 0 + 1)):
            self.filter(f"convolve --kernel {name} in.mha out.mha")
            for number, channel in enumerate(channels):
                got = sitk.VectorIndexSelectionCast(self.read("out.mha"), number)
                self.assert_same_image(got, sitk.Convolution(channel, kernel), 1e-3)

    def test_copy_prints_its_stages(self) -> None:
        self.save("in.mha", noisy(3))
        output = self.filter("copy in.mha out.nii.gz --time")
        self.assertIn("Running on the CPU", output)
        stages = re.findall(r"^(\S+) +\d+\.\d+$", output, re.MULTILINE)
        self.assertEqual(
            stages, ["start-up", "reading", "upload", "filtering", "download", "writing", "total"]
        )
        self.assert_same_image(self.read("out.nii.gz"), noisy(3), 0)

    def test_tiles_give_the_same_image_and_count_of_clipped_values(self) -> None:
        self.save("in.mha", noisy(3, sitk.sitkUInt8))
        for line, name in (("mean --radius 2,1,3", "out.mha"), ("convolve --kernel cross", "out.nrrd")):
            whole = self.filter(f"{line} in.mha whole.mha")
            with mock.patch.dict(os.environ, WARPIX_DEVICE_MEMORY="12K"):
                tiled = self.filter(f"{line} --device opencl-cpu in.mha {name}")
            self.assertNotIn("the CPU (native", tiled)
            self.assertNotIn("takes over", tiled)
            self.assert_same_image(self.read(name), self.read("whole.mha"), 0)
            counts = [re.findall(r"(\d+) values of", output) for output in (whole, tiled)]
            self.assertEqual(counts[0], counts[1])
            self.assertEqual(len(counts[0]), 1 if "cross" in line else 0)

    def test_the_cpu_takes_over_what_the_device_cannot_do(self) -> None:
        image = noisy(3, sitk.sitkFloat64)
        self.save("in.mha", image)
        self.filter("mean --radius 30 in.mha whole.mha")
        for limit in ({"WARPIX_DEVICE_MEMORY": "12K"}, {"WARPIX_HIDE_FEATURES": "fp64"}):
            with mock.patch.dict(os.environ, limit):
                output = self.filter("mean --radius 30 --device opencl-cpu in.mha out.mha")
            self.assertIn("The CPU takes over", output)
            self.assert_same_image(self.read("out.mha"), self.read("whole.mha"), 0)

    def test_refusals_leave_nothing(self) -> None:
        self.save("in.mha", scene(3))
        self.save("flat.mha", scene(2))
        (self.folder / "folder.mha").mkdir()
        for line, status, text in (
            ("", 2, "mean, gaussian"),
            ("mean in.mha out.mha", 2, "--radius"),
            ("mean --radius 2,,3 in.mha out.mha", 2, "whole number"),
            ("mean --radius 1.5 in.mha out.mha", 2, "whole number"),
            ("gaussian --sigma -1 in.mha out.mha", 2, "from 0 up"),
            ("mean --radius 1,2 in.mha out.mha", 1, "in.mha: The radius has 2 values"),
            ("convolve --kernel box in.mha out.mha", 1, "cross, cube, mean or gauss"),
            ("convolve --kernel flat.mha in.mha out.mha", 1, "The kernel is 2-D"),
            ("copy in.mha ./in.mha", 1, "overwrite the input"),
            ("convolve --kernel flat.mha flat.mha flat.mha", 1, "overwrite the input"),
            ("copy in.mha out.png", 1, "out.png"),
            ("copy in.mha folder.mha", 1, "folder.mha"),
        ):
            output = self.filter(line, status)
            self.assertIn(text, output)
            self.assertNotIn("Running on", output)
            self.assertNotIn(" -o", output)
        self.assertEqual(
            sorted(path.name for path in self.folder.iterdir()), ["flat.mha", "folder.mha", "in.mha"]
        )
