"""job.json, which a job writes last, and by which a later run knows that it is finished."""

import json
import os
import re
import shutil
from pathlib import Path
from typing import Any

from .. import _core
from ._inputs import digest_of, files_of, stamp_of
from ._job import RESULT_FILES, Job, JobResult

RECORD = "job.json"
RESULT = re.compile(r"TransformParameters\.\d+\.txt|result\.\d+\.\w+(\.gz)?")
BY_PRODUCT = re.compile(r"IterationInfo\.\d+\.R\d+\.txt|report\.(html|json)")
DRAFT = re.compile(r"\.warpix-\w{6}")


def _near(path: Path, job: Job) -> str:
    """From the job's folder, so that a study may move as a whole."""
    return os.path.relpath(path.resolve(), job.folder.resolve())


def _row_of(job: Job) -> Any:
    row: dict[str, object] = {column: _near(path, job) for column, path in job.files.items()}
    row["parameters"] = [_near(stage, job) if isinstance(stage, Path) else stage for stage in job.stages]
    return json.loads(json.dumps(row))


def _inputs_of(job: Job) -> dict[str, Path]:
    return {_near(path, job): path for _, path in files_of(job) if path.is_file()}


def describe_inputs(job: Job) -> dict[str, Any]:
    """For before the work, so that a file which changes meanwhile counts as changed."""
    inputs = {}
    for name, path in _inputs_of(job).items():
        stamp = stamp_of(path)
        inputs[name] = {"stamp": stamp, "sha256": digest_of(path, stamp)}
    return {"row": _row_of(job), "inputs": inputs}


def write_record(job: Job, inputs: dict[str, Any], result: JobResult) -> None:
    outputs = (path for path in job.folder.iterdir() if RESULT.fullmatch(path.name))
    record = inputs | {
        "outputs": {path.name: path.stat().st_size for path in outputs},
        "result": {key: getattr(result, key) for key in ("verdict", "message", "device", "seconds")},
        "files": {key: path.name for key in RESULT_FILES if (path := getattr(result, key))},
    }
    _core.write_text(job.folder / RECORD, json.dumps(record, indent=1) + "\n")


def _is_unchanged(path: Path, then: dict[str, Any]) -> bool:
    stamp = stamp_of(path)
    return list(stamp) == then["stamp"] or bool(digest_of(path, stamp) == then["sha256"])


def recorded_result(job: Job, *, skipped: bool) -> JobResult | None:
    """None unless this very job ran to its end, on the files as they are now, and its results are there."""
    try:
        record = json.loads((job.folder / RECORD).read_bytes())
        inputs = _inputs_of(job)
        if (
            record["row"] == _row_of(job)
            and record["inputs"].keys() == inputs.keys()
            and all((job.folder / name).stat().st_size == size for name, size in record["outputs"].items())
            and all(_is_unchanged(path, record["inputs"][name]) for name, path in inputs.items())
        ):
            files = {key: job.folder / name for key, name in record["files"].items()}
            return JobResult(job.name, **record["result"], **files, skipped=skipped)
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        pass  # absent or damaged
    return None


def clear_results(job: Job) -> None:
    """Outdated results must not pass for those of the present row. Users' own files stay."""
    (job.folder / RECORD).unlink(missing_ok=True)
    for path in job.folder.iterdir():
        if DRAFT.fullmatch(path.name):
            shutil.rmtree(path, ignore_errors=True)
        elif RESULT.fullmatch(path.name) or BY_PRODUCT.fullmatch(path.name):
            path.unlink()
