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
FINE, COARSE = 0.7, 1.5  # the blurs, in those pixels, under which edges are compared
DIRECTIONS = np.linspace(0, np.pi, 6, endpoint=False)
WHITE = 245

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
    """How many of a picture's strings can be judged, and if none can, why not."""

    usable_strings: int
    fault: str = ""


@cache
def shipped_limits() -> dict[str, float]:
    """The least `score`, and the least of each part of `Quality`, that a usable string has."""
    return json.loads(LIMITS_FILE.read_bytes())


def measure(frame: Frame, corners: np.ndarray) -> Quality:
    """The quality of the picture inside a string's box."""
    diagonal = float(np.hypot(*sides(corners)))
    view = np.asarray(frame.view(corners, VIEW_DIAGONAL / diagonal))
    red, green, blue = cv2.split(view)
    grey = cv2.cvtColor(view, cv2.COLOR_RGB2GRAY)
    darkest, lightest = np.percentile(grey, (1, 99))
    return Quality(
        size=round(diagonal),
        sharpness=round(float((_edge_strengths(grey, FINE) / _edge_strengths(grey, COARSE)).min()), 3),
        light=round(np.percentile(np.maximum.reduce([red, green, blue]), 99)),
        contrast=round(lightest - darkest),
        unburnt=round(float((np.minimum.reduce([red, green, blue]) < WHITE).mean()), 3),
    )


def _edge_strengths(grey: np.ndarray, blur: float) -> np.ndarray:
    """For each direction, the fourth-power mean of the slope, in which the strong edges count and noise hardly does."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), blur)
    across, down = cv2.Scharr(smooth, -1, 1, 0), cv2.Scharr(smooth, -1, 0, 1)
    strengths = []
    for angle in DIRECTIONS:
        slope = cv2.addWeighted(across, np.cos(angle), down, np.sin(angle), 0)
        strengths.append(np.square(np.square(slope)).mean() ** 0.25)
    return np.array(strengths) + 1e-6


def judge(strings: list[Box], limits: dict[str, float] | None = None) -> Verdict:
    """Judge a picture by its strings, which come best first. Where none is usable, the surest one gives the fault."""
    limits = limits or shipped_limits()
    faults = [_fault(string.quality, limits) for string in strings if string.score >= limits["score"]]
    if usable := faults.count(""):
        return Verdict(usable)
    return Verdict(0, faults[0] if faults else NO_STRING)


def judge_shot(shot: Shot) -> Verdict:
    """As `judge`. Where no string was found, the whole photo may still show why."""
    verdict = judge(shot.strings)
    if verdict.fault == NO_STRING and shot.quality and (fault := _fault(shot.quality, shipped_limits())):
        return Verdict(0, f"{fault}, with {NO_STRING}")
    return verdict


def _fault(quality: Quality | None, limits: dict[str, float]) -> str:
    if quality is None:
        return NOT_MEASURED
    return next((fault for part, fault in FAULTS.items() if getattr(quality, part) < limits[part]), "")
