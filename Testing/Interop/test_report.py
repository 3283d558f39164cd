"""`warpix report`: its figures against NumPy's and SimpleITK's, and its page in headless Chromium."""

import json
import shutil
import subprocess
import unittest
from typing import Any

import numpy as np
import SimpleITK as sitk  # noqa: N813
from browser import browser
from judge import Point, ProgramTest, disturbed, field_of, points_around, scene

TRANSLATION = """(Transform "TranslationTransform")
(Registration "MultiResolutionRegistration")
(Metric "AdvancedMeanSquares")
(Optimizer "StandardGradientDescent")
(ImageSampler "Full")
(NumberOfResolutions 2)
(MaximumNumberOfIterations 20 30)
(SP_a 0.05)
(WriteResultImage "false")
"""
GROUPWISE = """(Transform "TranslationStackTransform")
(Registration "MultiResolutionRegistration")
(Metric "VarianceOverLastDimensionMetric")
(Optimizer "AdaptiveStochasticGradientDescent")
(Interpolator "ReducedDimensionBSplineInterpolator")
(ImageSampler "Random")
(NumberOfSpatialSamples 500)
(NewSamplesEveryIteration "true")
(AutomaticParameterEstimation "true")
(SubtractMean "true")
(NumberOfResolutions 1)
(MaximumNumberOfIterations 100)
(WriteResultImage "false")
"""
NAMED_IMAGES = ("--fixed", "fixed.mha", "--moving", "moving.mha")


def values(image: sitk.Image) -> Any:
    return sitk.GetArrayFromImage(image)


def words(numbers: Any) -> str:
    return " ".join(map(str, np.ravel(numbers)))


def grid_keys(prefix: str, grid: sitk.Image) -> str:
    direction = np.reshape(grid.GetDirection(), (grid.GetDimension(), -1)).T
    keys = {
        "Size": grid.GetSize(),
        "Spacing": grid.GetSpacing(),
        "Origin": grid.GetOrigin(),
        "Direction": direction,
    }
    return "".join(f"({prefix}{key} {words(value)})\n" for key, value in keys.items())


def moved(image: sitk.Image, transform: sitk.Transform) -> sitk.Image:
    return sitk.Resample(image, transform)


def shifted(image: sitk.Image, *shift: float) -> sitk.Image:
    return moved(image, sitk.TranslationTransform(len(shift), shift))


def labels_of(image: sitk.Image) -> sitk.Image:
    return sitk.Cast(image > 40, sitk.sitkUInt16) * 7 + sitk.Cast(image > 120, sitk.sitkUInt16) * 1000


class ReportTest(ProgramTest):
    def store(self, transform: sitk.Transform, fixed: sitk.Image, moving: sitk.Image) -> None:
        """A result folder that has a known transform and no log."""
        self.save("fixed.mha", fixed)
        self.save("moving.mha", moving)
        name = transform.GetName()
        if name == "BSplineTransform":
            keys = grid_keys("Grid", transform.GetCoefficientImages()[0])
        else:
            keys = f"(CenterOfRotationPoint {words(transform.GetFixedParameters() or [0, 0, 0])})\n"
        parameters = transform.GetParameters()
        keys += f'(Transform "{name}")\n(NumberOfParameters {len(parameters)})\n'
        (self.folder / "out").mkdir(exist_ok=True)
        self.save(
            "out/TransformParameters.0.txt",
            f"{keys}(TransformParameters {words(parameters)})\n{grid_keys('', fixed)}",
        )

    def save_points(self, name: str, points: list[Point]) -> str:
        return self.save(name, f"point\n{len(points)}\n" + "".join(words(point) + "\n" for point in points))

    def register(
        self, *options: str, fixed: str = "fixed.mha", keys: str = TRANSLATION, status: int = 0
    ) -> str:
        self.save(fixed, scene(3))
        self.save("moving.mha", shifted(scene(3), 2, -1, 1))
        self.save("stage.txt", keys)
        arguments = [fixed, "moving.mha", "-p", "stage.txt", "-o", "out", *options]
        return self.call("warpix", "register", *arguments, status=status)

    def figures(self, name: str = "out/report.json") -> Any:
        return json.loads((self.folder / name).read_text())

    def report(self, *options: str, folder: str = "out") -> Any:
        self.call("warpix", "report", folder, *options)
        return self.figures(f"{folder}/report.json")

    def refusal(self, *arguments: str, status: int = 1) -> str:
        output = self.call("warpix", "report", *arguments, status=status)
        self.assertEqual(list(self.folder.rglob("report.*")), [])
        return output


