"""The ensemble as an Ultralytics model. Checkpoints store this class."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from ultralytics.nn.tasks import BaseModel

from insulator_yolo.ensemble.compiled import runner_of
from insulator_yolo.ensemble.fusion import IOU, among_voters, boost, fuse
from insulator_yolo.ensemble.member import Member
from insulator_yolo.errors import InputError
from insulator_yolo.nn.padding import content_window
from insulator_yolo.nn.registry import stored
from insulator_yolo.runtime import cpu
from insulator_yolo.runtime.boxes import Boxes

FORMAT = 1
PIXELS_PER_JOB = 250_000  # on a CPU, smaller jobs wait on Python and larger ones on memory


@stored
class Ensemble(BaseModel):
    """Gives (B, N, 6) fused detections, best first, as an end-to-end detector does. Ultralytics then applies `conf`.

    Args:
        members: The detectors.
        booster: A model with FPAs, whose anomaly score raises the scores of a picture.
        names: The classes.
        tta: Whether each member also sees the mirrored picture.
    """

    def __init__(self, members: list[Member], booster: Member | None, names: dict[int, str], tta: bool) -> None:
        super().__init__()
        self.format_version = FORMAT
        self.model = nn.ModuleList(members)
        self.booster = booster
        self.names = names
        self.tta = tta
        # What Ultralytics reads from any model.
        self.task = "detect"
        self.stride = torch.tensor([32.0])
        self.agnostic_nms = False
        self.yaml = {
            "trainer": "insulator_yolo",
            "nc": len(names),
            "channels": members[0].network.yaml.get("channels", 3),
            "yaml_file": "Ensemble",
        }

    def __setstate__(self, state: dict) -> None:
        if state["format_version"] > FORMAT:
            raise InputError("This ensemble was saved by a newer insulator-yolo. Upgrade the package to open it")
        super().__setstate__(state)

    @property
    def members(self) -> list[Any]:
        """The detectors, each a `Member`."""
        return list(self.model)

    @property
    def member_files(self) -> list[str]:
        """The names of the checkpoints that they came from."""
        return [member.file for member in self.members]

    @property
    def end2end(self) -> bool:
        """Always true: the output needs no NMS."""
        return True

    @end2end.setter
    def end2end(self, _: bool) -> None:
        """Ultralytics sets this from its `nms` argument, which does not apply."""

    def set_head_attr(self, **options: Any) -> None:
        """Take the options that Ultralytics gives an end-to-end head.

        Args:
            **options: Only `agnostic_nms` matters. Ultralytics applies `max_det` to the output by itself.
        """
        self.agnostic_nms = options.get("agnostic_nms", self.agnostic_nms)

    def fuse(self, verbose: bool = True, imgsz: int = 640) -> Ensemble:
        """Fuse the layers of each network, for inference.

        Args:
            verbose: Ignored.
            imgsz: Ignored.

        Returns:
            This ensemble.
        """
        for member in self.members:
            member.network.fuse(verbose=False)
        if self.booster:
            self.booster.network.fuse(verbose=False)
        return self

    def predict(self, x: Tensor, profile: bool = False, augment: bool = False, embed: Any = None) -> Tensor:
        """Detect with every member, and fuse.

        Args:
            x: (B, C, H, W) letterboxed pictures, from 0 to 1.
            profile: Ignored.
            augment: Ignored. Mirroring was chosen when the ensemble was built.
            embed: Must be empty.

        Returns:
            (B, N, 6) corners in pixels of `x`, scores and classes. Unused rows are 0.

        Raises:
            InputError: If an embedding is asked for.
        """
        if embed:
            raise InputError("An ensemble has no embedding. Use one of its members")
        results = [x.new_zeros(0, 6, dtype=torch.float)] * len(x)
        # Padding varies with the batch, so each picture is cut out of it and each member pads it anew.
        for (rows, columns), indices in _group_by_window(x).items():
            pictures = x[indices, :, rows, columns]
            for index, found in zip(indices, self._detect(pictures)):
                found = _in_pixels(found, rows, columns)
                if self.agnostic_nms:
                    found = _without_overlaps(found)
                results[index] = torch.from_numpy(found.to_rows()).to(x.device)
        return nn.utils.rnn.pad_sequence(results, batch_first=True)

    def _detect(self, pictures: Tensor) -> list[Boxes]:
        """Fused detections for pictures of one size."""
        mirrorings = (False, True) if self.tta else (False,)
        passes = []
        weights = []
        for member in self.members:
            for mirrored in mirrorings:
                passes.append(partial(member.detect, mirrored=mirrored))
                weights.append(member.weight)
        for member in self.members:
            runner_of(member.network).compile_if_due(member.network, streams=min(len(passes), cpu.cores()))
        if self.booster:
            anomalies, *found_by_pass = _run_each([self.booster.anomaly, *passes], pictures)
        else:
            anomalies = [0.0] * len(pictures)
            found_by_pass = _run_each(passes, pictures)

        shares = self._class_shares()
        results = []
        for anomaly, found in zip(anomalies, zip(*found_by_pass)):
            fused = fuse(found, weights, boost(anomaly))
            results.append(among_voters(fused, shares))
        return results

    def _class_shares(self) -> np.ndarray:
        """For each class, the share of the total weight whose members have that class."""
        weights = np.zeros(len(self.names))
        for member in self.members:
            weights[member.class_ids] += member.weight
        total = sum(member.weight for member in self.members)
        return weights / total


def _group_by_window(images: Tensor) -> dict[tuple[slice, slice], list[int]]:
    """The numbers of the images whose pictures fill the same rows and columns. One that is all grey is in no group."""
    groups = defaultdict(list)
    for index, image in enumerate(images):
        window = content_window(image)
        if window:
            groups[window].append(index)
    return groups


def _run_each(steps: Sequence[Callable], pictures: Tensor) -> list[list]:
    """For each step, its result for each picture. On a CPU they run side by side, on a few pictures at a time."""
    if not pictures.is_cpu:
        return [step(pictures) for step in steps]
    height, width = pictures.shape[2:]
    pictures_per_job = max(PIXELS_PER_JOB // (height * width), 1)
    jobs = []
    for part in pictures.split(pictures_per_job):
        for step in steps:
            jobs.append(partial(step, part))
    by_step: list[list] = [[] for _ in steps]
    for results, of_one_job in zip(cycle(by_step), cpu.run_side_by_side(jobs)):
        results.extend(of_one_job)
    return by_step


def _in_pixels(found: Boxes, rows: slice, columns: slice) -> Boxes:
    """From fractions of a picture to pixels of the image in which it fills these rows and columns."""
    origin = columns.start, rows.start
    size = columns.stop - columns.start, rows.stop - rows.start
    corners = found.corners * np.tile(size, 2) + np.tile(origin, 2)
    return replace(found, corners=corners.astype(np.float32))


def _without_overlaps(found: Boxes) -> Boxes:
    """Of boxes that overlap, the best one, whatever their classes."""
    from torchvision.ops import nms

    kept = nms(torch.from_numpy(found.corners), torch.from_numpy(found.scores), IOU)
    return found[kept.numpy()]
