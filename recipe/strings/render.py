"""Ray-trace assemblies into sprites with Mitsuba. No other module imports it."""

from pathlib import Path

import cv2
import drjit
import mitsuba as mi
import numpy as np
from numpy.random import Generator

from recipe.chance import log_uniform, smooth_noise
from recipe.classes import MISSING
from recipe.sprite import Sprite
from recipe.strings.assembly import Assembly, Defect, draw_assembly
from recipe.strings.catalogue import RADIUS
from recipe.strings.materials import Shades
from recipe.strings.meshes import Mesh, circle, merge
from recipe.strings.viewpoint import Viewpoint

mi.set_variant("scalar_rgb")
drjit.set_thread_count(1)  # sprites are rendered side by side, one to a process

SKY = Shades((0.55, 0.63), (0, 0.45), (0.6, 1.2))
LAND = Shades((0.07, 0.33), (0.05, 0.4), (0.12, 0.55))
SUNLIGHT = Shades((0.08, 0.14), (0, 0.25), (1, 1))
SURROUNDINGS = (16, 32)  # the rows and columns of the picture that lights the scene
OVERCAST_SHARE = 0.3
STEEPEST_TILT = np.radians(70)
DIAMETERS = {"glass": (30, 56), "porcelain": (48, 88), "composite": (24, 40)}  # pixels, for a short single string
SAMPLES = {"glass": 16, "porcelain": 9, "composite": 4}  # rays a pixel
FITTING_SAMPLES = 4
OUTLINE_POINTS = 32
GAMMA = 2.2
GRAIN = 35  # differences in colour up to this are the noise of too few rays, which no photo has


def render_to(file: Path, seed: int) -> None:
    """Render one seed's sprite, and save it."""
    render(seed).save(file)


def render(seed: int) -> Sprite:
    """Draw an assembly, a viewpoint and a light, and render them."""
    rng = np.random.default_rng(seed)
    assembly = draw_assembly(rng)
    view = _draw_viewpoint(rng, assembly)
    shells, metal = merge(assembly.shells), merge(assembly.metal)

    corners = view.project(np.vstack([shells.vertices, metal.vertices]))
    middle = np.ceil(np.abs(corners).max(0)) + 1
    description = {
        "type": "scene",
        "integrator": {"type": "path", "max_depth": 8 if assembly.finish.clarity else 3, "hide_emitters": True},
        "shells": _shape("shells", shells, _shell_surface(assembly)),
        "metal": _shape("metal", metal, _opaque(roughness=rng.uniform(0.35, 0.8), metallic=rng.uniform(0, 0.5))),
        **_draw_lights(rng, view),
    }
    scene = mi.load_dict(description, parallel=False)

    # Most of the picture is empty or plain metal, so only the window around the shells gets many rays.
    size = (2 * middle).astype(int)
    light = _trace(scene, view, size, np.array([(0, 0), size]), FITTING_SAMPLES)
    shell_pixels = (view.project(shells.vertices) + middle).astype(int)
    window = np.array([shell_pixels.min(0), shell_pixels.max(0) + 1])
    (left, top), (right, bottom) = window
    light[top:bottom, left:right] = _trace(scene, view, size, window, SAMPLES[assembly.material])

    outlines, visibility = [], []
    for defect in assembly.defects:
        points, share = _seen_part(rng, scene, view, defect)
        outlines.append(view.project(points) + middle)
        visibility.append(share)
    rims = assembly.centres[:, :, None] + circle(RADIUS, -0.1, 12)  # (strings, discs, points, xyz)
    return Sprite(
        pixels=_develop(rng, light),
        material=assembly.material,
        diameter=view.diameter,
        centres=view.project(assembly.centres) + middle,
        rims=view.project(rims.reshape(len(rims), -1, 3)) + middle,
        defect_classes=np.array([defect.kind for defect in assembly.defects], int),
        defect_outlines=np.reshape(outlines, (-1, OUTLINE_POINTS, 2)),
        defect_visibility=np.array(visibility),
    )


def _draw_viewpoint(rng: Generator, assembly: Assembly) -> Viewpoint:
    strings, discs = assembly.centres.shape[:2]
    length = np.ptp(assembly.centres[..., 0])
    is_steep = rng.random() < 0.3
    tilt = rng.uniform(-STEEPEST_TILT, STEEPEST_TILT) if is_steep else rng.normal(0, 0.42)
    if assembly.material == "porcelain" and rng.random() < 0.6:
        tilt = abs(tilt)  # a drone mostly looks down on the glaze
    crowding = max(strings * discs / 16, 1) ** 0.3  # large assemblies are seen from further off
    return Viewpoint(
        tilt=np.clip(tilt, -STEEPEST_TILT, STEEPEST_TILT),
        roll=rng.uniform(-np.pi, np.pi),
        distance=(length + 10) * log_uniform(rng, 1.2, 4),
        diameter=rng.uniform(*DIAMETERS[assembly.material]) / crowding,
    )