class Figures(ReportTest):
    def test_a_known_transform_has_its_errors_dice_and_correlation(self) -> None:
        for dimension in (2, 3):
            fixed = scene(dimension)
            known = disturbed(sitk.AffineTransform(dimension))
            known.SetCenter(fixed.TransformContinuousIndexToPhysicalPoint([8] * dimension))
            known.SetTranslation([2.5, -1.5, 1.0][:dimension])
            moving = moved(fixed, known.GetInverse())
            self.store(known, fixed, moving)
            points = points_around(fixed)
            partners = [np.add(known.TransformPoint(point), n / 50) for n, point in enumerate(points)]
            figures = self.report(
                *NAMED_IMAGES,
                *("--fixed-landmarks", self.save_points("f.txt", points)),
                *("--moving-landmarks", self.save_points("m.txt", partners)),
                *("--fixed-labels", self.save("f.mha", labels_of(fixed))),
                *("--moving-labels", self.save("m.mha", labels_of(moving))),
            )
            self.assertEqual((figures["version"], figures["verdict"], figures["findings"]), (1, "ok", []))
            self.assertEqual(figures["dice"]["labels"], [7, 1007])
            self.assertIn("landmarks of f.txt lie outside their image", figures["warnings"][0])
            volume = np.linalg.det(np.reshape(known.GetMatrix(), (dimension, -1)))
            np.testing.assert_allclose(list(figures["jacobian"].values()), [volume, volume, 0], rtol=1e-5)
            for when, transform in (("before", sitk.AffineTransform(dimension)), ("after", known)):
                errors = np.linalg.norm(
                    np.subtract([transform.TransformPoint(p) for p in points], partners), axis=1
                )
                np.testing.assert_allclose(figures["landmarkError"]["each"][when], errors, atol=1e-9)
                self.assertAlmostEqual(figures["landmarkError"]["mean"][when], errors.mean())
                for key, share in (("median", 50), ("percentile95", 95), ("max", 100)):
                    self.assertAlmostEqual(figures["landmarkError"][key][when], np.percentile(errors, share))

                overlap = sitk.LabelOverlapMeasuresImageFilter()
                overlap.Execute(
                    labels_of(fixed), sitk.Resample(labels_of(moving), transform, sitk.sitkLabelLinear)
                )
                dice = [overlap.GetDiceCoefficient(label) for label in (7, 1007)]
                np.testing.assert_allclose(figures["dice"]["each"][when], dice, atol=1e-9)
                self.assertAlmostEqual(figures["dice"]["mean"][when], np.mean(dice))

                result = values(sitk.Resample(moving, transform, sitk.sitkLinear, np.nan))
                inside = np.isfinite(result)
                self.assertAlmostEqual(figures["overlap"][when], inside.mean())
                correlation = np.corrcoef(values(fixed)[inside], result[inside])[0, 1]
                self.assertAlmostEqual(figures["correlation"][when], correlation, delta=1e-3)

    def test_the_folded_share_is_that_of_the_voxels_in_the_mask(self) -> None:
        fixed = scene(3)
        bent = disturbed(sitk.BSplineTransformInitializer(fixed, [5, 4, 5]), 12)
        self.store(bent, moved(fixed, bent), fixed)

        def slope(axis: int) -> Any:
            step, near = 1e-5 * np.eye(3)[axis], sitk.Image(fixed)
            near.SetOrigin(fixed.GetOrigin() + step)
            return (values(field_of(bent, near)) - values(field_of(bent, fixed)) + step) / 1e-5

        determinants = np.linalg.det(np.stack([slope(axis) for axis in range(3)], axis=-1))
        mask = fixed > 5
        for options, counted in (
            ([], determinants),
            (["--fixed-mask", self.save("mask.mha", mask)], determinants[values(mask) > 0]),
        ):
            figures = self.report(*NAMED_IMAGES, *options)
            self.assertIn("The transform folds at", " ".join(figures["findings"]))
            self.assertGreater((counted <= 0).mean(), 0.01)
            self.assertAlmostEqual(figures["jacobian"]["foldedShare"], (counted <= 0).mean(), delta=5e-4)
            self.assertAlmostEqual(figures["jacobian"]["min"], counted.min(), delta=1e-3)
            self.assertAlmostEqual(figures["jacobian"]["max"], counted.max(), delta=1e-3)

    def test_a_fold_alone_is_the_verdict(self) -> None:
        bent = sitk.BSplineTransformInitializer(scene(3), [9, 9, 9])
        nodes = np.zeros((3, 12, 12, 12))
        nodes[0, 3, 3, 3] = 20
        bent.SetParameters(nodes.ravel().tolist())
        self.store(bent, moved(scene(3), bent), scene(3))
        self.assertEqual(self.report(*NAMED_IMAGES)["verdict"], "folded")

    def test_the_images_alone_give_a_verdict(self) -> None:
        for shift, verdict in (
            (0.1, "ok"),
            (1.2, "worse"),
            (3, "unmatched"),
            (18, "diverged"),
            (500, "diverged"),
        ):
            self.store(sitk.TranslationTransform(3, (0, shift, 0)), scene(3), scene(3))
            figures = self.report(*NAMED_IMAGES)
            self.assertEqual(figures["verdict"], verdict, shift)
            self.assertAlmostEqual(figures["mutualInformation"]["before"], 2, delta=0.02)
        self.assertIsNone(figures["correlation"]["after"])

    def test_landmarks_and_labels_that_drift_apart_make_it_worse(self) -> None:
        self.store(sitk.TranslationTransform(3, (3, 0, 0)), shifted(scene(3), 3, 0, 0), scene(3))
        self.assertEqual(self.report(*NAMED_IMAGES)["verdict"], "ok")
        for kind, file, finding in (
            ("landmarks", self.save_points("points.txt", [(0, 0, 0)]), "landmark error rose from 0 to 3"),
            ("labels", self.save("labels.mha", labels_of(scene(3))), "Dice fell from 1.000"),
        ):
            figures = self.report(*NAMED_IMAGES, f"--fixed-{kind}", file, f"--moving-{kind}", file)
            self.assertEqual(figures["verdict"], "worse")
            self.assertIn(finding, figures["findings"][0])

    def test_a_series_is_compared_with_its_mean(self) -> None:
        for dimension in (2, 3):
            frames = [shifted(scene(dimension), *[shift, -shift, 0][:dimension]) for shift in (-2, 0, 1, 2)]
            self.save("series.mha", sitk.JoinSeries(frames))
            stage = self.save("stage.txt", GROUPWISE)
            self.call("warpix", "register", "series.mha", "series.mha", "-p", stage, "-o", "out", "--report")
            series, figures = np.stack([values(frame) for frame in frames]), self.figures()
            mean = np.broadcast_to(series.mean(axis=0), series.shape)
            self.assertAlmostEqual(
                figures["correlation"]["before"], np.corrcoef(series.flat, mean.flat)[0, 1], 4
            )
            self.assertGreater(figures["correlation"]["after"], 0.99)
            self.assertEqual(figures["verdict"], "ok")


