"""A small drawn dataset, for trying things out and for tests. It says nothing about accuracy on photos."""

import math
import random
from pathlib import Path

from PIL import Image, ImageDraw

from insulator_yolo.datasets.records import BENCHMARK_CLASSES, Box, Picture
from insulator_yolo.datasets.sources.shapes import enclosing
from insulator_yolo.datasets.writer import staging, write_dataset

SIZE = (256, 192)
SMOOTHING = 2  # it is drawn this many times larger
GLAZES = ((125, 55, 35), (70, 45, 40), (190, 95, 45), (70, 125, 125))


def draw_scene(rng: random.Random) -> tuple[Image.Image, list[Box]]:
    """One string of discs over blurred ground and steelwork. Some discs are broken or have a flashover mark."""
    width, height = (side * SMOOTHING for side in SIZE)
    ground = Image.new("RGB", (8, 6))
    ground.putdata([tuple(rng.randint(low, low + 80) for low in (90, 125, 100)) for _ in range(48)])
    ground = ground.resize((width, height), Image.Resampling.BICUBIC)
    for _ in range(4):
        ends = [(rng.uniform(0, width), rng.uniform(0, height)) for _ in range(2)]
        ImageDraw.Draw(ground).line(ends, (rng.randint(90, 190),) * 3, rng.randint(2, 8))

    count, radius = rng.randint(4, 5), rng.uniform(0.11, 0.14) * height
    angle, pitch = rng.choice((0, math.pi / 2)) + rng.uniform(-0.35, 0.35), radius * 1.15
    cos, sin = math.cos(angle), math.sin(angle)
    reach_x, reach_y = (abs(part) * pitch * (count - 1) / 2 + radius for part in (cos, sin))
    x0, y0 = rng.uniform(reach_x, width - reach_x), rng.uniform(reach_y, height - reach_y)

    def oval(along: float, across: float, thickness: float, span: float) -> list[tuple[float, float]]:
        points = ((along + thickness * math.cos(t / 4), across + span * math.sin(t / 4)) for t in range(25))
        return [(x0 + a * cos - b * sin, y0 + a * sin + b * cos) for a, b in points]

    def box(name: str, points: list) -> Box:
        return Box(name, enclosing([(x / width, y / height) for x, y in points]))

    string, glaze = Image.new("RGBA", ground.size), rng.choice(GLAZES)
    draw, outline, boxes = ImageDraw.Draw(string), [], []
    draw.polygon(oval(0, 0, pitch * count / 2, radius / 4), (95, 95, 100))
    states = (
        rng.sample(["broken", "pollution-flashover", *[""] * (count - 1)], count)
        if rng.random() < 0.8
        else [""] * count
    )
    for i, state in enumerate(states):
        along, side = (i - (count - 1) / 2) * pitch, rng.choice((-1, 1))
        outline += (disc := oval(along, 0, radius * 0.5, radius))
        draw.polygon(disc, glaze, (30, 25, 25), 2)
        if state == "broken":
            draw.polygon(oval(along, side * radius * 0.7, radius * 0.55, radius * 0.6), (0, 0, 0, 0))
        elif state:
            draw.polygon(oval(along, side * radius * 0.35, radius * 0.3, radius * 0.4), (240, 235, 220))
        if state:
            boxes.append(box(state, disc))
    ground.paste(string, mask=string)
    return ground.reduce(SMOOTHING), [*boxes, box("insulator", outline)]


def draw_demo(out: str | Path, train: int = 320, val: int = 48, test: int = 16, seed: int = 0) -> Path:
    """Write a YOLO dataset with these numbers of pictures, and return its `data.yaml`."""
    rng, pictures = random.Random(seed), []
    with staging(Path(out).resolve()) as scratch:
        for i, split in enumerate(["train"] * train + ["val"] * val + ["test"] * test):
            image, boxes = draw_scene(rng)
            name = Path(f"{i:05}.jpg")
            image.save(scratch / name, quality=92)
            pictures.append(Picture(scratch / name, name, split, boxes))
        write_dataset(pictures, list(BENCHMARK_CLASSES), scratch / "dataset", {})
    return Path(out, "data.yaml")
