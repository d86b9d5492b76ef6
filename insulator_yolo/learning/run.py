"""Teach a model a new line."""

import time
from collections.abc import Sequence
from copy import deepcopy
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil
import torch
import ultralytics

from insulator_yolo.errors import InputError
from insulator_yolo.files.atomic import replacing
from insulator_yolo.files.shipped import user_or_shipped
from insulator_yolo.inspection.search.detection import Finder, string_finder_for
from insulator_yolo.inspection.search.frame import Frame
from insulator_yolo.inspection.search.looks import CANDIDATE_SCORE
from insulator_yolo.learning import checking
from insulator_yolo.learning.classes import Classes
from insulator_yolo.learning.lessons import Lesson
from insulator_yolo.learning.patches import Patches, cut_patches
from insulator_yolo.learning.sources import read_lessons
from insulator_yolo.learning.tuning import Tuning
from insulator_yolo.runtime.backends.on_ultralytics import UltralyticsNetwork, chosen_device
from insulator_yolo.runtime.boxes import Boxes
from insulator_yolo.runtime.cores import cores
from insulator_yolo.runtime.loading import load_detector
from insulator_yolo.runtime.offline import stay_offline

PHOTOS_A_MINUTE = 12  # so that searching large ones leaves half of the time for training
LEAST_PHOTOS, MOST_PHOTOS = 40, 200
MOST_MINUTES = 24 * 60
LEAST_STEPS = 30
SAVING_SECONDS = 4
FIRST_ROUND_SHARE = 0.6  # of the training's time. The verdict is given after it, and then all photos teach.
SECOND_ROUND_RATE = 0.7  # as a share of the first round's
CHECK_SLACK = 1.2  # the second check may take this many times as long as the first


def learn(
    source: str | Path,
    out: str | Path,
    model: str | Path = "insulator-n.pt",
    minutes: float = 5,
    *,
    strings: Sequence[str] = (),
    defects: Sequence[str] = (),
    device: str | None = None,
    started: float | None = None,
) -> dict:
    """Train a model on what people have checked, and say whether it has become better.

    Args:
        source: A reviewed inspection, or a folder or zip of labelled photos in any format that `prepare` reads.
        out: The new checkpoint. It appears whole or not at all.
        model: The checkpoint to start from.
        minutes: How long all of it may take.
        strings: The base model's classes for whole strings, if neither it nor their names say.
        defects: Its classes for defects, likewise.
        device: As for `yolo`, such as `cpu` or `0`.
        started: The `time.monotonic()` from which the minutes count, if not from now.

    Returns:
        The figures that `insulator-yolo learn --json` writes. docs/learning.md lists the keys.

    Raises:
        InputError: If nothing is checked, photos are missing, the base cannot be taught, or `out` cannot be used.
    """
    stay_offline()
    if not 0 < minutes <= MOST_MINUTES:
        raise InputError(f"minutes must be above 0 and at most {MOST_MINUTES}, and not {minutes}")
    deadline = (started or time.monotonic()) + 60 * minutes - SAVING_SECONDS
    out, base_file = Path(out), user_or_shipped(model)
    _check_out(out, base_file)
    yolo = _open_base(base_file)
    old_classes = Classes.of(yolo.model, strings, defects)
    most_photos = int(np.clip(PHOTOS_A_MINUTE * minutes, LEAST_PHOTOS, MOST_PHOTOS))

    with TemporaryDirectory() as scratch, replacing(out) as draft:
        lessons, notes = read_lessons(Path(source), old_classes.names, most_photos, Path(scratch))
        if not any(lesson.labels for lesson in lessons):
            raise InputError(f"{source}: no box is labelled, confirmed or drawn, so there is nothing to learn from")
        classes = old_classes.with_those_of(lessons)
        training, held_out = checking.hold_out(lessons, classes)

        base = _finder(yolo, old_classes, device)
        patches, _ = _study(base, training, classes)
        check_started = time.monotonic()
        held_patches, base_findings = _study(base, held_out, classes, wants_findings=True)
        check_seconds = CHECK_SLACK * (time.monotonic() - check_started)

        tuning = _tuning_of(yolo, old_classes, classes, lessons, device)
        outcome = {"verdict": checking.UNTESTED, "conf": checking.USUAL_CONF}
        steps, share_of_rate = 0, 1.0
        if held_out:
            training_seconds = deadline - time.monotonic() - check_seconds
            steps += tuning.run(patches, time.monotonic() + FIRST_ROUND_SHARE * training_seconds, LEAST_STEPS)
            _save(yolo, draft)
            taught = _finder(load_detector(draft), classes, device)
            new_findings = [checking.findings_in(taught, lesson) for lesson in held_out]
            before = checking.tally_of(base_findings, held_out, classes)
            after = checking.tally_of(new_findings, held_out, classes)
            outcome = checking.compare(before, after, held_out)
            patches.add(held_patches)
            share_of_rate = SECOND_ROUND_RATE
        steps += tuning.run(patches, deadline, LEAST_STEPS, share_of_rate)
        _save(yolo, draft)
    return {
        "model": str(out),
        "base": str(model),
        "new_classes": classes.names[len(old_classes.names) :],
        "defect_classes": classes.defects,
        "steps": steps,
        "trained_on": _counts(training, classes),
        "held_out": _counts(held_out, classes),
        **outcome,
        "notes": notes,
    }