class Folders(ReportTest):
    def assert_has_the_curves(self, figures: Any) -> None:
        levels = figures["run"]["stages"][0]["levels"]
        self.assertEqual([len(level["metric"]) for level in levels], [20, 30])
        for number, level in enumerate(levels):
            table = np.loadtxt(self.path(f"out/IterationInfo.0.R{number}.txt"), skiprows=1)
            self.assertEqual(level["metric"], list(table[:, 1]))

    def test_a_run_reports_only_when_asked(self) -> None:
        self.register()
        before = set((self.folder / "out").iterdir())
        self.assertIn("Verdict:      ok", self.register("--report"))
        added = {path.name for path in set((self.folder / "out").iterdir()) - before}
        self.assertEqual(added, {"report.html", "report.json"})
        figures = self.figures()
        self.assert_has_the_curves(figures)
        self.assertIn("native", figures["run"]["device"])
        self.assertEqual(figures["run"]["stages"][0]["metrics"], ["AdvancedMeanSquares"])
        self.assertEqual(self.report(), figures)

        (self.folder / "out/elastix.log").unlink()
        self.assertIn("--fixed IMAGE", self.call("warpix", "report", "out", status=1))
        self.assert_has_the_curves(self.report(*NAMED_IMAGES))

    def test_the_verdict_has_what_the_run_found(self) -> None:
        one_long_step = TRANSLATION.replace("20 30", "0 1").replace("0.05", "8")
        output = self.register("--report", keys=one_long_step, status=3)
        self.assertEqual(self.figures()["verdict"], "diverged")
        self.assertIn(f"WARNING: {self.figures()['findings'][0]}", output)

    @unittest.skipUnless(shutil.which("elastix"), "needs the original elastix")
    def test_the_original_elastix_is_understood(self) -> None:
        self.register("--report")
        ours = self.figures()
        shutil.rmtree(self.folder / "out")
        (self.folder / "out").mkdir()
        command = ["elastix", "-f", "fixed.mha", "-m", "moving.mha", "-p", "stage.txt", "-out", "out"]
        subprocess.run(command, cwd=self.folder, stdout=subprocess.DEVNULL, check=True)
        figures = self.report()
        self.assert_has_the_curves(figures)
        self.assertRegex(figures["run"]["program"], r"^elastix \d")
        self.assertEqual(
            (figures["files"], figures["verdict"], figures["warnings"]), (ours["files"], "ok", [])
        )
        self.assertAlmostEqual(figures["correlation"]["after"], ours["correlation"]["after"], 2)

    def test_inputs_are_found_from_elsewhere_and_after_a_move(self) -> None:
        top = self.folder
        self.folder = top / "study"
        self.folder.mkdir()
        self.register("-p", "stage.txt", "--report")
        wanted = self.figures()["correlation"]
        (self.folder / "out").rename(self.folder / "earlier")
        self.register("-p", "stage.txt", keys=TRANSLATION.replace("0.05", "0.001"))
        self.assertEqual(self.report(folder="earlier")["correlation"], wanted)
        self.folder = top
        self.assertEqual(self.report(folder="study/earlier")["correlation"], wanted)
        (top / "study").rename(top / "archive")
        figures = self.report(folder="archive/earlier")
        self.assertEqual(figures["correlation"], wanted)
        self.assertEqual(figures["files"]["fixed"], "archive/fixed.mha")

    def test_a_stage_left_by_an_earlier_run_is_not_the_result(self) -> None:
        self.register("-p", "stage.txt")
        self.register("--report")
        self.assertRegex(self.figures()["files"]["transform"], r"TransformParameters\.0\.txt$")

    def test_errors_say_what_to_do(self) -> None:
        self.register()
        self.save("flat.mha", scene(2))
        self.save("a.mha", scene(3) > 50)
        self.save("b.mha", (scene(3) > 50) * 2)
        self.save_points("one.txt", [(0, 0, 0)])
        self.save_points("two.txt", [(0, 0, 0), (1, 1, 1)])
        for arguments, status, text in (
            (".", 1, "TransformParameters.0.txt does not exist"),
            ("fixed.mha", 1, "is not a folder"),
            ("out -o fixed.mha", 1, "End its name with .html"),
            ("out --fixed flat.mha --moving flat.mha", 1, "was made for a 3-D image of 20x24x16"),
            ("out --fixed-labels a.mha", 2, "--moving-labels"),
            ("out --fixed-labels a.mha --moving-labels b.mha", 1, "no label in common"),
            ("out --fixed-labels a.mha --moving-labels flat.mha", 1, "Give a 3-D label map"),
            ("out --fixed-landmarks one.txt --moving-landmarks two.txt", 1, "two.txt holds 2"),
        ):
            self.assertIn(text, self.refusal(*arguments.split(), status=status))
        (self.folder / "moving.mha").unlink()
        self.assertIn("moving.mha, which is not found. Give it with --moving IMAGE", self.refusal("out"))
        self.save("fixed.mha", scene(3)[1:])
        self.assertIn("--fixed IMAGE", self.refusal("out", "--moving", "a.mha"))
        shutil.rmtree(self.folder / "out")
        self.register(keys=TRANSLATION.replace("0.05", "1e6"), status=1)
        self.assertIn("did not finish", self.refusal("out"))


