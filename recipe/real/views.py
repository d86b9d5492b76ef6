"""Sheets of views of real photos: crops around defects, strips along strings, whole photos, and photos from afar."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from insulator_yolo.inspection.search.strips import strip_scale
from insulator_yolo.runtime.turned import TurnedBox
from recipe.chance import log_uniform, one_of, pick
from recipe.classes import BROKEN, IMGSZ, MISSING, STRING
from recipe.pictures.camera import draw_colour_matrix, photograph
from recipe.pictures.labelled import Box, Labelled, sheet_of
from recipe.pictures.pose import Pose
from recipe.real import edits
from recipe.real.library import Photo

GRIDS = {  # columns and rows
    "crops": [(4, 2), (3, 2), (5, 3), (4, 3)],
    "strips": [(1, 2), (1, 3), (3, 1), (1, 2)],
    "whole": [(1, 1)],
    "far": [(2, 2), (3, 3), (4, 3), (6, 5)],
}
KINDS = {"crops": 0.5, "strips": 0.25, "whole": 0.15, "far": 0.1}
CPLID_SHARES = {"crops": 0.1, "strips": 0.25, "whole": 0.25, "far": 0.4, "overview": 0.6}
OVERVIEW_GRIDS = {(1, 1): 0.35, (2, 1): 0.25, (2, 2): 0.25, (4, 3): 0.15}
SUBJECTS = {"broken": 0.42, "defect": 0.3, "string": 0.2, "anywhere": 0.08}
DECOY_SHARE = 0.15
ZOOM, STRETCH = 1.55, 1.17  # the most, either way
TILTED_SHARE = 0.5  # of the crops. The others turn by right angles, which keeps their boxes exact.
AXIS_ERROR = 2  # degrees
CAMERA_SHARE = 0.35
GREY = 114
LEAST_INSIDE = 0.55  # of a defect's box
LEAST_DEFECT_SIDE = 5  # pixels


@dataclass
class PhotoViews:
    """Draws sheets from the library.

    Attributes:
        photos: The library.
        merged: Whether to use the agreed labels, in place of one labeller's.
        decoys: Whether some crops show the places that fooled an earlier model.
        edited: Whether crops are edited.
    """

    photos: list[Photo]
    merged: bool = False
    decoys: bool = False
    edited: bool = False

    def __post_init__(self) -> None:
        self.porcelain = [photo for photo in self.photos if photo.source == "porcelain"]
        self.cplid = [photo for photo in self.photos if photo.source == "cplid"]
        self.damaged = [photo for photo in self.porcelain if photo.defects]
        self.broken = [photo for photo in self.damaged if any(box.kind == BROKEN for box in photo.defects)]
        self.fooling = [photo for photo in self.photos if photo.decoys]

    def sheet(self, rng: Generator, kind: str | None = None) -> Labelled:
        """Draw a sheet of one of the `KINDS`."""
        kind = kind or pick(rng, KINDS)
        return sheet_of(*one_of(rng, GRIDS[kind]), lambda size: self._view(rng, size, kind))

    def overview_sheet(self, rng: Generator) -> Labelled:
        """Draw a sheet of the views that the string finder gets."""
        return sheet_of(*pick(rng, OVERVIEW_GRIDS), lambda size: self._view(rng, size, "overview"))

    def _view(self, rng: Generator, size: tuple[int, int], kind: str) -> Labelled:
        photo = one_of(rng, self.cplid if rng.random() < CPLID_SHARES[kind] else self.porcelain)
        if kind == "crops":
            photo, anchor = self._subject(rng, photo)
            degrees = rng.uniform(0, 360) if rng.random() < TILTED_SHARE else 90 * rng.integers(4)
            pose = _draw_pose(rng, anchor, rng.uniform(0.2, 0.8, 2) * size, IMGSZ / photo.size[0], degrees)
        else:
            pose = _wide_pose(rng, photo, size, kind)

        view = Labelled(pose.warp(photo.pixels, size, GREY))
        labelling = photo.agreed if self.merged else one_of(rng, photo.labellings)
        _label_defects(view, [box for box in labelling if box.kind != STRING], pose)
        if self.merged:
            view.ignored += [_moved(box, pose) for box in photo.disputed]
        _label_strings(view, photo, pose, is_piece=kind == "crops")
        if self.edited and photo.source == "porcelain" and kind != "far":
            edits.edit(rng, view, photo, pose, self.damaged)
        view.pixels = cv2.transform(view.pixels, draw_colour_matrix(rng, hue=0.25, saturation=1.9, brightness=1.35))
        if rng.random() < CAMERA_SHARE:
            view.pixels = photograph(rng, view.pixels, is_gentle=True)
        return view

    def _subject(self, rng: Generator, photo: Photo) -> tuple[Photo, np.ndarray]:
        """A photo, which may be another one, and the point of it that a crop is about."""
        subject = pick(rng, SUBJECTS) if photo.source == "porcelain" else "string"
        boxes = photo.strings
        if self.decoys and rng.random() < DECOY_SHARE:
            photo = one_of(rng, self.fooling)
            boxes = photo.decoys
        elif subject == "broken":
            photo = one_of(rng, self.broken)
            boxes = [box for box in photo.defects if box.kind == BROKEN]
        elif subject == "defect":
            photo = one_of(rng, self.damaged)
            boxes = photo.defects
        elif subject == "anywhere":
            boxes = []
        box = one_of(rng, boxes or [Box(STRING, 0, 0, *photo.size)])
        return photo, rng.uniform(*box.corners)


def _draw_pose(rng: Generator, anchor: np.ndarray, target: np.ndarray, scale: float, degrees: float) -> Pose:
    scale *= log_uniform(rng, 1 / ZOOM, ZOOM)
    stretch = log_uniform(rng, 1 / STRETCH, STRETCH)
    return Pose(tuple(anchor), tuple(target), scale, degrees, rng.random() < 0.5, stretch)


def _wide_pose(rng: Generator, photo: Photo, size: tuple[int, int], kind: str) -> Pose:
    """A pose that shows a whole photo, or lays one of its strings along a strip."""
    target = rng.uniform(0.4, 0.6, 2) * size
    degrees = 180 * rng.integers(2)
    if kind != "strips" or not photo.strings:
        degrees += 90 * (rng.random() < 0.25)
        scale = 1.1 * max(size) / photo.size[0]
        if photo.source == "cplid" and all(outline is not None for outline in photo.outlines):
            degrees += rng.uniform(-45, 45) * (rng.random() < 0.5)
        return _draw_pose(rng, np.divide(photo.size, 2), target, scale, degrees)
    index = rng.integers(len(photo.strings))
    string, outline = photo.strings[index], photo.outlines[index]
    if outline is None:
        degrees += 90 * ((string.width > string.height) != (size[0] > size[1]))
        return _draw_pose(rng, string.centre, target, 0.9 * IMGSZ / photo.size[0], degrees)
    pose = _draw_pose(rng, string.centre, target, strip_scale(TurnedBox.around(outline)), degrees)
    tilt = np.degrees(TurnedBox.around(pose.apply(outline)).angle)
    return replace(pose, degrees=degrees + tilt + 90 * (size[0] < size[1]) + rng.normal(0, AXIS_ERROR))


def _moved(box: Box, pose: Pose) -> Box:
    """A tilted box bounds the ellipse inside the old one. Bounding its corners would make it too large."""
    centre = pose.apply(box.centre)
    radii = np.sqrt(pose.linear**2 @ (box.width**2, box.height**2)) / 2
    return Box(box.kind, *(centre - radii), *(centre + radii))


def _label_defects(view: Labelled, defects: list[Box], pose: Pose) -> None:
    for defect in defects:
        whole = _moved(defect, pose)
        box = whole.clipped(*view.size)
        if not box.area:
            continue
        is_clear = box.area >= LEAST_INSIDE * whole.area and max(box.width, box.height) >= LEAST_DEFECT_SIDE
        (view.boxes if is_clear else view.ignored).append(box)
        if defect.kind == BROKEN:  # some of these have lost their whole shell
            view.ignored.append(box._replace(kind=MISSING))


def _label_strings(view: Labelled, photo: Photo, pose: Pose, is_piece: bool) -> None:
    """Label the strings in view. A small piece of one is neither a string nor background."""
    for string, outline in zip(photo.strings, photo.outlines):
        whole = Box.around(STRING, pose.apply(string.outline))
        box = whole.clipped(*view.size)
        if not box.area:
            continue
        is_enough = box.area >= 0.4 * whole.area or min(box.width, box.height) >= min(view.size) / 5
        if is_piece or not is_enough:
            view.ignored.append(box)
        elif outline is None:
            view.boxes.append(box)
            view.without_axis.append(box)
        elif (inside := _inside(pose.apply(outline), view.size)) is not None:
            view.boxes.append(Box.around(STRING, inside) if pose.degrees % 90 else box)
            view.turned.append(TurnedBox.around(inside))


def _inside(outline: np.ndarray, size: tuple[int, int]) -> np.ndarray | None:
    """The corners of the part of a convex outline that lies in a view, if any does."""
    frame = Box(STRING, 0, 0, *size).outline
    area, corners = cv2.intersectConvexConvex(outline.astype(np.float32), frame.astype(np.float32))
    return corners[:, 0] if area > 1 else None
