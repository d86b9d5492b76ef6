"""Turn a seed into a sprite: draw an assembly, a viewpoint and a light, trace them, and label the result."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from recipe.chance import log_uniform
from recipe.classes import MISSING
from recipe.sprite import Sprite
from recipe.strings.assembly import Assembly, Defect, draw_assembly
from recipe.strings.catalogue import RADIUS
from recipe.strings.daylight import draw_daylight
from recipe.strings.meshes import circle, merge
from recipe.strings.rays import Solid, unit
from recipe.strings.tracing import Tracer
from recipe.strings.viewpoint import Viewpoint

STEEPEST_TILT = np.radians(72)
STEEP_SHARE = 0.3
DIAMETERS = {"glass": (36, 60), "porcelain": (56, 96), "composite": (24, 40)}  # pixels, for a short single string
SAMPLE_PLACES = [(0.375, 0.125), (0.875, 0.375), (0.625, 0.875), (0.125, 0.625)]  # within a pixel
SKYWARD_SIDES = 0.5 * np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)], np.float32)[..., None]
BRIGHTEST_SAMPLE = 4  # a glint that is brighter would fill its whole pixel
OUTLINE_POINTS = 16
GAMMAS = (1.3, 2.2)  # cameras add contrast to the standard 2.2


def render_to(file: Path, seed: int) -> None:
    """Render one seed's sprite, and save it."""
    render(seed).save(file)


def render(seed: int) -> Sprite:
    """Draw an assembly, a viewpoint and a light, and render them."""
    rng = np.random.default_rng(seed)
    assembly = draw_assembly(rng)
    view = _draw_viewpoint(rng, assembly)
    shells, metal = merge(assembly.shells), merge(assembly.metal)
    tracer = Tracer(shells, metal, assembly.finish, draw_daylight(rng, view.backwards))

    extent = view.project(np.vstack([shells.vertices, metal.vertices]))
    corner = np.floor(extent.min(0)) - 2
    size = (np.ceil(extent.max(0)) + 2 - corner).astype(int)
    outlines, visibility = [], []
    for defect in assembly.defects:
        points, share = _seen_part(rng, tracer.solid, view, defect)
        outlines.append(_outermost(view.project(points)) - corner)
        visibility.append(share)
    rims = assembly.centres[:, :, None] + circle(RADIUS, -0.1, 8)  # (strings, discs, points, xyz)
    return Sprite(
        pixels=_develop(rng, _trace(tracer, view, corner, size)),
        material=assembly.material,
        diameter=view.diameter,
        centres=view.project(assembly.centres) - corner,
        rims=view.project(rims.reshape(len(rims), -1, 3)) - corner,
        defect_classes=np.array([defect.kind for defect in assembly.defects], int),
        defect_outlines=np.reshape(outlines, (-1, OUTLINE_POINTS, 2)),
        defect_visibility=np.array(visibility),
    )


def _draw_viewpoint(rng: Generator, assembly: Assembly) -> Viewpoint:
    strings, discs = assembly.centres.shape[:2]
    length = np.ptp(assembly.centres[..., 0])
    is_steep = rng.random() < STEEP_SHARE
    tilt = rng.uniform(-STEEPEST_TILT, STEEPEST_TILT) if is_steep else rng.normal(0, 0.42)
    if assembly.material == "porcelain" and rng.random() < 0.6:
        tilt = abs(tilt)  # a drone mostly looks down on the glaze
    crowding = max(strings * discs / 16, 1) ** 0.28  # large assemblies are seen from further off
    return Viewpoint(
        tilt=np.clip(tilt, -STEEPEST_TILT, STEEPEST_TILT),
        roll=rng.uniform(-np.pi, np.pi),
        distance=(length + 10) * log_uniform(rng, 1.1, 4),
        diameter=rng.uniform(*DIAMETERS[assembly.material]) / crowding,
    )


def _trace(tracer: Tracer, view: Viewpoint, corner: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The linear light and opacity of the picture that starts at `corner`. Shape (height, width, 4)."""
    eye = view.eye.astype(np.float32)[:, None]
    pixels = np.dstack(np.meshgrid(*map(np.arange, size))) + corner  # (height, width, xy)

    # Most of the picture is empty, so one ray for every other pixel first finds the part that is not.
    coarse = pixels[::2, ::2]
    is_filled = np.zeros(pixels.shape[:2], np.uint8)
    is_filled[::2, ::2].flat = tracer.solid.blocked(eye, view.rays(coarse.reshape(-1, 2)))
    is_filled = cv2.dilate(is_filled, np.ones((5, 5))) > 0

    light = np.zeros((*is_filled.shape, 4), np.float32)
    for place, skyward in zip(SAMPLE_PLACES, SKYWARD_SIDES):
        sample = tracer.trace(eye, view.rays(pixels[is_filled] + place), skyward)
        light[is_filled] += sample.T.clip(0, BRIGHTEST_SAMPLE)
    return light / len(SAMPLE_PLACES)


def _seen_part(rng: Generator, solid: Solid, view: Viewpoint, defect: Defect) -> tuple[np.ndarray, float]:
    """Points that span what the camera sees of a defect, and that part's share of the whole."""
    if defect.kind == MISSING:  # a gap shows where the lost shell would have been seen
        lost_shell = defect.points.mean(0) + circle(0.8 * RADIUS, 0, 32)
        return defect.points, float(_in_sight(solid, view, lost_shell).mean())
    points = rng.choice(defect.points, 256)
    seen = _in_sight(solid, view, points)
    return points[seen] if seen.any() else points, float(seen.mean())


def _outermost(points: np.ndarray) -> np.ndarray:
    """The points of a picture that reach furthest in each direction."""
    directions = circle(1, 0, OUTLINE_POINTS)[:, 1:]
    return points[(points @ directions.T).argmax(0)]


def _in_sight(solid: Solid, view: Viewpoint, points: np.ndarray) -> np.ndarray:
    starts = points + 0.02 * view.backwards  # clear of the point's own surface
    return ~solid.blocked(starts.T, unit((view.eye - starts).T))


def _develop(rng: Generator, light: np.ndarray) -> np.ndarray:
    """Turn linear light into a sprite's pixels."""
    opacity = light[..., 3:].clip(0, 1)
    colour = light[..., 2::-1] / opacity.clip(0.02)
    bright = np.percentile(colour[opacity[..., 0] > 0.5].max(1), 92)
    exposure = (rng.uniform(0.65, 1.2) / bright) ** 0.8  # a dark string stays darker than a pale one
    encoded = (colour * exposure).clip(0, 1) ** (1 / rng.uniform(*GAMMAS))
    return (np.dstack([encoded * opacity, opacity]) * 255).round().astype(np.uint8)
