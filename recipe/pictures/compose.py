"""Sheets of composed pictures. Each sprite is used hundreds of times, at other sizes and in other surroundings.

Close sheets are grids of small views of defects, fittings and healthy discs, which teach the most for their pixels.
Wide sheets show whole strings, or none, as the overviews and close looks of `inspect` do.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from recipe.chance import log_uniform, one_of, pick
from recipe.classes import STRING
from recipe.pictures import clutter
from recipe.pictures.backgrounds import Backgrounds
from recipe.pictures.camera import draw_colour_matrix, photograph
from recipe.pictures.labelled import Box, Labelled, sheet_of
from recipe.pictures.pose import Pose
from recipe.pictures.scene import LEAST_VISIBLE, Scene
from recipe.sprite import Sprite


class Grid(NamedTuple):
    """A sheet's columns and rows, and the range of disc diameters in its views, in pixels."""

    columns: int
    rows: int
    diameters: tuple[float, float]


CLOSE_GRIDS = {
    Grid(6, 4, (13, 28)): 0.3,
    Grid(5, 3, (22, 42)): 0.33,
    Grid(4, 2, (34, 64)): 0.25,
    Grid(3, 2, (56, 110)): 0.12,
}
WIDE_GRIDS = {
    Grid(1, 1, (14, 70)): 0.12,
    Grid(1, 2, (16, 60)): 0.14,
    Grid(1, 4, (14, 44)): 0.26,
    Grid(2, 1, (12, 36)): 0.16,
    Grid(3, 2, (7, 20)): 0.22,
    Grid(4, 3, (4, 12)): 0.1,
}
OVERVIEW_GRIDS = {  # for the string finder
    Grid(1, 1, (8, 64)): 0.25,
    Grid(2, 1, (6, 30)): 0.3,
    Grid(3, 2, (4, 16)): 0.33,
    Grid(4, 3, (3.5, 10)): 0.12,
}
SUBJECTS = {"defect": 0.66, "end": 0.26, "disc": 0.08}
ASSEMBLIES_IN_WIDE_VIEW = {0: 0.12, 1: 0.42, 2: 0.3, 3: 0.16}
LATTICES_BEFORE_CLOSE = {0: 0.84, 1: 0.12, 2: 0.04}
LATTICES_BEFORE_WIDE = {0: 0.7, 1: 0.15, 3: 0.15}
SECOND_ASSEMBLY_SHARE = 0.09
STRIP_ASPECT = 3
GLASS_GLOW = 0.1  # sunlit glass is brighter than a few bounces of light make it
SCALES = {"glass": (0, 2), "porcelain": (0.4, 1.6), "composite": (0, 1.5)}  # at which a sprite suits a close view


class Composer:
    """Draws labelled sheets from sprites and backgrounds."""

    def __init__(self, sprites: list[Sprite], backgrounds: Backgrounds) -> None:
        self.sprites = sprites
        self.backgrounds = backgrounds

    def close_sheet(self, rng: Generator) -> Labelled:
        """Draw a sheet of close views. A piece of a string is neither a string nor background, so it is ignored."""
        sheet = self._sheet(rng, pick(rng, CLOSE_GRIDS), is_close=True)
        sheet.boxes = [box for box in sheet.boxes if box.kind != STRING]
        sheet.ignored = [box for box in sheet.ignored if box.kind != STRING] + [Box(STRING, 0, 0, *sheet.size)]
        return sheet

    def wide_sheet(self, rng: Generator) -> Labelled:
        """Draw a sheet of wide views."""
        return self._sheet(rng, pick(rng, WIDE_GRIDS), is_close=False)

    def overview_sheet(self, rng: Generator) -> Labelled:
        """Draw a sheet of the views that the string finder gets."""
        return self._sheet(rng, pick(rng, OVERVIEW_GRIDS), is_close=False)

    def _sheet(self, rng: Generator, grid: Grid, is_close: bool) -> Labelled:
        return sheet_of(grid.columns, grid.rows, lambda size: self._view(rng, size, grid, is_close))

    def _view(self, rng: Generator, size: tuple[int, int], grid: Grid, is_close: bool) -> Labelled:
        diameter = log_uniform(rng, *grid.diameters)
        steel = clutter.draw_steel_colour(rng)
        scene = Scene(self.backgrounds.draw(rng, size))
        scene.add_layer(_clutter_behind(rng, size, steel, diameter))
        if is_close:
            if rng.random() < SECOND_ASSEMBLY_SHARE:
                self._add_whole(rng, scene, diameter * rng.uniform(0.4, 1))
            self._add_close(rng, scene, diameter)
        elif size[0] > STRIP_ASPECT * size[1]:
            if rng.random() < SECOND_ASSEMBLY_SHARE:
                self._add_whole(rng, scene, diameter * rng.uniform(0.4, 1))
            if rng.random() > ASSEMBLIES_IN_WIDE_VIEW[0]:
                self._add_along(rng, scene, diameter)
        else:
            for _ in range(pick(rng, ASSEMBLIES_IN_WIDE_VIEW)):
                self._add_whole(rng, scene, diameter * rng.uniform(0.7, 1.15))
        scene.add_layer(_clutter_in_front(rng, size, steel, diameter, is_close))
        view = scene.labelled()
        view.pixels = photograph(rng, view.pixels)
        view.ignore_featureless()
        return view

    def _add_close(self, rng: Generator, scene: Scene, diameter: float) -> None:
        sprite = self._sprite_for(rng, diameter)
        target = rng.uniform(0.3, 0.7, 2) * scene.size
        _paste(rng, scene, sprite, _draw_subject(rng, sprite), target, diameter, rng.uniform(0, 360))

    def _add_whole(self, rng: Generator, scene: Scene, diameter: float) -> None:
        sprite = one_of(rng, self.sprites)
        target = rng.uniform(0.15, 0.85, 2) * scene.size
        _paste(rng, scene, sprite, sprite.centres.mean((0, 1)), target, diameter, rng.uniform(0, 360))

    def _add_along(self, rng: Generator, scene: Scene, diameter: float) -> None:
        """Lay one of a sprite's strings along a strip."""
        sprite = one_of(rng, self.sprites)
        target = rng.uniform((0.3, 0.38), (0.7, 0.62)) * scene.size
        degrees = rng.normal(180 * rng.integers(2), 4)
        _paste(rng, scene, sprite, one_of(rng, sprite.centres).mean(0), target, diameter, degrees)

    def _sprite_for(self, rng: Generator, diameter: float) -> Sprite:
        """A sprite that is sharp enough for this diameter, and whose damage would show at it."""
        for index in rng.integers(len(self.sprites), size=20):
            sprite = self.sprites[index]
            least, most = SCALES[sprite.material]
            if least <= diameter / sprite.diameter <= most:
                break
        return sprite


