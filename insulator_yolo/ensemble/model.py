"""The ensemble as an Ultralytics model. Checkpoints store this class."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from ultralytics.nn.tasks import BaseModel

from insulator_yolo.ensemble.fusion import IOU, among_voters, boost, fuse
from insulator_yolo.ensemble.member import Member
from insulator_yolo.errors import InputError
from insulator_yolo.nn.padding import content_window
from insulator_yolo.nn.registry import stored
from insulator_yolo.runtime import cpu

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
        self.booster, self.names, self.tta = booster, names, tta
        self.task, self.stride, self.agnostic_nms = "detect", torch.tensor([32.0]), False
        channels = members[0].network.yaml.get("channels", 3)
        self.yaml = {"trainer": "insulator_yolo", "nc": len(names), "channels": channels, "yaml_file": "Ensemble"}

    def __setstate__(self, state: dict) -> None:
        if state["format_version"] > FORMAT:
            raise InputError("This ensemble was saved by a newer insulator-yolo. Upgrade the package to open it")
        super().__setstate__(state)

    @property
    def members(self) -> list[Any]:
        return list(self.model)

    @property
    def member_files(self) -> list[str]:
        return [member.file for member in self.members]

    @property
    def end2end(self) -> bool:
        return True

    @end2end.setter
    def end2end(self, _: bool) -> None:
        """Ultralytics sets this from its `nms` argument, which does not apply."""

    def set_head_attr(self, **options: Any) -> None:
        """Ultralytics applies `max_det` to the output by itself."""
        self.agnostic_nms = options.get("agnostic_nms", self.agnostic_nms)

    def fuse(self, verbose: bool = True, imgsz: int = 640) -> Ensemble:
        for member in filter(None, [*self.members, self.booster]):
            member.network.fuse(verbose=False)
        return self

    def predict(self, x: Tensor, profile: bool = False, augment: bool = False, embed: Any = None) -> Tensor:
        if embed:
            raise InputError("An ensemble has no embedding. Use one of its members")
        # Padding varies with the batch, so each picture is cut out of it and each member pads it anew.
        by_window = defaultdict(list)
        for i, image in enumerate(x):
            if window := content_window(image):
                by_window[window[1].start, window[0].start, window[1].stop, window[0].stop].append(i)
        results = [x.new_zeros(0, 6, dtype=torch.float) for _ in x]
        for (left, top, right, bottom), indices in by_window.items():
            for i, found in zip(indices, self._detect(x[indices, :, top:bottom, left:right])):
                found[:, :4] = found[:, :4] * ([right - left, bottom - top] * 2) + [left, top] * 2
                results[i] = self._suppress(torch.from_numpy(found).to(x.device))
        return nn.utils.rnn.pad_sequence(results, batch_first=True)

    def _detect(self, pictures: Tensor) -> list[np.ndarray]:
        """Fused detections for pictures of one size."""
        views = [(member, mirrored) for member in self.members for mirrored in (False, True)[: 1 + self.tta]]
        steps: list[Callable] = [self.booster.anomaly if self.booster else lambda batch: [0.0] * len(batch)]
        steps += [partial(member.detect, mirrored=mirrored) for member, mirrored in views]
        if pictures.is_cpu:
            parts = pictures.split(max(PIXELS_PER_JOB // pictures[0, 0].numel(), 1))
            flat = cpu.run_side_by_side([partial(step, part) for part in parts for step in steps])
            outputs = [list(chain(*flat[i :: len(steps)])) for i in range(len(steps))]
        else:
            outputs = [step(pictures) for step in steps]
        weights = [member.weight for member, _ in views]
        fused = [fuse(passes, weights, boost(anomaly)) for anomaly, *passes in zip(*outputs)]
        shares = self._class_shares()
        return [among_voters(found, shares) for found in fused]

    def _class_shares(self) -> np.ndarray:
        """For each class, the share of the total weight whose members have that class."""
        weights = np.zeros(len(self.names))
        for member in self.members:
            weights[member.class_ids] += member.weight
        return weights / sum(member.weight for member in self.members)

    def _suppress(self, found: Tensor) -> Tensor:
        from torchvision.ops import nms

        return found[nms(found[:, :4], found[:, 4], IOU)] if self.agnostic_nms else found
