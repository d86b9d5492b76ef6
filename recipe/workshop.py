"""The recipe's folder, and the steps that fill it. Each step skips what is finished."""

import math
import multiprocessing
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import cv2
import torch
from numpy.random import Generator

from insulator_yolo.runtime.cpu import reuse_memory
from recipe.classes import STRING
from recipe.learning import checkpoints
from recipe.learning.batches import Sources, batches
from recipe.learning.loss import Objective
from recipe.learning.training import Training
from recipe.pictures.backgrounds import Backgrounds
from recipe.pictures.compose import Composer
from recipe.pictures.labelled import Labelled
from recipe.real.library import Photo, read_library
from recipe.real.views import PhotoViews
from recipe.runs import RUNS, Run
from recipe.sprite import Sprite

WIDE_SHARE = 0.33  # of the composed sheets


@dataclass(frozen=True)
class Workshop:
    """The folder that holds the library of photos, the sprites and all weights."""

    folder: Path

    @property
    def library(self) -> Path:
        """The folder of training photos."""
        return self.folder / "library"

    def sprite(self, seed: int) -> Path:
        """A sprite's file."""
        return self.folder / "sprites" / f"{seed}.npz"

    def imagenet(self, run: Run) -> Path:
        """The file of a backbone's first weights."""
        return self.folder / "imagenet" / f"{run.backbone}.weights"

    def weights(self, name: str) -> Path:
        """The file of a finished run's weights."""
        return self.folder / f"{name}.weights"

    def train(self, runs: list[Run], at_once: int, workers: int, deadline: float = math.inf) -> None:
        """Train runs in their order, each after the runs that it learns from.

        Args:
            runs: The runs.
            at_once: How many train side by side.
            workers: How many processes compose sheets for each.
            deadline: A `time.time()` by which every run ends.
        """
        cv2.setNumThreads(0)
        self._material()  # read before forking, so that every process shares it
        jobs: dict[str | None, Future] = {}
        with ProcessPoolExecutor(at_once, multiprocessing.get_context("fork")) as pool:
            for run in runs:
                for earlier in {run.teacher, run.start} & jobs.keys():
                    jobs[earlier].result()
                if not self.weights(run.name).exists():
                    jobs[run.name] = pool.submit(self._train_one, run, workers, deadline)
        for job in jobs.values():
            job.result()

    @cache  # noqa: B019  one workshop lasts as long as its process
    def _material(self) -> tuple[list[Photo], dict[int, Sprite]]:
        files = list(self.sprite(0).parent.glob("*.npz"))
        with ThreadPoolExecutor() as pool:
            photos = pool.submit(read_library, self.library)
            sprites = {int(file.stem): sprite for file, sprite in zip(files, pool.map(Sprite.load, files))}
        return photos.result(), dict(sorted(sprites.items()))

    def _train_one(self, run: Run, workers: int, deadline: float) -> None:
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        torch.manual_seed(run.seed)
        torch.set_num_threads(1)
        torch.backends.cudnn.benchmark = True
        if run.start:
            model = checkpoints.trained(run, self.weights(run.start))
        else:
            model = checkpoints.build(run)
            model.model[0].load_state_dict(torch.load(self.imagenet(run)))
        teacher = checkpoints.trained(RUNS[run.teacher], self.weights(run.teacher)) if run.teacher else None
        for network in filter(None, [model, teacher]):
            network.to(device, memory_format=torch.channels_last)

        objective = Objective(model, teacher, run.rhythm).to(device)
        training = Training(objective, run, self.folder / f"{run.name}.state")
        stream = batches(self._sources(run), run.batch, [run.seed, training.steps], workers, device)
        with reuse_memory():
            checkpoints.save_weights(training.finish(stream, deadline), self.weights(run.name))
        training.state_file.unlink(missing_ok=True)

    def _sources(self, run: Run) -> Sources:
        photos, sprites = self._material()
        used = [sprite for seed, sprite in sprites.items() if seed < run.sprites]
        if not run.porcelain:
            used = [sprite for sprite in used if sprite.material != "porcelain"]
        composer = Composer(used, Backgrounds(photos))
        views = PhotoViews(photos, run.merged, run.decoys, run.edited)
        composed = 1 - run.photo_share
        if run.is_finder:
            weights = {composer.overview_sheet: composed, views.overview_sheet: run.photo_share}
            return {partial(_strings_alone, source): weight for source, weight in weights.items()}
        return {
            views.sheet: run.photo_share,
            composer.wide_sheet: composed * WIDE_SHARE,
            composer.close_sheet: composed * (1 - WIDE_SHARE),
        }


def _strings_alone(source: Callable[[Generator], Labelled], rng: Generator) -> Labelled:
    """Draw a sheet for the finder, whose only class is the string. One whose axis is unknown is ignored."""
    sheet = source(rng)
    labelled = [box for box in sheet.boxes if box not in sheet.without_axis]
    sheet.boxes = [box._replace(kind=0) for box in labelled if box.kind == STRING]
    sheet.ignored = [box._replace(kind=0) for box in sheet.ignored + sheet.without_axis if box.kind == STRING]
    return sheet