def _draw_subject(rng: Generator, sprite: Sprite) -> np.ndarray:
    """The point of a sprite that a close view is about."""
    subject = pick(rng, SUBJECTS)
    thresholds = [LEAST_VISIBLE[kind] for kind in sprite.defect_classes]
    outlines = sprite.defect_outlines[sprite.defect_visibility >= thresholds]
    if subject == "defect" and len(outlines):
        return one_of(rng, outlines).mean(0)
    if subject == "end":
        end, other_end = rng.permutation(one_of(rng, sprite.axes))
        outwards = (end - other_end) / (np.linalg.norm(end - other_end) + 1)
        return end + outwards * sprite.diameter * rng.uniform(0, 1)
    return one_of(rng, one_of(rng, sprite.centres))


def _paste(
    rng: Generator,
    scene: Scene,
    sprite: Sprite,
    anchor: np.ndarray,
    target: np.ndarray,
    diameter: float,
    degrees: float,
) -> None:
    pose = Pose(tuple(anchor), tuple(target), diameter / sprite.diameter, degrees, mirrored=rng.random() < 0.5)
    scene.add_sprite(sprite, pose, _draw_colour_matrix(rng, sprite))


def _draw_colour_matrix(rng: Generator, sprite: Sprite) -> np.ndarray:
    """A change of hue, saturation and brightness. Some glass also lets a little of the background through."""
    matrix = np.eye(4)
    contrast = log_uniform(rng, 0.85, 1.4)
    matrix[:3, :3] = contrast * draw_colour_matrix(rng, hue=0.22, saturation=1.7, brightness=1.25)
    matrix[:3, 3] = 0.55 * (1 - contrast)  # about a light grey
    if sprite.material == "glass":
        matrix[:3, 3] += rng.uniform(0, GLASS_GLOW)
        matrix *= rng.uniform(0.85, 1) if rng.random() < 0.2 else 1
    return matrix


def _clutter_behind(rng: Generator, size: tuple[int, int], steel: np.ndarray, diameter: float) -> np.ndarray:
    layer = np.zeros((*size[::-1], 4), np.uint8)
    crowding = min(max(size) / diameter / 20, 2)  # a wide view has room for more
    for _ in range(rng.poisson(0.5 * crowding)):
        clutter.add_vehicle(rng, layer, log_uniform(rng, 14, 90))
    for _ in range(rng.poisson(0.25 * crowding)):
        clutter.add_fence(rng, layer, log_uniform(rng, 4, 24))
    for _ in range(pick(rng, {0: 0.62, 1: 0.23, 2: 0.1, 3: 0.05})):
        clutter.add_lattice(rng, layer, steel, max(diameter * log_uniform(rng, 0.12, 0.7), 1.5))
    if rng.random() < 0.12:
        clutter.add_bar(rng, layer, steel, diameter * rng.uniform(0.6, 2.5))
    if rng.random() < 0.3:
        clutter.add_wires(rng, layer, diameter * rng.uniform(0.02, 0.1))
    return layer


def _clutter_in_front(
    rng: Generator, size: tuple[int, int], steel: np.ndarray, diameter: float, is_close: bool
) -> np.ndarray:
    layer = np.zeros((*size[::-1], 4), np.uint8)
    for _ in range(pick(rng, LATTICES_BEFORE_CLOSE if is_close else LATTICES_BEFORE_WIDE)):
        clutter.add_lattice(rng, layer, steel, max(diameter * log_uniform(rng, 0.2, 0.8), 1.5))
    for _ in range(pick(rng, {0: 0.72, 1: 0.18, 2: 0.07, 4: 0.03})):
        clutter.add_bar(rng, layer, steel, diameter * log_uniform(rng, 0.12, 0.9))
    if rng.random() < 0.15:
        clutter.add_wires(rng, layer, diameter * rng.uniform(0.03, 0.14))
    return layer