def process_start() -> float:
    """Return the `time.monotonic()` at which this process began, so that a command's minutes include its start-up."""
    return time.monotonic() - (time.time() - psutil.Process().create_time())


def _check_out(out: Path, base_file: Path) -> None:
    if out.suffix != ".pt" or out.is_dir():
        raise InputError(f"--out {out} must name a .pt file")
    if out.exists() and base_file.exists() and out.samefile(base_file):
        raise InputError(f"--out {out} is the base model, which would be lost. Give the new model another name")


def _open_base(file: Path) -> Any:
    yolo = load_detector(file)
    if hasattr(yolo.model, "member_files"):
        raise InputError(f"{file}: an ensemble cannot learn. Teach one of its members")
    head = yolo.model.model[-1]
    if not hasattr(head, "cv3") or head.reg_max == 1 or hasattr(head, "one2one_cv3"):
        raise InputError(
            f"{file}: `learn` needs the plain head of insulator-n.pt, MLE-YOLOv11n, YOLOv8 or YOLO11. "
            "Fine-tune this model with `yolo train`"
        )
    return yolo


def _finder(yolo: Any, classes: Classes, device: str | None) -> Finder:
    """The search of `inspect`, on PyTorch, since an export would take longer than it saves."""
    network = UltralyticsNetwork(deepcopy(yolo), device, cores())
    string_finder = string_finder_for(network, classes.strings, device, cores())
    return Finder(network, classes.strings, classes.defects, CANDIDATE_SCORE, tile=False, string_finder=string_finder)


def _study(
    finder: Finder, lessons: list[Lesson], classes: Classes, wants_findings: bool = False
) -> tuple[Patches, list[Boxes]]:
    """Search each photo once, for its patches and, if they are wanted, its defects."""
    rng = np.random.default_rng(0)
    patches, findings = Patches([], [], []), []
    for lesson in lessons:
        frame = Frame.of_file(lesson.path)
        strings, looks = finder.search(frame)
        patches.add(cut_patches(lesson, frame, (strings, looks), classes, rng))
        if wants_findings:
            findings.append(finder.defects(frame, looks))
    return patches, findings


def _tuning_of(yolo: Any, old_classes: Classes, classes: Classes, lessons: list[Lesson], device: str | None) -> Tuning:
    """Give the model the new classes, and make it ready to learn those and the labelled ones."""
    labelled_ids = Boxes.joined(map(classes.labels_of, lessons)).classes.tolist()
    new_ids = range(len(old_classes.names), len(classes.names))
    classes.give_to(yolo.model)
    yolo.model.to(chosen_device(device))
    return Tuning(yolo.model, classes, len(old_classes.names), taught=sorted({*labelled_ids, *new_ids}))


def _save(yolo: Any, file: Path) -> None:
    """Write an ordinary checkpoint, with no optimiser."""
    model = deepcopy(yolo.model).cpu().half()
    about = {"date": datetime.now().isoformat(), "version": ultralytics.__version__}
    torch.save({"model": model, "epoch": -1, "train_args": yolo.ckpt.get("train_args", {}), **about}, file)


def _counts(lessons: list[Lesson], classes: Classes) -> dict[str, int]:
    return {
        "photos": len(lessons),
        "groups": len({lesson.group for lesson in lessons}),
        "defects": sum(len(classes.defects_of(lesson)) for lesson in lessons),
    }
