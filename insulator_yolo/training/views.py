"""The geometry of a training view: a picture flipped, zoomed and cut, with its boxes moved along."""

import random
from typing import NamedTuple

import cv2
import numpy as np

STRETCH = 1.35  # the most by which a view changes the aspect ratio
GREY = (114, 114, 114, 114)  # beyond the picture's edge, as in Ultralytics' augmentation

# A box that the view's edge cuts keeps its label if either of the first two holds, and the third.
MIN_SHOWN_AREA = 0.4  # of the box
MIN_SIDES_IN_VIEW = 6  # its shorter side fits this often into the view's, or less often
MIN_SIDE = 3  # pixels


class View(NamedTuple):
    """What a tile shows.

    Attributes:
        picture: (H, W, C) pixels.
        boxes: (N, 4) corners of its objects, in pixels.
        pose: What `random_pose` gave.
        point: The x and y in the picture that the tile is placed on.
        at: Where that point lands, in shares of the tile's width and height.
    """

    picture: np.ndarray
    boxes: np.ndarray
    pose: np.ndarray
    point: np.ndarray
    at: np.ndarray


def random_pose(zoom: float, turned: bool, degrees: float = 0) -> np.ndarray:
    """Draw flips, a stretch, a zoom and a tilt.

    Args:
        zoom: The largest factor by which to enlarge or shrink.
        turned: Whether to swap the axes too.
        degrees: The largest tilt either way.

    Returns:
        A 2x2 matrix that maps a picture's x and y to the view's.
    """
    size = zoom ** random.uniform(-1, 1)
    stretch = STRETCH ** random.uniform(-0.5, 0.5)
    flip_x = random.choice((-1, 1))
    flip_y = random.choice((-1, 1))
    matrix = np.diag([flip_x * size * stretch, flip_y * size / stretch])
    if degrees:
        angle = random.uniform(-degrees, degrees)
        rotation = cv2.getRotationMatrix2D((0, 0), angle, 1)[:, :2]
        matrix = rotation @ matrix
    return matrix[::-1] if turned else matrix


def cut(
    picture: np.ndarray, boxes: np.ndarray, pose: np.ndarray, point: np.ndarray, at: np.ndarray, size: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cut a view out of a picture.

    Args:
        picture: (H, W, C) pixels.
        boxes: (N, 4) corners in the picture.
        pose: What `random_pose` gave.
        point: An x and y in the picture.
        at: The x and y in the view on which that point lands.
        size: The view's width and height.

    Returns:
        The view's pixels, the (N, 4) boxes clipped to it, and which of them show enough to keep their label.
    """
    shift = at - pose @ point
    centre_shift = shift + pose.sum(1) / 2 - 0.5  # OpenCV counts from pixel centres
    warp = np.column_stack([pose, centre_shift])
    pixels = cv2.warpAffine(picture, warp, tuple(size.tolist()), borderValue=GREY)

    whole = _move_boxes(boxes, pose, shift)
    shown = whole.clip(0, np.tile(size, 2))
    return np.atleast_3d(pixels), shown, _shows_enough(_sides(whole), _sides(shown), size)


def _move_boxes(boxes: np.ndarray, pose: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """A tilted box bounds the ellipse inside the old one. Bounding its corners would make a round mark's too large."""
    top_left, bottom_right = np.hsplit(boxes, 2)
    centres = (top_left + bottom_right) / 2
    radii = _sides(boxes) / 2
    moved_centres = centres @ pose.T + shift
    moved_radii = np.sqrt(radii**2 @ (pose**2).T)
    return np.hstack([moved_centres - moved_radii, moved_centres + moved_radii])


def _sides(boxes: np.ndarray) -> np.ndarray:
    """(N, 2) widths and heights."""
    top_left, bottom_right = np.hsplit(boxes, 2)
    return bottom_right - top_left


def _shows_enough(whole_sides: np.ndarray, shown_sides: np.ndarray, view_size: np.ndarray) -> np.ndarray:
    shorter_side = shown_sides.min(1)
    mostly_shown = shown_sides.prod(1) >= MIN_SHOWN_AREA * whole_sides.prod(1)
    large_in_view = shorter_side >= view_size.min() / MIN_SIDES_IN_VIEW
    return (mostly_shown | large_in_view) & (shorter_side >= MIN_SIDE)
