"""What lies behind pasted strings: ground, sky, and the real towers of the training photos."""

import cv2
import numpy as np
from numpy.random import Generator

from recipe.chance import log_uniform, one_of, pick, smooth_noise
from recipe.classes import DEFECTS, STRING
from recipe.pictures.camera import draw_colour_matrix
from recipe.pictures.labelled import Box, Labelled
from recipe.pictures.pose import Pose
from recipe.real.library import Photo

KINDS = {"ground": 0.33, "cplid": 0.42, "porcelain": 0.12, "sky": 0.13}
LEAST_MAGNIFIED, MOST_MAGNIFIED = 0.5, 2.5


class Backgrounds:
    """Draws backgrounds. A photo's own strings and defects are marked as ignored."""

    def __init__(self, photos: list[Photo]) -> None:
        self.photos = {kind: [photo for photo in photos if photo.source == kind] for kind in KINDS}

    def draw(self, rng: Generator, size: tuple[int, int]) -> Labelled:
        """Draw a background of this width and height."""
        kind = pick(rng, KINDS)
        if kind == "sky":
            return Labelled(_sky(rng, size))
        background = _crop(rng, one_of(rng, self.photos[kind]), size)
        if kind == "ground" and rng.random() < 0.4:  # turn autumn's browns towards summer's greens
            colours = np.diag(rng.uniform((0.6, 0.9, 0.6), (1.1, 1.3, 1)))
        else:
            colours = draw_colour_matrix(rng, hue=0.3, saturation=1.7, brightness=1.35)
        background.pixels = cv2.transform(background.pixels, colours)
        return background


def _crop(rng: Generator, photo: Photo, size: tuple[int, int]) -> Labelled:
    """A random part of a photo, at a random scale, and perhaps turned or mirrored."""
    quarters = rng.integers(4) if max(size) < min(photo.size) else 2 * rng.integers(2)
    needed = np.array(size[::-1] if quarters % 2 else size) + 2
    least = max(*(needed / photo.size), LEAST_MAGNIFIED)
    scale = log_uniform(rng, least, max(MOST_MAGNIFIED, least))
    reach = needed / scale / 2
    anchor = reach + rng.random(2) * (photo.size - 2 * reach)
    pose = Pose(tuple(anchor), (size[0] / 2, size[1] / 2), scale, 90 * quarters, rng.random() < 0.5)
    crop = Labelled(pose.warp(photo.pixels, size))
    for box in photo.agreed + photo.disputed:
        seen = Box.around(box.kind, pose.apply(box.corners)).clipped(*size)
        if seen.area:
            crop.ignored += [seen._replace(kind=kind) for kind in ([STRING] if box.kind == STRING else DEFECTS)]
    return crop


def _sky(rng: Generator, size: tuple[int, int]) -> np.ndarray:
    """Clouds on anything from blue to grey."""
    blueness = rng.uniform(0, 1) ** 2
    clear = rng.uniform(150, 255) * (1 - blueness * np.array([0, 0.22, 0.45]))
    cloud = np.clip(rng.uniform(0, 0.35) * smooth_noise(rng, (16, 24), (3, 4)) + 0.2, 0, 1)[..., None]
    return cv2.resize((clear + cloud * (rng.uniform(170, 255) - clear)).astype(np.uint8), size)