# Of the bright part of each "Before" picture: its width and height on the screen, and its centre as shares.
BRIGHT_PARTS = """[...document.querySelectorAll("canvas[aria-label^=Before]")].map((canvas) => {
    const { width, height } = canvas, pixels = canvas.getContext("2d").getImageData(0, 0, width, height).data;
    const xs = [], ys = [], shown = canvas.getBoundingClientRect();
    for (let at = 0; at < width * height; ++at) {
        if (pixels[4 * at] > 128) { xs.push((at % width) / width); ys.push(at / width / height); }
    }
    return [(most(xs) - least(xs)) * shown.width, (most(ys) - least(ys)) * shown.height,
            sum(xs) / xs.length, sum(ys) / ys.length]; })"""
PICTURES = '[...document.querySelectorAll("canvas")].map((canvas) => canvas.toDataURL())'
MOVE_SLIDER = """{ const slider = document.querySelector(".slider input");
    slider.stepUp(2); slider.dispatchEvent(new Event("input")); }"""

# The colours along a row of a picture. Chromium warns if a canvas is read often, so this reads a copy.
ROW_OF = """{{ const canvas = document.querySelector("canvas[aria-label^={}]");
    const copy = new OffscreenCanvas(canvas.width, 1).getContext("2d");
    copy.drawImage(canvas, 0, -Math.round(0.4 * canvas.height));
    [...copy.getImageData(0, 0, canvas.width, 1).data] }}"""