def _trace(scene: mi.Scene, view: Viewpoint, size: np.ndarray, window: np.ndarray, samples: int) -> np.ndarray:
    """The linear RGBA light between the two corners of `window`, in a picture whose width and height are `size`."""
    width, height = size.tolist()
    (left, top), (right, bottom) = window.tolist()
    film = {"type": "hdrfilm", "width": width, "height": height, "pixel_format": "rgba", "rfilter": {"type": "box"}}
    film |= {"crop_offset_x": left, "crop_offset_y": top, "crop_width": right - left, "crop_height": bottom - top}
    camera = {
        "type": "perspective",
        "fov": float(np.degrees(2 * np.arctan(width / 2 / view.focal_length))),
        "to_world": mi.ScalarTransform4f().look_at(view.eye.tolist(), [0, 0, 0], view.up.tolist()),
        "film": film,
        "sampler": {"type": "multijitter", "sample_count": samples},
    }
    return np.array(mi.render(scene, sensor=mi.load_dict(camera)))


def _draw_lights(rng: Generator, view: Viewpoint) -> dict:
    """A blotchy sky over blotchy land, which glass reflects and refracts, and mostly a sun, which gives glints."""
    surroundings = np.empty((*SURROUNDINGS, 3), np.float32)
    horizon = SURROUNDINGS[0] // 2
    surroundings[:horizon] = SKY.draw(rng)
    surroundings[horizon:] = LAND.draw(rng)
    surroundings *= np.exp(0.4 * smooth_noise(rng, SURROUNDINGS, (6, 12)))[..., None]
    zenith = rng.normal(size=3) + 0.7 * view.backwards
    upright = mi.ScalarTransform4f().look_at([0, 0, 0], np.cross(zenith, view.up).tolist(), zenith.tolist())
    lights = {"sky": {"type": "envmap", "bitmap": mi.Bitmap(surroundings), "to_world": upright}}
    if rng.random() > OVERCAST_SHARE:
        towards_sun = zenith / np.linalg.norm(zenith) + rng.normal(0, 0.5, 3)
        irradiance = {"type": "rgb", "value": (SUNLIGHT.draw(rng) * rng.uniform(0.7, 5)).tolist()}
        lights["sun"] = {"type": "directional", "direction": (-towards_sun).tolist(), "irradiance": irradiance}
    return lights


def _principled(**settings: float) -> dict:
    return {"type": "principled", "base_color": {"type": "mesh_attribute", "name": "vertex_color"}, **settings}


def _opaque(**settings: float) -> dict:
    return {"type": "twosided", "surface": _principled(**settings)}


def _shell_surface(assembly: Assembly) -> dict:
    finish = assembly.finish
    if finish.clarity:
        return _principled(roughness=finish.roughness, spec_trans=finish.clarity)
    return _opaque(roughness=finish.roughness)


def _shape(name: str, mesh: Mesh, surface: dict) -> mi.Mesh:
    """Mitsuba's form of a mesh. Discs are merged, since `hide_emitters` crashes Mitsuba 3.9.1 on instances."""
    properties = mi.Properties()
    properties["bsdf"] = mi.load_dict(surface)
    shape = mi.Mesh(name, len(mesh.vertices), len(mesh.faces), props=properties, has_vertex_normals=True)
    shape.add_attribute("vertex_color", 3, mesh.colours.clip(0, 1).ravel().tolist())
    buffers = mi.traverse(shape)
    buffers["vertex_positions"] = mesh.vertices.astype(np.float32).ravel()
    buffers["faces"] = mesh.faces.astype(np.uint32).ravel()
    buffers.update()
    return shape


def _seen_part(rng: Generator, scene: mi.Scene, view: Viewpoint, defect: Defect) -> tuple[np.ndarray, float]:
    """Points that span what the camera sees of a defect, and that part's share of the whole."""
    if defect.kind == MISSING:  # a gap shows where the lost shell would have been seen
        lost_shell = defect.points.mean(0) + circle(0.8 * RADIUS, 0, OUTLINE_POINTS)
        return defect.points, float(_in_sight(scene, view, lost_shell).mean())
    points = rng.choice(defect.points, 4 * OUTLINE_POINTS)
    seen = _in_sight(scene, view, points)
    spanning = points[seen] if seen.any() else points
    return _outermost(view, spanning), float(seen.mean())


def _outermost(view: Viewpoint, points: np.ndarray) -> np.ndarray:
    """The points that reach furthest in each direction of the picture."""
    directions = circle(1, 0, OUTLINE_POINTS)[:, 1:]
    return points[(view.project(points) @ directions.T).argmax(0)]


def _in_sight(scene: mi.Scene, view: Viewpoint, points: np.ndarray) -> np.ndarray:
    clear = []
    for start in points + 0.02 * view.backwards:  # clear of the point's own surface
        towards_eye = (view.eye - start) / np.linalg.norm(view.eye - start)
        clear.append(not scene.ray_test(mi.Ray3f(start.tolist(), towards_eye.tolist())))
    return np.array(clear)


def _develop(rng: Generator, light: np.ndarray) -> np.ndarray:
    """Turn Mitsuba's linear light into a sprite's pixels."""
    opacity = light[..., 3:].clip(0, 1)
    colour = np.nan_to_num(light[..., 2::-1]) / opacity.clip(0.02)
    bright = np.percentile(colour[opacity[..., 0] > 0.5].max(1), 92)
    exposure = (rng.uniform(0.6, 1) / bright) ** 0.7  # a dark string stays darker than a pale one
    encoded = (colour * exposure).clip(0, 1) ** (1 / GAMMA)
    pixels = (np.dstack([encoded, opacity]) * 255).round().astype(np.uint8)
    pixels[..., :3] = cv2.bilateralFilter(pixels[..., :3], 5, GRAIN, 1.2)
    return pixels
