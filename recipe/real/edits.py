"""Edits to views of real photos: recolour the discs, paste another photo's defect, or remove a disc.

Each edit that makes a defect has a twin that leaves the string healthy, so that the seam is no cue.
"""

import cv2
import numpy as np
from numpy.random import Generator

from recipe.chance import log_uniform, one_of
from recipe.classes import BROKEN, MISSING, STRING
from recipe.pictures.camera import draw_colour_matrix
from recipe.pictures.labelled import Box, Labelled
from recipe.pictures.pose import Pose
from recipe.real.library import Photo

RECOLOURED_SHARE, PASTED_SHARE, REMOVED_SHARE = 0.35, 0.5, 0.3
GLAZE_TOLERANCE = 30  # levels
LEAST_RHYTHM = 0.45  # the correlation of a string with itself, one disc further on
CAP_SHARE = 0.42  # of a string's thickness


def edit(rng: Generator, view: Labelled, photo: Photo, pose: Pose, donors: list[Photo]) -> None:
    """Perhaps edit one string in a view of `photo`, and label the change."""
    if not photo.strings:
        return
    string = Box.around(STRING, pose.apply(one_of(rng, photo.strings).outline))
    if pose.degrees % 90 == 0 and rng.random() < REMOVED_SHARE:
        _remove_disc(rng, view, string)
    if not photo.defects:
        return
    example = one_of(rng, photo.defects)
    glaze = _glaze_around(photo, example)
    if rng.random() < PASTED_SHARE:
        side = pose.scale * np.sqrt(example.area) * log_uniform(rng, 0.7, 1.3)
        _paste(rng, view, string, glaze, side, one_of(rng, donors))
    if rng.random() < RECOLOURED_SHARE:
        _recolour(rng, view, glaze)


def _glaze_around(photo: Photo, defect: Box) -> np.ndarray:
    """The glaze's colour, taken as the median of a defect's box."""
    return np.median(photo.pixels[defect.slices][::2, ::2].reshape(-1, 3), 0)


def _recolour(rng: Generator, view: Labelled, glaze: np.ndarray) -> None:
    """Give another hue and brightness to all that is about as dark as the glaze. Pale faces and caps stay."""
    changed = cv2.transform(view.pixels, draw_colour_matrix(rng, hue=1.5, saturation=3, brightness=1.8))
    grey = cv2.cvtColor(view.pixels, cv2.COLOR_BGR2GRAY).astype(np.float32)
    share = np.clip(1.5 - (grey - np.float32(glaze.mean())) / 60, 0, 1)
    view.pixels = cv2.blendLinear(changed, view.pixels, share, 1 - share)


def _paste(rng: Generator, view: Labelled, string: Box, glaze: np.ndarray, side: float, donor: Photo) -> None:
    """Blend a donor's defect, or a healthy patch beside it, into a place on the string that has the glaze's colour."""
    defect = one_of(rng, donor.defects)
    scale = side / np.sqrt(defect.area)
    is_healthy = rng.random() < 0.4
    source = defect.centre + is_healthy * rng.choice([-1.4, 1.4], 2) * (defect.width, defect.height)
    wanted = Box.around(defect.kind, defect.corners + source - defect.centre)
    if is_healthy and any(wanted.iou(box) > 0 for box in donor.defects):
        return
    reach = (0.7 * scale * np.array([defect.width, defect.height])).astype(int) + 2
    low = np.maximum(string.corners[0], reach + 1)
    high = np.minimum(string.corners[1], np.subtract(view.size, reach + 2))
    if (low >= high).any():
        return
    points = rng.uniform(low, high, (24, 2)).astype(int)
    differences = np.abs(view.pixels[points[:, 1], points[:, 0]] - glaze).max(1)
    centre = points[differences.argmin()]
    place = Box.around(defect.kind, np.array([centre - reach, centre + reach]))
    if differences.min() > GLAZE_TOLERANCE or any(place.iou(box) > 0 for box in view.boxes if box.kind != STRING):
        return

    patch = Pose(tuple(source), tuple(reach), scale).warp(donor.pixels, tuple(2 * reach)).astype(np.float32)
    behind = view.pixels[place.slices].astype(np.float32)
    rows, columns = (np.linspace(-1, 1, length, dtype=np.float32) for length in patch.shape[:2])
    share = np.clip(3.5 * (1 - np.hypot(*np.meshgrid(columns, rows))), 0, 1)[..., None]
    donor_glaze = _glaze_around(donor, defect)
    likeness = np.exp(-np.square(np.abs(patch - donor_glaze).mean(2, keepdims=True) / 70))
    patch = patch + likeness * (glaze - donor_glaze)
    view.pixels[place.slices] = (behind + share * (patch - behind)).clip(0, 255)
    if not is_healthy:
        view.boxes.append(Box.around(defect.kind, centre + scale * (defect.corners - defect.centre)))


def _remove_disc(rng: Generator, view: Labelled, string: Box) -> None:
    """Cover one shell with the background beside it, or, as the healthy twin, with the next shell."""
    is_upright = string.height > string.width
    pixels = view.pixels if is_upright else view.pixels.transpose(1, 0, 2)  # rows run along the string
    corners = string.clipped(*view.size).corners.astype(int)
    (left, top), (right, bottom) = corners if is_upright else corners[:, ::-1]
    thickness = right - left
    flank = int(thickness * (1 - CAP_SHARE) / 2)
    if flank < 5 or bottom - top < 2.5 * thickness or left < flank or right + flank > pixels.shape[1]:
        return
    along = pixels[top:bottom].astype(np.float32)
    shell_likeness = np.abs(along[:, left : left + flank] - along[:, left - flank : left]).mean((1, 2))
    shell_likeness += np.abs(along[:, right - flank : right] - along[:, right : right + flank]).mean((1, 2))
    wave = shell_likeness - shell_likeness.mean()
    rhythm = np.correlate(wave, wave, "full")[len(wave) - 1 :] / (wave @ wave + 1)
    shortest = int(0.3 * thickness)
    pitch = shortest + rhythm[shortest : int(0.8 * thickness)].argmax()
    if rhythm[pitch] < LEAST_RHYTHM:
        return
    first = rng.integers(len(wave) - 3 * pitch + 1)
    start = top + first + wave[first : first + pitch].argmin()
    gap = np.array([(left, start), (right, start + pitch)])
    box = Box.around(MISSING, gap if is_upright else gap[:, ::-1])
    if any(box.iou(other) > 0 for other in view.boxes if other.kind != STRING):
        return
    is_healthy = rng.random() < 0.4
    for column, outwards in ((left, -flank), (right - flank, flank)):
        down, across = (pitch, 0) if is_healthy else (0, outwards)
        cover = pixels[start + down : start + down + pitch, column + across : column + across + flank]
        pixels[start : start + pitch, column : column + flank] = cover
    if not is_healthy:
        view.boxes.append(box)
        view.ignored.append(box._replace(kind=BROKEN))
