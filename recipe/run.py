"""The whole recipe: prepare the photos, and for each stage render its sprites and train. Finished work is skipped."""

from pathlib import Path

import cv2
from joblib import Parallel, delayed

from recipe.checkpoints import open_model, release
from recipe.distillation import Teacher
from recipe.photos import Photos
from recipe.pictures.backgrounds import Backgrounds
from recipe.pictures.compose import Composer
from recipe.pictures.mixture import Mixture
from recipe.pictures.photo_sheets import PhotoSheets
from recipe.sprite import Sprite
from recipe.stages import STAGES, Stage
from recipe.training import Training


def run_stages(data: Path, out: Path, start: Path, workers: int) -> Path:
    """Run every stage that has no weights in `out` yet, and return the last stage's weights."""
    cv2.setNumThreads(1)
    photos = Photos(data, out / "photos")
    photos.prepare()
    teacher = Teacher(open_model(start))
    for stage in STAGES:
        weights = out / f"{stage.name}.pt"
        if not weights.exists():
            sprites = _sprites(out / "sprites", stage.sprites, workers)
            mixture = _mixture(photos, sprites, stage)
            training = Training(open_model(start), teacher, stage, mixture, weights.with_suffix(".state"))
            release(training.run(workers), weights)
        start = weights
    return start


def _sprites(folder: Path, count: int, workers: int) -> list[Sprite]:
    """Load the sprites of the first `count` seeds, after rendering those that `folder` lacks."""
    from recipe.strings.render import render_to

    folder.mkdir(exist_ok=True)
    files = [folder / f"{seed}.npz" for seed in range(count)]
    Parallel(workers)(delayed(render_to)(file, seed) for seed, file in enumerate(files) if not file.exists())
    return [Sprite.load(file) for file in files]


def _mixture(photos: Photos, sprites: list[Sprite], stage: Stage) -> Mixture:
    used = [sprite for sprite in sprites if sprite.material not in stage.left_out]
    composer = Composer(used, Backgrounds(photos.training_ground(), photos.towers()))
    return Mixture(PhotoSheets(photos.training_folders()), composer, stage.photo_share)