SET = """{{ const input = document.querySelector({!r}); input.value = {!r};
    for (const kind of ["input", "change"]) input.dispatchEvent(new Event(kind)); }}"""
CLICK = (
    """[...document.querySelectorAll("button, label")].find((node) => node.textContent === {!r}).click()"""
)


@unittest.skipUnless(shutil.which("chromium"), "needs Chromium")
class InChromium(ReportTest):
    def test_the_page(self) -> None:
        name = "\"'><img src=x onerror=alert(1)><!--<script>{{data}} &amp; \\ снимок 肺.mha"
        folder = self.folder / "<"  # so that the path holds "</script>"
        folder.mkdir()
        self.register("--report", fixed=f"</script>{name}")
        self.assertEqual(self.figures()["files"]["fixed"], f"</script>{name}")
        page = self.enterContext(browser())
        report = self.folder / "out/report.html"
        page.load(report)
        self.assertIn(f"</script>{name}", page.run("document.getElementById('run').innerText"))
        self.assertEqual(page.run("[document.images.length, document.scripts.length]"), [0, 2])
        self.assertIn("No problem found", page.run("document.getElementById('verdict').innerText"))
        self.assertEqual(page.run("document.querySelectorAll('#metric svg').length"), 2)

        first = page.run(PICTURES)
        page.run(MOVE_SLIDER)
        second = page.run(PICTURES)
        self.assertEqual(
            [a != b for a, b in zip(first, second, strict=True)], [True, False, False] * 2 + [False] * 6
        )
        page.run("document.querySelectorAll('#modes button')[1].click()")
        self.assertEqual(
            [a != b for a, b in zip(second, page.run(PICTURES), strict=True)], [True] * 6 + [False] * 6
        )
        self.assertEqual((page.problems(), page.requests()), ([], [report.resolve().as_uri()]))

        # A ball left of, behind and above the middle, on swapped, flipped, sheared and unequal axes.
        grid = sitk.Image([40, 90, 600], sitk.sitkFloat32)
        grid.SetSpacing([1.5, 0.7, 0.1])
        grid.SetDirection([0, -0.96, 0.28, 0.28, 0.28, 0.96, -0.96, 0, 0])
        centre = np.add(grid.TransformIndexToPhysicalPoint([20, 45, 300]), 6)
        places = values(
            sitk.PhysicalPointSource(
                sitk.sitkVectorFloat32,
                grid.GetSize(),
                grid.GetOrigin(),
                grid.GetSpacing(),
                grid.GetDirection(),
            )
        )
        ball = sitk.GetImageFromArray((np.linalg.norm(places - centre, axis=-1) < 18).astype(np.uint8))
        ball.CopyInformation(grid)
        self.store(sitk.TranslationTransform(3), ball, ball)
        self.report(*NAMED_IMAGES)
        page.load(report)
        for (width, height, x, y), is_low in zip(page.run(BRIGHT_PARTS), (True, False, False), strict=True):
            self.assertAlmostEqual(width / height, 1, delta=0.05)
            self.assertEqual((x > 0.5, y > 0.5), (True, is_low))
        self.assertEqual(page.problems(), [])

    def test_the_motion_of_a_series(self) -> None:
        shifts = {"<img src=x>0": 0, "<img src=x>1": 1, "<img src=x>2": None, "<img src=x>3": 3}
        (self.folder / "frames").mkdir()
        for name, shift in shifts.items():
            self.save(f"frames/{name}.mha", scene(2) * 0 if shift is None else shifted(scene(2), shift, 0))
        self.call("warpix", "series", "frames", "--reference", "0", "-o", "out", "--report")
        page = self.enterContext(browser())
        page.load(self.folder / "out/report.html")
        curve = "[...document.querySelector('#motion polyline').points].map((point) => point.y)"
        heights = np.array(page.run(curve))
        np.testing.assert_allclose(
            (heights - heights[0]) / (heights[3] - heights[0]), [0, 1 / 3, 1 / 3, 1], atol=0.03
        )
        self.assertEqual(page.run("document.querySelectorAll('#motion svg, #motion .flag').length"), 8)
        self.assertIn("2: <img src=x>2.mha\tempty", page.run("document.getElementById('motion').innerText"))
        self.assertEqual((page.run("document.images.length"), page.problems()), (0, []))

    def test_the_window_the_difference_and_the_outlines(self) -> None:
        # Like a CT: a square of soft tissue, whose halves differ by 1/100 of the range, above air and bone.
        fixed = np.full((100, 100), -1000, np.int16)
        fixed[0, 0], fixed[80:], fixed[20:60, 20:40], fixed[20:60, 40:60] = -2000, 1000, 30, 50
        labels = np.select([fixed == 30, fixed == 50], [3, 8]).astype(np.uint8)
        for name, array in (("f.mha", labels), ("m.mha", np.roll(labels, 10, 1))):
            self.save(name, sitk.GetImageFromArray(array))
        images = map(sitk.GetImageFromArray, (fixed, np.roll(fixed, 10, 1)))
        self.store(sitk.TranslationTransform(2, (10, 0)), *images)
        self.report(*NAMED_IMAGES, "--fixed-labels", "f.mha", "--moving-labels", "m.mha")
        page = self.enterContext(browser())
        report = self.folder / "out/report.html"
        page.load(report)

        def row_of(picture: str) -> Any:
            return np.reshape(page.run(ROW_OF.format(picture)), (-1, 4))[:, :3]

        def assert_greys(picture: str, *greys: float) -> None:
            row = row_of(picture)
            got = [row[int(x * len(row))] for x in (0.25, 0.45, 0.65)]
            np.testing.assert_allclose(got, np.outer(greys, [1, 1, 1]), atol=4)

        page.run(CLICK.format("Difference"))
        assert_greys("Before", 255, 131, 0)
        assert_greys("After", 128, 128, 128)

        page.run(CLICK.format("Fixed"))
        assert_greys("After", 131, 134, 0)
        page.run(SET.format("[type=number][aria-label^=Window]", 80))
        page.run(SET.format("[type=range][aria-label^=Level]", 40))
        assert_greys("After", 255 * 3 / 8, 255 * 5 / 8, 0)
        self.assertEqual(page.run("document.querySelector('[type=number][aria-label^=Level]').value"), "40")
        page.run(CLICK.format("Reset"))
        assert_greys("After", 131, 134, 0)

        def assert_lines(picture: str, colour: list[int], *places: float) -> None:
            has = (abs(row_of(picture) - colour) < 30).all(axis=1)
            np.testing.assert_allclose(np.flatnonzero(has[1:] & ~has[:-1]) / len(has), places, atol=0.004)

        orange, blue, white = [255, 140, 0], [0, 170, 255], [255] * 3
        assert_lines("Before", orange)
        page.run(CLICK.format("Fixed labels"))
        assert_lines("Before", orange, 0.2, 0.4, 0.6)
        assert_lines("Before", blue)
        page.run(CLICK.format("Moving labels"))
        assert_lines("Before", blue, 0.3, 0.5, 0.7)
        assert_lines("After", white, 0.2, 0.4, 0.6)
        page.run(SET.format("#outlines select", "Label 8"))
        assert_lines("Before", blue, 0.5, 0.7)
        self.assertRegex(page.run("document.getElementById('hausdorff').innerText"), r"8\s+10\s+0")
        self.assertEqual((page.problems(), page.requests()), ([], [report.resolve().as_uri()]))
