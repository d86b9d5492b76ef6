"""Whether a picture shows a string well enough for "no finding" to mean something.

The limits lie where the shipped model starts to miss defects. `benchmarks/calibrate.py` writes them.
"""

import json
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from insulator_yolo.files.shipped import PACKAGE
from insulator_yolo.inspection.records import Box, Quality, Shot
from insulator_yolo.inspection.search.frame import Frame
from insulator_yolo.inspection.search.geometry import sides

LIMITS_FILE = PACKAGE / "weights/limits.json"
VIEW_DIAGONAL = 512  # pixels. Each string is measured at about the size at which the model sees it.
FINE_BLUR, COARSE_BLUR = 0.7, 1.5  # in those pixels. Edges are compared under the two.
DIRECTIONS = np.linspace(0, np.pi, 6, endpoint=False)
BURNT_LEVEL = 245

# In the order in which they are blamed, since a small or badly exposed string also looks soft.
FAULTS = {
    "size": "strings too small",
    "light": "too dark",
    "unburnt": "burnt out",
    "contrast": "too little contrast",
    "sharpness": "blurred",
}
NO_STRING = "no sure string"
NOT_MEASURED = "not judged by the release that inspected it"


class Verdict(NamedTuple):
    """Whether a picture can be judged.

    Attributes:
        usable_strings: How many of its strings are shown well enough.
        fault: If none is, why not.
    """

    usable_strings: int
    fault: str = ""


@cache
def shipped_limits() -> dict[str, float]:
    """Return the least `score`, and the least of each part of `Quality`, that a usable string has."""
    return json.loads(LIMITS_FILE.read_bytes())


def measure(frame: Frame, corners: np.ndarray) -> Quality:
    """Measure how well a part of a frame is shown.

    Args:
        frame: The picture.
        corners: (4,): a string's box, or the whole frame.

    Returns:
        The quality inside the box.
    """
    diagonal = float(np.hypot(*sides(corners)))
    view = np.asarray(frame.view(corners, VIEW_DIAGONAL / diagonal))
    channels = cv2.split(view)
    brightest_channel = np.maximum.reduce(channels)
    is_unburnt = np.minimum.reduce(channels) < BURNT_LEVEL

    grey = cv2.cvtColor(view, cv2.COLOR_RGB2GRAY)
    darkest, lightest = np.percentile(grey, (1, 99))
    weakening = _edge_strengths(grey, FINE_BLUR) / _edge_strengths(grey, COARSE_BLUR)
    return Quality(
        size=round(diagonal),
        sharpness=round(float(weakening.min()), 3),
        light=round(np.percentile(brightest_channel, 99)),
        contrast=round(lightest - darkest),
        unburnt=round(float(is_unburnt.mean()), 3),
    )


def judge(strings: list[Box], limits: dict[str, float] | None = None) -> Verdict:
    """Judge a picture by its strings.

    Args:
        strings: Best first.
        limits: Others than the `shipped_limits`.

    Returns:
        The verdict. Where no string is usable, the surest one gives the fault.
    """
    limits = limits or shipped_limits()
    faults = []
    for string in strings:
        if string.score >= limits["score"]:
            faults.append(_fault(string.quality, limits))
    if not faults:
        return Verdict(0, NO_STRING)
    if usable := faults.count(""):
        return Verdict(usable)
    return Verdict(0, faults[0])


def judge_shot(shot: Shot) -> Verdict:
    """Judge a shot by its strings. Where none was found, the whole photo may still show why.

    Args:
        shot: A photo, or a frame of a video.

    Returns:
        The verdict, by the shipped limits.
    """
    verdict = judge(shot.strings)
    if verdict.fault != NO_STRING or shot.quality is None:
        return verdict
    fault = _fault(shot.quality, shipped_limits())
    return Verdict(0, f"{fault}, with {NO_STRING}") if fault else verdict


def _edge_strengths(grey: np.ndarray, blur: float) -> np.ndarray:
    """For each direction, the fourth-power mean of the slope, in which the strong edges count and noise hardly does."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), blur)
    across = cv2.Scharr(smooth, -1, 1, 0)
    down = cv2.Scharr(smooth, -1, 0, 1)
    strengths = []
    for angle in DIRECTIONS:
        slope = cv2.addWeighted(across, np.cos(angle), down, np.sin(angle), 0)
        fourth_power = np.square(np.square(slope))
        strengths.append(fourth_power.mean() ** 0.25)
    return np.array(strengths) + 1e-6


def _fault(quality: Quality | None, limits: dict[str, float]) -> str:
    """The first of the `FAULTS` that applies, or an empty string."""
    if quality is None:
        return NOT_MEASURED
    for part, fault in FAULTS.items():
        if getattr(quality, part) < limits[part]:
            return fault
    return ""
