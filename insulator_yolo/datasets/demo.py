"""A small drawn dataset, for trying things out and for tests. It says nothing about accuracy on photos."""

import math
import random
from pathlib import Path

from PIL import Image, ImageDraw

from insulator_yolo.datasets.records import BENCHMARK_CLASSES, Box, Picture
from insulator_yolo.datasets.sources.shapes import Point, enclosing
from insulator_yolo.datasets.staging import staging
from insulator_yolo.datasets.writer import write_dataset

SMOOTHING = 2  # a picture is drawn this many times larger than it is saved
WIDTH = 256 * SMOOTHING
HEIGHT = 192 * SMOOTHING
GROUND_PATCHES = (8, 6)
STEEL_BARS = 4
OVAL_POINTS = 25
DAMAGED_SHARE = 0.8

DARKEST_GROUND = (90, 125, 100)
GLAZES = ((125, 55, 35), (70, 45, 40), (190, 95, 45), (70, 125, 125))
PIN = (95, 95, 100)
RIM = (30, 25, 25)
FLASH_MARK = (240, 235, 220)
CLEAR = (0, 0, 0, 0)


class _Pose:
    """A random size, direction and place for a string of discs, which fits in the picture."""

    def __init__(self, rng: random.Random) -> None:
        self.discs = rng.randint(4, 5)
        self.radius = rng.uniform(0.11, 0.14) * HEIGHT
        self.pitch = self.radius * 1.15
        direction = rng.choice((0, math.pi / 2))
        angle = direction + rng.uniform(-0.35, 0.35)
        self.cos = math.cos(angle)
        self.sin = math.sin(angle)
        reach_x = self._reach(self.cos)
        reach_y = self._reach(self.sin)
        self.x = rng.uniform(reach_x, WIDTH - reach_x)
        self.y = rng.uniform(reach_y, HEIGHT - reach_y)

    def _reach(self, slope: float) -> float:
        gaps = self.discs - 1
        return abs(slope) * self.pitch * gaps / 2 + self.radius

    def oval(self, along: float, across: float, thickness: float, span: float) -> list[Point]:
        """Outline an oval on the string.

        Args:
            along: How far its centre lies along the string, from the string's middle.
            across: How far its centre lies to the side.
            thickness: Its radius along the string.
            span: Its radius across the string.

        Returns:
            Points in pixels of the picture.
        """
        points = []
        for step in range(OVAL_POINTS):
            angle = step / 4
            forward = along + thickness * math.cos(angle)
            sideways = across + span * math.sin(angle)
            x = self.x + forward * self.cos - sideways * self.sin
            y = self.y + forward * self.sin + sideways * self.cos
            points.append((x, y))
        return points


def draw_demo(out: str | Path, train: int = 320, val: int = 48, test: int = 16, seed: int = 0) -> Path:
    """Draw a YOLO dataset with the benchmark's classes.

    Args:
        out: A new or empty folder, or an untouched earlier output.
        train: How many pictures train gets.
        val: How many val gets.
        test: How many test gets.
        seed: Decides what the pictures show.

    Returns:
        The dataset's `data.yaml`.

    Raises:
        InputError: If `out` holds other files.
    """
    rng = random.Random(seed)
    splits = ["train"] * train + ["val"] * val + ["test"] * test
    pictures = []
    with staging(Path(out).resolve()) as draft:
        for number, split in enumerate(splits):
            image, boxes = draw_scene(rng)
            name = Path(f"{number:05}.jpg")
            file = draft.scratch / name
            image.save(file, quality=92)
            pictures.append(Picture(file, name, split, boxes))
        write_dataset(pictures, list(BENCHMARK_CLASSES), draft.dataset, {})
    return Path(out, "data.yaml")


def draw_scene(rng: random.Random) -> tuple[Image.Image, list[Box]]:
    """Draw one string of discs over blurred ground and steelwork. Some discs are broken or have a flashover mark.

    Args:
        rng: The source of every choice.

    Returns:
        The picture, and the boxes of its defects and of the string.
    """
    scene = _draw_ground(rng)
    _draw_steelwork(scene, rng)
    string, boxes = _draw_string(rng)
    scene.paste(string, mask=string)
    return scene.reduce(SMOOTHING), boxes


def _draw_ground(rng: random.Random) -> Image.Image:
    colours = []
    for _ in range(math.prod(GROUND_PATCHES)):
        colours.append(tuple(rng.randint(low, low + 80) for low in DARKEST_GROUND))
    patches = Image.new("RGB", GROUND_PATCHES)
    patches.putdata(colours)
    return patches.resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC)


def _draw_steelwork(scene: Image.Image, rng: random.Random) -> None:
    draw = ImageDraw.Draw(scene)
    for _ in range(STEEL_BARS):
        start = rng.uniform(0, WIDTH), rng.uniform(0, HEIGHT)
        end = rng.uniform(0, WIDTH), rng.uniform(0, HEIGHT)
        grey = rng.randint(90, 190)
        thickness = rng.randint(2, 8)
        draw.line([start, end], (grey, grey, grey), thickness)


def _draw_string(rng: random.Random) -> tuple[Image.Image, list[Box]]:
    """A string on a clear layer, and its boxes."""
    pose = _Pose(rng)
    radius = pose.radius
    glaze = rng.choice(GLAZES)
    layer = Image.new("RGBA", (WIDTH, HEIGHT))
    draw = ImageDraw.Draw(layer)
    half_length = pose.pitch * pose.discs / 2
    draw.polygon(pose.oval(0, 0, half_length, radius / 4), PIN)

    middle = (pose.discs - 1) / 2
    outline = []
    boxes = []
    for number, defect in enumerate(_choose_defects(pose.discs, rng)):
        along = (number - middle) * pose.pitch
        edge = rng.choice((-1, 1)) * radius
        disc = pose.oval(along, 0, radius * 0.5, radius)
        draw.polygon(disc, glaze, RIM, 2)
        outline += disc
        if not defect:
            continue
        if defect == "broken":
            bite = pose.oval(along, edge * 0.7, radius * 0.55, radius * 0.6)
            draw.polygon(bite, CLEAR)
        else:
            mark = pose.oval(along, edge * 0.35, radius * 0.3, radius * 0.4)
            draw.polygon(mark, FLASH_MARK)
        boxes.append(_box(defect, disc))
    boxes.append(_box("insulator", outline))
    return layer, boxes


def _choose_defects(discs: int, rng: random.Random) -> list[str]:
    """Each disc's defect, which is blank for a sound one. A damaged string has one of each kind, or one alone."""
    if rng.random() >= DAMAGED_SHARE:
        return [""] * discs
    sound = [""] * (discs - 1)
    return rng.sample(["broken", "pollution-flashover", *sound], discs)


def _box(name: str, outline: list[Point]) -> Box:
    fractions = [(x / WIDTH, y / HEIGHT) for x, y in outline]
    return Box(name, enclosing(fractions))
