"""Running one job: train or resume, then score. As a program, it takes a job's file and a device."""

import sys
from itertools import pairwise
from pathlib import Path

from filelock import FileLock
from ultralytics import YOLO

from insulator_yolo.runtime.overrides import replaced
from insulator_yolo.studies.records import Job
from insulator_yolo.studies.scoring import score
from insulator_yolo.training.trainer import Trainer

DEFAULT_ARGUMENTS = {"val": False, "plots": False}  # the last weights are scored, so no epoch is chosen on val
STRIPPED = -1  # the epoch that a finished run's checkpoint holds


def run_job(job: Job, device: str) -> None:
    """Do whatever is left of a job. If another process is at it, wait for that first.

    Args:
        job: The job. Any rows that it combines are trained already.
        device: One device, as Ultralytics names it.
    """
    job.folder.mkdir(parents=True, exist_ok=True)
    with FileLock(job.folder / "lock"):
        if job.model:
            with replaced("ultralytics.utils.plots", "check_font", lambda *_: None):  # it would download one
                _train(job, device)
        if job.result_file.exists():
            return
        result = score(job, device)
        if job.model:
            result.minutes = _training_minutes(job.weights)
        result.write(job.result_file)


def _train(job: Job, device: str) -> None:
    place = {"data": job.data, "device": device, "save_dir": str(job.folder), "trainer": Trainer}
    if not job.weights.exists():
        job.recipe.write(job.recipe_file)
        arguments = DEFAULT_ARGUMENTS | job.arguments | place
        YOLO(job.model).train(**arguments, seed=job.seed)
        return
    yolo = YOLO(job.weights)
    last_epoch = yolo.ckpt["train_args"]["epochs"] - 1
    if yolo.ckpt["epoch"] not in (STRIPPED, last_epoch):
        yolo.train(**place, resume=True)


def _training_minutes(weights: Path) -> float:
    """Ultralytics logs the seconds since the run started, and counts from 0 again when it resumes."""
    clock = YOLO(weights).ckpt["train_results"]["time"]
    seconds = 0.0
    for before, now in pairwise([0, *clock]):
        seconds += now - before if now >= before else now
    return seconds / 60


if __name__ == "__main__":
    job_file, device_name = sys.argv[1:]
    run_job(Job.read(Path(job_file)), device_name)
