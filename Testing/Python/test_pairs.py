"""register_pairs(): each job as if it were alone."""

import threading
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813
import warpix
from conftest import BSPLINE, RIGID, SHIFT, scene

pytestmark = pytest.mark.filterwarnings("ignore::warpix.JobWarning")
PENALISED = {
    "Registration": "MultiMetricMultiResolutionRegistration",
    "Metric": ["AdvancedMeanSquares", "TransformRigidityPenalty"],
}
ENDLESS = RIGID | {"MaximumNumberOfIterations": 1_000_000}


def bits_of(result):
    return sitk.GetArrayFromImage(result.image).tobytes(), result.transform.parameters.tobytes()


@pytest.mark.parametrize("device", ["native", "opencl-cpu"])
def test_a_job_has_the_same_bits_in_any_company(fixed, moving, device):
    """Other sizes, samples, masks and stages give launches that differ in their groups and their order."""
    wider = scene((44, 40, 25), (1.2, 1.1, 1.9), (-24, 1, 3), (0, 0, 0), -SHIFT / 2)
    stages = [RIGID, BSPLINE | {"MaximumNumberOfIterations": 120}]
    jobs = [
        {"fixed": fixed, "moving": moving},
        {"fixed": wider, "moving": moving, "overrides": {"FinalGridSpacingInPhysicalUnits": 6.0}},
        {"fixed": fixed, "moving": wider, "fixed_mask": fixed > 5},
        {"fixed": moving, "moving": fixed, "overrides": {"NumberOfSpatialSamples": 700}},
        {"fixed": fixed, "moving": moving, "parameters": RIGID | {"ShowExactMetricValue": True}},
        {"fixed": fixed, "moving": moving, "parameters": RIGID | {"Optimizer": "RegularStepGradientDescent"}},
        {"fixed": fixed, "moving": moving, "parameters": BSPLINE | PENALISED},
    ]
    alone = [warpix.register(**({"parameters": stages} | job), device=device) for job in jobs]
    together = warpix.register_pairs(jobs * 2, stages, device=device, jobs_at_once=8)
    assert [bits_of(result) for result in together] == [bits_of(result) for result in alone] * 2
    assert len({bits_of(result)[0] for result in alone}) == len(jobs)
    assert all(("native" in result.device) == (device == "native") for result in together)


@pytest.mark.parametrize("device", ["native", "opencl-cpu"])
def test_a_bad_job_ends_only_itself(fixed, moving, device):
    far = sitk.Image(moving)
    far.SetOrigin((500, 0, 0))
    pairs = [(fixed, moving), (fixed, far), (fixed, "absent.mha"), (fixed, 7), (fixed, moving)]
    with pytest.warns(warpix.JobWarning) as heard:
        results = warpix.register_pairs(pairs, RIGID, device=device, jobs_at_once=5)
    assert [isinstance(result, warpix.Error) for result in results] == [False, True, True, True, False]
    assert "outside" in str(results[1])
    assert "absent.mha" in str(results[2])
    assert [str(warning.message)[:8] for warning in heard] == ["pairs[1]", "pairs[2]", "pairs[3]"]
    assert {warning.filename for warning in heard} == {__file__}
    for result in (results[0], results[4]):
        np.testing.assert_allclose(
            result.transform.map_points([[0, 20, 25]])[0] - [0, 20, 25], SHIFT, atol=0.2
        )


def test_progress_counts_jobs_and_can_end_them_all(fixed, moving):
    shares = []
    assert (
        len(warpix.register_pairs([(fixed, moving)] * 4, RIGID, device="native", progress=shares.append)) == 4
    )
    assert shares == [0, 0.25, 0.5, 0.75, 1]

    def stop(share):
        if share > 0:
            raise KeyboardInterrupt

    threads = threading.active_count()
    pairs = [{"fixed": fixed, "moving": moving, "parameters": RIGID}] + [(fixed, moving)] * 3
    with pytest.raises(KeyboardInterrupt):
        warpix.register_pairs(pairs, ENDLESS, device="native", jobs_at_once=2, progress=stop)
    assert threading.active_count() == threads


def test_each_job_needs_a_folder_of_its_own(folder):
    pairs = [{"fixed": "fixed.mha", "moving": "moving.mha", "output": name} for name in ("a", "b", "./a/")]
    with pytest.raises(warpix.Error, match="jobs 0 and 2 would both write"):
        warpix.register_pairs(pairs, RIGID, device="native")
    assert not Path("a").exists()
    results = warpix.register_pairs(pairs[:2], RIGID, device="native")
    assert [result.transform_file.parent.name for result in results] == ["a", "b"]


@pytest.mark.parametrize(
    "pair", ["fixed.mha", ("a", "b", "c"), {"fixed": "a"}, {"fixed": 1, "moving": 2, "mask": 3}]
)
def test_what_is_no_pair_is_refused_before_any_work(pair):
    with pytest.raises(TypeError, match=r"pairs\[1\]"):
        warpix.register_pairs([("a", "b"), pair])
    assert warpix.register_pairs([], device="native") == []
