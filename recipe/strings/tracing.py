"""Follow rays through glass and onto glaze and metal.

No ray takes a random turn, so four rays a pixel give a picture with no grain. Light that passes the glass almost
straight is left as transparency, and the background that a sprite is pasted on shows through.
"""

from typing import NamedTuple

import numpy as np

from recipe.strings.daylight import Daylight
from recipe.strings.materials import Finish
from recipe.strings.meshes import Mesh, merge
from recipe.strings.rays import Hits, Solid, dot, unit

REFRACTIVE_INDEX = 1.5
HEAD_ON_REFLECTION = 0.045
MOST_SURFACES = 8
FAINTEST = 0.03  # a ray that carries less than this ends
TINT_DEPTH = 0.13  # this much glass has the shell's colour
LIFT = 0.006  # rays that look for shadows start this far above the surface
METAL_GLOSS = 0.35
UNSEEN_SHADE = 0.7  # the light on surfaces behind glass, whose shadows are not traced
BOUNCED = 0.3  # the share of the sky's light that still reaches a covered surface


class Rays(NamedTuple):
    """Rays on their way. `numbers` says which camera ray each began as, and `filters` is the light that it passes."""

    numbers: np.ndarray
    origins: np.ndarray
    directions: np.ndarray
    filters: np.ndarray

    def only(self, kept: np.ndarray) -> Rays:
        """The rays that a mask keeps."""
        return Rays(*(part.compress(kept, -1) for part in self))


class Tracer:
    """Gives the light along camera rays, for one assembly under one sky."""

    def __init__(self, shells: Mesh, metal: Mesh, finish: Finish, daylight: Daylight) -> None:
        self.solid = Solid(merge([shells, metal]))
        self.shell_faces = len(shells.faces)
        self.finish = finish
        self.daylight = daylight
        self.mean_light = (daylight.sky + daylight.land) / 2 + daylight.sunlight / 3

    def trace(self, eye: np.ndarray, directions: np.ndarray, skyward: np.ndarray) -> np.ndarray:
        """Trace rays from the camera.

        Args:
            eye: Where they start. Shape (3, 1).
            directions: Unit vectors. Shape (3, rays).
            skyward: The side on which surfaces look for open sky. Several sides, averaged, give soft shadows.

        Returns:
            Linear red, green and blue, multiplied by the opacity, and then the opacity. Shape (4, rays).
        """
        count = directions.shape[1]
        result = np.zeros((4, count), np.float32)
        rays = Rays(np.arange(count), np.broadcast_to(eye, directions.shape), directions, np.ones_like(directions))
        for depth in range(MOST_SURFACES):
            hits = self.solid.cast(rays.origins, rays.directions)
            if depth:
                self._escape(rays.only(~hits.met), directions, result)
            rays = rays.only(hits.met)
            rays = rays._replace(origins=rays.origins + hits.distances * rays.directions)
            if not depth:
                result[3, rays.numbers] = 1
            light, passed = self._meet(rays, hits, None if depth else skyward)
            result[:3, rays.numbers] += rays.filters * light
            rays = rays._replace(filters=rays.filters * passed, directions=_refracted(rays.directions, hits))
            rays = rays.only(rays.filters.max(0) > FAINTEST)
            if not len(rays.numbers):
                break
        result[:3, rays.numbers] += rays.filters * self.mean_light
        return result

    def _escape(self, rays: Rays, camera_directions: np.ndarray, result: np.ndarray) -> None:
        """Add what rays see that have left the glass for good."""
        bend = 1 - dot(rays.directions, camera_directions.take(rays.numbers, 1))
        transparency = rays.filters.min(0) * (1 - bend / self.finish.see_through).clip(0, 1)
        result[:3, rays.numbers] += (rays.filters - transparency) * self.daylight.seen(rays.directions)
        result[3, rays.numbers] -= transparency

    def _meet(self, rays: Rays, hits: Hits, skyward: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The light that each surface sends back, and the share that it lets through."""
        finish = self.finish
        is_shell = hits.faces < self.shell_faces
        clarity = is_shell * np.float32(finish.clarity)
        facing = (-dot(rays.directions, hits.normals)).clip(0, 1)
        gloss = np.where(is_shell, np.float32(finish.gloss), np.float32(METAL_GLOSS))
        reflected = gloss * (HEAD_ON_REFLECTION + 0.7 * np.square(np.square(1 - facing)))
        mirror = rays.directions + 2 * facing * hits.normals
        glint = reflected * self.daylight.seen(mirror)
        if skyward is not None and not finish.clarity:
            glint *= ~self.solid.blocked(rays.origins + LIFT * hits.normals, mirror)

        stains = np.sin(finish.stain_waves @ rays.origins).prod(0)
        colours = hits.colours * (1 + np.where(is_shell, finish.shell_stains, finish.metal_stains) * stains)
        light = glint + (1 - clarity) * colours * self._lighting(rays.origins, hits.normals, is_shell, skyward)
        passed = np.tile(clarity * (1 - reflected), (3, 1))
        if finish.clarity:
            leaving = is_shell & hits.from_inside
            depth = hits.distances[leaving] / TINT_DEPTH
            scattered = 1 - np.exp(-finish.milkiness * depth)
            light[:, leaving] = scattered * hits.colours[:, leaving] * self.mean_light
            passed[:, leaving] = (1 - scattered) * hits.colours[:, leaving] ** depth
        return light, passed

    def _lighting(
        self, points: np.ndarray, normals: np.ndarray, is_shell: np.ndarray, skyward: np.ndarray | None
    ) -> np.ndarray:
        """The light that falls on matt surfaces. The sun lights dust on glass from behind too."""
        daylight = self.daylight
        is_glass = is_shell & (self.finish.clarity > 0)
        sunny = dot(normals, daylight.sun)
        sunny = np.where(is_glass, 0.2 + 0.6 * np.abs(sunny), sunny.clip(0))
        if skyward is None:
            return UNSEEN_SHADE * (daylight.ambient(normals) + sunny * daylight.sunlight)
        darkness = np.float32(1 - 0.7 * self.finish.clarity)  # glass casts pale shadows
        above = points + LIFT * normals
        in_sun = 1 - darkness * self.solid.blocked(above, daylight.sun)
        in_open = 1 - darkness * (1 - BOUNCED) * self.solid.blocked(above, unit(normals + skyward))
        return in_open * daylight.ambient(normals) + (0.06 + in_sun * sunny) * daylight.sunlight


def _refracted(directions: np.ndarray, hits: Hits) -> np.ndarray:
    """Snell's law. A ray that cannot leave the glass is reflected back into it."""
    ratio = np.where(hits.from_inside, np.float32(REFRACTIVE_INDEX), np.float32(1 / REFRACTIVE_INDEX))
    facing = (-dot(directions, hits.normals)).clip(0, 1)
    beyond = 1 - ratio**2 * (1 - facing**2)
    through = ratio * directions + (ratio * facing - np.sqrt(beyond.clip(0))) * hits.normals
    return unit(np.where(beyond > 0, through, directions + 2 * facing * hits.normals))
